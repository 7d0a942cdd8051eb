"""The least-squares problem of one tag: residuals, their slopes by every unknown, and the step."""

import math

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.drawing import BY_UU, BY_UV, BY_VV, DARK, WITHIN
from aprilcam.vision.forces import (
    FORCE,
    RESIDUAL,
    RESPONSE,
    STRIP_ROW,
    WEIGHT,
    WHITE,
    add_blur_forces,
    add_light_forces,
    add_shape_forces,
    set_slopes,
)
from aprilcam.vision.simd import LANES, greater, lesser, load, load_one, ramp, store, total, zeros
from aprilcam.vision.state import LAYERS, ROW, STRIP, UNKNOWNS, UU, UV, VV, Floats, Record, U, V


@kernel
def compare(track: Record, work: Record, outlier: float, full: bool, masked: bool, weighted: bool) -> None:
    """Sums slopes times residuals, and with `full` slopes times slopes. Residuals past `outlier` fade out.

    `masked` applies `work.mask`, and `weighted` applies `work.trust`.
    """
    drawing, strip, columns, rows = work.drawing, work.strip, work.columns, work.rows
    # A small change of blur is extrapolated, which saves drawing again.
    more_uu = np.float32(track.blur[UU] - work.drawn_blur[UU])
    more_vv = np.float32(track.blur[VV] - work.drawn_blur[VV])
    more_uv = np.float32(track.blur[UV] - work.drawn_blur[UV])
    odds, surround, per_gain = (
        np.float32(math.exp(track.tone)),
        np.float32(track.surround),
        np.float32(1.0 / track.gain),
    )
    black_u, black_v, gain_u, gain_v = track.shading[0], track.shading[1], track.shading[2], track.shading[3]
    first_v, step_v = work.grid_start[V], work.grid_step[V]
    black_step, gain_step = np.float32(black_v * step_v), np.float32(gain_v * step_v)
    bias, per_outlier = odds - np.float32(1.0), np.float32(1.0 / (outlier * outlier))
    for at in range(0, UNKNOWNS * LANES, LANES):
        store(work.forces, at, zeros())
    for at in range(0, UNKNOWNS * ROW if full else 0, LANES):
        store(work.products, at, zeros())
    errors = used = used_errors = whites = white_squares = zeros()
    for column in range(0, columns, LANES):
        u = (ramp() + column) * work.grid_step[U] + work.grid_start[U]
        black = u * black_u + (first_v * black_v + track.black / track.gain)
        lighting = u * gain_u + (first_v * gain_v + 1.0)
        for row in range(rows):
            here = row * columns + column
            at = LAYERS * here
            dark = load(drawing, at + DARK) + load(drawing, at + BY_UU) * more_uu
            dark += load(drawing, at + BY_VV) * more_vv + load(drawing, at + BY_UV) * more_uv
            light = lesser(greater(1.0 - dark - (1.0 - load(drawing, at + WITHIN)) * surround, 0.0), 1.0)
            squash = 1.0 / (light * bias + 1.0)
            white, response = light * (squash * odds), squash * lighting * (squash * odds)
            inside = load(work.inside, here)
            residual = (load(work.samples, here) * per_gain - black - white * lighting) * inside
            store(work.residuals, here, residual)
            errors += residual * residual
            if masked:
                inside *= load(work.mask, here)
                residual *= inside
            if weighted:
                inside *= load(work.trust, here)
                residual *= load(work.trust, here)
            used += inside * inside
            used_errors += residual * residual
            excess = residual * residual * per_outlier
            residual = residual * inside / (excess * excess + 1.0)
            at = row * STRIP_ROW
            store(strip, at + RESIDUAL, residual)
            store(strip, at + FORCE, response * residual)
            store(strip, at + WHITE, white)
            store(strip, at + RESPONSE, response)
            store(strip, at + WEIGHT, inside)
            black, lighting = black + black_step, lighting + gain_step
        # Several short loops keep their sums in AVX2's registers, which one long loop cannot.
        add_shape_forces(work, column, u)
        add_blur_forces(work, column)
        white, white_square = add_light_forces(track, work, u)
        whites, white_squares = whites + white, white_squares + white_square
        if full:
            set_slopes(track, work, column, u)
            _add_products(work.products, work.slopes, rows * LANES)
    count = columns * rows
    contrast = total(white_squares) / count - (total(whites) / count) ** 2
    track.residual = math.sqrt(total(used_errors) / total(used))
    track.misfit = math.sqrt(total(errors) / count / max(contrast, 1e-6))


