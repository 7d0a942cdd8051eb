"""Simulated free bodies through the pose pipeline, scored against the truth."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import as_points
from aprilcam.geometry.space import rotations_of, turns_of
from aprilcam.model.documents import CameraPosition, Robots
from aprilcam.poses import CameraPoses, FusedFrame, PlayfieldPoses
from aprilcam.poses.free.shape_learning import Footage, Picture
from aprilcam.poses.replay import Seen
from aprilcam.sim.camera import SimCamera, camera_looking_at
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World

FPS = 30
INSIDE_95 = 12.592  # chi-squared with six degrees of freedom
SIDE_CAMERAS = [camera_looking_at((0, 0, 8), at, k1=-0.08) for at in ((-40, -135, 95), (50, 130, 100))]


def true_lens(camera: SimCamera) -> Lens:
    (fx, _, cx), (_, fy, cy), _ = camera.matrix.tolist()
    terms = camera.k1, camera.k2, 0, 0, 0
    return Lens(width=camera.width, height=camera.height, fx=fx, fy=fy, cx=cx, cy=cy, coefficients=terms)


def film(world: World, cameras: list[SimCamera], detect: Any, frames: int) -> list[tuple[int, Seen]]:
    """The cameras take turns, evenly out of step. `detect` takes a camera's index."""
    shots, start = [], world.time_s
    for count in range(frames * len(cameras)):
        index = count % len(cameras)
        world.advance_to(start + count / (FPS * len(cameras)))
        shots.append(
            (index, Seen(detect(index), world.time_s, (cameras[index].width, cameras[index].height)))
        )
    return shots


def exact_corners(world: World, cameras: list[SimCamera], noise_px: float, seed: int = 0) -> Any:
    """A `detect` for `film` that renders nothing."""
    rng = np.random.default_rng(seed)
    return lambda index: true_detections(world, cameras[index], noise_px, rng)


class Studio:
    """What the field node does with several cameras' detections."""

    def __init__(self, world: World, cameras: list[SimCamera], robots: Robots, lens: bool = True) -> None:
        self.playfield, self.fusion = world.playfield, PlayfieldPoses()
        self.poses = [CameraPoses() for _ in cameras]
        self._given = [
            (CameraPosition(height_cm=camera.position[2]), true_lens(camera) if lens else None)
            for camera in cameras
        ]
        self.configure(robots)

    def configure(self, robots: Robots) -> None:
        for poses, given in zip(self.poses, self._given, strict=True):
            poses.configure(self.playfield, robots, *given)

    def play(self, shots: list[tuple[int, Seen]]) -> list[FusedFrame]:
        placed = ((str(index), self.poses[index].update(*seen)) for index, seen in shots)
        return [fused for each in placed for fused in self.fusion.update(*each)]


def unmeasured(robots: Robots) -> Robots:
    """As a user would write it, knowing the first tag's place on each body and no other's."""
    known = {"name", "family", "number", "size_cm", "free"}
    entries = [
        mount.model_dump(include=None if index == 0 else known)
        for mounts in robots.by_robot.values()
        for index, mount in enumerate(mounts)
    ]
    return Robots.parse({"robots": entries})


def footage_of(studio: Studio, shots: list[tuple[int, Seen]]) -> list[Footage]:
    pictures: list[list[Picture]] = [[] for _ in studio.poses]
    for index, (found, stamp, _) in shots:
        pictures[index].append(Picture(stamp, dict(zip(found.ids, as_points(found.corners), strict=True))))
    return [
        Footage(poses.calibration, own)
        for poses, own in zip(studio.poses, pictures, strict=True)
        if poses.calibration
    ]


@dataclass
class Score:
    expected: int = 0
    errors: list[Any] = field(default_factory=list)  # cm, then rad
    squared_sigmas: list[float] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)  # of the error in position, from one frame to the next

    def add(self, world: World, frames: list[FusedFrame]) -> "Score":
        for robot in world.robots:
            if robot.flight:
                self._add(robot.name, robot.flight, frames)
        return self

    def _add(self, name: str, flight: Any, frames: list[FusedFrame]) -> None:
        last = None
        for frame in frames:
            self.expected += 1
            free = frame.states.free
            if not free or name not in free.names:
                continue
            row, truth = free.names.index(name), np.array(flight(frame.states.stamp))
            turn = turns_of(rotations_of(free.angles[row]) @ rotations_of(truth[3:]).T)
            error = np.append(free.positions[row] - truth[:3], turn)
            self.errors.append(error)
            self.squared_sigmas.append(error @ np.linalg.solve(free.covariances[row], error))
            self.steps.append(0.0 if last is None else float(np.linalg.norm(error[:3] - last[:3])))
            last = error

    @property
    def millimetres(self) -> Any:
        return 10 * np.linalg.norm(np.reshape(self.errors, (-1, 6))[:, :3], axis=1)

    @property
    def degrees(self) -> Any:
        return np.degrees(np.linalg.norm(np.reshape(self.errors, (-1, 6))[:, 3:], axis=1))

    @property
    def posed(self) -> float:
        return len(self.errors) / self.expected

    @property
    def inside(self) -> float:
        return float(np.mean(np.array(self.squared_sigmas) < INSIDE_95))

    def __str__(self) -> str:
        if not self.errors:
            return f"none of {self.expected} posed"
        mm, degrees = self.millimetres, self.degrees
        return (
            f"{np.sqrt(np.mean(mm**2)):.2f} mm and {np.sqrt(np.mean(degrees**2)):.2f} degrees RMS, worst "
            f"{mm.max():.1f} and {degrees.max():.1f}; largest step {10 * max(self.steps):.2f} mm; "
            f"{self.posed:.1%} of {self.expected} posed; {self.inside:.1%} inside the 95% ellipsoid"
        )
