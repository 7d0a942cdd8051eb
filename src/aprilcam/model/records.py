"""What callers get back about tags, cameras and calibrations. Lengths are centimetres."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer
from typing_extensions import TypedDict

from aprilcam.model.tags import Family, TagId


def _rounded(digits: int) -> PlainSerializer:
    scale = 10.0**digits
    # round(value, digits) goes through text, which was most of the cost of a frame's JSON.
    return PlainSerializer(lambda value: (value * scale + 0.5) // 1 / scale, float, when_used="json")


# JSON keeps a digit more than can be measured, so that rounding never adds to the error.
Centimetres = Annotated[float, _rounded(3)]
Pixels = Annotated[float, _rounded(3)]
Radians = Annotated[float, _rounded(5)]
Seconds = Annotated[float, _rounded(6)]
Ratio = Annotated[float, _rounded(6)]
Variance = Annotated[float, _rounded(11)]

# JSON would otherwise hold the id as a list. The name is the one that schemas show.
_TagIdObject = TypedDict("TagId", {"family": Family, "number": int})  # type: ignore[name-match]  # noqa: UP013
TagIdField = Annotated[TagId, PlainSerializer(TagId._asdict, _TagIdObject)]

CameraState = Literal["ok", "starting", "absent", "no_permission", "busy", "silent", "frozen", "failed"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Point(Record):
    x: Centimetres
    y: Centimetres


class Pixel(Record):
    x: Pixels
    y: Pixels


class OpticalPose(Record):
    """A tag in its camera's optical frame. The tag's x is to its right, y to its top and z out of it."""

    x: Centimetres
    y: Centimetres
    z: Centimetres
    qx: Ratio
    qy: Ratio
    qz: Ratio
    qw: Ratio
    sigma_cm: Centimetres


class TagRecord(Record):
    tag: TagIdField
    robot: str | None = None
    calibrated: bool = False
    world: Point | None = None
    yaw_rad: Radians | None = None
    heading_rad: Radians | None = None
    world_velocity: Point | None = None
    speed: Centimetres | None = None
    turn_rate_rad_s: Radians | None = None
    pixel: Pixel
    pixel_corners: list[Pixel]
    world_corners: list[Point] | None = None
    sigma_cm: Centimetres | None = None
    measured_size_cm: Centimetres | None = None
    mount_z_applied: bool = False
    duplicate: bool = False
    timestamp: Seconds
    age_s: Seconds = 0.0
    world_z: Centimetres | None = None
    roll_rad: Radians | None = None
    pitch_rad: Radians | None = None
    velocity_z: Centimetres | None = None
    covariance: list[Variance] | None = None  # 6 x 6 over position and turn, on the world's axes
    optical_pose: OpticalPose | None = None


class TagFrame(Record):
    tags: list[TagRecord]
    timestamp: Seconds
    frame_index: int
    calibration_stale: bool = False


class PastTagFrame(TagFrame):
    earlier_frames_cut: int = 0


class Camera(Record):
    name: str
    number: int
    present: bool
    usable: bool
    playfield: str | None = None
    calibrated: bool = False
    calibration_stale: bool = False
    located: bool = False
    state: CameraState = "absent"
    detail: str | None = None
    calibration_detail: str | None = None
    tag_advice: str | None = None
    source_kind: str | None = None


class SkippedBackend(Record):
    backend: str
    reason: str


class Probe(Record):
    cameras: list[Camera]
    skipped: list[SkippedBackend]


class Calibrated(Record):
    succeeded: bool
    matched_ids: list[int]
    missing_ids: list[int]
    reason: str | None = None
    reprojection_error_cm: Centimetres | None = None
    leave_one_out_error_cm: Centimetres | None = None
    intrinsics_estimated: bool = False
    located: bool = False


class ReferenceTag(Record):
    """A tag held at a measured height, and if known a measured place, to locate a camera by."""

    family: Family
    number: int
    z: float
    x: float | None = None
    y: float | None = None
    size_cm: float | None = None


class MountParameters(Record):
    name: str | None = None
    mount_x: float = 0.0
    mount_y: float = 0.0
    mount_z: float | None = None
    mount_yaw_rad: float = 0.0
    size_cm: float | None = None
    free: bool = False
    mount_pitch_rad: float = 0.0
    mount_roll_rad: float = 0.0
    mount_sigma_cm: float | None = None
    radius_cm: float | None = None
    label: str | None = None


class TagParameters(Record):
    tag: TagIdField
    params: MountParameters
    mount_z_applied: bool
