"""A camera: where its pictures come from, how it is set and what is known of its place."""

from typing import Annotated, ClassVar, Literal

from pydantic import ConfigDict, Field, model_validator

from aprilcam.model.documents.base import AnyCase, Coordinate, Document, Length, Name, Section, TagNumber
from aprilcam.model.documents.dictionaries import Dictionaries
from aprilcam.model.tags import Family

# Keys that name a path or a URL, which only the camera's own host may set.
HOST_ONLY_KEYS = ("source", "lens")

Control = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Pixels = Annotated[int, Field(ge=16, le=16_384)]
# V4L2's four-character codes.
PixelFormatName = Literal[
    "mjpg", "jpeg", "yuyv", "uyvy", "grey", "bgr3", "rgb3", "nv12", "nv21", "yu12", "yv12"
]


class CameraSettings(Section):
    """Raw UVC values."""

    model_config = ConfigDict(extra="forbid")

    frame_width: Pixels | None = None
    frame_height: Pixels | None = None
    fps: Annotated[float, Field(gt=0, le=1000)] | None = None
    pixel_format: Annotated[PixelFormatName, AnyCase] | None = None
    stamp_offset_ms: Annotated[float, Field(ge=-1000, le=1000)] | None = None
    auto_exposure: Annotated[int, Field(ge=0, le=3)] | None = None
    exposure: Control | None = None
    exposure_dynamic_framerate: Annotated[int, Field(ge=0, le=1)] | None = None
    gain: Control | None = None
    auto_white_balance: Annotated[int, Field(ge=0, le=1)] | None = None
    white_balance_temperature: Control | None = None
    autofocus: Annotated[int, Field(ge=0, le=1)] | None = None
    focus: Control | None = None
    zoom: Control | None = None
    brightness: Control | None = None
    contrast: Control | None = None
    saturation: Control | None = None
    hue: Control | None = None
    gamma: Control | None = None
    sharpness: Control | None = None
    backlight_compensation: Control | None = None
    power_line_frequency: Annotated[int, Field(ge=0, le=3)] | None = None


class CameraPosition(Section):
    height_cm: Length | None = None
    nadir_x_cm: Coordinate | None = None
    nadir_y_cm: Coordinate | None = None

    @model_validator(mode="after")
    def _whole_nadir(self) -> "CameraPosition":
        if (self.nadir_x_cm is None) != (self.nadir_y_cm is None):
            raise ValueError("give nadir_x_cm and nadir_y_cm together, or neither")
        return self


class CameraDocument(Document):
    kind: ClassVar[str] = "camera"

    name: Name
    playfield: Name | None = None
    source: str | None = None
    lens: str | None = None
    settings: CameraSettings = Field(default_factory=CameraSettings)
    camera_position: CameraPosition = Field(default_factory=CameraPosition)
    dictionaries: Dictionaries = Field(default_factory=dict)
    allowed_ids: dict[Annotated[Family, AnyCase], list[TagNumber]] = Field(default_factory=dict)
