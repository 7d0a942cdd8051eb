"""The resources and prompts."""

from urllib.parse import parse_qsl, urlsplit

from mcp import MCPError, types

INSTRUCTIONS = (
    "AprilCam tracks tagged robots on a table from an overhead camera. Call get_guide first. Lengths are "
    "centimetres from the playfield's centre, +x east and +y north; angles are radians, counter-clockwise "
    "from east. It observes, draws and plans routes; no tool drives a robot, but one may follow its path. "
    "Leave out `camera` (a name or number) and `playfield` where there is only one, and "
    "`daemon` (HOST[:DOMAIN_ID]) for the usual one."
)
JSON = "application/json"

SNAPSHOT = types.Resource(
    name="snapshot",
    uri="aprilcam://snapshot",
    description="Health, robots, annotation counts and the latest events, as get_snapshot gives them.",
    mime_type=JSON,
)
EVENTS = types.ResourceTemplate(
    name="events",
    uri_template="aprilcam://events{?since,types,limit}",
    description="A page of the journal, oldest first, as get_events gives it.",
    mime_type=JSON,
)
_RESOURCE_TOOLS = {"snapshot": ("get_snapshot", ()), "events": ("get_events", ("since", "types", "limit"))}

PROMPTS = {
    "coach_clutch": (
        "Review the latest drive and clip it.",
        "Review the latest drive on the AprilCam field.\n"
        "1. Call export_clip(seconds=30) first, since only the last 30 s of video are kept. If it is "
        "refused, say why and go on.\n"
        "2. Call get_drive_graph() for the drive's cues, what the camera confirmed, and its climax.\n"
        "3. Call get_situation() for where the robots are now, and search_clips(drive_id=...) for the second "
        "of the clip at which the climax happens.\n"
        "Report what the robot was told, what it did, the moment that decided it with the clip's path and "
        "time, and one change to try. Say only what the events support.",
    ),
    "debug_freeze": (
        "Find out why the picture or the poses have stopped.",
        "The AprilCam field seems frozen. Find out why.\n"
        "1. Call diagnose_freeze(). ConnectionFailed means that the daemon itself is down: pass on its "
        "advice and stop.\n"
        "2. Call get_health() and list_cameras() for each camera's state, frame age and calibration.\n"
        '3. Call get_events(types="camera_lost,camera_frozen,camera_connected,calibration_stale") with '
        "`since` a little below get_health's `seq`, to see when it began.\n"
        "4. If a camera is absent, call probe_cameras(). If all is HEALTHY, call list_robots() and "
        "get_frame(overlay=true): a robot may be still, or its tag covered.\n"
        "Report the cause, the evidence, and what a person should do.",
    ),
}


def tool_call_for(uri: str) -> tuple[str, dict[str, str]]:
    address = urlsplit(uri)
    tool, allowed = _RESOURCE_TOOLS.get(address.netloc, ("", ()))
    arguments = dict(parse_qsl(address.query))
    if address.scheme != "aprilcam" or not tool or address.path.strip("/") or arguments.keys() - allowed:
        known = f"{SNAPSHOT.uri}, {EVENTS.uri_template}"
        raise MCPError(types.INVALID_PARAMS, f"no resource {uri!r:.100}; resources: {known}")
    return tool, arguments


def prompt_named(name: str) -> types.GetPromptResult:
    if name not in PROMPTS:
        raise MCPError(types.INVALID_PARAMS, f"no prompt {name!r:.60}; prompts: {', '.join(PROMPTS)}")
    description, text = PROMPTS[name]
    message = types.PromptMessage(role="user", content=types.TextContent(text=text))
    return types.GetPromptResult(description=description, messages=[message])
