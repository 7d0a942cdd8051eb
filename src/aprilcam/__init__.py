"""Motion capture for robots from a camera over a table."""

from __future__ import annotations

from pkgutil import extend_path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aprilcam.client import Client

# In a checkout the generated `msg` and `srv` packages live in the build's copy of this package.
__path__ = extend_path(__path__, __name__)


def connect(host: str | None = None) -> Client:
    """Reach the daemon at `HOST[:DOMAIN_ID]`, else at `APRILCAM_DAEMON_HOST`, else on this machine."""
    from aprilcam.client import Client

    return Client(host)
