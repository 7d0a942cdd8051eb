"""Where a tag sits on its robot, from the tag's path while the robot spins on the spot and drives straight.

The spin shows the point that the robot turns about, and the drive shows which way is forward.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from aprilcam.errors import NotCalibrated
from aprilcam.geometry.plane import Points, Reals, rms

SPIN_RAD, DRIVE_CM = np.radians(315), 25.0
_LONGEST_GAP_S = 0.5
_SPIN_STEP_RAD, _DRIVE_STEP_CM = np.radians(40), 5.0
# A turn about a point further from the tag than this is a curve, not a spin.
_FURTHEST_OFFSET_CM = 25.0
_SAME_OFFSET_CM, _SAME_DIRECTION_RAD = 1.5, np.radians(4)
_INDEPENDENT_PARTS = 4  # of a spin: errors change smoothly as the tag turns
_STRAIGHT_RAD = np.radians(8)  # over one step


@dataclass(frozen=True)
class TagPath:
    """The poses of the tag itself, as one camera saw them."""

    stamps: Reals
    places: Points
    yaws: Reals
    height_known: bool = True


@dataclass(frozen=True)
class FittedMount:
    offset: complex  # mount_x + i mount_y
    yaw_rad: float
    sigma_cm: float
    yaw_sigma_rad: float


def fit_mount(paths: Sequence[TagPath]) -> FittedMount:
    """Raises NotCalibrated, saying which move is still needed."""
    runs = [run for path in paths for run in _unbroken(path)]
    arm, sigma_cm = _spin(runs)
    forward, yaw_sigma = _drive(runs, arm)
    return FittedMount(complex(arm / forward), float(-np.angle(forward)), sigma_cm, yaw_sigma)


def _unbroken(path: TagPath) -> Iterator[TagPath]:
    breaks = (np.abs(np.diff(path.stamps)) > _LONGEST_GAP_S).nonzero()[0] + 1
    for rows in np.split(np.arange(len(path.stamps)), breaks):
        yield TagPath(path.stamps[rows], path.places[rows], np.unwrap(path.yaws[rows]))


def _steps(values: Reals | Points, length: float) -> Iterator[tuple[int, int]]:
    """Consecutive stretches over which the value changes by `length`, less any wait at their start."""
    start, items = 0, values.tolist()
    for end, value in enumerate(items):
        if abs(value - items[start]) >= length:
            near = np.abs(values[start:end] - items[start]) < length / 20
            yield start + int(near.nonzero()[0][-1]), end
            start = end


def _spin(runs: list[TagPath]) -> tuple[complex, float]:
    """The tag's place relative to the centre of the spin, in the tag's own frame."""
    steps = [(run, *step) for run in runs for step in _steps(run.yaws, _SPIN_STEP_RAD)]
    chords = np.array(
        [np.exp(1j * run.yaws[end]) - np.exp(1j * run.yaws[start]) for run, start, end in steps]
    )
    arms = np.array([run.places[end] - run.places[start] for run, start, end in steps]) / chords
    turns = np.array([abs(run.yaws[end] - run.yaws[start]) for run, start, end in steps])
    alike = (np.abs(arms[:, None] - arms) < _SAME_OFFSET_CM) & (np.abs(arms) < _FURTHEST_OFFSET_CM)
    support = alike @ turns
    if support.max(initial=0) < SPIN_RAD:
        seen = np.degrees(support.max(initial=0))
        raise NotCalibrated(
            f"spin it on the spot through a whole turn or more ({seen:.0f} degrees were seen)"
        )
    spins: list[tuple[TagPath, int, int]] = []
    for run, start, end in compress(steps, alike[support.argmax()]):
        joins = spins and spins[-1][0] is run and spins[-1][2] == start
        spins.append((run, spins.pop()[1] if joins else start, end))
    return _circle(spins)


def _circle(spins: list[tuple[TagPath, int, int]]) -> tuple[complex, float]:
    """Each spin has its own centre. Errors that come with the tag's direction cancel over a whole turn."""
    facings, places = [], []
    for run, start, end in spins:
        # A frame in which the robot waits, or already drives, is not part of the spin.
        turns = np.abs(np.diff(run.yaws[start : end + 1]))
        rows = start + (turns > np.mean(turns) / 2).nonzero()[0]
        facings.append(np.exp(1j * run.yaws[rows]) - np.exp(1j * run.yaws[rows]).mean())
        places.append(run.places[rows] - run.places[rows].mean())
    facing, place = np.concatenate(facings), np.concatenate(places)
    arm = complex(np.vdot(facing, place) / np.vdot(facing, facing))
    return arm, rms(place - arm * facing) / rms(facing) / np.sqrt(2 * _INDEPENDENT_PARTS)


def _drive(runs: list[TagPath], arm: complex) -> tuple[complex, float]:
    """Forward, as a unit vector in the tag's own frame. The first straight drive is taken to be forward."""
    timed = []
    for run in runs:
        centres = run.places - arm * np.exp(1j * run.yaws)
        moves = np.diff(centres) * np.exp(-0.5j * (run.yaws[1:] + run.yaws[:-1]))
        for start, end in _steps(centres, _DRIVE_STEP_CM):
            if np.ptp(run.yaws[start : end + 1]) < _STRAIGHT_RAD:
                timed.append((run.stamps[start], moves[start:end].sum()))
    legs = np.array([leg for _, leg in sorted(timed, key=lambda each: each[0])], np.complex128)
    alike = np.abs(np.angle((legs[:, None] / legs) ** 2)) < 2 * _SAME_DIRECTION_RAD
    support = alike @ np.abs(legs)
    if support.max(initial=0) < DRIVE_CM:
        seen = support.max(initial=0)
        raise NotCalibrated(
            f"drive it straight forward for {DRIVE_CM + 5:g} cm or more ({seen:.0f} cm were seen)"
        )
    legs = legs[alike[support.argmax()]]
    legs *= np.sign((legs / legs[0]).real)
    return complex(legs.sum() / abs(legs.sum())), rms(np.angle(legs / legs.sum())) / np.sqrt(
        max(len(legs) - 1, 1)
    )
