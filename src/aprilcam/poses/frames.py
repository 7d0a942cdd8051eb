"""The results of a frame, kept as arrays. Records are built only for a caller who asks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from aprilcam.geometry.plane import Flags, ImageSize, Indices, as_pairs
from aprilcam.model.records import TagFrame
from aprilcam.model.robot_states import RobotStates
from aprilcam.model.tags import Detections, TagId
from aprilcam.poses.free.camera_bodies import SeenBodies
from aprilcam.poses.free.estimator import BodyPoses
from aprilcam.poses.free.records import body_fields
from aprilcam.poses.motion import Rates
from aprilcam.poses.placing import Placed
from aprilcam.poses.tag_table import SPARE_SLOT, Lineup

Fields = dict[str, Any]


@dataclass(frozen=True, eq=False)
class PlacedFrame:
    stamp: float
    received: float
    frame_index: int
    image_size: ImageSize
    detections: Detections
    lineup: Lineup
    slots: Indices  # the spare slot marks a row that stands for no robot or marker
    rivals: frozenset[int]  # the rows that have it for being copies of a tag
    calibration_stale: bool
    placed: Placed | None
    rates: Rates | None
    revision: int = 0  # rises with each new calibration or mount, which may shift the poses
    bodies: SeenBodies | None = None

    def lone_spares(self) -> list[TagId]:
        """The tags that are in view once, and are not taken to be on their robots."""
        return sorted({self.lineup.tags[row] for row in self.rivals} - set(self.lineup.copies))

    def robots(self) -> tuple[Indices, list[str]]:
        """The rows that give the pose of a robot on the table, and the robots' names."""
        rows, names = self.lineup.robot_rows, self.lineup.robot_names
        if self.placed is None:
            return rows[:0], []
        if self.slots is not self.lineup.slots:
            followed = self.slots[rows] != SPARE_SLOT
            rows, names = rows[followed], [name for name, kept in zip(names, followed, strict=True) if kept]
        return rows, names

    def markers_seen(self) -> list[str]:
        return [str(self.lineup.tags[row]) for row in self.lineup.marker_rows.tolist()]

    def to_record(self, now: float, only: TagId | None = None) -> TagFrame:
        rows = [row for row, tag in enumerate(self.lineup.tags) if only in (None, tag)]
        return _frame_record(self.tag_fields(rows), self.stamp, now, self.frame_index, self.calibration_stale)

    def tag_fields(self, rows: list[int], fused: BodyPoses | None = None) -> list[Fields]:
        """Of several copies of a tag, only the one that is followed names the robot, and it comes first."""
        lineup, detections = self.lineup, self.detections
        followed = (self.slots != SPARE_SLOT).tolist()
        if lineup.copies:
            rows = sorted(rows, key=lambda row: not followed[row])
        pixels = zip(rows, detections.centres[rows].tolist(), detections.corners[rows].tolist(), strict=True)
        tags: list[Fields] = [
            {
                "tag": lineup.tags[row],
                "robot": None if row in self.rivals else lineup.names[row],
                "pixel": _point(centre),
                "pixel_corners": [{"x": x, "y": y} for x, y in corners],
                "duplicate": row in self.rivals or lineup.tags[row] in lineup.copies,
            }
            for row, centre, corners in pixels
        ]
        if self.placed and self.rates and rows:
            world = _world_fields(self.placed, self.rates, np.array(rows), lineup.sizes[rows] > 0)
            for row, fields, (pose, motion) in zip(rows, tags, world, strict=True):
                if row not in lineup.off_plane_rows:
                    fields |= pose | motion if followed[row] else pose
        if self.bodies:
            by_row = body_fields(self.bodies, fused or self.bodies.poses)
            for row, fields in zip(rows, tags, strict=True):
                fields |= by_row.get(row, {})
        return tags


@dataclass(frozen=True, eq=False)
class FusedFrame:
    states: RobotStates  # every robot at the newest stamp
    captured: list[RobotStates]  # the same robots, each at the stamp of its own newest sighting
    frame_index: int
    sources: list[PlacedFrame]
    bodies: BodyPoses | None = None

    def to_record(self, now: float) -> TagFrame:
        states, tags = self.states, self._tag_fields()
        return _frame_record(tags, states.stamp, now, self.frame_index, states.calibration_stale)

    def _tag_fields(self) -> list[Fields]:
        """Each tag once, from the camera that places it best, and carrying its robot's fused pose."""
        tags = [source.tag_fields(list(range(len(source.slots))), self.bodies) for source in self.sources]
        planar = self.states.without(self.states.free.names) if self.states.free else self.states
        if len(tags) > 1 or self.sources[0].robots()[1] != planar.names:
            return _with_states(_best_sightings(tags), planar)
        return tags[0]


