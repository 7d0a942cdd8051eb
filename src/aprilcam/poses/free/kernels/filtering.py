"""An iterated Kalman filter over a body's pose, velocity and acceleration, measured at the tags' corners."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.poses.free.kernels.algebra import (
    Matrix,
    Vector,
    cross,
    dot,
    matrix,
    moved,
    put,
    put_matrix,
    scaled,
    squared_sigmas,
    turned_matrix,
    vector,
)
from aprilcam.poses.free.kernels.sighting import camera_error, linearise
from aprilcam.poses.free.state import (
    ACCELERATION,
    CAMERA_TERMS,
    CLOCK,
    MOST_CAMERAS,
    MOST_TERMS,
    MOTION_TERMS,
    NO_CAMERA,
    RESIDUAL,
    SPIN,
    TURN,
    VELOCITY,
    Record,
    Records,
)

# Deviations before anything is seen: linear and angular, of pose, velocity and acceleration.
_FIRST_SIGMAS = (10.0, 0.2, 100.0, 4.0, 300.0, 20.0)
USUAL_SPEED_CM_S = 30.0
_FIRST_JERK = (1e5, 300.0)
_CLOCK_SIGMA_S = 0.015
_CLOCK_DRIFT_S2_PER_S = 1e-9
# A calibration's error changes as a body moves over about this share of its distance from the camera.
_ERROR_REACH = 1.0
_ERROR_MEMORY_S = 100.0
_MOVING = 30.0  # squared standard deviations from zero, past which a rate is real
_MOST_ITERATIONS = 6
_LINEAR_TURN_RAD, _LINEAR_SHIFT_CM, _LINEAR_SPEED_CM_S = 0.01, 0.3, 0.2


@kernel
def start(body: Record, rotation: Matrix, position: Vector, stamp: float) -> None:
    for term in range(MOST_TERMS):
        body.mean[term] = 0.0
        for other in range(MOST_TERMS):
            body.covariance[term, other] = 0.0
    for term in range(MOTION_TERMS):
        body.covariance[term, term] = _FIRST_SIGMAS[term // 3] ** 2
    for axis in range(6):
        body.jerk[axis] = _FIRST_JERK[axis // 3]
    for slot in range(MOST_CAMERAS):
        body.cameras[slot], body.cameras_seen_at[slot] = NO_CAMERA, -math.inf
    put_matrix(body.rotation, rotation)
    put(body.mean, 0, position)
    body.speed_variance = USUAL_SPEED_CM_S**2
    body.frames, body.stamp, body.terms, body.log_odds = 0, stamp, MOTION_TERMS, 0.0


@kernel
def copy_filter(source: Record, target: Record) -> None:
    target.frames, target.stamp, target.terms = source.frames, source.stamp, source.terms
    put_matrix(target.rotation, matrix(source.rotation))
    for term in range(MOST_TERMS):
        target.mean[term] = source.mean[term]
    for term in range(source.terms):
        for other in range(source.terms):
            target.covariance[term, other] = source.covariance[term, other]


@kernel
def has_rate(body: Record, first: int) -> bool:
    """`first` is VELOCITY or SPIN."""
    return bool(
        body.frames > 1 and squared_sigmas(vector(body.mean, first), body.covariance, first) > _MOVING
    )


@kernel
def is_still(body: Record) -> bool:
    return not (has_rate(body, VELOCITY) or has_rate(body, SPIN))


@kernel
def predict(body: Record, stamp: float) -> None:
    """Without the process noise, which `add_jerk` adds."""
    step, mean, covariance = stamp - body.stamp, body.mean, body.covariance
    for term in range(ACCELERATION):
        half = step * step / 2 if term < VELOCITY else 0.0
        last = term % 6 + ACCELERATION
        mean[term] += step * mean[term + 6] + half * mean[last]
        for other in range(body.terms):
            covariance[term, other] += step * covariance[term + 6, other] + half * covariance[last, other]
    for other in range(body.terms):
        row = covariance[other]
        for axis in range(6):
            row[axis] += step * (row[axis + VELOCITY] + step / 2 * row[axis + ACCELERATION])
            row[axis + VELOCITY] += step * row[axis + ACCELERATION]
    # Turns about a changing axis do not simply add up.
    coning = cross(vector(mean, SPIN), vector(mean, ACCELERATION + 3))
    put(mean, TURN, moved(vector(mean, TURN), coning, -(step**3) / 12))
    _absorb_turn(body)
    body.stamp = stamp


@kernel
def add_jerk(body: Record, axis: int, intensity: float, step: float) -> None:
    for first in range(3):
        for second in range(3):
            power = 5 - first - second
            share = (1.0 if first else 0.5) * (1.0 if second else 0.5) / power
            body.covariance[axis + 6 * first, axis + 6 * second] += intensity * share * step**power


@kernel
def _absorb_turn(body: Record) -> None:
    put_matrix(body.rotation, turned_matrix(matrix(body.rotation), vector(body.mean, TURN)))
    put(body.mean, TURN, (0.0, 0.0, 0.0))


@kernel
def admit_cameras(body: Record, sightings: Records, cameras: Records, step: float, work: Record) -> None:
    """Gives each sighting its camera's terms in the state. It keeps slot 0 if there is no room for them."""
    for seen in sightings:
        seen.slot = 0
    # Cameras that already have terms come first, so that none is put out while it sees the body.
    for newcomers in range(2):
        for seen in sightings:
            slot = 0
            for other in range(MOST_CAMERAS):
                if body.cameras[other] == seen.camera:
                    slot = other
                    break
                if body.cameras_seen_at[other] < body.cameras_seen_at[slot]:
                    slot = other
            known = body.cameras[slot] == seen.camera
            if seen.slot or not (known or (newcomers and body.cameras_seen_at[slot] < body.stamp)):
                continue
            first = seen.slot = MOTION_TERMS + slot * CAMERA_TERMS
            if body.cameras_seen_at[slot] == body.stamp:
                continue
            camera, position = cameras[seen.camera], vector(body.mean, 0)
            camera_error(seen, camera, matrix(body.rotation), position, work)
            reach, velocity = moved(position, vector(camera.position, 0), -1.0), vector(body.mean, VELOCITY)
            rate = math.sqrt(dot(velocity, velocity) / dot(reach, reach)) / _ERROR_REACH + 1 / _ERROR_MEMORY_S
            kept = math.exp(-rate * (body.stamp - body.cameras_seen_at[slot])) if known else 0.0
            clock = _CLOCK_DRIFT_S2_PER_S * step
            if not known:
                # The first camera's clock is the one that the others are compared with.
                clock = _CLOCK_SIGMA_S**2 if body.terms > MOTION_TERMS else 0.0
            body.terms = max(body.terms, first + CAMERA_TERMS)
            _fade(body, first, first + (CLOCK if known else CAMERA_TERMS), kept)
            for row in range(6):
                for column in range(6):
                    body.covariance[first + row, first + column] += (1 - kept * kept) * work.block[
                        row, column
                    ]
            body.covariance[first + CLOCK, first + CLOCK] += clock
            body.cameras[slot], body.cameras_seen_at[slot] = seen.camera, body.stamp


