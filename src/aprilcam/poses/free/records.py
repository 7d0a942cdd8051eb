"""Free bodies' poses as the fields of their tags' records."""

import math
from typing import Any

import numpy as np

from aprilcam.geometry.plane import Reals
from aprilcam.geometry.space import angles_of, quaternions_of
from aprilcam.poses.free.camera_bodies import SeenBodies
from aprilcam.poses.free.estimator import BodyPoses
from aprilcam.poses.free.shapes import face_rotations

Fields = dict[str, Any]
# From a tag with x to its front and y to its left, to apriltag_ros's with x to its right and y to its top.
_APRILTAG_ROS = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])


def body_fields(seen: SeenBodies, poses: BodyPoses | None) -> dict[int, Fields]:
    """By the row of the frame, for each tag whose body has a pose in `poses`."""
    numbers = {name: number for number, name in enumerate(poses.names)} if poses else {}
    posed = [index for index, name in enumerate(seen.layout.bodies) if name in numbers]
    if not (poses and posed):
        return {}
    results = poses.results[[numbers[seen.layout.bodies[index]] for index in posed]]
    corners = seen.sightings["shape"][posed] @ results["rotation"].transpose(0, 2, 1)
    corners += results["position"][:, None]
    fields = _optical(results, corners) if seen.optical else _world(results, corners, seen.located)
    return dict(zip(seen.layout.rows[posed].tolist(), fields, strict=True))


def _world(results: Any, corners: Reals, located: bool) -> list[Fields]:
    columns = zip(
        results["position"].tolist(),
        angles_of(results["rotation"]).tolist(),
        results["covariance"].reshape(-1, 36).tolist(),
        corners.tolist(),
        results["twist"].tolist(),
        results["has_twist"].tolist(),
        strict=True,
    )
    return [
        {
            "calibrated": True,
            "world": {"x": x, "y": y},
            "world_z": z,
            "roll_rad": roll,
            "pitch_rad": pitch,
            "yaw_rad": yaw,
            "covariance": covariance,
            "sigma_cm": math.sqrt((covariance[0] + covariance[7]) / 2),
            "world_corners": [{"x": x, "y": y} for x, y, _ in square],
            "mount_z_applied": located,
            **(_motion(twist) if has_twist else {}),
        }
        for (x, y, z), (roll, pitch, yaw), covariance, square, twist, has_twist in columns
    ]


def _motion(twist: list[float]) -> Fields:
    x, y, z, _, _, turn_rate = (rate + 0.0 for rate in twist)
    return {
        "world_velocity": {"x": x, "y": y},
        "velocity_z": z,
        "speed": math.hypot(x, y),
        "heading_rad": math.atan2(y, x) if x or y else None,
        "turn_rate_rad_s": turn_rate,
    }


def _optical(results: Any, corners: Reals) -> list[Fields]:
    quaternions = quaternions_of(face_rotations(corners) @ _APRILTAG_ROS)
    sigmas = np.sqrt(np.trace(results["covariance"][:, :3, :3], axis1=1, axis2=2))
    keys = "x", "y", "z", "qx", "qy", "qz", "qw", "sigma_cm"
    rows = np.column_stack([corners.mean(axis=1), quaternions, sigmas]).tolist()
    return [{"optical_pose": dict(zip(keys, row, strict=True))} for row in rows]
