"""What a perfect detector would report, with no picture drawn."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aprilcam.model.tags import Detections, TagId
from aprilcam.sim.camera import Floats, SimCamera
from aprilcam.sim.world import World

# Places on a tag as forward + left * 1j, in sides: the corners in their usual order, then the centre.
_LANDMARKS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j, 0]) / 2
_PROBES = (np.linspace(-0.5, 0.5, 9)[:, None] + 1j * np.linspace(-0.5, 0.5, 9)).ravel()
_LEAST_SIGMA_PX = 1e-3


@dataclass(frozen=True)
class TrueTag:
    id: TagId
    robot: str | None
    position: tuple[float, float, float]
    yaw_rad: float
    size_cm: float
    world_corners: Floats  # 4 x 3
    corners: Floats  # 4 x 2 pixels
    centre: Floats
    in_view: bool
    covered: float  # the share of the black square that robots and occluders hide

    @property
    def visible(self) -> bool:
        return self.in_view and self.covered == 0


def true_tags(world: World, camera: SimCamera) -> list[TrueTag]:
    placed = world.tags()
    rows = np.array([(tag.x, tag.y, tag.z, tag.yaw_rad, tag.size_cm) for tag, _ in placed]).reshape(-1, 5)
    centres, heights = rows[:, :1] + 1j * rows[:, 1:2], rows[:, 2]
    sides = rows[:, 4:] * np.exp(1j * rows[:, 3:4])
    marks = centres + sides * _LANDMARKS
    points = np.stack([marks.real, marks.imag, np.broadcast_to(heights[:, None], marks.shape)], axis=-1)
    pixels = camera.project(points)
    in_view = np.asarray(camera.holds(pixels).all(axis=1)).tolist()
    covered = _covered(world, camera, centres + sides * _PROBES, heights).tolist()
    return [
        TrueTag(
            tag.id,
            robot,
            (tag.x, tag.y, tag.z),
            tag.yaw_rad,
            tag.size_cm,
            points[row, :4],
            pixels[row, :4],
            pixels[row, 4],
            in_view[row],
            covered[row],
        )
        for row, (tag, robot) in enumerate(placed)
    ]


def _covered(world: World, camera: SimCamera, probes: NDArray[np.complex128], heights: Floats) -> Floats:
    shapes = [(robot.deck_cm, robot.radius_cm, robot.radius_cm, True) for robot in world.robots]
    shapes += [(it.height_cm, it.length_cm / 2, it.width_cm / 2, it.oval) for it in world.occluders]
    levels, half_lengths, half_widths, ovals = np.array(shapes, float).reshape(-1, 4).T
    x, y, yaws = world.poses().T
    eye, eye_height = complex(*camera.position[:2]), camera.position[2]

    # Tags x bodies: follow each line of sight up to the body's level.
    shrink = (eye_height - levels) / (eye_height - heights[:, None])
    middles = probes[:, len(_PROBES) // 2, None]
    distances = np.abs(eye + (middles - eye) * shrink - (x + 1j * y))
    near = distances < np.abs(probes[:, :1] - middles) + np.hypot(half_lengths, half_widths)
    tags, bodies = np.nonzero(near & (shrink < 1) & (shrink > 0))
    crossings = eye + (probes[tags] - eye) * shrink[tags, bodies, None]
    local = (crossings - (x + 1j * y)[bodies, None]) * np.exp(-1j * yaws[bodies, None])
    along, across = (
        np.abs(local.real) / half_lengths[bodies, None],
        np.abs(local.imag) / half_widths[bodies, None],
    )
    hidden = np.zeros(probes.shape, bool)
    inside = np.where(ovals[bodies, None], np.hypot(along, across), np.maximum(along, across)) < 1
    np.logical_or.at(hidden, tags, inside)
    return np.asarray(hidden.mean(axis=1))


def true_detections(
    world: World, camera: SimCamera, noise_px: float = 0.0, rng: np.random.Generator | None = None
) -> Detections:
    """The wholly visible tags, each corner coordinate disturbed independently."""
    seen = [tag for tag in true_tags(world, camera) if tag.visible]
    corners = np.array([tag.corners for tag in seen]).reshape(-1, 4, 2)
    if noise_px:
        corners += (rng or np.random.default_rng()).normal(0, noise_px, corners.shape)
    return Detections(
        [tag.id.family for tag in seen],
        np.array([tag.id.number for tag in seen], np.int32),
        corners,
        np.full(len(seen), max(noise_px / np.sqrt(2), _LEAST_SIGMA_PX)),  # the diagonals' crossing
    )
