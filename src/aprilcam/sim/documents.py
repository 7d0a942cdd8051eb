"""The documents of the scene that `--source sim` shows. Light to import: no OpenCV, numba or NumPy."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from aprilcam.model.documents import Mount, Playfield, Robots
from aprilcam.model.options import CameraOption
from aprilcam.model.sources import sim_variants, source_kind
from aprilcam.printing.layout import compass_word, plain_playfield

CAMERA_HEIGHT_CM = 127.0
_SCATTERED_CM = ((-50, 35), (-6, 36), (49, 30), (55, -4), (46, -37), (7, -33), (-48, -31), (-56, 2))


def default_playfield(helpful: bool = False) -> Playfield:
    def feature(slug: str, color: str, x: float, y: float, **size: float) -> dict[str, Any]:
        return {"slug": slug, "color": color, "cardinal": compass_word(x, y), "x": x, "y": y, **size}

    features = {
        "rectangles": [
            feature("rect-east-green", "green", 30, 0, width_cm=5, height_cm=4),
            feature("rect-west-purple", "purple", -30, 0, width_cm=5, height_cm=4),
        ],
        "dots": [
            feature("blue-dot", "blue", 30, -25),
            feature("red-dot", "red", 30, 25),
            feature("orange-dot", "orange", -30, 25),
            feature("yellow-dot", "yellow", -30, -25),
        ],
    }
    return Playfield.parse(plain_playfield(helpful=helpful).as_data() | features)


def scattered_playfield() -> Playfield:
    """What is drawn, and what a survey should find."""
    markers = [
        {"id": number, "x": x, "y": y, "policy": "helpful"} for number, (x, y) in enumerate(_SCATTERED_CM, 1)
    ]
    return Playfield.parse(plain_playfield().as_data() | {"aruco_tags": markers})


def default_robots() -> Robots:
    tags = (("apriltag", 7, 11.8), ("apriltag", 8, 8.0), ("apriltag", 9, 14.0), ("aruco", 20, 6.0))
    mounts = [{"family": family, "number": number, "mount_z": z, "size_cm": 5} for family, number, z in tags]
    return Robots.parse({"robots": mounts})


def shown_robots(playfield: Playfield, given: Robots | None = None) -> Robots:
    """The user's own robots, and those default ones whose tags are still free."""
    own = given.robots if given else []
    taken = {mount.tag for mount in own} | playfield.markers.keys()
    return Robots(robots=own + [mount for mount in default_robots().robots if mount.tag not in taken])


@dataclass(frozen=True)
class SimSetup:
    """What a daemon's simulated sources ask for. A word on any of them holds for all."""

    cameras: tuple[str | None, ...] = (None,)
    scattered: bool = False
    realistic: bool = False
    own_robots: bool = False
    drone: bool = False

    @classmethod
    def of(cls, cameras: Iterable[CameraOption]) -> "SimSetup":
        simulated = [camera for camera in cameras if source_kind(camera.source) == "sim"]
        words = {word for camera in simulated for word in sim_variants(camera.source)}
        names = tuple(sorted((camera.name for camera in simulated), key=str))
        return cls(names, "scattered" in words, "realistic" in words, "own-robots" in words, "drone" in words)

    @property
    def brings_documents(self) -> bool:
        return bool(self.cameras) and not self.scattered

    def playfield(self, given: Playfield | None = None) -> Playfield:
        """No marker is required where each camera sees only some."""
        return scattered_playfield() if self.scattered else given or default_playfield(len(self.cameras) > 1)

    def robots(self, playfield: Playfield, given: Robots | None) -> Robots:
        robots = (given or Robots(robots=[])) if self.own_robots else shown_robots(playfield, given)
        drone = Mount(name="drone", family="apriltag", number=10, size_cm=5, free=True)
        taken = drone.tag in robots.by_tag or drone.tag in playfield.markers or drone.robot in robots.by_robot
        return Robots(robots=[*robots.robots, drone]) if self.drone and not taken else robots
