"""Groups the frames of unsynchronised cameras into rounds, each with at most one frame a camera."""

from dataclasses import dataclass

from aprilcam.poses.frames import PlacedFrame

Round = dict[str, PlacedFrame]
_SILENCE_S = 0.25
# A camera this much slower than the fastest joins a round when it has a frame, but is not waited for.
_MUCH_SLOWER = 1.4


@dataclass
class _Timing:
    stamp: float
    received: float
    gives_poses: bool
    interval: float = 1 / 30

    def note(self, frame: PlacedFrame) -> None:
        step = frame.stamp - self.stamp
        if step > 0:
            self.interval += (min(step, 3 * self.interval) - self.interval) / 8
        self.stamp, self.received, self.gives_poses = frame.stamp, frame.received, frame.placed is not None


class Synchronizer:
    def __init__(self) -> None:
        self._timings: dict[str, _Timing] = {}
        self._open: Round = {}
        self._last: Round = {}

    def forget(self, camera: str) -> None:
        self._timings.pop(camera, None)
        self._open.pop(camera, None)

    def add(self, camera: str, frame: PlacedFrame) -> list[Round]:
        timing = self._timings.setdefault(camera, _Timing(frame.stamp, frame.received, False))
        timing.note(frame)
        if len(self._timings) == 1 and not self._open:
            self._last = {camera: frame}
            return [self._last]
        awaited = self._awaited(frame.received)
        if not self._open and camera in awaited and camera not in self._last and self._is_late(frame, timing):
            # Opening a round with it would leave this camera one frame behind the others for good.
            return []
        closed = [self._close()] if camera in self._open else []
        self._open[camera] = frame
        if awaited <= self._open.keys():
            closed.append(self._close())
        return closed

    def _awaited(self, now: float) -> set[str]:
        live = {
            camera: timing
            for camera, timing in self._timings.items()
            if abs(now - timing.received) < max(_SILENCE_S, 2.5 * timing.interval)
        }
        live = {camera: timing for camera, timing in live.items() if timing.gives_poses} or live
        fastest = min(timing.interval for timing in live.values())
        return {camera for camera, timing in live.items() if timing.interval < _MUCH_SLOWER * fastest}

    def _is_late(self, frame: PlacedFrame, timing: _Timing) -> bool:
        return any(abs(frame.stamp - other.stamp) < timing.interval / 4 for other in self._last.values())

    def _close(self) -> Round:
        self._last, self._open = self._open, {}
        return self._last
