"""Brings every body in view up to date with one round of sightings."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.poses.free.kernels import filtering, noise
from aprilcam.poses.free.kernels.algebra import (
    Vector,
    cross,
    dot,
    matrix,
    moved,
    scaled,
    squared_sigmas,
    turn_between,
    vector,
)
from aprilcam.poses.free.kernels.compiling import estimator_kernel
from aprilcam.poses.free.kernels.fitting import fit_pose
from aprilcam.poses.free.kernels.reporting import hedge, report
from aprilcam.poses.free.kernels.sighting import area, edges, line_of_sight, mirrored, rough_pose
from aprilcam.poses.free.state import AMBIGUOUS, MISFIT, POSED, SPIN, TURN, VELOCITY, Record, Records

_LONGEST_GAP_S = 0.5
_LONGEST_TURN_RAD = 1.0  # from one round to the next
_MOST_ATTEMPTS = 6
# By how much the filter's squared innovation may exceed the misfit of the round's own best pose.
_MANOEUVRE = 25.0
# Corners further than this share of the tag's side from the best pose are not of this body's shape.
_WORST_MISFIT = 0.04
# Between these angles to the mirror pose, the odds needed to publish a pose rise from even to decisive.
_NO_FLIP_RAD, _FLIP_RAD = math.radians(9), math.radians(16)
_DECISIVE_LOG_ODDS = 12.0
_MOST_LOG_ODDS = 40.0
# Corner errors are not independent from frame to frame, so old evidence is let go. A still tag repeats
# its errors, such as a shadow's, so it keeps less; it counts as moving from this share of its side a frame.
_ODDS_KEPT_MOVING, _ODDS_KEPT_STILL, _MOVING_SIDES = 0.92, 0.75, 0.05
_SETTLED_LOG_ODDS = 22.0  # more than such errors give, so a body that comes to rest keeps what it has shown
_WIDEST_FALSE_GAP_RAD = math.radians(32)  # beyond it, perspective outweighs such errors


@estimator_kernel
def follow(
    bodies: Records,
    sightings: Records,
    cameras: Records,
    stamp: float,
    fused: bool,
    results: Records,
    scratch: tuple[Records, Records, Records],
) -> None:
    """`sightings` are in order of body, and `results` gets a row for each body among them, at `stamp`.

    `scratch` is one BODY, two FIT and one WORK.
    """
    prior, fits, work = scratch[0][0], scratch[1], scratch[2][0]
    first = count = 0
    for end in range(1, len(sightings) + 1):
        if end == len(sightings) or sightings[end].body != sightings[first].body:
            body, own = bodies[sightings[first].body], sightings[first:end]
            _follow(body, own, cameras, stamp, fused, results[count], prior, fits, work)
            first, count = end, count + 1


@kernel
def _follow(
    body: Record,
    sightings: Records,
    cameras: Records,
    stamp: float,
    fused: bool,
    result: Record,
    prior: Record,
    fits: Records,
    work: Record,
) -> None:
    largest, newest = sightings[0], -math.inf
    for seen in sightings:
        _remove_biases(seen, cameras[seen.camera])
        newest = max(newest, seen.stamp)
        if area(seen.pixels) > area(largest.pixels):
            largest = seen
    camera, fit, count = cameras[largest.camera], fits[0], len(sightings)
    step = newest - body.stamp
    # A camera with a longer delay may report a moment just before the last round's.
    going = body.frames > 0 and (-0.1 if fused else 0.0) <= step < _LONGEST_GAP_S
    if going:
        filtering.predict(body, max(newest, body.stamp))
        going = _correct(body, sightings, cameras, max(step, 0.0), fused, prior, fit, work)
        # A faster spin cannot be told from a slower one, or from swinging between the mirror poses.
        spin = vector(body.mean, SPIN)
        going = going and dot(spin, spin) * step**2 < _LONGEST_TURN_RAD**2
    if not going:
        _start(body, sightings, cameras, largest, newest, fits, work)
        _correct(body, sightings, cameras, 0.0, fused, prior, fit, work)
    body.frames += 1
    speed_variance = (body.covariance[VELOCITY, VELOCITY] + body.covariance[VELOCITY + 1, VELOCITY + 1]) / 2
    body.speed_variance = min(speed_variance, filtering.USUAL_SPEED_CM_S**2)

    shift, turn, cost = _weigh_mirror(body, prior, sightings, cameras, largest, step, fits, work)
    misfit = cost * largest.sigma**2 / (8 * count * area(largest.rays))
    front = edges(largest.shape)[1]
    scatter = noise.measure_misfits(body, sightings, cameras, work) if count > 1 else 0.0
    if not (misfit < _WORST_MISFIT**2 and scatter < dot(front, front) / 4 and body.covariance[0, 0] > 0):
        body.frames, body.noise_count, result.status = 0, 0.0, MISFIT
        return
    filtering.copy_filter(body, prior)
    prior.shift_variance, prior.speed_variance = body.shift_variance, body.speed_variance
    prior.noise_gain = body.noise_gain
    stamp += filtering.clock_lead(body)
    if stamp != body.stamp:
        filtering.predict(prior, stamp)
        for axis in range(6):
            filtering.add_jerk(prior, axis, body.jerk[axis], abs(stamp - body.stamp))
    report(prior, fit, largest, camera, result, work)
    least_stretch = 2.0 * largest.sigma / math.sqrt(area(largest.rays)) if count == 1 else 0.0
    gap = math.sqrt(dot(turn, turn))
    severity = min((gap - _NO_FLIP_RAD) / (_FLIP_RAD - _NO_FLIP_RAD), 1.0)
    chance, undecided = 1.0 / (1.0 + math.exp(body.log_odds)), body.log_odds < severity * _DECISIVE_LOG_ODDS
    if gap < _WIDEST_FALSE_GAP_RAD and _may_repeat_an_error(body, largest, camera, step):
        chance, undecided = 0.5, severity >= 1
    undecided = undecided and severity > 0
    hedge(result, shift, turn, chance, least_stretch)
    result.status = AMBIGUOUS if undecided else POSED
    if body.frames > 3 and not (fused or undecided):
        noise.note_readout(fit, camera, 8.0 * count - 6.0)
    noise.learn_noise(body, cost * largest.widened, count, scatter)


@kernel
def _moving_share(body: Record, largest: Record, camera: Record, step: float) -> float:
    """From 0 for a tag that stays on the same pixels, to 1 for one whose errors are new in each frame."""
    velocity, front = vector(body.mean, VELOCITY), edges(largest.shape)[1]
    across = cross(velocity, line_of_sight(largest, camera))
    return min(abs(step) * math.sqrt(dot(across, across) / dot(front, front)) / _MOVING_SIDES, 1.0)


@kernel
def _may_repeat_an_error(body: Record, largest: Record, camera: Record, step: float) -> bool:
    """Whether the tag stays in place, and its odds are no more than one repeated error could give."""
    return bool(
        body.frames > 1
        and body.log_odds < _SETTLED_LOG_ODDS * (1.0 - _ODDS_KEPT_STILL**body.frames)
        and _moving_share(body, largest, camera, step) < 1
    )


@kernel
def _remove_biases(seen: Record, camera: Record) -> None:
    """Takes the calibration's edge bias off the rays, and puts its print scale on the tag."""
    rays, centre = seen.rays, edges(seen.shape)[0]
    bias = camera.edge_bias_px / math.sqrt(area(seen.pixels) * area(rays))
    for corner in range(4):
        for axis in range(3):
            seen.shape[corner, axis] += (seen.shape[corner, axis] - centre[axis]) * (camera.print_scale - 1)
    fx, fy = (
        rays[0, 0] + rays[1, 0] - rays[2, 0] - rays[3, 0],
        rays[0, 1] + rays[1, 1] - rays[2, 1] - rays[3, 1],
    )
    lx, ly = (
        rays[0, 0] - rays[1, 0] - rays[2, 0] + rays[3, 0],
        rays[0, 1] - rays[1, 1] - rays[2, 1] + rays[3, 1],
    )
    # An edge that moves in by the bias shortens the edges that meet it, by more the longer it is.
    by_front, by_left = bias * math.hypot(lx, ly) / 4, bias * math.hypot(fx, fy) / 4
    for corner in range(4):
        front, left = by_front if corner < 2 else -by_front, -by_left if 0 < corner < 3 else by_left
        rays[corner, 0] -= front * fx + left * lx
        rays[corner, 1] -= front * fy + left * ly
    seen.slot = 0


