"""What the field measures unasked: markers that have no place, and the sizes of robots' tags."""

import logging
import threading
from collections import defaultdict
from collections.abc import Mapping

from aprilcam.errors import AprilCamError
from aprilcam.field.camera import FieldCamera
from aprilcam.field.field import Field
from aprilcam.field.surveys import AMENDING_S, Surveys
from aprilcam.model.documents import Playfield
from aprilcam.model.printed import printed_file, printed_sizes
from aprilcam.model.tags import TagId
from aprilcam.poses.tag_sizes import Triangulator, sizes_as_printed

_FEWEST_FRAMES = 5
_RETRY_S = 30.0
_NOTABLE_CHANGE = 3e-4  # of a size
logger = logging.getLogger(__name__)


class SelfMeasuring:
    def __init__(self, field: Field) -> None:
        self._field = field
        self._printed: dict[TagId, float] = {}
        self._printed_at: int | None = None
        self._triangulators: dict[str, Triangulator] = defaultdict(Triangulator)
        self._sizes: dict[str, dict[TagId, float]] = {}
        self._attempts: dict[str, tuple[object, float]] = {}
        self._placing: threading.Thread | None = None

    def step(self) -> None:
        snapshot, sizes = self._field.snapshot(), {}
        self._read_printed()
        for name, playfield in snapshot.playfields.items():
            cameras = [
                self._field.camera(each.name)
                for each in snapshot.cameras
                if each.usable and each.playfield == name
            ]
            frames = [camera.latest_frame() for camera in cameras]
            self._triangulators[name].observe(frames)
            measured = self._triangulators[name].sizes()
            for camera, frame in zip(cameras, frames, strict=True):
                if frame.placed:
                    sizes[camera.document.name] = (
                        sizes_as_printed(self._printed, frame.placed.calibration) | measured
                    )
            if playfield.unplaced and cameras:
                self._place_markers(playfield, cameras)
        if changed := {
            name: each for name, each in sizes.items() if _differ(each, self._sizes.get(name, {}))
        }:
            self._sizes |= changed
            self._field.use_tag_sizes(changed)

    def _read_printed(self) -> None:
        path = printed_file()
        modified = path.stat().st_mtime_ns if path.exists() else None
        if modified != self._printed_at:
            self._printed, self._printed_at = printed_sizes(), modified

    def _place_markers(self, playfield: Playfield, cameras: list[FieldCamera]) -> None:
        """Tries again when other markers are in view, and otherwise seldom."""
        now = self._field.monotonic()
        frames = {camera.document.name: camera.frames_since(now - AMENDING_S) for camera in cameras}
        if min(map(len, frames.values())) < _FEWEST_FRAMES or (self._placing and self._placing.is_alive()):
            return
        in_view = {
            tag for own in frames.values() for tag in own[-1].lineup.tags
        } & playfield.marker_entries.keys()
        last, tried_at = self._attempts.get(playfield.name, (None, now))
        if in_view.isdisjoint(playfield.unplaced) or (
            last == (playfield, in_view) and now - tried_at < _RETRY_S
        ):
            return
        self._attempts[playfield.name] = (playfield, in_view), now

        def place() -> None:
            try:
                Surveys(self._field).amend(playfield, frames, [])
            except AprilCamError as error:
                logger.warning("the markers of %s that have no place stay so: %s", playfield.name, error)

        self._placing = threading.Thread(target=place, daemon=True)
        self._placing.start()


def _differ(one: Mapping[TagId, float], other: Mapping[TagId, float]) -> bool:
    return one.keys() != other.keys() or any(abs(one[tag] / other[tag] - 1) > _NOTABLE_CHANGE for tag in one)
