"""Everything is drawn as level plates: rectangles, ovals and tag patterns at a height."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from aprilcam.model.artwork import tag_cells
from aprilcam.sim import kernels
from aprilcam.sim.camera import Floats
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.things import Occluder, Pose, SimRobot, SimTag

PAPER = "#e6e6e6"
INK = "#161616"


@dataclass(frozen=True)
class Plate:
    """Placed relative to whatever carries it."""

    pose: Pose
    z: float
    length_cm: float
    width_cm: float
    colour: str
    feather_px: float = 0.0  # above 0 the plate is an oval with an edge this wide
    opacity: float = 1.0
    ink: NDArray[np.bool_] | None = None


@cache
def bgr(colour: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, ImageColor.getrgb(colour)[2::-1]))
    except ValueError:
        return bgr("grey")  # a playfield may call a colour anything


def tag_plates(tag: SimTag) -> Iterator[Plate]:
    ink = tag_cells(tag.family, tag.number, tag.dictionary) == 0
    pose = Pose(tag.x, tag.y, tag.yaw_rad)
    paper_cm = tag.size_cm * (1 + 2 * tag.margin_cells / len(ink))
    yield Plate(pose, tag.z, paper_cm, paper_cm, PAPER)
    yield Plate(pose, tag.z, tag.size_cm, tag.size_cm, INK, ink=ink)


def robot_plates(robot: SimRobot) -> Iterator[Plate]:
    radius, deck, centre = robot.radius_cm, robot.deck_cm, Pose(0, 0)
    yield Plate(centre, 0, 1.9 * radius, 1.9 * radius, "black", feather_px=6, opacity=0.35)
    for side in (-1, 1):
        yield Plate(Pose(0, side * 0.8 * radius), deck / 2, 0.8 * radius, 0.25 * radius, "#101010")
    yield Plate(centre, deck, 2 * radius, 2 * radius, robot.colour, feather_px=1)
    yield Plate(Pose(0.84 * radius, 0), deck, 0.18 * radius, 0.4 * radius, "#ffb020", feather_px=1)
    for tag in robot.tags:
        yield from tag_plates(tag)


def occluder_plates(occluder: Occluder) -> Iterator[Plate]:
    size = (occluder.length_cm, occluder.width_cm)
    yield Plate(Pose(0, 0), occluder.height_cm, *size, occluder.colour, feather_px=float(occluder.oval))


class Stack:
    """The plates of several bodies, packed lowest first for the kernels."""

    def __init__(self, bodies: Sequence[Sequence[Plate]], imaging: Imaging) -> None:
        owned = [(body, plate) for body, plates in enumerate(bodies) for plate in plates]
        owned.sort(key=lambda pair: pair[1].z)
        self._owners = np.array([body for body, _ in owned], int)
        self._rows = np.zeros((len(owned), kernels.COLOUR + 3))
        inks = [np.ones((1, 1), bool) if plate.ink is None else plate.ink for _, plate in owned]
        widest = max(map(len, inks), default=1)
        self.patterns = np.zeros((len(owned), widest, widest), np.uint8)
        for index, ((_, plate), ink) in enumerate(zip(owned, inks, strict=True)):
            self.patterns[index, : len(ink), : len(ink)] = ink
            shade = np.broadcast_to(imaging.radiance(np.array(bgr(plate.colour), np.float32)), 3)
            x, y, yaw = plate.pose
            look = (plate.length_cm, plate.width_cm, plate.feather_px, plate.opacity, index, len(ink))
            self._rows[index] = (x, y, plate.z, yaw, *look, *shade)

    def placed(self, poses: Floats) -> tuple[Floats, Floats]:
        """For instants x bodies x (x, y, yaw), NaN if absent: the plates, and a disc round each's sweep."""
        carriers = poses[:, self._owners]
        present = ~np.isnan(carriers).any(axis=(0, 2))
        carriers, rows = carriers[:, present], self._rows[present]
        mounts = rows[:, kernels.X] + 1j * rows[:, kernels.Y]
        places = carriers[..., 0] + 1j * carriers[..., 1] + mounts * np.exp(1j * carriers[..., 2])
        instants = np.repeat(rows[None], len(poses), axis=0)
        instants[..., kernels.X], instants[..., kernels.Y] = places.real, places.imag
        instants[..., kernels.YAW] += carriers[..., 2]

        middles = places.mean(axis=0)
        length, width = rows[:, kernels.LENGTH], rows[:, kernels.WIDTH]
        extent = np.where(
            rows[:, kernels.FEATHER] > 0, 1.15 * np.maximum(length, width), np.hypot(length, width)
        )
        radii = extent / 2 + np.abs(places - middles).max(axis=0)
        return instants, np.column_stack([middles.real, middles.imag, rows[:, kernels.Z], radii])