@kernel
def _start(
    body: Record,
    sightings: Records,
    cameras: Records,
    largest: Record,
    stamp: float,
    fits: Records,
    work: Record,
) -> None:
    camera = cameras[largest.camera]
    rotation, position = rough_pose(largest, camera)
    filtering.start(body, rotation, position, stamp)
    noise.weigh(body, sightings, cameras, work)
    for seen in sightings:
        seen.slot = 0
        # The body's motion and the cameras' errors are not known yet, so outlines count and places hardly.
        if seen.camera != largest.camera:
            seen.shift = math.sqrt(area(seen.rays))
    for fit in fits:
        fit_pose(fit, sightings, cameras, rotation, position, body.mean, stamp, work)
        rotation, position = mirrored(largest, camera, matrix(fit.rotation), vector(fit.mean, 0))
    best = fits[1 if fits[1].cost < fits[0].cost else 0]
    filtering.start(body, matrix(best.rotation), vector(best.mean, 0), stamp)


@kernel
def _correct(
    body: Record,
    sightings: Records,
    cameras: Records,
    step: float,
    fused: bool,
    prior: Record,
    fit: Record,
    work: Record,
) -> bool:
    """Raises the jerk until the sightings follow from the prediction. False if none makes them."""
    noise.weigh(body, sightings, cameras, work)
    if fused:
        filtering.admit_cameras(body, sightings, cameras, step, work)
        for seen in sightings:
            if not seen.slot:
                seen.sigma *= 1e4  # from one camera too many
    filtering.copy_filter(body, prior)
    for axis in range(6):
        filtering.add_jerk(prior, axis, body.jerk[axis], step)
        work.boosts[axis] = 1.0
    doubted = len(sightings) == 1
    spoilt, body.spoilt = body.spoilt, False
    for attempt in range(_MOST_ATTEMPTS):
        cost = filtering.correct(prior, body, sightings, cameras, work)
        fit_pose(
            fit, sightings, cameras, matrix(body.rotation), vector(body.mean, 0), body.mean, body.stamp, work
        )
        noise.jerk_ratios(prior, body, work)
        # One surprising picture is likelier spoilt than the start of a manoeuvre. A second in a row is not.
        if attempt == 0 and body.frames > 0 and noise.widen(sightings, fit.cost, 0.0 if spoilt else cost):
            body.spoilt = True
            continue
        excess = (cost - fit.cost) / max(1.0, fit.cost / (8 * len(sightings)))
        if excess < _MANOEUVRE or body.frames == 0:
            if not doubted:
                doubted = True
                noise.measure_misfits(body, sightings, cameras, work)
                if noise.doubt_outliers(sightings):
                    continue
            if body.frames > 2:
                noise.learn_jerk(body, work)
            return True
        for axis in range(6):
            boost = work.boosts[axis] * min(max(3.0 * work.ratios[axis], 3.0), 1e4)
            filtering.add_jerk(prior, axis, body.jerk[axis] * (boost - work.boosts[axis]), step)
            work.boosts[axis] = boost
    return False


