"""Faults of light, focus and size."""

import math
from statistics import median

from aprilcam.doctor import measures
from aprilcam.doctor.observation import Observation, side_px
from aprilcam.doctor.records import Code, Finding, Severity, tag_list
from aprilcam.model.command import COMMAND
from aprilcam.model.tags import TagId

SMALLEST_CELL_PX = 2.5
GOOD_CELL_PX = 4.0
DARKEST_WHITE = 40
WASHED_OUT_BLACK = 128  # half of the contrast is gone
MOST_CLIPPED_SHARE = 0.2
SOFTEST_EDGE_PX = 1.3
SOFTEST_EDGE_CELLS = 0.25
SOFTEST_PICTURE_PX = 2.2
_MOVING_CM_S = 5.0

GLARE_FIX = (
    f"Shorten the exposure (`{COMMAND} camera config --tune --save`), move or shade the lamp that is "
    "reflected, and use matte paper with no tape over the tags."
)


def picture_findings(view: Observation) -> list[Finding]:
    light = _too_dark(view) or _glare(view)
    found = [finding for finding in (light, _too_small(view) or _blur(view)) if finding]
    return found or ([] if view.seen else [_no_tags(view)])


def finding_of(view: Observation, code: Code, cause: str, fix: str) -> Finding:
    working = view.gives_poses and bool(view.seen)
    severity: Severity = "warning" if working else "fault"
    return Finding(code=code, severity=severity, camera=view.camera.name, cause=cause, fix=fix)


def _too_dark(view: Observation) -> Finding | None:
    if view.picture is None:
        return None
    whites = [quality.white for _, quality in view.qualities]
    white = median(whites) if whites else measures.brightest_level(view.picture)
    if white >= DARKEST_WHITE:
        return None
    return finding_of(
        view,
        "too_dark",
        f"The picture is too dark: white is at {white:.0f} of 255.",
        f"Take off any lens cap, add light, and run `{COMMAND} camera config --tune --save`.",
    )


def _glare(view: Observation) -> Finding | None:
    if view.picture is None:
        return None
    clipped = [(tag, quality) for tag, quality in view.qualities if quality.white >= measures.CLIPPED_LEVEL]
    share = measures.clipped_share(view.picture)
    # A bright window beside the table does no harm while the tags themselves are well exposed.
    if share > MOST_CLIPPED_SHARE and 2 * len(clipped) >= len(view.qualities):
        return finding_of(view, "glare", f"The picture is overexposed: {share:.0%} is pure white.", GLARE_FIX)
    if washed := [record.tag for record, quality in clipped if quality.black > WASHED_OUT_BLACK]:
        cause = f"Glare or overexposure turns the black of {tag_list(washed)} light grey."
        return finding_of(view, "glare", cause, GLARE_FIX)
    return None


def _blur(view: Observation) -> Finding | None:
    focus = (
        "Clean the lens and focus it on the table: turn its ring, or set `autofocus: 0` and a `focus` value "
        "in the camera's settings. Steady a camera that shakes."
    )
    if not view.qualities:
        blur_px = None if view.picture is None else measures.sharpest_edges_blur_px(view.picture)
        if blur_px is None or blur_px < SOFTEST_PICTURE_PX:
            return None
        return finding_of(view, "blur", "The picture is so blurred that no tag can be read.", focus)
    soft = [
        (tag, quality.blur_px)
        for tag, quality in view.qualities
        if quality.blur_px > max(SOFTEST_EDGE_PX, SOFTEST_EDGE_CELLS * view.cell_px(tag))
    ]
    if not soft:
        return None
    names, worst = tag_list(record.tag for record, _ in soft), max(blur_px for _, blur_px in soft)
    if all((tag.speed or 0) > _MOVING_CM_S for tag, _ in soft):
        fix = f"Add light, and shorten the exposure with `{COMMAND} camera config --tune --save`."
        return finding_of(view, "blur", f"Motion blurs {names}, by {worst:.1f} pixels.", fix)
    return finding_of(view, "blur", f"The edges of {names} are blurred, by up to {worst:.1f} pixels.", focus)


def _too_small(view: Observation) -> Finding | None:
    small = [record for record in view.seen.values() if view.cell_px(record) < SMALLEST_CELL_PX]
    if small:
        worst = min(small, key=view.cell_px)
        cell_px = view.cell_px(worst)
        cause = (
            f"Too small to read reliably, down to {side_px(worst):.0f} pixels: "
            f"{tag_list(record.tag for record in small)}."
        )
    elif unread := _too_small_to_be_seen(view):
        cell_px = min(unread.values())
        cause = f"Not seen, and by its `size_cm` too small to read from this camera: {tag_list(unread)}."
    elif not view.seen and (cell_px := _largest_possible_cell_px(view)) < SMALLEST_CELL_PX:
        cause = "No tag is read, and with the whole playfield in a picture of this size none could be."
    else:
        return None
    return finding_of(
        view,
        "tags_too_small",
        cause,
        f"Print them {GOOD_CELL_PX / cell_px:.1f} times as large "
        f"(`{COMMAND} tags generate --size-cm`), bring "
        "the camera closer, or raise `frame_width` and `frame_height` in its settings.",
    )


def _too_small_to_be_seen(view: Observation) -> dict[TagId, float]:
    scale = view.pixels_per_cm
    cells_px = {
        mount.tag: scale * size_cm / view.side_cells(mount.tag.family)
        for mount in view.mounts
        if scale and (size_cm := mount.params.size_cm)
    }
    return {tag: px for tag, px in cells_px.items() if px < SMALLEST_CELL_PX and tag not in view.seen}


def _largest_possible_cell_px(view: Observation) -> float:
    markers = (
        [marker for marker in view.playfield.markers.values() if marker.required] if view.playfield else []
    )
    if view.picture is None or not markers or not all(marker.size_cm for marker in markers):
        return math.inf
    xs, ys = [marker.x for marker in markers], [marker.y for marker in markers]
    spans = sorted(max(max(values) - min(values), 1.0) for values in (xs, ys))
    pixels_per_cm = min(side / span for side, span in zip(sorted(view.picture.shape), spans, strict=True))
    return float(pixels_per_cm * min((it.size_cm or 0) / view.side_cells(it.tag.family) for it in markers))


def _no_tags(view: Observation) -> Finding:
    allowed = " Its config allows only some ids (`allowed_ids`)." if view.document.allowed_ids else ""
    return finding_of(
        view,
        "no_tags",
        f"Frames arrive, but no tag is read in them.{allowed}",
        f"Look at the picture (`{COMMAND} view`). Aim the camera at the tags, and turn off any "
        "mirroring. Tags need their white margin and about 30 pixels a side; "
        f"`{COMMAND} tags generate` prints the right kind.",
    )
