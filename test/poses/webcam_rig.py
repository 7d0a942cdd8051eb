"""The pose rig with a webcam's flaws: each corner is seen when its row is, and tags may lean."""

from dataclasses import dataclass

import numpy as np

from aprilcam.geometry.plane import rms
from aprilcam.model.tags import Detections
from aprilcam.poses import PlayfieldPoses
from poses.pose_rig import Rig, Tag, mounts

INSIDE_95 = 5.991
HEIGHT = 11.8


@dataclass(frozen=True)
class Leaning(Tag):
    lean: complex = 0j  # the angle, toward the side that is raised: front + i left

    def corners(self):
        flat = self.size / 2 * np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
        uphill, angle = np.exp(1j * np.angle(self.lean)), abs(self.lean)
        along = (flat / uphill).real
        flat = flat + uphill * along * (np.cos(angle) - 1)
        flat = complex(self.x, self.y) + flat * np.exp(1j * (self.yaw - np.angle(flat[0] - flat[3])))
        return np.column_stack([flat.real, flat.imag, self.z + along * np.sin(angle)])


def circling(centre, speed=60.0, radius=8.5, number=7, lean=0j, phase=0.0):
    def at(time):
        angle = speed / radius * time + phase
        place = centre + radius * np.exp(1j * angle)
        return Leaning(
            place.real, place.imag, HEIGHT, angle + np.sign(speed) * np.pi / 2, number, 4.2, lean=lean
        )

    return at


def fleet(speed=60.0, lean_rad=0.0, seed=0):
    rng = np.random.default_rng(seed)
    return [
        circling(centre, speed * (-1) ** index, 8.5, 7 + index, lean_rad * np.exp(6.3j * rng.random()), index)
        for index, centre in enumerate((-32 + 18j, 30 + 20j, 33 - 17j, -28 - 19j))
    ]


def robots_for(paths, **more):
    return mounts(*({"number": path(0).number, "mount_z": HEIGHT} | more for path in paths))


class Webcam(Rig):
    """`readout` is in seconds, across + i down. `zoom` is about the picture's middle."""

    def __init__(self, paths, readout=0.028j, late_s=0.0, **options):
        super().__init__(**{"robots": robots_for(paths), "noise_px": 0.02} | options)
        self.paths, self.readout, self.late_s, self.zoom = paths, readout, late_s, 1.0
        self.size = self.camera.width, self.camera.height

    def detections(self, time):
        middle = (np.array(self.size) - 1) / 2
        per_pixel = np.array([self.readout.real, self.readout.imag]) / self.size

        def pixels(points):
            return (self.camera.project(np.array(points)) - middle) * self.zoom

        seen = np.zeros((len(self.paths), 4, 2))
        if self.paths:
            centres = pixels([path(time).corners() for path in self.paths]).mean(axis=1) @ per_pixel
            before, at, after = (
                pixels(
                    [
                        path(time + delay + step).corners()
                        for path, delay in zip(self.paths, centres, strict=True)
                    ]
                )
                for step in (-1e-3, 0, 1e-3)
            )
            for _ in range(4):
                steps = ((seen if seen.any() else at) @ per_pixel - centres[:, None])[..., None] * 1e3
                seen = at + steps * (after - before) / 2 + steps**2 * ((after + before) / 2 - at)
        tags = [*self.markers, *(path(time) for path in self.paths)]
        corners = np.concatenate([pixels([tag.corners() for tag in self.markers]), seen]) + middle
        return Detections(
            [tag.family for tag in tags],
            np.array([tag.number for tag in tags], np.int32),
            corners + self.rng.normal(0, self.noise_px, corners.shape),
            np.full(len(tags), self.noise_px / 2),
        )

    def step(self):
        self.stamp += 1 / 30
        return self.poses.update(self.detections(self.stamp), self.stamp + self.late_s, self.size)

    def run(self, seconds):
        return [self.step() for _ in range(round(seconds * 30))]


@dataclass(frozen=True)
class Score:
    posed: float
    mm: float
    degrees: float
    inside: float
    yaws_inside: float


def score(frames, paths):
    misses, turns, inside, yaws_inside = [], [], [], []
    for frame in frames:
        states = PlayfieldPoses().update("camera", frame)[0].states
        truth = {f"apriltag_{tag.number}": tag for tag in (path(frame.stamp) for path in paths)}
        for name, place, yaw, covariance in zip(
            states.names, states.positions, states.yaws, states.covariances, strict=True
        ):
            miss = place - (truth[name].x, truth[name].y)
            misses.append(np.hypot(*miss))
            turns.append(np.angle(np.exp(1j * (yaw - truth[name].yaw))))
            inside.append(miss @ np.linalg.solve(covariance[:2, :2], miss) < INSIDE_95)
            yaws_inside.append(turns[-1] ** 2 < 4 * covariance[2, 2])
    posed = len(misses) / (len(frames) * len(paths))
    return Score(posed, rms(misses) * 10, np.degrees(rms(turns)), np.mean(inside), np.mean(yaws_inside))
