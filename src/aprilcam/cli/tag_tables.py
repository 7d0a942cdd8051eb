"""What `detect` and `track` print of tags."""

from __future__ import annotations

import csv
import sys
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from aprilcam.cli.output import print_table
from aprilcam.model.spreadsheet import as_text
from aprilcam.model.tags import TagId

if TYPE_CHECKING:
    from aprilcam.model.records import TagFrame, TagRecord
    from aprilcam.poses.replay import Setup

CSV_COLUMNS = (
    "frame_index", "timestamp", "family", "number", "robot", "x_cm", "y_cm", "yaw_rad", "vx_cm_s", "vy_cm_s",
    "speed_cm_s", "heading_rad", "turn_rate_rad_s", "sigma_cm", "mount_z_applied", "duplicate",
    "pixel_x", "pixel_y", "z_cm", "roll_rad", "pitch_rad", "vz_cm_s",
)  # fmt: skip
OPTICAL_COLUMNS = {
    key: f"optical_{key}" + "_cm" * (key in "xyz") for key in ("x", "y", "z", "qx", "qy", "qz", "qw")
}


def optical_columns(setup: Setup) -> list[str]:
    return list(OPTICAL_COLUMNS.values()) if setup.lens and not setup.playfield else []


def optical_values(tag: TagRecord, setup: Setup) -> list[float | None]:
    return [getattr(tag.optical_pose, key, None) for key in OPTICAL_COLUMNS if optical_columns(setup)]


def tags_in_order(frame: TagFrame) -> list[TagRecord]:
    return sorted(frame.tags, key=lambda record: record.tag)


def print_csv(frames: Iterable[TagFrame], setup: Setup) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for frame in frames:
        if frame.frame_index == 0:
            writer.writerow([*CSV_COLUMNS, *optical_columns(setup)])
        for tag in tags_in_order(frame):
            world, velocity = tag.world, tag.world_velocity
            numbers = (
                world and world.x, world and world.y, tag.yaw_rad, velocity and velocity.x,
                velocity and velocity.y, tag.speed, tag.heading_rad, tag.turn_rate_rad_s, tag.sigma_cm,
            )  # fmt: skip
            spatial = tag.world_z, tag.roll_rad, tag.pitch_rad, tag.velocity_z, *optical_values(tag, setup)
            writer.writerow(
                (
                    *(frame.frame_index, f"{frame.timestamp:.6f}", tag.tag.family, tag.tag.number),
                    as_text(tag.robot or ""),
                    *("" if number is None else f"{number:.4f}" for number in numbers),
                    *(str(flag).lower() for flag in (tag.mount_z_applied, tag.duplicate)),
                    *(f"{tag.pixel.x:.3f}", f"{tag.pixel.y:.3f}"),
                    *("" if number is None else f"{number:.5f}" for number in spatial),
                )
            )


def print_summary(frames: Iterable[TagFrame]) -> None:
    last: dict[TagId, TagRecord] = {}
    seen: Counter[TagId] = Counter()
    posed: Counter[TagId] = Counter()
    total = 0
    for frame in frames:
        total += 1
        tags = {tag.tag: tag for tag in frame.tags}
        last.update(tags)
        seen.update(tags.keys())
        posed.update(key for key, tag in tags.items() if tag.world or tag.optical_pose)
    rows = [
        (
            *key, tag.robot, f"{seen[key]}/{total}", f"{posed[key]}/{total}",
            tag.world and tag.world.x, tag.world and tag.world.y, tag.world_z,
            tag.yaw_rad, tag.pixel.x, tag.pixel.y,
        )
        for key, tag in sorted(last.items())
    ]  # fmt: skip
    if rows:
        headers = ("family", "number", "robot", "seen", "posed", "last x cm", "y cm", "z cm", "yaw rad")
        print_table((*headers, "x px", "y px"), rows)
