"""What one camera has just shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aprilcam.doctor.measures import Floats, Gray, TagQuality, tag_quality
from aprilcam.model.dictionaries import parse_dictionary
from aprilcam.model.documents import CameraDocument, Playfield
from aprilcam.model.records import Camera, TagFrame, TagParameters, TagRecord
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Family, TagId


def _corners(record: TagRecord) -> Floats:
    return np.array([(corner.x, corner.y) for corner in record.pixel_corners])


def side_px(record: TagRecord) -> float:
    corners = _corners(record)
    return float(np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).mean())


@dataclass(frozen=True)
class Observation:
    camera: Camera
    document: CameraDocument
    playfield: Playfield | None
    frames: Sequence[TagFrame]  # recent ones, oldest first
    picture: Gray | None = None
    picture_tags: Sequence[TagRecord] = ()  # found in that very picture
    mounts: Sequence[TagParameters] = ()

    @property
    def gives_poses(self) -> bool:
        return self.camera.calibrated and not self.camera.calibration_stale

    @cached_property
    def seen(self) -> dict[TagId, TagRecord]:
        """The last sighting of each tag, so that a briefly covered marker is not reported."""
        return {record.tag: record for frame in self.frames for record in frame.tags}

    @cached_property
    def qualities(self) -> list[tuple[TagRecord, TagQuality]]:
        if self.picture is None:
            return []
        return [
            (tag, tag_quality(self.picture, _corners(tag), self.cell_px(tag))) for tag in self.picture_tags
        ]

    @property
    def lacks_markers(self) -> bool:
        """In any of the frames."""
        listed = set(self.playfield.markers if self.playfield else ())
        return any(listed.difference(record.tag for record in frame.tags) for frame in self.frames)

    def of_markers(self) -> Observation:
        """The same view without the robots."""
        listed = self.playfield.markers if self.playfield else {}
        frames = [
            frame.model_copy(update={"tags": [record for record in frame.tags if record.tag in listed]})
            for frame in self.frames
        ]
        return replace(
            self,
            mounts=(),
            frames=frames,
            picture_tags=[it for it in self.picture_tags if it.tag in listed],
        )

    def side_cells(self, family: Family) -> int:
        named = DEFAULT_DICTIONARIES | (self.playfield.dictionaries if self.playfield else {})
        return parse_dictionary((named | self.document.dictionaries)[family]).cells_across

    def cell_px(self, record: TagRecord) -> float:
        return side_px(record) / self.side_cells(record.tag.family)

    def expected_pixel(self, x: float, y: float) -> Floats | None:
        """Roughly where a place on the table is in the picture, from the markers that are seen."""
        if self._homography is None:
            return None
        pixel = self._homography @ (x, y, 1)
        return np.asarray(pixel[:2] / pixel[2]) if pixel[2] > 0 else None

    @property
    def pixels_per_cm(self) -> float | None:
        """On the table, at the field's centre."""
        west, east = self.expected_pixel(-0.5, 0), self.expected_pixel(0.5, 0)
        return None if west is None or east is None else float(np.linalg.norm(east - west))

    @cached_property
    def _homography(self) -> Floats | None:
        listed = self.playfield.markers if self.playfield else {}
        pairs = [(listed[tag], record.pixel) for tag, record in self.seen.items() if tag in listed]
        places = np.array([(marker.x, marker.y, 1) for marker, _ in pairs]).reshape(-1, 3)
        pixels = np.array([(pixel.x, pixel.y) for _, pixel in pairs]).reshape(-1, 2)
        zeros = np.zeros_like(places)
        terms = np.block(
            [[places, zeros, -pixels[:, :1] * places[:, :2]], [zeros, places, -pixels[:, 1:] * places[:, :2]]]
        )
        # Too few markers for perspective still give an affine map.
        for count in (8, 6) if len(pairs) > 4 else (6,):
            solution, _, rank, _ = np.linalg.lstsq(terms[:, :count], pixels.T.ravel(), rcond=1e-7)
            if rank == count:
                return np.concatenate([solution, np.zeros(8 - count), [1]]).reshape(3, 3)
        return None