@kernel
def clock_lead(body: Record) -> float:
    """How far the promptest camera's clock is from the filter's. No stamp is earlier than its exposure."""
    lead = 0.0
    for term in range(MOTION_TERMS + CLOCK, body.terms, CAMERA_TERMS):
        seconds = body.mean[term]
        lead = max(lead, seconds**3 / (seconds**2 + 9.0 * body.covariance[term, term] + 1e-30))
    return lead


@kernel
def _fade(body: Record, first: int, end: int, kept: float) -> None:
    for term in range(first, end):
        body.mean[term] *= kept
        for other in range(body.terms):
            body.covariance[term, other] *= kept
            body.covariance[other, term] *= kept


@kernel
def correct(prior: Record, body: Record, sightings: Records, cameras: Records, work: Record) -> float:
    """Sets `body` to `prior` corrected by the sightings, and returns their squared innovation."""
    point, terms, cost = work.point, prior.terms, 0.0
    rolling = False
    for seen in sightings:
        rolling |= seen.delay != 0.0
    for term in range(MOST_TERMS):
        point[term] = prior.mean[term]
    for iteration in range(_MOST_ITERATIONS):
        copy_filter(prior, body)
        cost = 0.0
        for seen in sightings:
            linearise(seen, cameras[seen.camera], matrix(prior.rotation), point, prior.stamp, work)
            for row in range(8):
                _state_row(seen, row, terms, prior.stamp, work)
                cost += _measure(body, work.rows[row, RESIDUAL], work)
        shift = moved(vector(body.mean, 0), vector(point, 0), -1.0)
        turn = moved(vector(body.mean, TURN), vector(point, TURN), -1.0)
        speeding = moved(vector(body.mean, VELOCITY), vector(point, VELOCITY), -1.0)
        if (
            (not rolling or dot(speeding, speeding) < _LINEAR_SPEED_CM_S**2)
            and dot(turn, turn) < _LINEAR_TURN_RAD**2
            and dot(shift, shift) < _LINEAR_SHIFT_CM**2
            and (iteration or prior.frames > 2)
        ):
            break
        # Late steps are halved: facing the camera, full ones swing between the two mirror poses.
        share = 1.0 if iteration < 2 else 0.5
        for term in range(terms):
            point[term] += share * (body.mean[term] - point[term])
    _absorb_turn(body)
    return cost


