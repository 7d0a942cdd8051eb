"""A known camera over a known table, feeding the pose pipeline exact corners plus noise."""

from dataclasses import dataclass

import numpy as np

from aprilcam.geometry.lens_files import lens_from_camera_info
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.model.tags import Detections
from aprilcam.poses import CameraPoses
from aprilcam.sim.camera import camera_over

EDGE = [(-60, 40), (0, 40), (60, 40), (60, 0), (60, -40), (0, -40), (-60, -40), (-60, 0)]
NINE = dict(enumerate([*EDGE, (0, 0)], start=1))
FOUR = {number: NINE[number] for number in (1, 3, 5, 7)}
OVERHEAD = camera_over(120, 80, k1=-0.1, k2=0.008, border_cm=10)
TILTED = camera_over(120, 80, tilt_rad=0.4, tilt_toward_rad=1, k1=-0.25, k2=0.06, border_cm=10)


@dataclass(frozen=True)
class Tag:
    x: float
    y: float
    z: float = 0.0
    yaw: float = 0.3
    number: int = 7
    size: float = 5.0
    family: str = "apriltag"

    def corners(self):
        flat = complex(self.x, self.y) + self.size / 2 * np.exp(1j * self.yaw) * np.array(
            [1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]
        )
        return np.column_stack([flat.real, flat.imag, np.full(4, self.z)])


def lens_of(camera):
    matrix, terms = camera.matrix.ravel().tolist(), [camera.k1, camera.k2, 0, 0, 0]
    return lens_from_camera_info(camera.width, camera.height, matrix, terms, "plumb_bob")


def survey(places=NINE, size_mm=46, policy="required", scale=1.0, name="table-1"):
    markers = [{"id": n, "x": x * scale, "y": y * scale, "policy": policy} for n, (x, y) in places.items()]
    surface = {"width_cm": 120, "height_cm": 80, "marker_size_mm": size_mm}
    return Playfield.parse({"name": name, "playfield": surface, "aruco_tags": markers})


def mounts(*entries):
    return Robots.parse({"robots": [{"family": "apriltag", "number": 7} | entry for entry in entries]})


def marker_tags(places=NINE, size=4.6):
    return [Tag(x, y, 0, 0.7 * number, number, size, "aruco") for number, (x, y) in places.items()]


def detect(camera, tags, noise_px, rng):
    seen = [(tag, camera.project(tag.corners())) for tag in tags]
    seen = [(tag, corners) for tag, corners in seen if camera.holds(corners).all()]
    corners = np.array([corners for _, corners in seen]).reshape(-1, 4, 2)
    return Detections(
        [tag.family for tag, _ in seen],
        np.array([tag.number for tag, _ in seen], np.int32),
        corners + rng.normal(0, noise_px, corners.shape),
        np.full(len(seen), noise_px / 2),
    )


class Rig:
    def __init__(self, camera=OVERHEAD, places=NINE, playfield=None, robots=None, height="true", **options):
        self.camera, self.markers = camera, marker_tags(places)
        self.playfield, self.robots = playfield or survey(places), robots or Robots()
        self.height = camera.position[2] if height == "true" else height
        self.lens, self.noise_px = options.pop("lens", None), options.pop("noise_px", 0.03)
        self.rng, self.stamp, self.changes = np.random.default_rng(options.pop("seed", 0)), 0.0, []
        self.poses = CameraPoses(on_change=self.changes.append, **options)
        self.configure()

    def configure(self, **changed):
        vars(self).update(changed)
        self.poses.configure(self.playfield, self.robots, CameraPosition(height_cm=self.height), self.lens)

    def frame(self, *tags, stamp=None, received=None):
        self.stamp = self.stamp + 1 / 30 if stamp is None else stamp
        detections = detect(self.camera, [*self.markers, *tags], self.noise_px, self.rng)
        return self.poses.update(detections, self.stamp, (self.camera.width, self.camera.height), received)

    def settle(self, *tags, frames=10):
        for _ in range(frames):
            self.frame(*tags)
        return self

    def see(self, *tags, **timing):
        """The record of the first tag."""
        records = self.frame(*tags, **timing).to_record(self.stamp).tags
        return next(
            it for it in records if (it.tag.family, it.tag.number) == (tags[0].family, tags[0].number)
        )

    def miss_cm(self, tag):
        world = self.see(tag).world
        return np.hypot(world.x - tag.x, world.y - tag.y)

    def calibrate(self, estimate_intrinsics=None):
        return self.poses.adopt(self.poses.calibration_job(estimate_intrinsics)())

    def locate(self, **given):
        return self.poses.adopt(self.poses.locating_job(**given)())

    @property
    def kinds(self):
        return [change.kind for change in self.changes if change.kind not in ("detail", "learned")]


def spread(rng, count, z, **more):
    return [
        Tag(rng.uniform(-50, 50), rng.uniform(-32, 32), z, rng.uniform(-3, 3), **more) for _ in range(count)
    ]
