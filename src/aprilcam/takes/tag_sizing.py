"""Sizes for tags that have neither a size nor a height: as two cameras measure them, or as printed."""

import math
from collections import defaultdict
from collections.abc import Mapping

from aprilcam.field.pipeline import Observed, PosePipeline
from aprilcam.model.tags import TagId
from aprilcam.poses import PlacedFrame
from aprilcam.poses.tag_sizes import Triangulator, sizes_as_printed

_EVERY_S = 0.5


class TagSizing:
    """Sizes change only when another tag is first measured, so that no scale drifts through a take."""

    def __init__(self, printed: Mapping[TagId, float]) -> None:
        self._printed = printed
        self._triangulators: dict[str | None, Triangulator] = defaultdict(Triangulator)
        self.restart()

    def restart(self) -> None:
        """For a pipeline that is new or has another camera. What was measured is kept."""
        self._latest: dict[str | None, dict[str, PlacedFrame]] = defaultdict(dict)
        self._applied: dict[str, set[TagId]] = {}
        self._applied_at = -math.inf

    def observe(self, camera: str, observed: Observed) -> None:
        self._latest[observed.playfield][camera] = observed.placed

    def apply(self, pipeline: PosePipeline, now: float) -> None:
        if 0 <= now - self._applied_at < _EVERY_S:
            return
        self._applied_at = now
        for playfield, frames in self._latest.items():
            self._triangulators[playfield].observe(list(frames.values()))
        for camera in pipeline.cameras():
            name, measured = camera.document.name, self._triangulators[camera.document.playfield].sizes()
            if (calibration := camera.poses.calibration) and self._applied.get(name) != measured.keys():
                self._applied[name] = set(measured)
                pipeline.use_tag_sizes({name: sizes_as_printed(self._printed, calibration) | measured})
