"""Moves a track until its drawn pattern lies on the picture: Gauss-Newton on shape, blur and lighting."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.drawing import blur_axes, blur_cells, draw
from aprilcam.vision.equations import compare, invert, solve
from aprilcam.vision.glints import remove_glint
from aprilcam.vision.homography import compose, half_widths, is_plausible
from aprilcam.vision.lens import expected_bend
from aprilcam.vision.lighting import GLINT, PATCHY, level_patches
from aprilcam.vision.sampling import MARGIN_CELLS, choose_grid, sample, set_track_grid, shrink
from aprilcam.vision.state import (
    BEND_U,
    BLACK,
    BLUR_UU,
    GAIN,
    MAX_GRID,
    ROW,
    SHADING,
    SHIFT_U,
    SHIFT_V,
    SURROUND,
    TILT_U,
    TILT_V,
    TONE,
    U_BY_U,
    U_BY_V,
    UNKNOWNS,
    UU,
    UV,
    V_BY_U,
    V_BY_V,
    VV,
    W_U,
    Bytes,
    Raster,
    Record,
    U,
    V,
)

SHARPEST = 0.15  # square pixels: the blur that a pixel's width and interpolation always add
PIXELS_PER_ERROR = 4.0  # pixels to one independent error: compression and interpolation correlate them
COARSE_GRID = 40
SETTLED_PX = 0.1
MOST_INK = 0.3  # cells
SHARP_CELLS = 0.22  # the most blur at which spread ink can be told from tone

# Modes of a fit. COARSE and FINE choose a grid; MASKED and INNER keep the last one and apply `work.mask`.
# INNER also fixes the tone, because inner edges alone cannot separate it from the tag's size.
COARSE, FINE, MASKED, INNER = range(4)


@kernel
def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def _set_priors(track: Record, work: Record, picture: Raster, half: float) -> None:
    """A Gaussian prior for each unknown. One with an offset of 0 only damps the step."""
    _, width, _ = picture
    for unknown in range(UNKNOWNS):
        work.prior_weight[unknown], work.prior_offset[unknown] = 4.0, 0.0
    expected = expected_bend(track, work, picture)
    for axis in range(2):
        work.prior_weight[TILT_U + axis] = (0.004 + half / width) ** -2
        work.prior_offset[TILT_U + axis] = -track.pose[W_U + axis]
        work.prior_weight[BEND_U + axis] = (0.03 * half / width) ** -2
        work.prior_offset[BEND_U + axis] = expected[axis] - track.bend[axis]
    for index in range(3):
        work.prior_weight[BLUR_UU + index] = 4.0 / (track.solved_blur[UU] + track.solved_blur[VV]) ** 2
    work.prior_weight[TONE], work.prior_offset[TONE] = 1.0, 0.3 * track.polarity - track.tone
    for index in range(4):
        work.prior_weight[SHADING + index], work.prior_offset[SHADING + index] = 100.0, -track.shading[index]


@kernel
def _blur_differs(track: Record, uu: float, vv: float, uv: float, share: float) -> bool:
    cross = abs(track.blur[UV] - uv) > share * math.sqrt(uu * vv)
    return bool(cross or abs(track.blur[UU] - uu) > share * uu or abs(track.blur[VV] - vv) > share * vv)


@kernel
def _is_out_of_date(track: Record, half_u: float, half_v: float) -> bool:
    """Whether the stored covariance has to be computed again."""
    blur, half = track.solved_blur, track.solved_half
    return bool(
        track.variance == 0.0
        or _blur_differs(track, blur[UU], blur[VV], blur[UV], 0.25)
        or abs(track.tone - track.solved_tone) > 0.4
        or abs(half_u - half[U]) + abs(half_v - half[V]) > 0.06 * (half_u + half_v)
    )


@kernel
def sample_variance(track: Record, half_u: float, half_v: float) -> float:
    pixels = 5.0 * half_u * half_v / (1 << 2 * track.level)
    return float(
        PIXELS_PER_ERROR * max(1.0, track.columns * track.rows / pixels) * (track.residual**2 + 1e-5)
    )


@kernel
def _limit_blur(track: Record, half: float) -> None:
    blur = track.blur
    least, most = SHARPEST * (1 << 2 * track.level), 0.25 * half * half
    blur[UU], blur[VV] = _clamp(blur[UU], least, max(least, most)), _clamp(blur[VV], least, max(least, most))
    cross = math.sqrt((blur[UU] - least) * (blur[VV] - least))
    blur[UV] = _clamp(blur[UV], -cross, cross)


@kernel
def _step_appearance(track: Record, work: Record, share: float) -> float:
    """Returns the size of the step, roughly as a share of the contrast.

    `share` damps the blur, which oscillates when the real streak is not straight.
    """
    step, blur = work.step, track.blur
    size = blur[UU] + blur[VV]
    uu, vv, uv, tone = blur[UU], blur[VV], blur[UV], track.tone
    for index in range(2):
        blur[index] += _clamp(share * step[BLUR_UU + index], -0.6 * blur[index], 1.5 * blur[index])
    blur[UV] += _clamp(share * step[BLUR_UU + UV], -0.5 * size, 0.5 * size)
    _limit_blur(track, min(half_widths(track.pose)))
    track.tone = track.polarity * _clamp(track.polarity * (tone + _clamp(step[TONE], -0.8, 0.8)), -1.5, 4.0)
    track.surround = _clamp(track.surround + step[SURROUND], -0.2, 2.0)
    track.black += _clamp(step[BLACK], -0.3, 0.3) * track.gain
    track.gain *= 1.0 + _clamp(step[GAIN], -0.4, 0.6)
    for index in range(4):
        track.shading[index] = _clamp(track.shading[index] + step[SHADING + index], -0.45, 0.45)
    blurring = (abs(blur[UU] - uu) + abs(blur[VV] - vv) + abs(blur[UV] - uv)) / size
    return float(0.2 * blurring + 0.1 * abs(track.tone - tone) + 0.5 * abs(step[GAIN]))


@kernel
def _step_ink(track: Record) -> bool:
    """Turns a tone that no camera gives into the spread of ink that moves the edges as far, and says so."""
    tone, blur = track.polarity * track.tone, blur_cells(track)
    if not track.ink and (tone > -0.35 or blur > SHARP_CELLS):
        return False
    ink = _clamp(track.polarity * track.ink + 0.55 * blur * (0.2 - tone), 0.0, MOST_INK)
    if track.ink and ink and abs(tone - 0.2) < 0.2:
        return False
    track.tone += (track.polarity * ink - track.ink) / (0.55 * blur)
    track.ink = track.polarity * ink
    return True


@kernel
def _margin_cells(track: Record, half: float) -> float:
    if track.margin < 0.0 or track.lighting != PATCHY:
        return float(track.margin if track.margin < 0.0 else MARGIN_CELLS)
    edge_px = 1.3 * math.sqrt(max(track.blur[UU], track.blur[VV])) + (1 << track.level)
    return _clamp(0.5 * edge_px * track.side / half + max(track.ink, 0.0), 0.2, MARGIN_CELLS)


@kernel
def _step_shape(track: Record, work: Record, half_u: float, half_v: float) -> float:
    """Returns about how many pixels the edges moved."""
    s = work.step
    across = s[SHIFT_U] ** 2 + (s[U_BY_U] ** 2 + s[U_BY_V] ** 2) / 3 + s[TILT_U] ** 2 / 9
    down = s[SHIFT_V] ** 2 + (s[V_BY_U] ** 2 + s[V_BY_V] ** 2) / 3 + s[TILT_V] ** 2 / 9
    k = min(1.0, 1.0 / (track.side * math.sqrt(across + down) + 1e-9))  # at most half a cell
    first = 1.0 + k * s[U_BY_U], k * s[U_BY_V], k * s[SHIFT_U]
    second = k * s[V_BY_U], 1.0 + k * s[V_BY_V], k * s[SHIFT_V]
    compose(track.pose, (*first, *second, k * s[TILT_U], k * s[TILT_V]))
    for axis in range(2):
        track.bend[axis] = _clamp(track.bend[axis] + k * s[BEND_U + axis], -0.2, 0.2)
    return math.sqrt(across * half_u * half_u + down * half_v * half_v)


@kernel
def _has_diverged(track: Record, steps: int, side_px: float) -> bool:
    """A wrong pattern shows as a misfit that stays high, or as a blur that grows past a cell."""
    blurred_away = (
        blur_axes(track)[0] > (0.8 * side_px / track.side) ** 2 or track.polarity * track.tone < -1.3
    )
    return bool(steps >= 3 and (track.misfit > 0.45 + 1.0 / steps or blurred_away))


@kernel
def align(picture: Raster, track: Record, work: Record, patch: Bytes, steps: int, mode: int) -> bool:
    """False if the fit diverged. Leaves the last residuals in `work`."""
    if not is_plausible(track.pose, picture):
        return False
    half_u, half_v = half_widths(track.pose)
    # In patchy light the samples' weights change from frame to frame, and the covariance with them.
    if mode != FINE or track.age < 2 or track.lighting == PATCHY or _is_out_of_date(track, half_u, half_v):
        track.variance = 0.0
        if mode < MASKED:
            track.margin = _margin_cells(track, min(half_u, half_v))
            choose_grid(track, MAX_GRID if mode == FINE else COARSE_GRID)
    _limit_blur(track, min(half_u, half_v))
    set_track_grid(track, work)
    pixel, outlier, drawn = float(1 << track.level), 0.7, (0.0, 0.0, 0.0)
    source, left, top = shrink(picture, track, patch) if track.level else (picture, 0, 0)
    mean, spread, inked = 0.0, 0.0, False
    for count in range(steps):
        mean, spread = sample(source, left, top, track.level, track, work)
        if count == 0:
            # The lights may have changed since the last frame.
            track.gain *= spread / track.spread
            track.black = mean - (track.mean - track.black) * spread / track.spread
        if count == 0 or inked or _blur_differs(track, drawn[UU], drawn[VV], drawn[UV], 0.2):
            draw(track, work, half_u, half_v)
            drawn = track.blur[UU], track.blur[VV], track.blur[UV]
        if track.lighting == PATCHY:
            level_patches(track, work, half_u, half_v)
        elif track.lighting == GLINT:
            remove_glint(track, work, count == 0 and mode < MASKED)
        full = _is_out_of_date(track, half_u, half_v)
        compare(track, work, outlier, full, mode >= MASKED, track.lighting == PATCHY and mode != COARSE)
        variance = sample_variance(track, half_u, half_v)
        if full:
            for index in range(3):
                track.solved_blur[index] = track.blur[index]
            track.solved_half[U], track.solved_half[V] = half_u, half_v
            track.solved_tone, track.variance = track.tone, variance
        _set_priors(track, work, picture, 0.5 * (half_u + half_v))
        if mode == INNER:
            work.prior_weight[TONE], work.prior_offset[TONE] = 1e6, 0.0
        if full:
            invert(track, work)
        solve(track, work)
        moved = _step_shape(track, work, half_u, half_v)
        if not is_plausible(track.pose, picture) or _has_diverged(track, count, half_u + half_v):
            return False
        shift_u, shift_v = track.covariance[SHIFT_U * (ROW + 1)], track.covariance[SHIFT_V * (ROW + 1)]
        centre = 0.5 * (shift_u * half_u * half_u + shift_v * half_v * half_v) * variance / track.variance
        track.sigma = math.sqrt(centre)
        # While the pattern is misaligned, the residuals would mislead a step in blur or lighting.
        far_off = (
            mode == FINE
            and track.age > 0
            and count < 3
            and moved * moved > 0.1 * (track.blur[UU] + track.blur[VV])
        )
        changed = 1.0 if far_off else _step_appearance(track, work, 1.0 if count < 4 else 0.5)
        settled = moved < _clamp(2.0 * track.sigma, SETTLED_PX * pixel, 0.2 * pixel)
        settled = settled and changed < _clamp(track.residual, 0.03, 0.1)
        inked = mode < MASKED and count + 1 < steps and _step_ink(track)
        outlier = max(0.2, 3.0 * track.residual)
        if not far_off and not 0.3 < variance / track.variance < 4.0 and (settled or count >= 2):
            if variance < track.variance:
                settled = False
            track.variance = 0.0
        if settled and not inked:
            break
    track.mean, track.spread = mean, spread
    return bool(track.sigma > 0.0 and track.gain > 2.0)
