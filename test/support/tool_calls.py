"""Arguments that work for every MCP tool."""

import time
from typing import Any

from support.mcp_agent import Agent

LAYER = "benchmark"
# These replace the playfield, or wait for a robot's moves, and have tests of their own.
SETTING_UP = ("survey_playfield", "calibrate_mount")
SPARE_TAG = {"family": "apriltag", "number": 586}


def sample_calls(agent: Agent) -> list[tuple[str, dict[str, Any]]]:
    """A working call of every other tool, in an order that leaves nothing drawn or mounted."""
    camera = next(each for each in agent.call("list_cameras") if each["calibrated"] and each["usable"])
    robot = next(tag for tag in agent.call("get_tags", camera=camera["name"])["tags"] if tag["robot"])
    by_camera, on_field = {"camera": camera["name"]}, {"playfield": camera["playfield"]}
    drawing = {**on_field, "layer": LAYER}
    corners = [[0, 0], [20, 0], [20, 15]]
    arguments: dict[str, dict[str, Any]] = {
        **dict.fromkeys(("get_tags", "get_camera_config", "reset_camera_config"), by_camera),
        **dict.fromkeys(("save_camera_config", "calibrate", "get_calibration"), by_camera),
        **dict.fromkeys(("get_frame", "diagnose_freeze"), by_camera),
        **dict.fromkeys(("get_tag", "get_tag_history"), by_camera | robot["tag"]),
        **dict.fromkeys(("register_tag", "unregister_tag"), SPARE_TAG),
        **dict.fromkeys(("clear_layer", "list_annotations"), drawing),
        "set_camera_config": {"document": agent.call("get_camera_config", **by_camera)},
        "get_playfield": {"name": camera["playfield"]},
        "set_playfield": {"document": agent.call("get_playfield", name=camera["playfield"])},
        "where": {**on_field, "query": "the north west tag"},
        "measure": {**on_field, "from": robot["robot"], "to": [10, 10]},
        "wait_until": {**on_field, "robot": robot["robot"], "condition": "seen"},
        "draw_marker": {**drawing, "id": "marker", "x": 1, "y": 2, "label": "here"},
        "draw_path": {**drawing, "id": "path", "points": corners},
        "draw_polygon": {**drawing, "id": "polygon", "points": corners},
        "draw_gate": {**drawing, "id": "gate", "points": corners[:2]},
        "start_race": {**on_field, "gates": ["gate"]},
        "plan_route": {**on_field, "robot": robot["robot"], "to": [1000, 0]},
        "draw_circle": {**drawing, "id": "circle", "center_x": 0, "center_y": 0, "radius_cm": 5},
        "draw_text": {**drawing, "id": "text", "x": 0, "y": 9, "text": "a note"},
        "remove_annotation": {**drawing, "id": "marker"},
        "export_clip": {**by_camera, "seconds": 1},
        "measure_accuracy": {**on_field, "duration_s": 0.5},
        "start_recording": {"name": f"sample-{time.time_ns()}"},
        "search_clips": {"query": "robot 7"},
    }
    tools = [name for name in agent.tools if name not in SETTING_UP]
    last = ("stop_race", "clear_layer")
    return [(name, arguments.get(name, {})) for name in sorted(tools, key=last.__contains__)]
