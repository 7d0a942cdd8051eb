"""CSS colours, as numbers."""

import re
from functools import lru_cache

from tinycss2.color4 import Color, parse_color

DEFAULT_COLOR = "#ff8c00"
Rgba = tuple[float, float, float, float]
_PLAIN = re.compile(r"[A-Za-z0-9#(),.%/ +-]{1,48}")


@lru_cache(maxsize=512)
def rgba(css: str) -> Rgba | None:
    """Each part from 0 to 1. None for anything but a name, a hex code, rgb(), hsl() or hwb()."""
    # A CSS parser closes brackets that were left open, and skips comments.
    color = parse_color(css) if _PLAIN.fullmatch(css) and css.count("(") == css.count(")") else None
    if not isinstance(color, Color) or color.space not in ("srgb", "hsl", "hwb"):
        return None
    red, green, blue, alpha = (min(max(float(part or 0), 0.0), 1.0) for part in color.to("srgb"))
    return red, green, blue, alpha


def checked_color(css: str) -> str:
    parts = rgba(css)
    if parts is None:
        raise ValueError(f"{css!r:.60} is not a CSS colour; try red, #ff8c00 or rgba(0, 128, 255, 0.5)")
    if parts[3] == 0:
        raise ValueError(f"{css!r} is fully transparent, so nobody would see it")
    return css
