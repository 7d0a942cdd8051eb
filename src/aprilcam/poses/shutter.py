"""Undoes a rolling shutter: each tag's shear, and then the time between its rows and the frame's stamp."""

from dataclasses import replace

import numpy as np

from aprilcam.calibration.readout import Readout
from aprilcam.geometry.plane import ImageSize, Indices, Points, Reals
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.kernels.common import YAW, Records
from aprilcam.poses.kernels.shutter import LAST_SEEN, carry, cover_timing, flow, wrapped
from aprilcam.poses.motion import Rates
from aprilcam.poses.placing import Placed
from aprilcam.poses.tag_table import SPARE_SLOT, with_slots


class CornerFlow:
    """The velocity of every tag in the picture, from the frame before. It needs no calibration."""

    def __init__(self) -> None:
        self._last_seen: Records = np.zeros(0, LAST_SEEN)
        self.velocities: Points = np.zeros((0, 1), np.complex128)

    def update(self, slots: Indices, corners: Points, times: Reals, slot_count: int) -> None:
        self._last_seen = with_slots(self._last_seen, slot_count, time=-np.inf)
        self.velocities = np.empty((len(slots), 1), np.complex128)
        flow(self._last_seen, slots, corners, times, self.velocities)


def carry_to_stamp(
    placed: Placed, rates: Rates, readout: Readout, centres: Points, delays: Reals | None, size: ImageSize
) -> None:
    """Carries each tag from when its rows were exposed to the stamp, and covers what that leaves unknown."""
    variances = readout.delay_variances(centres, size)
    cover_timing(placed.covariances, rates.velocities, rates.turn_rates, variances, readout.known)
    if delays is not None:
        placed.delays, placed.carried = delays, np.empty_like(placed.poses)
        seconds_a_cm = (
            readout.down_s / size[1] + readout.across_s / size[0]
        ) * placed.calibration.pixels_per_cm
        carry(
            placed.poses, placed.covariances, placed.floor_corners, rates.velocities, rates.turn_rates,
            rates.variances, rates.known, rates.changes, rates.interval, delays, seconds_a_cm, placed.carried,
        )  # fmt: skip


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
    poses = placed.poses + moves
    poses[YAW] = wrapped(poses[YAW].real)
    return replace(frame, placed=replace(placed, poses=poses, carried=placed.carried + moves))
