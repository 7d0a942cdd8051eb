"""Picture files, as a picture viewer would show them."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from aprilcam.cameras import jpeg
from aprilcam.cameras.files import MAX_PICTURE_BYTES, MAX_PIXELS, PICTURE_KINDS, check_file, check_size
from aprilcam.cameras.frames import Picture, Pixels, eight_bits
from aprilcam.errors import UnreadableSource

_SMALL_FILE_BYTES = 10_000_000
# Pillow reads more formats, but some of those start other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "JPEG2000", "AVIF")
_FAILURES = (
    UnreadableSource, Image.DecompressionBombError, OSError, ValueError, SyntaxError, EOFError, RuntimeError,
)  # fmt: skip

# check_size refuses these with a message of its own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_picture(path: Path | str) -> Pixels:
    return load_picture(path).gray


def load_picture(path: Path | str) -> Picture:
    path = path if isinstance(path, Path) else Path(path)
    size = check_file(path)
    try:
        if size > _SMALL_FILE_BYTES:
            with path.open("rb") as file:
                _opened(file)  # refuses a video or a pixel bomb before all of it is read
        if size > MAX_PICTURE_BYTES:
            raise UnreadableSource(f"it is over the limit of {MAX_PICTURE_BYTES // 10**6} MB")
        with io.FileIO(path) as unbuffered:
            data = unbuffered.readall()
    except _FAILURES as error:
        raise _named(path, error) from error
    return picture_of_bytes(data, path)


def is_picture(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not getattr(_opened(file), "is_animated", False)
    except _FAILURES:
        return False


def picture_of_bytes(data: bytes, name: Path | str) -> Picture:
    try:
        plain = _is_plain_jpeg(data)
        if not plain:
            _opened(io.BytesIO(data))
    except _FAILURES as error:
        raise _named(name, error) from error

    def decode(colour: bool = False) -> Pixels:
        try:
            if not plain:
                return _as_shown(data, colour)
            return jpeg.decode(data, "BGR") if colour else jpeg.decode(data, "GRAY")[:, :, 0]
        except _FAILURES as error:
            raise _named(name, error) from error

    return Picture(decode, lambda: decode(colour=True), data if plain else None)


def _is_plain_jpeg(data: bytes) -> bool:
    """Upright as stored, and of a kind that the fast decoder and every viewer read."""
    try:
        jpeg.size_of(data)
    except UnreadableSource:
        return False
    if not jpeg.may_have_exif(data):
        return True
    return _opened(io.BytesIO(data)).getexif().get(ExifTags.Base.Orientation) not in range(2, 9)


def _opened(file: io.BufferedIOBase) -> Image.Image:
    try:
        image = Image.open(file, formats=_FORMATS)  # type: ignore[arg-type]
    except (UnidentifiedImageError, KeyError):  # KeyError: a Pillow from before AVIF
        from pillow_heif import register_heif_opener  # late: its codecs cost every process time and memory

        register_heif_opener()
        image = Image.open(file, formats=["HEIF"])  # type: ignore[arg-type]
    check_size(*image.size)
    return image


def _as_shown(data: bytes, colour: bool) -> Pixels:
    image = _opened(io.BytesIO(data))
    if not colour:
        image.draft("L", None)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        return eight_bits(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if colour and image.mode not in ("L", "1"):
        return np.asarray(image.convert("RGB"))[:, :, ::-1]
    return np.asarray(image.convert("L"))


def _named(name: Path | str, error: Exception) -> UnreadableSource:
    if isinstance(error, UnreadableSource):
        cause = str(error)
    elif isinstance(error, Image.DecompressionBombError):
        cause = f"it is over the limit of {MAX_PIXELS // 10**6} megapixels"
    elif isinstance(error, UnidentifiedImageError):
        cause = f"it is not a picture ({PICTURE_KINDS})"
    else:
        cause = f"the picture is cut off or damaged ({' '.join(str(error).split())})"
    return UnreadableSource(f"{name}: {cause}")
