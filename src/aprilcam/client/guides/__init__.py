"""The guides that ship with the package."""

from pathlib import Path
from typing import Literal, get_args

from aprilcam.errors import InvalidArgument, listing

GuideName = Literal["agent", "robot"]


def read_guide(name: str = "agent") -> str:
    if name not in get_args(GuideName):
        raise InvalidArgument(f"no guide {name!r:.60}; guides: {listing(get_args(GuideName))}")
    return Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8")
