"""What a perfect detector would report, with no picture drawn."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from aprilcam.model.tags import Detections, TagId
from aprilcam.sim.camera import Floats, SimCamera
from aprilcam.sim.ground import Ramp
from aprilcam.sim.plates import occluder_plates, ramp_plates, robot_plates, tag_plates
from aprilcam.sim.space import frames_of
from aprilcam.sim.things import LYING_CM, Occluder, SimRobot, SimTag
from aprilcam.sim.world import World, knots

# Places on a tag as forward and left, in sides: the corners in their usual order, then the centre.
_LANDMARKS = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1), (0, 0)]) / 2
_PROBES = np.mgrid[-4:5, -4:5].reshape(2, -1).T / 8
_SHUTTER_ROUNDS = 5  # each shrinks the error by the tag's speed over the shutter's, 0.05 at most in practice
_TOUCHING = 1e-6
_LEAST_SIGMA_PX = 1e-3


@dataclass(frozen=True)
class TrueTag:
    """World values are those at the stamp. Each pixel is where the point was when that row was exposed."""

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
    rotation: Floats  # 3 x 3, from the tag (x to its front edge, z out of its face) to the world
    facing: bool  # the camera is on its printed side

    @property
    def visible(self) -> bool:
        return self.in_view and self.facing and self.covered == 0


def true_tags(world: World, camera: SimCamera) -> list[TrueTag]:
    """The markers, then the tags of each robot that is on the table."""
    camera = camera.at(world.time_s)
    times = knots(-camera.delay_s, camera.readout_s) if camera.readout_s else np.array([-camera.delay_s])
    bodies = world.frames([*times, 0.0] if camera.readout_s or camera.delay_s else times)
    present = (~np.isnan(bodies[0, :, 0, 3])).tolist()
    carried = [(row, tag) for row, robot in enumerate(world.robots) if present[row] for tag in robot.tags]
    tags = world.markers + [tag for _, tag in carried]
    owners = [None] * len(world.markers) + [world.robots[row].name for row, _ in carried]

    markers = world.resting(marker.pose for marker in world.markers)
    mounts = frames_of(np.reshape([tag.pose for _, tag in carried], (-1, 6)))
    moving = bodies[:, [row for row, _ in carried]] @ mounts
    frames = np.concatenate([np.broadcast_to(markers, (len(bodies), *markers.shape)), moving], axis=1)
    sizes = np.array([tag.size_cm for tag in tags], float)
    points = _points(frames, sizes, _LANDMARKS)
    pixels = _seen(camera, points[: len(times)], times)

    middle, eye = len(times) // 2, np.array(camera.position, float)
    in_view = np.asarray(camera.holds(pixels).all(axis=1)).tolist()
    facing = (np.sum(frames[middle, :, :3, 2] * (eye - frames[middle, :, :3, 3]), axis=1) > 0).tolist()
    covered = _covered(world, bodies[middle], eye, _points(frames[middle], sizes, _PROBES)).tolist()
    now = frames[-1]
    places, yaws = now[:, :3, 3].tolist(), np.arctan2(now[:, 1, 0], now[:, 0, 0]).tolist()
    return [
        TrueTag(
            tag.id,
            owners[row],
            tuple(places[row]),
            yaws[row],
            tag.size_cm,
            points[-1, row, :4],
            pixels[row, :4],
            pixels[row, 4],
            in_view[row],
            covered[row],
            now[row, :3, :3],
            facing[row],
        )
        for row, tag in enumerate(tags)
    ]


def _points(frames: Floats, sizes: Floats, places: Floats) -> Floats:
    """(..., tags, places, 3) in the world."""
    return np.asarray(
        frames[..., None, :3, 3] + sizes[:, None, None] * places @ frames[..., :3, :2].swapaxes(-1, -2)
    )


def _seen(camera: SimCamera, paths: Floats, times: Floats) -> Floats:
    """Where each point of `paths` (knots, tags, places, 3) is when the shutter passes it."""
    pixels = camera.project(paths[len(times) // 2])
    if len(times) == 1:
        return pixels
    tags, places = np.indices(paths.shape[1:3])
    for _ in range(_SHUTTER_ROUNDS):
        knot = (camera.exposure_offsets(pixels) - times[0]) / (times[1] - times[0])
        knot = np.fmin(np.fmax(knot, 0), len(times) - 1)
        index = np.minimum(knot.astype(int), len(times) - 2)
        before, after = paths[index, tags, places], paths[index + 1, tags, places]
        pixels = camera.project(before + (after - before) * (knot - index)[..., None])
    return pixels


@lru_cache(maxsize=8)
def _covers(
    robots: tuple[SimRobot, ...],
    occluders: tuple[Occluder, ...],
    ramps: tuple[Ramp, ...],
    raised: tuple[SimTag, ...],
) -> tuple[NDArray[np.int64], Floats, Floats, NDArray[np.bool_]]:
    """For each plate that can hide a tag: its body, its mount, its half sides and whether it is oval."""
    bodies = [*map(robot_plates, robots), *map(occluder_plates, occluders), *map(ramp_plates, ramps)]
    bodies += [tag_plates(marker, marker.pose) for marker in raised]
    owned = [(body, plate) for body, plates in enumerate(bodies) for plate in plates if plate.hides]
    return (
        np.array([body for body, _ in owned], np.int64),
        frames_of(np.reshape([plate.pose for _, plate in owned], (-1, 6))),
        np.reshape([(plate.length_cm / 2, plate.width_cm / 2) for _, plate in owned], (-1, 2)),
        np.array([plate.feather_px > 0 for _, plate in owned], bool),
    )


def _covered(world: World, bodies: Floats, eye: Floats, probes: Floats) -> Floats:
    ramps, raised = world.ground.ramps, tuple(marker for marker in world.markers if marker.z > LYING_CM)
    owners, mounts, halves, ovals = _covers(world.robots, tuple(world.occluders), tuple(ramps), raised)
    frames = np.concatenate([bodies, np.tile(np.eye(4), (len(ramps) + len(raised), 1, 1))])[owners] @ mounts
    axes, centres, sights = frames[:, :3, :3], frames[:, :3, 3] - eye, probes - eye

    # Tags x plates: only a plate near the line of sight to a tag's centre is tried.
    middles = sights[:, len(_PROBES) // 2]
    along = middles @ centres.T / np.linalg.norm(middles, axis=1, keepdims=True)
    reach = np.linalg.norm(sights[:, 0] - middles, axis=1)[:, None] + np.hypot(*halves.T)
    tags, plates = np.nonzero(np.sum(centres**2, axis=1) - along**2 < reach**2)

    local_sights, local_centres = sights[tags] @ axes[plates], centres[plates, None] @ axes[plates]
    with np.errstate(divide="ignore", invalid="ignore"):
        way = local_centres[..., 2] / local_sights[..., 2]
        spots = np.abs(way[..., None] * local_sights[..., :2] - local_centres[..., :2]) / halves[plates, None]
    u, v = spots[..., 0], spots[..., 1]
    inside = np.where(ovals[plates, None], u * u + v * v, np.maximum(u, v)) < 1
    hits = inside & (way > 0) & (way < 1 - _TOUCHING)
    hidden = np.zeros(probes.shape[:2], bool)
    for pair in np.flatnonzero(hits.any(axis=1)):
        hidden[tags[pair]] |= hits[pair]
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
