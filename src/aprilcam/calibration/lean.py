"""A tag that is fixed to its robot off level, and how it would look if it were level."""

from dataclasses import dataclass

import numpy as np
from pydantic import ConfigDict, Field

from aprilcam.geometry.plane import UNIT_SQUARE, Points, Reals
from aprilcam.model.records import Record
from aprilcam.model.tags import Family, TagId

STEEPEST_SLOPE = 0.6
_TURNED_BACK = UNIT_SQUARE.conj()


class Lean(Record):
    """How far the tag rises toward its front and toward its left, for each unit of its side."""

    model_config = ConfigDict(allow_inf_nan=False)

    family: Family
    number: int
    front: float = Field(ge=-STEEPEST_SLOPE, le=STEEPEST_SLOPE)
    left: float = Field(ge=-STEEPEST_SLOPE, le=STEEPEST_SLOPE)
    sigma: float

    @property
    def tag(self) -> TagId:
        return TagId(self.family, self.number)

    @property
    def slope(self) -> complex:
        return complex(self.front, self.left)


@dataclass(frozen=True)
class Levelling:
    """For each tag and corner, in units of the tag's side."""

    rises: Reals
    foreshortenings: Points

    @staticmethod
    def of(slopes: Points) -> "Levelling":
        slopes = slopes[..., None]
        rises = (UNIT_SQUARE * slopes.conj()).real
        # Seen from above, the front axis keeps its direction, which is the tag's yaw.
        front = np.sqrt(1 - slopes.real**2)
        left = (1j * np.sqrt(1 - np.abs(slopes) ** 2) - slopes.real * slopes.imag) / front
        shifts = front * UNIT_SQUARE.real + left * UNIT_SQUARE.imag - UNIT_SQUARE
        return Levelling(rises, shifts / ((UNIT_SQUARE + shifts) @ _TURNED_BACK)[..., None])

    def apply(self, floor: Points, height: float) -> Points:
        """`floor` holds where the corners' rays meet the floor, from the nadir of a camera at `height`."""
        # Across the line of sight, a corner's rise does not move it.
        outward = np.exp(-1j * np.angle(floor[..., :1] + floor[..., 2:3]))
        sides = np.abs((floor * outward).imag @ UNIT_SQUARE)
        flat = floor * (1 - self.rises * (sides / height)[..., None])
        level: Points = flat - (flat @ _TURNED_BACK)[..., None] * self.foreshortenings
        return level


def sides_at_any_lean(floor: Points, height: float) -> Reals:
    """The sides of N tags, scaled to the floor. Seen along its ray, a square's widest stretch is its side."""
    middles = floor.mean(axis=1, keepdims=True)
    radial = (floor - middles) * np.exp(-1j * np.angle(middles))
    facing = radial.real * height / np.hypot(np.abs(middles), height) + 1j * radial.imag
    sides: Reals = (np.abs(facing @ _TURNED_BACK) + np.abs(facing @ UNIT_SQUARE)) / 2
    return sides