@kernel
def _add_products(products: Floats, slopes: Floats, count: int) -> None:
    """The lower triangle, in blocks of 3 x 3 whose sums stay in registers."""
    for row in range(0, UNKNOWNS, 3):
        a, b, c = slopes[row * STRIP :], slopes[(row + 1) * STRIP :], slopes[(row + 2) * STRIP :]
        for column in range(0, row + 1, 3):
            x, y, z = slopes[column * STRIP :], slopes[(column + 1) * STRIP :], slopes[(column + 2) * STRIP :]
            ax = ay = az = bx = by = bz = cx = cy = cz = np.float32(0)
            for at in range(count):
                ax, ay, az = ax + a[at] * x[at], ay + a[at] * y[at], az + a[at] * z[at]
                bx, by, bz = bx + b[at] * x[at], by + b[at] * y[at], bz + b[at] * z[at]
                cx, cy, cz = cx + c[at] * x[at], cy + c[at] * y[at], cz + c[at] * z[at]
            for line, sums in enumerate(((ax, ay, az), (bx, by, bz), (cx, cy, cz))):
                at = (row + line) * ROW + column
                products[at] += sums[0]
                products[at + 1] += sums[1]
                products[at + 2] += sums[2]


@kernel
def invert(track: Record, work: Record) -> None:
    """Sets the track's covariance from a full comparison and the priors, by Gauss-Jordan elimination."""
    matrix = track.covariance
    for at in range(0, UNKNOWNS * ROW, LANES):
        store(matrix, at, zeros())
    for first in range(UNKNOWNS):
        for second in range(first + 1):
            product = work.products[first * ROW + second] / track.variance
            matrix[first * ROW + second] = matrix[second * ROW + first] = product
        matrix[first * ROW + first] = matrix[first * ROW + first] * 1.0001 + work.prior_weight[first]
    for pivot in range(UNKNOWNS):
        scale = 1.0 / matrix[pivot * ROW + pivot]
        matrix[pivot * ROW + pivot] = 1.0
        left, right = load(matrix, pivot * ROW) * scale, load(matrix, pivot * ROW + LANES) * scale
        others = lesser((ramp() - pivot) * (ramp() - pivot), 1.0)
        others_right = lesser((ramp() + (LANES - pivot)) * (ramp() + (LANES - pivot)), 1.0)
        for at in range(0, UNKNOWNS * ROW, ROW):
            factor = load_one(matrix, at + pivot)
            store(matrix, at, load(matrix, at) * others - left * factor)
            store(matrix, at + LANES, load(matrix, at + LANES) * others_right - right * factor)
        store(matrix, pivot * ROW, left)
        store(matrix, pivot * ROW + LANES, right)


@kernel
def solve(track: Record, work: Record) -> None:
    """Sets `work.step`, and lowers the track's misfit to what the step should leave."""
    left = right = zeros()
    for unknown in range(UNKNOWNS):
        work.gradient[unknown] = total(load(work.forces, unknown * LANES))
        force = (
            work.gradient[unknown] / track.variance + work.prior_weight[unknown] * work.prior_offset[unknown]
        )
        left += load(track.covariance, unknown * ROW) * force
        right += load(track.covariance, unknown * ROW + LANES) * force
    store(work.step, 0, left)
    store(work.step, LANES, right)
    explained = total(left * load(work.gradient, 0) + right * load(work.gradient, LANES))
    track.misfit *= math.sqrt(
        min(max(1.0 - explained / (track.residual**2 * work.columns * work.rows), 0.25), 1.0)
    )
