"""The names of tag dictionaries, and of the ways in which a tag may be printed or seen."""

import re
from dataclasses import dataclass

from aprilcam.errors import InvalidArgument, listing
from aprilcam.model.tags import Family

AUTO = "auto"
STANDARD = "standard41h12"
SUFFIXES = ("inverted", "mirrored", "border2")

# The family, the number of ids, and the cells across the square whose corners are reported.
_CODES: dict[str, tuple[Family, int, int]] = {
    "36h11": ("apriltag", 587, 8),
    "36h10": ("apriltag", 2320, 8),
    "25h9": ("apriltag", 35, 7),
    "16h5": ("apriltag", 30, 6),
    STANDARD: ("apriltag", 2115, 5),
    **{f"{n}x{n}_{size}": ("aruco", size, n + 2) for n in (4, 5, 6, 7) for size in (50, 100, 250, 1000)},
    "aruco_original": ("aruco", 1024, 7),
    "aruco_mip_36h12": ("aruco", 250, 8),
}
CODE_NAMES = tuple(_CODES)
_SHORT_NAMES = {"41h12": STANDARD, "original": "aruco_original", "mip_36h12": "aruco_mip_36h12"}


@dataclass(frozen=True)
class Dictionary:
    """`str()` gives the form to store."""

    codes: str  # one of CODE_NAMES
    inverted: bool = False  # white on black
    mirrored: bool = False
    border2: bool = False  # the border is two cells wide, as on Kalibr's boards

    def __str__(self) -> str:
        return ":".join([self.codes, *(suffix for suffix in SUFFIXES if getattr(self, suffix))])

    @property
    def family(self) -> Family:
        return _CODES[self.codes][0]

    @property
    def size(self) -> int:
        """How many ids it has."""
        return _CODES[self.codes][1]

    @property
    def cells_across(self) -> int:
        """Of the square that has the tag's corners and size. The artwork may reach beyond it."""
        return _CODES[self.codes][2] + 2 * self.border2

    @property
    def mirror_ambiguous(self) -> bool:
        """Whether every tag's mirror image is also a valid id, so that a picture cannot tell them apart."""
        return self.codes == "aruco_original"


def parse_dictionary(text: str) -> Dictionary:
    """Takes our spelling, OpenCV's (`DICT_6X6_50`) or AprilTag's (`tag36h11`), then any of SUFFIXES."""
    name, *suffixes = (part.strip() for part in text.lower().split(":"))
    name = re.sub(r"^(dict_)?(apriltag_?|aruco_?|tag)?", "", name)
    name = _SHORT_NAMES.get(name, name)
    if name not in _CODES:
        raise InvalidArgument(f"no tag dictionary {text!r}; there are: {', '.join(CODE_NAMES)}")
    if not set(suffixes) <= set(SUFFIXES):
        raise InvalidArgument(f"no tag dictionary {text!r}; after a colon there may be: {listing(SUFFIXES)}")
    if name == STANDARD and "border2" in suffixes:
        raise InvalidArgument(f"{STANDARD} has no form with a two-cell border")
    return Dictionary(name, *(suffix in suffixes for suffix in SUFFIXES))


def checked_names(names: list[str] | None) -> list[str]:
    """What was given to `--dictionary`, in the form to store."""
    names = [AUTO if name.strip().lower() == AUTO else str(parse_dictionary(name)) for name in names or []]
    if AUTO in names and len(set(names)) > 1:
        raise InvalidArgument(f"the dictionary {AUTO} reads every kind, so name no other beside it")
    return names
