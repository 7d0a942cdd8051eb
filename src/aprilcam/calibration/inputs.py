"""Everything that a calibration is made from."""

from dataclasses import dataclass

import numpy as np

from aprilcam.calibration.lean import Lean
from aprilcam.calibration.readout import Readout
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import ImageSize, Points, as_pairs, as_points
from aprilcam.model.documents import Playfield
from aprilcam.model.records import Record
from aprilcam.model.tags import Family, TagId

Pair = tuple[float, float]
TAPE_SIGMA_CM = 0.55
PLUMB_LINE_SIGMA_CM = 1.0


class Sighting(Record):
    """A tag's corners in the picture, with what is known of the tag. Markers lie on the floor."""

    family: Family
    number: int
    pixel_corners: tuple[Pair, Pair, Pair, Pair]
    x: float | None = None
    y: float | None = None
    z: float | None = None
    size_cm: float | None = None
    pixel_velocity: Pair = (0.0, 0.0)

    def at(self, corners: Points) -> "Sighting":
        return self.model_copy(update={"pixel_corners": tuple(map(tuple, as_pairs(corners).tolist()))})

    @property
    def tag(self) -> TagId:
        return TagId(self.family, self.number)

    @property
    def place(self) -> complex | None:
        return None if self.x is None or self.y is None else complex(self.x, self.y)

    @property
    def shows_height(self) -> bool:
        return bool(self.z) and (self.size_cm is not None or self.place is not None)


class KnownPlace(Record):
    """What has been measured of the camera's own position."""

    height_cm: float | None = None
    height_sigma_cm: float = TAPE_SIGMA_CM
    nadir: Pair | None = None
    measured_by: str = "height"
    stated_height_cm: float | None = None  # what it was before the camera moved, if it has


@dataclass(frozen=True)
class CalibrationInputs:
    playfield: Playfield
    image_size: ImageSize
    markers: tuple[Sighting, ...]
    others: tuple[Sighting, ...] = ()  # any square shows how the lens bends; a raised one shows the height
    place: KnownPlace | None = None
    lens: Lens | None = None
    estimate_intrinsics: bool | None = None
    mounted: frozenset[TagId] = frozenset()  # listed as markers, but mounted on robots
    readout: Readout = Readout()  # noqa: RUF009
    leans: tuple[Lean, ...] = ()


def corners_of(sightings: tuple[Sighting, ...]) -> Points:
    return as_points(np.reshape([sighting.pixel_corners for sighting in sightings], (-1, 4, 2)))


def survey_of(markers: tuple[Sighting, ...]) -> Points:
    return np.array([marker.place for marker in markers], np.complex128)
