"""A picture on its way to a caller."""

from typing import Annotated, Literal

from pydantic import Field

from aprilcam.model.records import Record, Seconds

FRAMES_A_SECOND = 10

Encoding = Literal["jpeg", "png"]
MaxWidth = Annotated[int, Field(ge=16, le=100_000)]
MaxBytes = Annotated[int, Field(ge=10_000)]


class EncodedImage(Record):
    data: bytes = Field(repr=False)
    encoding: Encoding
    width: int
    height: int
    timestamp: Seconds
    note: str | None = None


class ViewRequest(Record):
    """How a picture is wanted."""

    deskewed: bool = False
    encoding: Encoding = "jpeg"
    overlay: bool = False
    max_width: MaxWidth | None = None
    max_bytes: MaxBytes | None = None

    def is_met_by(self, picture: EncodedImage) -> bool:
        return (
            not (self.deskewed or self.overlay)
            and picture.encoding == self.encoding
            and picture.width <= (self.max_width or picture.width)
            and len(picture.data) <= (self.max_bytes or len(picture.data))
        )