@kernel
def _state_row(seen: Record, row: int, terms: int, stamp: float, work: Record) -> None:
    """Spreads a row's derivatives by the pose over the state's terms.

    All of a picture's rows take one time here. Their own times would let the filter read velocity from the
    body's shear, and on real lenses and prints it then explains their flaws by speeds that are far off.
    """
    time, by_time = seen.stamp + seen.delay - stamp, 0.0
    if seen.slot:
        time += work.point[seen.slot + CLOCK]
    for term in range(MOTION_TERMS, terms):
        work.row[term] = 0.0
    for axis in range(6):
        slope = work.rows[row, axis]
        work.row[axis], work.row[axis + VELOCITY] = slope, slope * time
        work.row[axis + ACCELERATION] = slope * time * time / 2
        if seen.slot:
            work.row[seen.slot + axis] = slope
            by_time += slope * work.point[axis + VELOCITY]
    if seen.slot:
        work.row[seen.slot + CLOCK] = by_time


@kernel
def _measure(body: Record, residual: float, work: Record) -> float:
    """One scalar update of unit variance, for `work.row` and its residual at `work.point`."""
    terms, variance = body.terms, 1.0
    for term in range(terms):
        total = 0.0
        for other in range(terms):
            total += body.covariance[term, other] * work.row[other]
        work.gain[term] = total
        variance += total * work.row[term]
        residual -= work.row[term] * (body.mean[term] - work.point[term])
    scale = 1.0 / math.sqrt(variance)
    for term in range(terms):
        work.gain[term] *= scale
    for term in range(terms):
        gain = work.gain[term]
        body.mean[term] += gain * residual * scale
        for other in range(terms):
            body.covariance[term, other] -= gain * work.gain[other]
    return residual * residual / variance


@kernel
def reflect(body: Record, rotation: Matrix, position: Vector, sight: Vector, distance: float) -> None:
    """Moves the filter to its mirror pose, whose tilting runs the other way about the line of sight."""
    put_matrix(body.rotation, rotation)
    put(body.mean, 0, position)
    sweep = scaled(cross(sight, vector(body.mean, VELOCITY)), 1.0 / distance)
    put(body.mean, SPIN, _half_turned(moved(vector(body.mean, SPIN), sweep, -2.0), sight))
    put(body.mean, ACCELERATION + 3, _half_turned(vector(body.mean, ACCELERATION + 3), sight))
    for _ in range(2):
        for term in range(body.terms):
            for first in range(TURN, MOTION_TERMS, 6):
                put(body.covariance[term], first, _half_turned(vector(body.covariance[term], first), sight))
        for term in range(body.terms):
            for other in range(term):
                covariance = body.covariance
                covariance[term, other], covariance[other, term] = (
                    covariance[other, term],
                    covariance[term, other],
                )
    body.log_odds = -body.log_odds


@kernel
def _half_turned(a: Vector, axis: Vector) -> Vector:
    return moved(scaled(a, -1.0), axis, 2.0 * dot(a, axis))