def _best_sightings(by_camera: list[list[Fields]]) -> list[Fields]:
    best: dict[TagId, list[Fields]] = {}
    for tags in by_camera:
        seen: dict[TagId, list[Fields]] = {}
        for fields in tags:
            seen.setdefault(fields["tag"], []).append(fields)
        for tag, copies in seen.items():
            best[tag] = min(best.get(tag, copies), copies, key=lambda it: it[0].get("sigma_cm", math.inf))
    return [fields for copies in best.values() for fields in copies]


def _with_states(tags: list[Fields], states: RobotStates) -> list[Fields]:
    rows = {name: row for row, name in enumerate(states.names)}
    sigmas = _sigmas(states.covariances)
    for fields in tags:
        if (row := rows.get(fields["robot"])) is not None:
            fields |= _pose_fields(states.positions[row].tolist(), float(states.yaws[row]), sigmas[row])
            if "speed" in fields:
                fields |= _motion_fields(states.velocities[row].tolist(), float(states.turn_rates[row]))
    return tags


def _world_fields(placed: Placed, rates: Rates, rows: Indices, sized: Flags) -> list[tuple[Fields, Fields]]:
    corners = placed.corners(rows)
    sides = np.abs(corners - corners[:, [1, 2, 3, 0]]).mean(axis=1) / placed.calibration.size_gain
    applied = placed.height_applied[rows]
    columns = zip(
        as_pairs(placed.poses[0, rows]).tolist(),
        placed.poses[1, rows].real.tolist(),
        _sigmas(placed.covariances[rows]),
        as_pairs(corners).tolist(),
        # Where the height is unknown, or came from the size, the size is no measurement. But where a
        # declared size fits no height, the size on the floor is the most that it can be.
        (sides * (placed.height_known[rows] | (sized & ~applied))).tolist(),
        applied.tolist(),
        rates.known[rows].tolist(),
        as_pairs(rates.velocities[rows]).tolist(),
        rates.turn_rates[rows].tolist(),
        strict=True,
    )
    return [
        (
            {
                **_pose_fields(place, yaw, sigma),
                "world_corners": [{"x": x, "y": y} for x, y in square],
                "measured_size_cm": size or None,
                "mount_z_applied": raised,
            },
            _motion_fields(velocity, turn_rate) if has_rates else {},
        )
        if math.isfinite(sigma)
        else ({}, {})
        for place, yaw, sigma, square, size, raised, has_rates, velocity, turn_rate in columns
    ]


def _frame_record(tags: list[Fields], stamp: float, now: float, index: int, stale: bool) -> TagFrame:
    times = {"timestamp": stamp, "age_s": max(now - stamp, 0.0)}
    return TagFrame.model_validate(_frame_fields([fields | times for fields in tags], stamp, index, stale))


def _frame_fields(tags: list[Fields], stamp: float, index: int, stale: bool) -> Fields:
    return {"tags": tags, "timestamp": stamp, "frame_index": index, "calibration_stale": stale}


def _point(pair: list[float]) -> Fields:
    return {"x": pair[0], "y": pair[1]}


def _sigmas(covariances: Any) -> list[float]:
    sigmas: list[float] = np.sqrt((covariances[:, 0, 0] + covariances[:, 1, 1]) / 2).tolist()
    return sigmas


def _pose_fields(place: list[float], yaw: float, sigma: float) -> Fields:
    return {"calibrated": True, "world": _point(place), "yaw_rad": yaw, "sigma_cm": sigma}


def _motion_fields(velocity: list[float], turn_rate: float) -> Fields:
    x, y = velocity[0] + 0.0, velocity[1] + 0.0
    return {
        "world_velocity": {"x": x, "y": y},
        "speed": math.hypot(x, y),
        "heading_rad": math.atan2(y, x) if x or y else None,
        "turn_rate_rad_s": turn_rate + 0.0,
    }
