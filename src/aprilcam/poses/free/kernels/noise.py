"""How far a body's sightings and its motion are trusted. Each level is learned from the body's residuals."""

import math

from aprilcam.model.compiling import kernel
from aprilcam.poses.free.kernels.algebra import dot, matrix, moved, vector
from aprilcam.poses.free.kernels.sighting import area, linearise, mean_delay, stretch_per_speed
from aprilcam.poses.free.state import ACCELERATION, READOUT, RESIDUAL, Record, Records

TAIL_FREEDOM = 4.0
_WIDEST_SPOILING = 9.0
_LEAST_SIGMA_PX = 0.004
_FIRST_NOISE_GAIN, _LEAST_NOISE_GAIN = 4.0, 0.25
_MEMORY_FRAMES = 30.0
# Above the upper limits a filter would follow noise, and keep itself there by its own swings.
_LEAST_JERK, _MOST_JERK = (1.0, 0.003), (1e7, 3e3)
_JERK_RATE = 0.2
# Real motion is smoother than white jerk, and would be lagged by a filter that was only just consistent.
_JERK_MARGIN = 2.5
_OUTLIER_MISFIT = 60.0


@kernel
def weigh(body: Record, sightings: Records, cameras: Records, work: Record) -> None:
    if body.noise_count == 0:
        body.noise_gain, body.noise_count = _FIRST_NOISE_GAIN, 2.0
        body.shift_variance = sightings[0].mount_variance
    jerk = max(body.jerk[0], body.jerk[1], body.jerk[2])
    for seen in sightings:
        to_ray = math.sqrt(area(seen.rays) / area(seen.pixels))
        seen.sigma = 2.0 * max(seen.sigma_px, _LEAST_SIGMA_PX) * to_ray * math.sqrt(body.noise_gain)
        camera = cameras[seen.camera]
        seen.delay = mean_delay(sightings, seen.camera, camera)
        # An error in the velocity leaves some of the shutter's shear in.
        stretch = (
            body.speed_variance
            * (camera.readout[0] ** 2 + camera.readout[1] ** 2)
            * stretch_per_speed(seen, camera)
        )
        seen.sigma = math.sqrt(seen.sigma**2 + stretch * area(seen.rays) / 16)
        # The filter's motion is exact within a round, which an older picture's place does not bear out.
        variance = jerk * abs(body.stamp - seen.stamp) ** 5 / 20
        if len(sightings) > 1:
            variance += body.shift_variance
        reach = moved(vector(body.mean, 0), vector(camera.position, 0), -1.0)
        seen.shift, seen.widened = math.sqrt(variance / dot(reach, reach)), 1.0


@kernel
def widen(sightings: Records, misfit: float, innovation: float) -> bool:
    """Raises the round's noise to what its own misfit, or within a limit its innovation, suggests."""
    rows = 8 * len(sightings)
    widening = max(
        (TAIL_FREEDOM + misfit) / (TAIL_FREEDOM + rows - 6),
        min((TAIL_FREEDOM + innovation) / (TAIL_FREEDOM + rows), _WIDEST_SPOILING),
    )
    if not widening > 2.0:
        return False
    for seen in sightings:
        seen.sigma, seen.widened = seen.sigma * math.sqrt(widening), widening
    return True


@kernel
def measure_misfits(body: Record, sightings: Records, cameras: Records, work: Record) -> float:
    """Sets each sighting's misfit, and returns the mean variance of their places about the body's, in cm."""
    scatter = 0.0
    for seen in sightings:
        camera = cameras[seen.camera]
        linearise(seen, camera, matrix(body.rotation), body.mean, body.stamp, work)
        x = y = seen.misfit = 0.0
        for corner in range(4):
            across, down = work.rows[2 * corner, RESIDUAL], work.rows[2 * corner + 1, RESIDUAL]
            x, y, seen.misfit = x + across, y + down, seen.misfit + across * across + down * down
        reach = moved(vector(body.mean, 0), vector(camera.position, 0), -1.0)
        scatter += (x * x + y * y) / 8 * (seen.shift**2 + seen.sigma**2 / 4) * dot(reach, reach)
    return scatter / (len(sightings) - 1)


@kernel
def doubt_outliers(sightings: Records) -> bool:
    """Widens the sightings that fit far worse than the rest, such as a tag under a finger."""
    total, found = 0.0, False
    for seen in sightings:
        total += seen.misfit
    for seen in sightings:
        if seen.misfit > max(_OUTLIER_MISFIT, 4.0 * (total - seen.misfit) / (len(sightings) - 1)):
            scale = math.sqrt(seen.misfit / 8)
            seen.sigma, seen.shift, found = seen.sigma * scale, seen.shift * scale, True
    return found


@kernel
def learn_noise(body: Record, cost: float, count: int, scatter: float) -> None:
    freedom = 8.0 * count - 6.0
    body.noise_count = min(body.noise_count + min(count, 4), _MEMORY_FRAMES)
    rate = min(count, 4) / body.noise_count
    # One spoilt picture must not blunt the next thirty.
    ratio = min(cost / freedom, 1e4 if body.noise_count < _MEMORY_FRAMES else 8.0)
    body.noise_gain = max(body.noise_gain * (1.0 + rate * (ratio - 1.0)), _LEAST_NOISE_GAIN)
    if count > 1:
        body.shift_variance += rate * (scatter - body.shift_variance)


@kernel
def jerk_ratios(prior: Record, body: Record, work: Record) -> None:
    """For each axis, the squared correction of its acceleration over what the filter expected."""
    for axis in range(6):
        term = ACCELERATION + axis
        expected = prior.covariance[term, term] - body.covariance[term, term]
        work.ratios[axis] = (body.mean[term] - prior.mean[term]) ** 2 / max(expected, 1e-30)


@kernel
def learn_jerk(body: Record, work: Record) -> None:
    for axis in range(6):
        change = math.exp(_JERK_RATE * (min(_JERK_MARGIN * work.ratios[axis], 8.0) - 1.0))
        jerk = body.jerk[axis] * change * math.sqrt(work.boosts[axis])
        body.jerk[axis] = min(max(jerk, _LEAST_JERK[axis // 3]), _MOST_JERK[axis // 3])


@kernel
def note_readout(fit: Record, camera: Record, freedom: float) -> None:
    """Adds what no pose could explain, and a rolling shutter could, to the camera's evidence."""
    weight = 1.0 / max(1.0, fit.cost / (2.0 * freedom))
    for axis in range(2):
        row = fit.normal[READOUT + axis]
        camera.readout_evidence[axis, 0] += weight * row[READOUT + axis]
        camera.readout_evidence[axis, 1] += weight * (
            row[RESIDUAL] + row[READOUT] * camera.readout[0] + row[READOUT + 1] * camera.readout[1]
        )
