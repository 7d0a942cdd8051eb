"""Draws a known pattern on the sampling grid as the camera would see it: out of focus and in motion.

Focus blur is separable in the tag's coordinates, and a streak is the mean of a few shifted copies. The
derivatives come out of the same sums, so they are exact.
"""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.homography import half_widths
from aprilcam.vision.simd import LANES, Vector, greater, lesser, load, load_one, ramp, store, zeros
from aprilcam.vision.state import LAYERS, MAX_GRID, MAX_LINES, UU, UV, VV, Record, V

# `drawing` holds these seven vectors for each vector of the grid: darkness, its derivatives by place and by
# blur, and the share of light that comes from within the margin.
DARK, BY_U, BY_V, BY_UU, BY_VV, BY_UV, WITHIN = range(0, LAYERS * LANES, LANES)

# `profiles` holds, for each axis and line, the line's blurred profile and its two derivatives. A line is a
# row or column of cells. Where ink has spread, the strip along each inner boundary is a line too.
CELL = 3 * MAX_GRID
V_AXIS = (MAX_LINES + 1) * CELL
MARGIN = MAX_LINES * CELL

REACH = math.sqrt(11.0)  # the bell (1 - x²)⁴ stands in for a Gaussian, and ends this many sigmas out
MAX_COPIES = 10

# The streak's deviation along u and v, the tag's half widths and the Gaussian's deviation, in pixels.
Streak = tuple[float, float, float, float, float]


@kernel
def _edge(offset: Vector, sharpness: float) -> tuple[Vector, Vector, Vector]:
    """A blurred step from 0 to 1, and its first and second derivatives."""
    x = lesser(greater(offset * sharpness, -1.0), 1.0)
    square = x * x
    rest = 1.0 - square
    cube = rest * rest * rest * (315 / 256 * sharpness)
    series = (((square * (35 / 256) - 180 / 256) * square + 378 / 256) * square - 420 / 256) * square
    return (series + 315 / 256) * x + 0.5, cube * rest, cube * x * (-8.0 * sharpness)


@kernel
def _lay_out(track: Record, work: Record) -> None:
    side, dark = track.side, track.dark
    if not track.ink:
        for index in range(side * side):
            work.pattern[index] = dark[index]
        return
    for row in range(2 * side - 1):
        for column in range(2 * side - 1):
            upper, lower, left, right = row // 2 * side, (row + 1) // 2 * side, column // 2, (column + 1) // 2
            cells = dark[upper + left] + dark[upper + right] + dark[lower + left] + dark[lower + right]
            work.pattern[row * (2 * side - 1) + column] = cells > (0.5 if track.ink > 0.0 else 3.5)


@kernel
def _line_end(side: int, ink: float, line: int) -> float:
    """In cells from the pattern's edge."""
    if not ink:
        return line + 1.0
    return side + ink if line == 2 * side - 2 else line // 2 + 1.0 + (abs(ink) if line % 2 else -abs(ink))


@kernel
def draw_profiles(
    work: Record, side: int, ink: float, axis: int, shift: float, sigma: float, margin: float
) -> None:
    first, step = work.grid_start[axis] + shift, work.grid_step[axis]
    sharpness, cell = 1.0 / (REACH * sigma), 2.0 / side
    for start in range(0, work.rows if axis else work.columns, LANES):
        place = (ramp() + start) * step + first
        at = axis * V_AXIS + start
        value, slope, curve = _edge(place + (1.0 + ink * cell), sharpness)
        for index in range(2 * side - 1 if ink else side):
            next_value, next_slope, next_curve = _edge(
                place + (1.0 - _line_end(side, ink, index) * cell), sharpness
            )
            store(work.profiles, at + index * CELL, value - next_value)
            store(work.profiles, at + index * CELL + MAX_GRID, slope - next_slope)
            store(work.profiles, at + index * CELL + 2 * MAX_GRID, curve - next_curve)
            value, slope, curve = next_value, next_slope, next_curve
        within = _edge(place + (1.0 + margin), sharpness)[0] - _edge(place - (1.0 + margin), sharpness)[0]
        store(work.profiles, at + MARGIN, within)


@kernel
def _draw_stripes(track: Record, work: Record, column: int, share: float) -> None:
    """Each line, blurred along u only."""
    lines, profiles = 2 * track.side - 1 if track.ink else track.side, work.profiles
    for line in range(lines):
        value = slope = curve = zeros()
        for index in range(lines):
            dark, at = load_one(work.pattern, line * lines + index), index * CELL + column
            value += load(profiles, at) * dark
            slope += load(profiles, at + MAX_GRID) * dark
            curve += load(profiles, at + 2 * MAX_GRID) * dark
        store(work.stripes, 3 * line * LANES, value * share)
        store(work.stripes, (3 * line + 1) * LANES, slope * share)
        store(work.stripes, (3 * line + 2) * LANES, curve * share)


