"""What callers get back when the field or a robot measures itself."""

from typing import Annotated, Any, Literal

from pydantic import Field

from aprilcam.model.records import Centimetres, Pixels, Point, Radians, Record, Seconds, TagIdField, TagRecord

Duration = Annotated[float, Field(gt=0, le=120)]  # of a measurement, in seconds

# `sigma_cm` allows for a tag 6 cm up, shared between two axes. This makes it the whole error of one 15 cm up.
_OFF_PER_SIGMA = 3.5


def may_be_off_cm(record: TagRecord) -> float | None:
    """How far off a robot may be for want of its tag's height. None if that is known."""
    unknown = record.robot and not record.mount_z_applied
    return _OFF_PER_SIGMA * record.sigma_cm if unknown and record.sigma_cm else None


class SurveyedMarker(Record):
    tag: TagIdField
    position: Point
    sigma_cm: Centimetres
    size_cm: Centimetres
    cameras: list[str]
    moved_cm: Centimetres | None = None  # from the place that the playfield had for it


class Surveyed(Record):
    playfield: dict[str, Any]
    markers: list[SurveyedMarker]
    left_out: dict[str, str]  # why each other tag, such as "apriltag:7", is no marker
    cameras: list[str]
    scale_from: Literal["distance", "marker size", "known places"]
    corner_error_px: Pixels
    warnings: list[str]


class MountFound(Record):
    tag: TagIdField
    mount_x: Centimetres
    mount_y: Centimetres
    mount_yaw_rad: Radians
    sigma_cm: Centimetres
    yaw_sigma_rad: Radians
    # Of a free body's tags only.
    mount_z: Centimetres | None = None
    mount_pitch_rad: Radians | None = None
    mount_roll_rad: Radians | None = None
    size_cm: Centimetres | None = None


class MountsFound(Record):
    robot: str
    mounts: list[MountFound]
    warnings: list[str]


class CameraAccuracy(Record):
    """Each error is an RMS distance, and null where nothing showed it."""

    camera: str
    width: int
    height: int
    markers: int
    rate_hz: Seconds
    dropped_frames: int
    latency_s: Seconds
    jitter_cm: float | None  # not rounded, as it is often under 0.01 mm
    yaw_jitter_rad: float | None
    left_out_error_cm: Centimetres


class ErrorMap(Record):
    """The expected RMS error of a tag on the floor. Rows run north to south; null is out of view."""

    xs: list[Centimetres]
    ys: list[Centimetres]
    errors_cm: list[list[Centimetres | None]]


class Accuracy(Record):
    playfield: str
    duration_s: Seconds
    cameras: list[CameraAccuracy]
    disagreement_cm: Centimetres | None
    error_map: ErrorMap
    methods: str
    warnings: list[str]
