"""The simulated scenes that trackers are compared on: JPEG frames with sensor noise, and their truth."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.model.documents import Playfield
from aprilcam.printing.layout import plain_playfield
from aprilcam.sim.camera import SimCamera, camera_over
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import crowd
from aprilcam.sim.things import Pose, Script, SimRobot, tagged_robot
from aprilcam.sim.truth import TrueTag, true_tags
from aprilcam.sim.world import World

FPS = 30
SAMPLES = Path(
    os.environ.get("APRILCAM_SAMPLES") or Path(__file__).resolve().parents[3] / "shared" / "samples"
)
GREY = Imaging(colour=False)


@dataclass(frozen=True)
class Frame:
    stamp: float
    jpeg: bytes
    truth: list[TrueTag]

    def gray(self) -> NDArray[np.uint8]:
        return cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)


def table_photo() -> NDArray[np.uint8] | None:
    """The sample's wooden table without its tags. Without the samples the simulator draws its own wood."""
    path = SAMPLES / "photos" / "field-wood.jpg"
    if not path.exists():
        return None
    photo = cv2.imread(str(path))
    photo[330:420, 530:585] = photo[330:420, 470:525]
    return photo[100:660, 100:860].copy()


def _renderer(
    field: Playfield, robots: list[SimRobot], camera: SimCamera, imaging: Imaging, seed: int
) -> Renderer:
    world = World(field, robots, seed=seed, viewpoint=camera.position, marker_yaw_rad=None)
    return Renderer(world, camera, imaging, seed=seed, photo=table_photo())


def classroom(
    seed: int,
    imaging: Imaging = GREY,
    size: tuple[int, int] = (1280, 800),
    robots: int = 10,
    tilt_rad: float = 0.03,
    k1: float = 0.0,
) -> Renderer:
    """Nine fixed markers and wandering robots, with tags of about 31 pixels at 1280x800."""
    camera = camera_over(150, 92, size=size, tilt_rad=tilt_rad, tilt_toward_rad=seed, roll_rad=0.01, k1=k1)
    return _renderer(plain_playfield(150, 92, 41), crowd(robots, size_cm=3.8), camera, imaging, seed)


def _racing(centre: tuple[float, float], phase: float, direction: int) -> Script:
    """From rest to 150 cm/s in a second, round an oval whose ends have a radius of 9 cm."""
    angles = np.linspace(0, 2 * math.pi, 2001)
    points = 20 * np.cos(angles) + 13.5j * direction * np.sin(angles)
    lengths = np.concatenate([[0], np.cumsum(np.abs(np.diff(points)))])

    def script(time_s: float) -> Pose:
        travelled = 75 * max(time_s, 0) ** 2 if time_s < 1 else 150 * time_s - 75
        angle = np.interp((travelled + phase * lengths[-1]) % lengths[-1], lengths, angles)
        yaw = math.atan2(13.5 * direction * math.cos(angle), -20 * math.sin(angle))
        return Pose(centre[0] + 20 * math.cos(angle), centre[1] + 13.5 * direction * math.sin(angle), yaw)

    return script


def fast(seed: int, imaging: Imaging = GREY) -> Renderer:
    """Ten robots on four ovals, smeared by about 9 pixels."""
    phases = np.random.default_rng(seed).random(4)
    ovals = [(-35, 21), (35, 21), (35, -21), (-35, -21)]
    robots = [
        tagged_robot(
            10 + index,
            "aruco" if index % 5 == 4 else "apriltag",
            size_cm=3.8,
            script=_racing(ovals[index % 4], phases[index % 4] + index // 4 / 3, (-1) ** index),
        )
        for index in range(10)
    ]
    camera = camera_over(150, 92, tilt_rad=0.03, tilt_toward_rad=seed)
    return _renderer(plain_playfield(150, 92, 41), robots, camera, replace(imaging, exposure_s=0.008), seed)


def swarm(seed: int, imaging: Imaging = GREY, robots: int = 100) -> Renderer:
    camera = camera_over(
        280, 150, size=(1920, 1080), camera_height_cm=240, tilt_rad=0.03, tilt_toward_rad=seed
    )
    return _renderer(plain_playfield(280, 150, 41), crowd(robots, size_cm=4.0), camera, imaging, seed)


def empty(seed: int) -> Renderer:
    renderer = classroom(seed, robots=0)
    renderer.world.markers.clear()
    return renderer


SCENES: dict[str, Callable[[int], Renderer]] = {
    "classroom": classroom,
    "fast": fast,
    "dim": partial(classroom, imaging=replace(GREY, light=0.04, gamma=2.2, noise=4.0)),
    "wide": partial(classroom, tilt_rad=0.3, k1=-0.27),
    "swarm": swarm,
    "4K": partial(classroom, size=(3840, 2160)),
    "empty": empty,
}


def film(renderer: Renderer, count: int) -> Iterator[Frame]:
    for index in range(count):
        renderer.world.advance_to(index / FPS)
        yield Frame(index / FPS, renderer.jpeg(), true_tags(renderer.world, renderer.camera))