@kernel
def _draw_copy(track: Record, work: Record, copy: int, copies: int, place: float, streak: Streak) -> None:
    """`place` is how many times the streak's deviation this copy is shifted."""
    side, columns, rows = track.side, work.columns, work.rows
    profiles, stripes, drawing = work.profiles, work.stripes, work.drawing
    along_u, along_v, half_u, half_v, sigma_v = streak
    first_cell, cell_step = (
        (work.grid_start[V] + place * along_v / half_v + 1.0) * side / 2,
        work.grid_step[V] * side / 2,
    )
    reach = 0.9 * REACH * sigma_v / half_v * side / 2 + abs(track.ink)
    split = int(track.ink != 0.0)
    per_streak = 1.0 / (along_u * along_u + along_v * along_v)
    for column in range(0, columns, LANES):
        _draw_stripes(track, work, column, 1.0 / copies)
        margin = load(profiles, MARGIN + column) * (1.0 / copies)
        for row in range(rows):
            dark = by_u = by_v = by_uu = by_vv = by_uv = zeros()
            middle = first_cell + row * cell_step
            first, last = max(0, int(middle - reach)), min(side, int(middle + reach + 1.0))
            for line in range(first << split, (last << split) - split):
                at = V_AXIS + line * CELL + row
                weight, weight_slope = load_one(profiles, at), load_one(profiles, at + MAX_GRID)
                value, slope = load(stripes, 3 * line * LANES), load(stripes, (3 * line + 1) * LANES)
                dark += value * weight
                by_u += slope * weight
                by_v += value * weight_slope
                by_uu += load(stripes, (3 * line + 2) * LANES) * weight
                by_vv += value * load_one(profiles, at + 2 * MAX_GRID)
                by_uv += slope * weight_slope
            # Focus blur acts through the second derivatives; a streak acts by shifting each copy.
            by_uu, by_vv = by_uu * (0.5 / (half_u * half_u)), by_vv * (0.5 / (half_v * half_v))
            by_uv = by_uv * (1.0 / (half_u * half_v))
            if copies > 1:
                focus = by_uu + by_vv
                u = by_u * (place / half_u) - focus * along_u
                v = by_v * (place / half_v) - focus * along_v
                unevenly = (u * along_u - v * along_v) * per_streak
                by_uu, by_vv = (focus + unevenly) * 0.5, (focus - unevenly) * 0.5
                by_uv = (u * along_v + v * along_u) * per_streak
            within = margin * load_one(profiles, V_AXIS + MARGIN + row)
            planes = dark, by_u, by_v, by_uu, by_vv, by_uv, within
            for plane in range(LAYERS):
                at = LAYERS * (row * columns + column) + plane * LANES
                store(drawing, at, planes[plane] + load(drawing, at) if copy else planes[plane])


@kernel
def blur_axes(track: Record) -> tuple[float, float]:
    """Variance across the streak, which is the focus blur, and what motion adds along it."""
    uu, vv, uv = track.blur[UU], track.blur[VV], track.blur[UV]
    streak = math.sqrt((uu - vv) * (uu - vv) + 4.0 * uv * uv)
    return 0.5 * (uu + vv - streak), streak


@kernel
def blur_cells(track: Record) -> float:
    focus, streak = blur_axes(track)
    return float((focus * (focus + streak)) ** 0.25 * track.side / sum(half_widths(track.pose)))


@kernel
def draw(track: Record, work: Record, half_u: float, half_v: float) -> None:
    uu, vv, uv = track.blur[UU], track.blur[VV], track.blur[UV]
    focus, streak = blur_axes(track)
    copies, along_u, along_v = 1, 0.0, 0.0
    work.drawn_blur[UU], work.drawn_blur[VV], work.drawn_blur[UV] = uu, vv, 0.0
    # Wide blur mixes in more of the margin, so draw it up to its usual width of one cell.
    margin_u = min(max(0.8 + 0.9 * math.sqrt(uu) / half_u * track.side, 1.0), 2.0) / track.side
    margin_v = min(max(0.8 + 0.9 * math.sqrt(vv) / half_v * track.side, 1.0), 2.0) / track.side
    if streak > 0.8 * focus:
        copies = min(MAX_COPIES, math.ceil(math.sqrt(3.0 * streak / focus + 1.0)))
        along_u, along_v = math.sqrt(max(uu - focus, 0.0)), math.copysign(math.sqrt(max(vv - focus, 0.0)), uv)
        work.drawn_blur[UV] = uv
        uu = vv = focus
    _lay_out(track, work)
    for copy in range(copies):
        place = (copy - 0.5 * (copies - 1)) * math.sqrt(12.0 / max(copies * copies - 1, 1))
        draw_profiles(
            work, track.side, track.ink, 0, place * along_u / half_u, math.sqrt(uu) / half_u, margin_u
        )
        draw_profiles(
            work, track.side, track.ink, 1, place * along_v / half_v, math.sqrt(vv) / half_v, margin_v
        )
        _draw_copy(track, work, copy, copies, place, (along_u, along_v, half_u, half_v, math.sqrt(vv)))