@kernel
def _weigh_mirror(
    body: Record,
    prior: Record,
    sightings: Records,
    cameras: Records,
    largest: Record,
    step: float,
    fits: Records,
    work: Record,
) -> tuple[Vector, Vector, float]:
    """Updates the odds against the mirror pose, and changes sides if it has become the likelier.

    Returns the shift and the turn to the mirror pose, and the lower of the two costs.
    """
    camera, fit, other = cameras[largest.camera], fits[0], fits[1]
    rotation, position = matrix(body.rotation), vector(body.mean, 0)
    twin, twin_position = mirrored(largest, camera, rotation, position)
    shift, turn = moved(twin_position, position, -1.0), turn_between(rotation, twin)
    fit_pose(other, sightings, cameras, twin, twin_position, body.mean, body.stamp, work)
    lower = min(fit.cost, other.cost)
    costs = fit.cost, other.cost
    # A fit that slid back across the line of sight found no second pose: the first is the only one.
    back, onward = turn_between(matrix(fit.rotation), matrix(other.rotation)), dot(turn, turn)
    if dot(back, turn) < onward / 2:
        own = turn_between(rotation, matrix(fit.rotation))
        excess = squared_sigmas(turn, fit.normal, TURN) * (1.0 - 2.0 * dot(own, turn) / (onward + 1e-30))
        costs = lower + max(-excess, 0.0), lower + max(excess, 0.0)
    # Student's t, as a shadow's edge or a smear can spoil a tag far beyond its usual noise.
    freedom = noise.TAIL_FREEDOM + 8 * len(sightings) - 6
    evidence = freedom / 2 * math.log((noise.TAIL_FREEDOM + costs[1]) / (noise.TAIL_FREEDOM + costs[0]))
    # The past counts only as far as the motion since then could not have crossed over.
    most = min(squared_sigmas(turn, prior.covariance, TURN) / 8, _MOST_LOG_ODDS)
    moving = 1.0 if body.log_odds > _SETTLED_LOG_ODDS else _moving_share(body, largest, camera, step)
    kept = _ODDS_KEPT_STILL + moving * (_ODDS_KEPT_MOVING - _ODDS_KEPT_STILL)
    body.log_odds = min(max(min(body.log_odds * kept, most) + evidence, -_MOST_LOG_ODDS), _MOST_LOG_ODDS)
    if body.log_odds < -1.0:
        reach = moved(position, vector(camera.position, 0), -1.0)
        filtering.reflect(
            body, twin, twin_position, line_of_sight(largest, camera), math.sqrt(dot(reach, reach))
        )
        fit_pose(fit, sightings, cameras, twin, twin_position, body.mean, body.stamp, work)
        return scaled(shift, -1.0), scaled(turn, -1.0), lower
    return shift, turn, lower
