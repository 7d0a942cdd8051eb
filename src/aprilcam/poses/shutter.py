"""Undoes a rolling shutter: each tag's shear, and then the time between its rows and the frame's stamp."""

from dataclasses import replace

import numpy as np

from aprilcam.calibration.readout import Readout
from aprilcam.geometry.plane import UNIT_SQUARE, ImageSize, Indices, Points, Reals
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.motion import PLACE, YAW, Rates
from aprilcam.poses.placing import Placed
from aprilcam.poses.tag_table import SPARE_SLOT

_LONGEST_STEP_S, _SHORTEST_STEP_S = 0.25, 5e-4
_FASTEST_SIDES_S = 120.0
# What a robot may be doing when it is first seen, in cm/s and rad/s.
_USUAL_RATE_VARIANCES = np.array([[40.0], [3.0]]) ** 2
_CENTRE_EDGE = np.stack([np.full(4, 0.25), UNIT_SQUARE / 2], axis=1)
_PLACE_PLACE_YAW = np.array([PLACE, PLACE, YAW])


class CornerFlow:
    """The velocity of every tag in the picture, from the frame before. It needs no calibration."""

    def __init__(self) -> None:
        self._corners: Points = np.zeros((0, 4), np.complex128)
        self._times: Reals = np.zeros(0)
        self._last: tuple[Points, Points, Reals] = self._corners, self._corners, self._times

    def update(self, slots: Indices, corners: Points, times: Reals | float, slot_count: int) -> None:
        if slot_count > len(self._times):
            self._corners = np.pad(self._corners, ((0, slot_count), (0, 0)))
            self._times = np.pad(self._times, (0, slot_count), constant_values=-np.inf)
        self._last = corners, self._corners.take(slots, axis=0), times - self._times[slots]
        self._corners[slots], self._times[slots] = corners, times

    def velocities(self) -> Points:
        """N x 1. Zero for a tag that has just appeared or jumped."""
        corners, before, steps = self._last
        (centres, edges), (centres_before, edges_before) = (
            (corners @ _CENTRE_EDGE).T,
            (before @ _CENTRE_EDGE).T,
        )
        chords = (centres - centres_before) / steps
        known = (
            (steps < _LONGEST_STEP_S)
            & (steps > _SHORTEST_STEP_S)
            & (np.abs(chords / edges) < _FASTEST_SIDES_S)
        )
        velocities: Points = np.where(known, chords * np.sqrt(edges / edges_before), 0)[:, None]
        return velocities


def at_stamp(
    placed: Placed, rates: Rates, readout: Readout, centres: Points, delays: Reals | None, size: ImageSize
) -> tuple[Placed, Rates]:
    """Carries each tag from when its rows were exposed to the stamp, and covers what that leaves unknown."""
    speeds = np.empty((len(centres), 2), np.complex128)
    speeds[:, PLACE], speeds[:, YAW] = rates.velocities, rates.turn_rates
    along = speeds.view(np.float64)[:, :3]
    timing_variances = readout.delay_variances(centres, size)
    covariances = (along * timing_variances[:, None])[:, :, None] * along[:, None]
    covariances += placed.covariances
    if not readout.known:
        bends = np.abs(rates.velocities) * rates.turn_rates * timing_variances
        covariances.reshape(-1, 9)[:, :5:4] += bends[:, None] ** 2
    if delays is None:
        return replace(placed, covariances=covariances), rates
    # A filter that has dropped its memory gives the mean rate since the last frame, which lags.
    lags = rates.changes * (0.5 - delays / (2 * rates.interval))
    variances = np.where(rates.known, rates.variances + np.abs(lags) ** 2, _USUAL_RATE_VARIANCES) * delays**2
    variances[PLACE] /= 2  # those of a velocity are for both its axes together
    # A tag that turns while it is read comes out bent, and detectors differ on where its middle then is.
    sides = np.abs(placed.floor_corners[:, 0] - placed.floor_corners[:, 1])
    seconds_a_cm = (readout.down_s / size[1] + readout.across_s / size[0]) * placed.calibration.pixels_per_cm
    variances[PLACE] += (rates.turn_rates * sides**2 * (seconds_a_cm / 8)) ** 2
    covariances.reshape(-1, 9)[:, ::4] += variances.take(_PLACE_PLACE_YAW, axis=0).T
    moves = (speeds.T + lags) * -delays
    half_turns = np.exp(moves[YAW] * 0.5j)
    moves[PLACE] *= half_turns
    return (
        replace(
            placed, poses=_moved(placed.poses, moves), covariances=covariances, carried=moves, delays=delays
        ),
        replace(rates, velocities=rates.velocities * half_turns**2),
    )


def with_hindsight(frame: PlacedFrame, following: PlacedFrame) -> PlacedFrame:
    """A tag's first sighting has no velocity to carry it to the stamp, but a recording has the next frame."""
    placed, rates, later = frame.placed, frame.rates, following.rates
    if (
        not (placed and rates and later)
        or placed.delays is None
        or placed.carried is None
        or rates.known.all()
    ):
        return frame
    rows, later_rows = ((frame.slots[:, None] == following.slots) & later.known).nonzero()
    fresh = ~rates.known[rows] & (frame.slots[rows] != SPARE_SLOT)
    rows, later_rows = rows[fresh], later_rows[fresh]
    delays, turn_rates = placed.delays[rows], later.turn_rates[later_rows]
    turned_back = np.exp(0.5j * turn_rates * (delays - following.stamp + frame.stamp))
    moves = np.zeros_like(placed.poses)
    moves[:, rows] = -delays * np.array([later.velocities[later_rows] * turned_back, turn_rates])
    carried = replace(placed, poses=_moved(placed.poses, moves), carried=placed.carried + moves)
    return replace(frame, placed=carried)


def _moved(poses: Points, moves: Points) -> Points:
    moved = poses + moves
    moved[YAW] = np.pi - (np.pi - moved[YAW].real) % (2 * np.pi)
    return moved
