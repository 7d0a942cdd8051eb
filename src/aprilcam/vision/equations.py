"""The least-squares problem of one tag: residuals, their slopes by every unknown, and the step."""

import math

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.drawing import BY_U, BY_UU, BY_UV, BY_V, BY_VV, DARK, WITHIN
from aprilcam.vision.simd import (
    LANES,
    accumulate,
    greater,
    lesser,
    load,
    load_one,
    ramp,
    store,
    store_each,
    total,
    zeros,
)
from aprilcam.vision.state import LAYERS, ROW, STRIP, UNKNOWNS, UU, UV, VV, Floats, Record, U, V


@kernel
def compare(track: Record, work: Record, outlier: float, full: bool, masked: bool, weighted: bool) -> None:
    """Sums slopes times residuals, and with `full` slopes times slopes. Residuals past `outlier` fade out.

    `masked` applies `work.mask`, and `weighted` applies `work.trust`.
    """
    drawing, columns, rows = work.drawing, work.columns, work.rows
    first_u, first_v = work.grid_start[U], work.grid_start[V]
    step_u, step_v = work.grid_step[U], work.grid_step[V]
    # A small change of blur is extrapolated, which saves drawing again.
    more_uu, more_vv = track.blur[UU] - work.drawn_blur[UU], track.blur[VV] - work.drawn_blur[VV]
    more_uv = track.blur[UV] - work.drawn_blur[UV]
    odds, surround, black, per_gain = math.exp(track.tone), track.surround, track.black, 1.0 / track.gain
    black_u, black_v, gain_u, gain_v = track.shading[0], track.shading[1], track.shading[2], track.shading[3]
    for at in range(0, UNKNOWNS * LANES, LANES):
        store(work.forces, at, zeros())
    for at in range(0, UNKNOWNS * ROW if full else 0, LANES):
        store(work.products, at, zeros())
    errors = used = used_errors = whites = white_squares = zeros()
    for column in range(0, columns, LANES):
        u = (ramp() + column) * step_u + first_u
        # Down a strip u is constant, so sums times powers of v give every force, in fewer operations.
        push_u = push_u_v = push_u_vv = push_v = push_v_v = push_v_vv = zeros()
        blur_uu = blur_vv = blur_uv = tone = outside = level = level_v = gain = gain_by_v = zeros()
        for row in range(rows):
            v = zeros() + (first_v + row * step_v)
            here = row * columns + column
            at = LAYERS * here
            by_uu, by_vv = load(drawing, at + BY_UU), load(drawing, at + BY_VV)
            by_uv, beyond = load(drawing, at + BY_UV), 1.0 - load(drawing, at + WITHIN)
            dark = load(drawing, at + DARK) + by_uu * more_uu + by_vv * more_vv + by_uv * more_uv
            light = lesser(greater(1.0 - dark - beyond * surround, 0.0), 1.0)
            squash = 1.0 / (light * (odds - 1.0) + 1.0)
            white = light * squash * odds
            lighting = u * gain_u + v * gain_v + 1.0
            seen = (load(work.samples, here) - black) * per_gain - u * black_u - v * black_v
            inside = load(work.inside, here)
            residual = (seen - white * lighting) * inside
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
            whites += white
            white_squares += white * white
            excess = residual * residual * (1.0 / (outlier * outlier))
            residual = residual * inside / (excess * excess + 1.0)

            response = squash * squash * lighting * odds
            force = response * residual
            by_u, by_v, paleness = load(drawing, at + BY_U), load(drawing, at + BY_V), white * (1.0 - white)
            force_v = force * v
            force_vv, residual_v = force_v * v, residual * v
            push_u, push_v = push_u + by_u * force, push_v + by_v * force
            push_u_v, push_v_v = push_u_v + by_u * force_v, push_v_v + by_v * force_v
            push_u_vv, push_v_vv = push_u_vv + by_u * force_vv, push_v_vv + by_v * force_vv
            blur_uu, blur_vv = blur_uu - by_uu * force, blur_vv - by_vv * force
            blur_uv, outside = blur_uv - by_uv * force, outside - beyond * force
            tone, level, level_v = tone + paleness * residual, level + residual, level_v + residual_v
            gain, gain_by_v = gain + white * residual, gain_by_v + white * residual_v
            if full:
                along_u, along_v = by_u * response, by_v * response
                outward, bulge = 0.0 - (along_u * u + along_v * v), (u * u + v * v) * 0.5 - 1.0
                against = 0.0 - response
                slopes = (
                    along_u, along_v, along_u * u, along_u * v, along_v * u, along_v * v,
                    outward * u, outward * v, along_u * bulge, along_v * bulge,
                    by_uu * against, by_vv * against, by_uv * against, paleness, beyond * against,
                    inside, white * lighting, u, v, white * u, white * v,
                )  # fmt: skip
                store_each(work.slopes, row * LANES, STRIP, slopes, inside)
        bulge_u = u * u * 0.5 - 1.0
        forces = (
            push_u, push_v, push_u * u, push_u_v, push_v * u, push_v_v,
            0.0 - (push_u * u + push_v_v) * u, 0.0 - (push_u_v * u + push_v_vv),
            push_u * bulge_u + push_u_vv * 0.5, push_v * bulge_u + push_v_vv * 0.5,
            blur_uu, blur_vv, blur_uv, tone, outside,
            level, gain * (u * gain_u + 1.0) + gain_by_v * gain_v, level * u, level_v, gain * u, gain_by_v,
        )  # fmt: skip
        accumulate(work.forces, 0, forces)
        if full:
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
