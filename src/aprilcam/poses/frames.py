"""The results of a frame, kept as arrays. Records are built only for a caller who asks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from aprilcam.geometry.plane import ImageSize, Indices, Points, as_pairs
from aprilcam.poses.motion import Rates
from aprilcam.poses.placing import Placed, world_corners
from aprilcam.poses.roster import SPARE_SLOT, Lineup
from aprilcam.records import TagFrame
from aprilcam.robot_states import RobotStates
from aprilcam.tags import Detections, TagId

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
    calibration_stale: bool
    placed: Placed | None
    rates: Rates | None

    def robots(self) -> tuple[Indices, list[str]]:
        """The rows that give a robot's pose, and the robots' names."""
        rows, names = self.lineup.robot_rows, self.lineup.robot_names
        if self.placed is None:
            return rows[:0], []
        if self.slots is not self.lineup.slots:
            followed = self.slots[rows] != SPARE_SLOT
            rows, names = rows[followed], [name for name, kept in zip(names, followed, strict=True) if kept]
        return rows, names

    def markers_seen(self) -> list[str]:
        return [str(self.lineup.tags[row]) for row in self.lineup.marker_rows.tolist()]

    def to_record(self, now: float) -> TagFrame:
        return _frame_record(self.tag_fields(), self.stamp, now, self.frame_index, self.calibration_stale)

    def tag_fields(self) -> list[Fields]:
        lineup = self.lineup
        pixels = zip(self.detections.centres.tolist(), self.detections.corners.tolist(), strict=True)
        tags: list[Fields] = [
            {
                "tag": tag._asdict(),
                "robot": name,
                "pixel": _point(centre),
                "pixel_corners": list(map(_point, corners)),
                "duplicate": tag in lineup.copies,
            }
            for tag, name, (centre, corners) in zip(lineup.tags, lineup.names, pixels, strict=True)
        ]
        if self.placed and self.rates:
            for fields, more in zip(tags, self._world_fields(self.placed, self.rates), strict=True):
                fields |= more
        return tags

    def _world_fields(self, placed: Placed, rates: Rates) -> list[Fields]:
        sides = np.abs(placed.floor_corners - np.roll(placed.floor_corners, 1, axis=1)).mean(axis=1)
        # Where the height came from the size, or is unknown, the size is no measurement.
        measured = placed.height_applied & ~np.isnan(self.lineup.heights)
        columns = zip(
            as_pairs(placed.poses[0]).tolist(),
            placed.poses[1].real.tolist(),
            _sigmas(placed.covariances),
            world_corners(placed).tolist(),
            np.where(measured, sides * placed.shrinks / placed.size_gain, 0).tolist(),
            placed.height_applied.tolist(),
            (rates.known & (self.slots != SPARE_SLOT)).tolist(),
            as_pairs(rates.velocities).tolist(),
            rates.turn_rates.tolist(),
            strict=True,
        )
        return [
            {
                **_pose_fields(place, yaw, sigma),
                **(_motion_fields(velocity, turn_rate) if moving_known else {}),
                "world_corners": list(map(_point, corners)),
                "measured_size_cm": size or None,
                "mount_z_applied": applied,
            }
            if math.isfinite(sigma)
            else {}
            for place, yaw, sigma, corners, size, applied, moving_known, velocity, turn_rate in columns
        ]


@dataclass(frozen=True, eq=False)
class FusedFrame:
    states: RobotStates
    frame_index: int
    sources: list[PlacedFrame]

    def to_record(self, now: float) -> TagFrame:
        """Each tag once, from the camera that places it best, and carrying its robot's fused pose."""
        states, first = self.states, self.sources[0]
        if len(self.sources) == 1 and first.robots()[1] == states.names:
            return _frame_record(
                first.tag_fields(), first.stamp, now, self.frame_index, states.calibration_stale
            )
        best: dict[TagId, tuple[float, list[Fields]]] = {}
        for source in self.sources:
            seen: dict[TagId, list[Fields]] = {}
            followed = set(source.robots()[0].tolist())
            for row, (tag, fields) in enumerate(zip(source.lineup.tags, source.tag_fields(), strict=True)):
                seen.setdefault(tag, []).append(fields | {"followed": row in followed})
            for tag, copies in seen.items():
                sigma = copies[0].get("sigma_cm", math.inf)
                if tag not in best or sigma < best[tag][0]:
                    best[tag] = sigma, copies
        tags = [fields for _, copies in best.values() for fields in copies]
        rows = {name: row for row, name in enumerate(states.names)}
        sigmas = _sigmas(states.covariances)
        for fields in tags:
            if fields.pop("followed") and (row := rows.get(fields["robot"], -1)) >= 0:
                fields |= _pose_fields(states.positions[row].tolist(), float(states.yaws[row]), sigmas[row])
                if "speed" in fields:
                    fields |= _motion_fields(states.velocities[row].tolist(), float(states.turn_rates[row]))
        return _frame_record(tags, states.stamp, now, self.frame_index, states.calibration_stale)


def pixel_centres(corners: Points) -> Points:
    """Near enough for watching and looking up, and cheaper than where the diagonals cross."""
    centres: Points = corners.sum(axis=1) * 0.25
    return centres


def _frame_record(tags: list[Fields], stamp: float, now: float, index: int, stale: bool) -> TagFrame:
    times = {"timestamp": stamp, "age_s": max(now - stamp, 0.0)}
    return TagFrame.model_validate(
        {
            "tags": [fields | times for fields in tags],
            "timestamp": stamp,
            "frame_index": index,
            "calibration_stale": stale,
        }
    )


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
