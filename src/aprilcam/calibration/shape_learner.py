"""Keeps the robots' recent corners, and decides when to learn the readout and leans from them."""

from collections import deque
from concurrent.futures import Executor, Future
from functools import partial

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.shape_learning import Glimpse, Learned, Sample, learn
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.model.tags import TagId

_FRAMES_A_SAMPLE = 3
_MOST_SAMPLES = 100
# Fits are frequent while there is something new to learn, and then ever rarer.
_SHORTEST_WAIT, _UNHURRIED_WAIT, _LONGEST_WAIT = 3, 24, 100  # samples


class ShapeLearner:
    def __init__(self, executor: Executor | None) -> None:
        self._executor = executor
        self._glimpses: list[Glimpse] = []
        self._samples: deque[Sample] = deque(maxlen=_MOST_SAMPLES)
        self._running: Future[Learned] | None = None
        self._tags: set[TagId] = set()
        self._fastest_px_s = 0.0
        self._shortest_wait = self._wait = self._due_in = _SHORTEST_WAIT

    def take_time(self) -> None:
        """Fits seldom, for a look ahead through a recording, whose poses are not used."""
        self._shortest_wait = self._wait = self._due_in = _UNHURRIED_WAIT

    def forget(self) -> None:
        """After a bump, when the samples are of another view."""
        self._glimpses, self._running = [], None
        self._samples.clear()
        self._hurry()

    def review(self, camera: CameraModel) -> None:
        """After a better calibration of the same view."""
        self._samples = deque((sample._replace(camera=camera) for sample in self._samples), _MOST_SAMPLES)
        self._hurry()

    def _hurry(self) -> None:
        self._wait, self._due_in = self._shortest_wait, min(self._due_in, self._shortest_wait)

    def add(self, glimpse: Glimpse, camera: CameraModel, calibration: Calibration) -> Learned | None:
        """Gives a result when one is ready."""
        self._glimpses.append(glimpse)
        if len(self._glimpses) == _FRAMES_A_SAMPLE:
            glimpses, self._glimpses = tuple(self._glimpses), []
            self._keep(Sample(glimpses, camera), calibration)
            self._due_in -= 1
            if self._due_in <= 0 and not self._running:
                self._wait = self._due_in = min(self._wait * 2, _LONGEST_WAIT)
                if self._executor is None:
                    return self.job(calibration)()
                self._running = self._executor.submit(self.job(calibration))
        if self._running and self._running.done():
            running, self._running = self._running, None
            return running.result()
        return None

    def _keep(self, sample: Sample, calibration: Calibration) -> None:
        self._samples.append(sample)
        first, _, last = sample.glimpses
        if not self._tags.issuperset(last.tags):
            self._tags.update(last.tags)
            self._hurry()
        if (
            not calibration.readout.known
            and first.tags == last.tags
            and last.tags
            and last.stamp > first.stamp
        ):
            speed = float(abs(last.corners - first.corners).max()) / (last.stamp - first.stamp)
            if speed > 1.5 * self._fastest_px_s:
                self._hurry()
            self._fastest_px_s = max(speed, 0.99 * self._fastest_px_s)

    def job(self, calibration: Calibration) -> partial[Learned]:
        before = Learned(calibration.readout, calibration.leans)
        return partial(learn, list(self._samples), before, calibration.corner_sigma_px, calibration.table)
