"""Sums over one strip of a tag's grid, a vector wide: each unknown's slope, and its force on the fit."""

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.drawing import BY_U, BY_UU, BY_UV, BY_V, BY_VV, WITHIN
from aprilcam.vision.simd import LANES, Vector, accumulate, load, store_each, zeros
from aprilcam.vision.state import BLACK, BLUR_UU, LAYERS, SHIFT_U, STRIP, SURROUND, TONE, Record, V

# `work.strip` holds these vectors for each row: the weighted residual, that times the response, the model's
# whiteness, its response to darkness, and the weight.
RESIDUAL, FORCE, WHITE, RESPONSE, WEIGHT, STRIP_ROW = range(0, 6 * LANES, LANES)


@kernel
def add_shape_forces(work: Record, column: int, u: Vector) -> None:
    """Down a strip u is constant, so sums times powers of v give every force, in fewer operations."""
    push_u = push_u_v = push_u_vv = push_v = push_v_v = push_v_vv = zeros()
    v, step = np.float32(work.grid_start[V]), np.float32(work.grid_step[V])
    for row in range(work.rows):
        at, force = LAYERS * (row * work.columns + column), load(work.strip, row * STRIP_ROW + FORCE)
        along_u, along_v = load(work.drawing, at + BY_U) * force, load(work.drawing, at + BY_V) * force
        push_u, push_u_v, push_u_vv = push_u + along_u, push_u_v + along_u * v, push_u_vv + along_u * (v * v)
        push_v, push_v_v, push_v_vv = push_v + along_v, push_v_v + along_v * v, push_v_vv + along_v * (v * v)
        v += step
    bulge_u = u * u * 0.5 - 1.0
    forces = (
        push_u, push_v, push_u * u, push_u_v, push_v * u, push_v_v,
        0.0 - (push_u * u + push_v_v) * u, 0.0 - (push_u_v * u + push_v_vv),
        push_u * bulge_u + push_u_vv * 0.5, push_v * bulge_u + push_v_vv * 0.5,
    )  # fmt: skip
    accumulate(work.forces, SHIFT_U * LANES, forces)


@kernel
def add_blur_forces(work: Record, column: int) -> None:
    """Also the surround's."""
    drawing = work.drawing
    blur_uu = blur_vv = blur_uv = outside = zeros()
    for row in range(work.rows):
        at, force = LAYERS * (row * work.columns + column), load(work.strip, row * STRIP_ROW + FORCE)
        blur_uu -= load(drawing, at + BY_UU) * force
        blur_vv -= load(drawing, at + BY_VV) * force
        blur_uv -= load(drawing, at + BY_UV) * force
        outside -= (1.0 - load(drawing, at + WITHIN)) * force
    accumulate(work.forces, BLUR_UU * LANES, (blur_uu, blur_vv, blur_uv))
    accumulate(work.forces, SURROUND * LANES, (outside,))


@kernel
def add_light_forces(track: Record, work: Record, u: Vector) -> tuple[Vector, Vector]:
    """Returns the sums of the whiteness and of its square."""
    level = level_v = gain = gain_by_v = gain_by_white = whites = white_squares = zeros()
    v, step = np.float32(work.grid_start[V]), np.float32(work.grid_step[V])
    for at in range(0, work.rows * STRIP_ROW, STRIP_ROW):
        residual, white = load(work.strip, at + RESIDUAL), load(work.strip, at + WHITE)
        lit = white * residual
        level, level_v = level + residual, level_v + residual * v
        gain, gain_by_v, gain_by_white = gain + lit, gain_by_v + lit * v, gain_by_white + lit * white
        whites, white_squares = whites + white, white_squares + white * white
        v += step
    shaded_gain = gain * (u * track.shading[2] + 1.0) + gain_by_v * track.shading[3]
    accumulate(work.forces, TONE * LANES, (gain - gain_by_white,))
    accumulate(work.forces, BLACK * LANES, (level, shaded_gain, level * u, level_v, gain * u, gain_by_v))
    return whites, white_squares


@kernel
def set_slopes(track: Record, work: Record, column: int, u: Vector) -> None:
    drawing, strip, lighting = work.drawing, work.strip, u * track.shading[2] + 1.0
    for row in range(work.rows):
        v, at = (
            zeros() + (work.grid_start[V] + row * work.grid_step[V]),
            LAYERS * (row * work.columns + column),
        )
        white, response = load(strip, row * STRIP_ROW + WHITE), load(strip, row * STRIP_ROW + RESPONSE)
        weight, against = load(strip, row * STRIP_ROW + WEIGHT), 0.0 - response
        along_u, along_v = load(drawing, at + BY_U) * response, load(drawing, at + BY_V) * response
        outward, bulge = 0.0 - (along_u * u + along_v * v), (u * u + v * v) * 0.5 - 1.0
        by_uu, by_vv, by_uv = load(drawing, at + BY_UU), load(drawing, at + BY_VV), load(drawing, at + BY_UV)
        slopes = (
            along_u, along_v, along_u * u, along_u * v, along_v * u, along_v * v,
            outward * u, outward * v, along_u * bulge, along_v * bulge,
            by_uu * against, by_vv * against, by_uv * against,
            white * (1.0 - white), (1.0 - load(drawing, at + WITHIN)) * against,
            weight, white * (lighting + v * track.shading[3]), u, v, white * u, white * v,
        )  # fmt: skip
        store_each(work.slopes, row * LANES, STRIP, slopes, weight)
