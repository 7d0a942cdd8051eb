"""One pose a robot from every tag on it and every camera that sees it."""

from dataclasses import dataclass, fields

import numpy as np

from aprilcam.geometry.plane import Flags, Indices, Points, Reals, as_pairs
from aprilcam.model.robot_states import RobotStates
from aprilcam.poses.camera_poses import NOTABLE_SKEW_S
from aprilcam.poses.frames import PlacedFrame
from aprilcam.poses.kernels.common import PLACE, YAW

# A camera's weight fades out over this share of its picture, so that a handover makes no step.
_FADING_BORDER = 0.15
_LEAST_WEIGHT = 1e-6
_FASTEST_ARC_RAD_S = 6.0
_USUAL_ACCELERATIONS = np.array([25.0, 3.0])  # cm and rad a second squared


@dataclass(frozen=True)
class Estimates:
    """A row for each sighting of a robot, or for each robot."""

    places: Points
    yaws: Reals
    velocities: Points
    turn_rates: Reals
    covariances: Reals  # N x 3 x 3, over x, y and yaw
    rate_variances: Reals  # N x 2: velocity, then turn rate

    @staticmethod
    def of(frame: PlacedFrame, rows: Indices) -> "Estimates":
        if frame.placed is None or frame.rates is None:
            none, no_points = np.zeros(0), np.zeros(0, np.complex128)
            return Estimates(no_points, none, no_points, none, np.zeros((0, 3, 3)), np.zeros((0, 2)))
        placed, rates = frame.placed, frame.rates
        return Estimates(
            placed.poses[PLACE][rows],
            placed.poses[YAW].real[rows],
            rates.velocities[rows],
            rates.turn_rates[rows],
            placed.covariances.take(rows, axis=0),
            rates.variances.T.take(rows, axis=0),
        )

    @staticmethod
    def joined(parts: list["Estimates"]) -> "Estimates":
        names = [field.name for field in fields(Estimates)]
        return Estimates(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def as_states(self, stamp: float, names: list[str], markers: list[str], stale: bool) -> RobotStates:
        return RobotStates(
            stamp,
            names,
            as_pairs(self.places),
            np.asarray(self.yaws, np.float64),
            as_pairs(self.velocities),
            np.asarray(self.turn_rates, np.float64),
            np.asarray(self.covariances, np.float64),
            np.asarray(self.rate_variances, np.float64),
            markers,
            stale,
        )

    def only(self, rows: Flags) -> "Estimates":
        return Estimates(*(getattr(self, field.name)[rows] for field in fields(self)))

    def after(self, seconds: Reals) -> "Estimates":
        """Each row extrapolated along its arc."""
        # A faster turn than this is made on the spot, and does not bend the path.
        half_turns = np.exp(0.5j * self.turn_rates.clip(-_FASTEST_ARC_RAD_S, _FASTEST_ARC_RAD_S) * seconds)
        covariances = self.covariances.copy()
        squared = seconds[:, None] ** 2
        drift = (self.rate_variances + _USUAL_ACCELERATIONS**2 * squared) * squared
        covariances.reshape(-1, 9)[:, ::4] += drift[:, [0, 0, 1]]
        return Estimates(
            self.places + self.velocities * half_turns * seconds,
            (self.yaws + self.turn_rates * seconds + np.pi) % (2 * np.pi) - np.pi,
            self.velocities * half_turns**2,
            self.turn_rates,
            covariances,
            self.rate_variances,
        )

    def merged(self, robots: Indices, weights: Reals) -> "Estimates":
        """Covariances are averaged, not pooled: the cameras share a survey and a mount, and so its errors."""
        members = (robots == np.arange(robots.max(initial=-1) + 1)[:, None]) * weights
        # Of place, yaw, velocity and turn rate.
        variances = np.empty((4, 1, len(robots)))
        variances[0, 0] = self.covariances[:, 0, 0] + self.covariances[:, 1, 1]
        variances[1, 0], variances[2:, 0] = self.covariances[:, 2, 2], self.rate_variances.T
        scaled = members / variances
        by_place, by_yaw, by_velocity, by_turn = scaled / scaled.sum(axis=2, keepdims=True)
        return Estimates(
            _mean(by_place, self.places),
            np.angle(_mean(by_yaw, np.exp(1j * self.yaws)) + 0j),
            _mean(by_velocity, self.velocities),
            by_turn @ self.turn_rates,
            (by_place @ self.covariances.reshape(-1, 9)).reshape(-1, 3, 3),
            by_velocity @ self.rate_variances,
        )


def _mean(weights: Reals, values: Points) -> Points:
    means: Points = (weights @ as_pairs(values)).view(np.complex128)[:, 0]
    return means


def common_stamp(frames: list[PlacedFrame]) -> float:
    """The newest stamp among the cameras whose clocks agree with the one nearest to this machine's."""
    trusted = min(frames, key=lambda frame: (frame.placed is None, abs(frame.received - frame.stamp)))
    return max(frame.stamp for frame in frames if abs(frame.stamp - trusted.stamp) <= NOTABLE_SKEW_S)


def weights_and_ages(frame: PlacedFrame, rows: Indices, stamp: float) -> tuple[Reals, Reals]:
    age = stamp - frame.stamp
    if abs(age) > NOTABLE_SKEW_S:
        # This camera's clock is off, so it counts only for robots that no other camera sees.
        return np.full(len(rows), _LEAST_WEIGHT**2), np.zeros(len(rows))
    half = np.array(frame.image_size) / 2
    room = (half - np.abs(frame.detections.corners.take(rows, axis=0) - half)).min(axis=(1, 2))
    fade = np.minimum(np.abs(room) / (_FADING_BORDER * min(frame.image_size)), 1)
    return fade * fade + _LEAST_WEIGHT, np.full(len(rows), age)
