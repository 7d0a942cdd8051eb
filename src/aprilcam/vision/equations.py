"""The least-squares problem of one tag: residuals, their slopes by every unknown, and the step."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.vision.drawing import BY_U, BY_UU, BY_UV, BY_V, BY_VV, DARK, WITHIN
from aprilcam.vision.simd import (
    LANES,
    Vector,
    accumulate,
    greater,
    lesser,
    load,
    load_one,
    ramp,
    store,
    total,
    zeros,
)
from aprilcam.vision.state import LAYERS, ROW, UNKNOWNS, UU, UV, VV, Floats, Record, U, V

GRADIENT = UNKNOWNS * UNKNOWNS * LANES  # where in `products` slopes times residuals are summed


@kernel
def compare(track: Record, work: Record, outlier: float, full: bool, masked: bool) -> None:
    """Sums slopes times residuals, and with `full` slopes times slopes. Residuals past `outlier` fade out."""
    drawing, products, columns, rows = work.drawing, work.products, work.columns, work.rows
    first_u, first_v = work.grid_start[U], work.grid_start[V]
    step_u, step_v = work.grid_step[U], work.grid_step[V]
    # A small change of blur is extrapolated, which saves drawing again.
    more_uu, more_vv = track.blur[UU] - work.drawn_blur[UU], track.blur[VV] - work.drawn_blur[VV]
    more_uv = track.blur[UV] - work.drawn_blur[UV]
    odds, surround, black, per_gain = math.exp(track.tone), track.surround, track.black, 1.0 / track.gain
    black_u, black_v, gain_u, gain_v = track.shading[0], track.shading[1], track.shading[2], track.shading[3]
    for at in range(0 if full else GRADIENT, GRADIENT + UNKNOWNS * LANES, LANES):
        store(products, at, zeros())
    errors = used = used_errors = whites = white_squares = zeros()
    for column in range(0, columns, LANES):
        u = (ramp() + column) * step_u + first_u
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
            used += inside
            used_errors += residual * residual
            whites += white
            white_squares += white * white
            excess = residual * residual * (1.0 / (outlier * outlier))
            residual = residual / (excess * excess + 1.0)

            response = squash * squash * lighting * odds
            along_u, along_v = load(drawing, at + BY_U) * response, load(drawing, at + BY_V) * response
            outward, bulge = 0.0 - (along_u * u + along_v * v), (u * u + v * v) * 0.5 - 1.0
            slopes = (
                along_u,
                along_v,
                along_u * u,
                along_u * v,
                along_v * u,
                along_v * v,
                outward * u,
                outward * v,
                along_u * bulge,
                along_v * bulge,
                0.0 - by_uu * response,
                0.0 - by_vv * response,
                0.0 - by_uv * response,
                white * (1.0 - white),
                0.0 - beyond * response,
                inside,
                white * lighting,
                u,
                v,
                white * u,
                white * v,
            )
            accumulate(products, GRADIENT, slopes, residual)
            if full:
                _add_products(products, slopes, inside)
    count = columns * rows
    contrast = total(white_squares) / count - (total(whites) / count) ** 2
    track.residual = math.sqrt(total(used_errors) / total(used))
    track.misfit = math.sqrt(total(errors) / count / max(contrast, 1e-6))


@kernel
def _add_products(products: Floats, slopes: tuple[Vector, ...], weight: Vector) -> None:
    """The lower triangle, and a little more so that rows come in three fixed lengths."""
    for first in range(7):
        accumulate(products, first * UNKNOWNS * LANES, slopes[:7], slopes[first] * weight)
    for first in range(7, 14):
        accumulate(products, first * UNKNOWNS * LANES, slopes[:14], slopes[first] * weight)
    for first in range(14, UNKNOWNS):
        accumulate(products, first * UNKNOWNS * LANES, slopes, slopes[first] * weight)


@kernel
def invert(track: Record, work: Record) -> None:
    """Sets the track's covariance from a full comparison and the priors, by Gauss-Jordan elimination."""
    matrix = track.covariance
    for at in range(0, UNKNOWNS * ROW, LANES):
        store(matrix, at, zeros())
    for first in range(UNKNOWNS):
        for second in range(first + 1):
            product = total(load(work.products, (first * UNKNOWNS + second) * LANES)) / track.variance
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
        work.gradient[unknown] = total(load(work.products, GRADIENT + unknown * LANES))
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
