"""Poses, velocities and accelerations from both what came before and what came after. No gap is bridged."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from aprilcam.geometry.plane import Points
from aprilcam.model.rotations import wrapped
from aprilcam.takes.batches import joined, rows_of_each_robot, taken
from aprilcam.takes.pose_rows import ACCELERATIONS, Floats
from aprilcam.takes.smoothing_kernel import smooth
from aprilcam.takes.take import Columns

_RATES = ("vx_cm_s", "vy_cm_s", "vz_cm_s", "turn_rate_rad_s")
_OVERLAP_S = 10.0
_UNNOTICED_BEND_RAD = 0.01
_FEWEST_POSES = 4
_LEAST_NOISE = 1e-6
_MEDIAN_OF_NORMAL = 0.75  # of its size, in standard deviations: 0.67 on a line and 0.83 in the plane


def smoothed(batches: Iterable[Columns]) -> Iterator[Columns]:
    """Each batch is smoothed with the ends of its neighbours, so memory does not grow with the take."""
    before: list[Columns] = []
    present: Columns | None = None
    for following in chain(batches, [None]):
        if present:
            end = present["timestamp"].max()
            after = [taken(following, following["timestamp"] < end + _OVERLAP_S)] if following else []
            start = sum(len(each["timestamp"]) for each in before)
            whole = _smoothed(joined([*before, present, *after]))
            yield taken(whole, slice(start, start + len(present["timestamp"])))
            before = [taken(present, present["timestamp"] > end - _OVERLAP_S)]
        present = following


def _smoothed(poses: Columns) -> Columns:
    stamps = poses["timestamp"]
    result = poses | {key: np.full(len(stamps), np.nan) for key in (*_RATES, *ACCELERATIONS)}
    for rows in rows_of_each_robot(poses).values():
        breaks = (poses["gap_s"][rows][1:] > 0) | (np.diff(stamps[rows]) < 0)
        for run in np.split(rows, breaks.nonzero()[0] + 1):
            if len(np.unique(stamps[run])) >= _FEWEST_POSES:
                for key, values in _smoothed_run(taken(poses, run)).items():
                    result[key][run] = values
    return result


def _smoothed_run(run: Columns) -> Columns:
    stamps, still = run["timestamp"], np.zeros(len(run["timestamp"]))
    roll, pitch, (yaw, turn_rate, turn_change) = (
        _estimates(stamps, np.unwrap(run[f"{angle}_rad"]), still).real for angle in ("roll", "pitch", "yaw")
    )
    z, vz, az = _estimates(stamps, run["z_cm"], still).real
    places, turns = run["x_cm"] + 1j * run["y_cm"], np.diff(yaw, append=yaw[-1])
    # A body may turn without its course doing so, as one on omniwheels or a drone does.
    course = _estimates(stamps, places, still)[1]
    bends = np.angle(np.append(course[1:], course[-1]) * course.conj())
    steered = np.abs(bends - turns) < np.abs(turns) / 2 + _UNNOTICED_BEND_RAD
    place, velocity, change = _estimates(stamps, places, turns * steered)
    acceleration = change + 1j * turn_rate * steered * velocity
    angles = {"roll_rad": roll[0], "pitch_rad": pitch[0], "yaw_rad": yaw}
    return {
        **{key: wrapped(angle) for key, angle in angles.items()},
        "x_cm": place.real,
        "y_cm": place.imag,
        "z_cm": z,
        **dict(zip(_RATES, (velocity.real, velocity.imag, vz, turn_rate), strict=True)),
        **dict(zip(ACCELERATIONS, (acceleration.real, acceleration.imag, az, turn_change), strict=True)),
    }


def _estimates(stamps: Floats, values: Floats | Points, turns: Floats) -> Points:
    """3 x N: the values, their rates and their accelerations."""
    estimates = np.zeros((3, len(values)), np.complex128)
    if (values != values[0]).any():  # the height of a robot on the table never differs
        steps = np.diff(stamps)
        step = float(np.median(steps[steps > 0]))
        noise = _noise((stamps - stamps[0]) / step, values)
        scaled = (values - values[0]).astype(np.complex128) / noise
        estimates += (smooth(np.append(steps / step, 1.0), turns, scaled) * (noise / step ** np.arange(3))).T
    estimates[0] += values[0]
    return estimates


def _noise(times: Floats, values: Floats | Points) -> float:
    """From divided differences of the fourth order, in which smooth motion has no part."""
    times, first = np.unique(times, return_index=True)
    values, width = values[first], min(5, len(times))
    windows = [slice(start, len(times) - width + 1 + start) for start in range(width)]
    weights = [
        1 / np.prod([times[own] - times[other] for other in windows if other != own], axis=0)
        for own in windows
    ]
    differences = sum(weight * values[own] for weight, own in zip(weights, windows, strict=True))
    sizes = np.abs(differences) / np.linalg.norm(weights, axis=0)
    return max(float(np.median(sizes)) / _MEDIAN_OF_NORMAL, _LEAST_NOISE)
