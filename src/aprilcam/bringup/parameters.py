"""Which options are ROS parameters of which executable."""

import os
from typing import Any

from aprilcam.bringup.help import HELP

# A stream's password goes by this, to keep it off command lines and out of the parameter services.
SOURCE_VARIABLE = "APRILCAM_SOURCE"
# Set for the processes of a daemon or a launch, which has claimed the namespace for all of them.
# Its value is new for each start of the daemon, and stays when a process is restarted.
CLAIMED_VARIABLE = "APRILCAM_CLAIMED"

_EVERY_NODE = ("source", "network", "peers")
_TABLE = ("camera", "playfield", "robots", "camera_height_cm", "world_frame", "allow_frame")
PARAMETERS = {
    "camera_node": (*_EVERY_NODE, *_TABLE, "detector", "dictionary", "lens", "other_cameras"),
    "field_node": (*_EVERY_NODE, *_TABLE, "allow_clip", "map_to_odom"),
    "journal_node": _EVERY_NODE,
    "web_node": (*_EVERY_NODE, "web_host", "web_port"),
    "mcp_node": ("daemon", "read_only"),
}
DESCRIPTIONS = HELP | {
    "lens": "A lens file, in place of the one that the camera's config names.",
    "other_cameras": "NAME=SOURCE for each camera that another node on this host runs.",
    "daemon": "HOST[:DOMAIN_ID] of a daemon elsewhere.",
    "read_only": "Whether to offer only the tools that change nothing.",
}
_LISTS = ("source", "camera", "peers", "map_to_odom", "other_cameras", "dictionary")


def as_arguments(given: dict[str, Any]) -> dict[str, Any]:
    """Launch arguments or parameters. An empty one is unset, and a list may be text with commas."""
    return {
        name: _split(str(value)) if name in _LISTS and not isinstance(value, list) else value
        for name, value in given.items()
        if value not in ("", [], None)
    }


def _split(text: str) -> list[str]:
    """A comma in a file's name is no separator."""
    return [text] if os.path.exists(text) else [part.strip() for part in text.split(",")]
