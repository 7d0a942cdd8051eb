"""Keeps a result within what MCP clients accept (25,000 tokens), and says what was left out."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

MAX_RESULT_BYTES = 50_000  # tag records take a token for every 2.2 bytes
_TAG_DETAILS = {"turn_rate_rad_s", "measured_size_cm", "world_corners"}
# Readers may count on these being there. Any other key that is null or false is left out.
_ALWAYS_GIVEN = {
    "robot",
    "calibrated",
    "world",
    "yaw_rad",
    "heading_rad",
    "world_velocity",
    "speed",
    "sigma_cm",
    "mount_z_applied",
}
_SCALES = {"pixel": 10, "pixel_corners": 10, "world": 100, "world_velocity": 100, "speed": 100}


def fitted(value: Any, limit: int = MAX_RESULT_BYTES) -> Any:
    """Takes and returns plain JSON data."""
    if len(to_json(value)) <= limit:
        return value
    if isinstance(value, list):
        if "earlier_frames_cut" in value[0]:
            return _fitted_history(value, limit)
        return _most(len(value), limit, lambda n: [*value[: n - 1], {**value[n - 1], "cut": _note(n, value)}])
    if "frame_index" in value:
        return _fitted_frame(value, limit)
    if "next_since" in value:
        return _most(len(value["events"]), limit, lambda count: _first_events(value, count))
    return _with_longest_list_cut(value, limit)


def _most(available: int, limit: int, keeping: Callable[[int], Any]) -> Any:
    """The result that keeps the most items and fits; never none, so that a reader always gets on."""
    count = bisect_right(range(1, available + 1), limit, key=lambda count: len(to_json(keeping(count))))
    return keeping(max(count, 1))


def _note(count: int, items: list[Any], what: str = "items") -> str:
    return f"only the first {count} of {len(items)} {what} fit in one result; ask for less"


def _with_longest_list_cut(value: dict[str, Any], limit: int) -> Any:
    lists = [key for key, items in value.items() if isinstance(items, list) and items]
    if not lists:
        return value
    key = max(lists, key=lambda key: len(to_json(value[key])))
    items, earlier = value[key], f"{value['cut']}; " if "cut" in value else ""
    return _most(
        len(items), limit, lambda n: {**value, key: items[:n], "cut": earlier + _note(n, items, key)}
    )


def _first_events(page: dict[str, Any], count: int) -> dict[str, Any]:
    events = page["events"][:count]
    note = "the page was shortened to fit; go on from next_since"
    again = {"poll_again_ms": 0} if "poll_again_ms" in page else {}
    return {**page, "events": events, "next_since": events[-1]["seq"], **again, "cut": note}


def _fitted_history(frames: list[dict[str, Any]], limit: int) -> Any:
    def newest(count: int) -> list[dict[str, Any]]:
        cut = frames[0]["earlier_frames_cut"] + len(frames) - count
        return [{**frames[-count], "earlier_frames_cut": cut}, *frames[len(frames) - count + 1 :]]

    kept = _most(len(frames), limit, newest)
    return [fitted(kept[0], limit - 2)] if len(kept) == 1 else kept


def _fitted_frame(frame: dict[str, Any], limit: int) -> Any:
    """Every tag's pose matters more than any tag's corners."""
    tags = [_brief(tag) for tag in frame["tags"]]
    dropped: dict[str, Any] = {}
    nothings: dict[str, Any] = {"world_corners": None, "pixel_corners": []}
    for key, nothing in nothings.items():
        dropped[key] = nothing
        note = f"to fit, numbers are rounded and {' and '.join(dropped)} are left out; get_tag has everything"
        smaller = {**frame, "tags": [tag | dropped for tag in tags], "cut": note}
        if len(to_json(smaller)) <= limit:
            return smaller
    return _with_longest_list_cut(smaller, limit)


def _brief(tag: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _rounded(value, _SCALES.get(key, 1000))
        for key, value in tag.items()
        if key in _ALWAYS_GIVEN or not (value is None or value is False or key in _TAG_DETAILS)
    }


def _rounded(value: Any, scale: int) -> Any:
    """By arithmetic, since round(value, digits) goes through text and is far slower."""
    kind = type(value)
    if kind is float:
        return (value * scale + 0.5) // 1 / scale
    if kind is dict:
        return {key: _rounded(item, scale) for key, item in value.items()}
    return [_rounded(item, scale) for item in value] if kind is list else value
