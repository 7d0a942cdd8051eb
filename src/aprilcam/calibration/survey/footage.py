"""What one camera saw over some time, as a track for each tag."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import Flags, ImageSize, Indices, Points, Reals, as_points
from aprilcam.model.tags import Detections, TagId

# A tag whose step changes by more than this share, plus a pixel, has jumped: its speed is not known.
_SMOOTH_SHARE = 0.4


@dataclass(frozen=True)
class Track:
    frames: Indices
    stamps: Reals
    corners: Points  # N x 4

    @cached_property
    def centres(self) -> Points:
        centres: Points = self.corners.mean(axis=1)
        return centres

    @cached_property
    def velocities(self) -> Points:
        """Of each corner, in pixels a second; NaN where the neighbouring frames do not show it."""
        velocities = np.full(self.corners.shape, np.nan, np.complex128)
        steps, spans = np.diff(self.corners, axis=0), self.stamps[2:] - self.stamps[:-2]
        smooth: Flags = (self.frames[2:] - self.frames[:-2] == 2) & (spans > 0)
        smooth &= (np.abs(steps[1:] - steps[:-1]) < 1 + _SMOOTH_SHARE * np.abs(steps[1:])).all(axis=1)
        velocities[1:-1][smooth] = (steps[1:] + steps[:-1])[smooth] / spans[smooth, None]
        return velocities


@dataclass
class Footage:
    camera: str
    image_size: ImageSize
    lens: Lens | None = None
    frames: list[tuple[float, Detections]] = field(default_factory=list)

    @property
    def diagonal(self) -> float:
        return float(np.hypot(*self.image_size))

    def tracks(self) -> tuple[dict[TagId, Track], set[TagId]]:
        """Also the tags that are mostly in view twice, which have no track."""
        rows: dict[TagId, list[tuple[int, float, Reals]]] = {}
        doubled: dict[TagId, int] = {}
        for index, (stamp, detections) in enumerate(self.frames):
            tags = detections.ids
            for tag, corners in zip(tags, detections.corners, strict=True):
                if tags.count(tag) > 1:
                    doubled[tag] = doubled.get(tag, 0) + 1
                elif np.isfinite(corners).all():
                    rows.setdefault(tag, []).append((index, stamp, corners))
        copies = {tag for tag, count in doubled.items() if count > len(rows.get(tag, ())) / 4}
        tracks = {}
        for tag in sorted(rows.keys() - copies):
            frames, stamps, squares = zip(*rows[tag], strict=True)
            tracks[tag] = Track(np.array(frames), np.array(stamps), as_points(squares))
        return tracks, copies
