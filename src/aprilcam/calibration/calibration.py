"""What is known of one camera over one playfield, as it is stored."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict, model_validator

from aprilcam.calibration import parameters as term
from aprilcam.calibration.inputs import KnownPlace, Sighting, corners_of, survey_of
from aprilcam.calibration.lean import Lean
from aprilcam.calibration.parameters import Optics, Stage
from aprilcam.calibration.readout import Readout
from aprilcam.calibration.table_shape import TERMS, TableShape
from aprilcam.calibration.uncertainty import UncertaintyMap, Warp
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import ImageSize, Points, Reals, as_pairs, as_points
from aprilcam.model.records import Record


class MarkerFit(Sighting):
    error_mm: float
    leave_one_out_error_mm: float
    measured_size_mm: float

    @property
    def declared_size_mm(self) -> float | None:
        return self.size_cm and self.size_cm * 10


class Calibration(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    playfield: str
    survey_fingerprint: str
    calibrated_at: float
    lens: Lens
    intrinsics_estimated: bool
    located_by: str | None
    height_sigma_cm: float
    error_mm: float
    leave_one_out_error_mm: float
    reprojection_error_px: float
    markers: tuple[MarkerFit, ...]
    warnings: tuple[str, ...]

    parameters: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    corner_sigma_px: float
    marker_lift_cm: float  # how far off the table the markers may be, going by their slopes
    size_gain: float  # how much larger than its declared size a tag measures
    table: TableShape | None = None  # None for a flat one
    stage: Stage | None = None  # for a camera that sees markers off the floor

    # What it was made from, so that it can be made again when one input changes.
    others: tuple[Sighting, ...]
    estimate_intrinsics: bool | None
    given_place: KnownPlace | None = None
    given_lens: Lens | None = None
    located_place: KnownPlace | None = None  # from `camera locate`, which overrides the camera's document

    # Learned from the robots, and handed on to the camera's next calibration.
    readout: Readout = Readout()
    leans: tuple[Lean, ...] = ()
    time_offset_s: float = 0.0  # how much later its stamps are than those of the playfield's promptest camera

    @model_validator(mode="after")
    def _whole(self) -> "Calibration":
        if {len(self.parameters), len(self.covariance), *map(len, self.covariance)} != {term.COUNT}:
            raise ValueError(f"a calibration has {term.COUNT} parameters")
        if self.table and np.shape(self.table.covariance) != (TERMS, term.COUNT + TERMS):
            raise ValueError("the table's covariance has the wrong shape")
        return self

    @property
    def located(self) -> bool:
        return self.located_by is not None

    @property
    def image_size(self) -> ImageSize:
        return self.lens.width, self.lens.height

    @property
    def pixels_per_cm(self) -> float:
        """On the table, in the middle of the picture."""
        return math.exp(self.parameters[term.SCALE])

    @property
    def optics(self) -> Optics:
        if self.intrinsics_estimated:
            return Optics(
                self.image_size, fisheye=self.lens.distortion_model == "equidistant", stage=self.stage
            )
        return Optics(self.image_size, self.lens, stage=self.stage)

    @cached_property
    def camera(self) -> CameraModel:
        return self.optics.camera(np.array(self.parameters))

    @cached_property
    def uncertainty(self) -> UncertaintyMap:
        corners = corners_of(self.markers)
        side_px = float(np.median(np.abs(corners - np.roll(corners, 1, axis=1))))
        warp = Warp(
            survey_of(self.markers), 2 * self.corner_sigma_px / side_px, self.leave_one_out_error_mm / 10
        )
        return UncertaintyMap(
            self.optics, np.array(self.parameters), np.array(self.covariance), self.table, warp
        )

    @property
    def position(self) -> tuple[float, float, float]:
        return self.camera.nadir.real, self.camera.nadir.imag, self.camera.height

    @property
    def rotation(self) -> Reals:
        return self.camera.rotation

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        """The optical frame in the world, as x, y, z, w."""
        turn = self.rotation.T
        trace = np.trace(turn)
        axis = np.array([turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1]])
        # This is 4 q q', and its largest row is the best-conditioned multiple of q.
        outer = np.block([[turn + turn.T + (1 - trace) * np.eye(3), axis[:, None]], [axis, 1 + trace]])
        row = outer[np.diag(outer).argmax()]
        x, y, z, w = (row / np.linalg.norm(row)).tolist()
        return x, y, z, w

    def to_pixels(self, points: ArrayLike) -> Reals:
        world = np.asarray(points, float)
        heights = world[..., 2] if world.shape[-1] == 3 else 0.0
        places = as_points(world[..., :2])
        return as_pairs(self.camera.to_pixels(places, heights + self._table_heights(places)))

    def to_world(self, pixels: ArrayLike, z: ArrayLike = 0.0) -> Reals:
        places = self.camera.to_world(as_points(pixels), z)
        if self.table:
            places = self.camera.to_world(as_points(pixels), np.add(z, self._table_heights(places)))
        return as_pairs(places)

    def _table_heights(self, places: Points) -> Reals | float:
        return self.table.lifts(places) * self.camera.height if self.table else 0.0

    def summary(self) -> dict[str, Any]:
        (nadir_x, nadir_y, height), readout = self.position, self.readout
        position = {
            "height_cm": round(height, 2),
            "height_sigma_cm": round(self.height_sigma_cm, 2),
            "nadir_x_cm": round(nadir_x, 2),
            "nadir_y_cm": round(nadir_y, 2),
            "tilt_rad": round(self.camera.tilt_rad, 4),
        }
        markers = [
            {
                "family": marker.family,
                "number": marker.number,
                "error_mm": marker.error_mm,
                "leave_one_out_error_mm": marker.leave_one_out_error_mm,
                "measured_size_mm": marker.measured_size_mm,
                "declared_size_mm": marker.declared_size_mm,
            }
            for marker in self.markers
        ]
        plain = {
            "playfield", "calibrated_at", "lens", "intrinsics_estimated", "located_by",
            "error_mm", "leave_one_out_error_mm", "reprojection_error_px", "warnings",
        }  # fmt: skip
        return self.model_dump(mode="json", include=plain) | {
            "image_size": list(self.image_size),
            "located": self.located,
            "camera_position": position if self.located else None,
            "markers": markers,
            "table_uneven": self.table is not None,
            "readout_ms": round(abs(readout.down_s + readout.across_s) * 1e3, 2)
            if readout.rolling or readout.known
            else None,
            "readout_sigma_ms": round(readout.sigma_s * 1e3, 2),
            "readout_direction": readout.direction,
            "time_offset_ms": round(self.time_offset_s * 1e3, 2),
            "leans": [
                {
                    "family": lean.family,
                    "number": lean.number,
                    "lean_rad": round(float(np.arcsin(abs(lean.slope))), 3),
                }
                for lean in self.leans
            ],
        }
