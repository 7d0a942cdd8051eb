"""Motion capture for robots from a camera over a table."""

from __future__ import annotations

from pkgutil import extend_path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Collection
    from pathlib import Path

    from pandas import DataFrame

    from aprilcam.client import Client

# In a checkout the generated `msg` and `srv` packages live in the build's copy of this package.
__path__ = extend_path(__path__, __name__)


def connect(host: str | None = None) -> Client:
    """Reach the daemon at `HOST[:DOMAIN_ID]`, else at `APRILCAM_DAEMON_HOST`, else on this machine."""
    from aprilcam.client import Client

    return Client(host)


def load_take(take: str | Path, smooth: bool = False, robots: Collection[str] = ()) -> DataFrame:
    """A take's poses, a row each, in centimetres. `take` is its name or its folder. Needs no ROS."""
    from aprilcam.takes.export import table_of
    from aprilcam.takes.take import Take

    return table_of(Take(take), smooth, [robots] if isinstance(robots, str) else robots)
