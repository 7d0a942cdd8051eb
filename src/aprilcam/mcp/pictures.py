"""A picture as a tool's result. Its bytes are passed on as they came."""

import base64
import itertools
import tempfile
import threading
from collections import deque
from pathlib import Path

from mcp import types

from aprilcam.errors import StorageFailed
from aprilcam.field.views.records import EncodedImage

MAX_INLINE_BYTES = 720_000  # under 1 MB as base64, which is the most that some clients take
MAX_SAVED_PICTURES = 1000


def inline(picture: EncodedImage) -> list[types.ContentBlock]:
    data = base64.b64encode(picture.data).decode()
    blocks: list[types.ContentBlock] = [types.ImageContent(data=data, mime_type=f"image/{picture.encoding}")]
    if picture.note:
        blocks.append(types.TextContent(text=f'{picture.note}; format="file" gives the full size'))
    return blocks


class PictureFolder:
    """Made at the first picture, readable by this user alone, and left in place for the caller."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._saved: deque[Path] = deque()
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    def save(self, picture: EncodedImage) -> Path:
        suffix = "jpg" if picture.encoding == "jpeg" else picture.encoding
        try:
            with self._lock:
                if not (self._folder and self._folder.is_dir()):
                    self._folder = Path(tempfile.mkdtemp(prefix="aprilcam-mcp-"))
                path = self._folder / f"frame-{next(self._numbers):06}.{suffix}"
                self._saved.append(path)
                if len(self._saved) > MAX_SAVED_PICTURES:
                    self._saved.popleft().unlink(missing_ok=True)
            path.write_bytes(picture.data)
        except OSError as error:
            raise StorageFailed(
                f"cannot save the picture in {tempfile.gettempdir()}: {error.strerror}"
            ) from None
        return path
