"""Pictures and guides."""

from typing import Annotated

from pydantic import Field

from aprilcam.client.base import CameraName, ClientBase, Effect, tool
from aprilcam.client.guides import GuideName, read_guide
from aprilcam.field.views.records import EncodedImage, Encoding, MaxWidth


class ViewTools(ClientBase):
    @tool(Effect.READS)
    def get_guide(self, name: GuideName = "agent") -> str:
        """Read this first. `agent` explains units and tools; `robot` is for writing a robot's program."""
        return read_guide(name)

    @tool(Effect.READS)
    def get_frame(
        self,
        camera: CameraName | None = None,
        deskewed: Annotated[bool, Field(description="Top-down, north up. Needs calibration.")] = False,
        encoding: Encoding = "jpeg",
        overlay: Annotated[bool, Field(description="A grid in cm, ids, drawings and trails.")] = False,
        max_width: MaxWidth | None = None,
        max_bytes: int | None = None,
    ) -> EncodedImage:
        """The newest picture. With deskewed and overlay it is a map; take positions from list_robots, not
        from pixels."""
        return self._ask(
            "GetFrame", "get_frame", EncodedImage, camera=camera, deskewed=deskewed, encoding=encoding,
            overlay=overlay, max_width=max_width, max_bytes=max_bytes,
        )  # fmt: skip
