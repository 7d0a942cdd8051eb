"""A scripted run whose true events are known: a path, a stall, a near miss and a hand over a tag."""

import math
from typing import NamedTuple

from aprilcam.model.documents import Playfield
from aprilcam.sim.camera import camera_over
from aprilcam.sim.documents import plain_playfield
from aprilcam.sim.scripts import along, during, parked
from aprilcam.sim.things import Occluder, Pose, tagged_robot
from aprilcam.sim.world import World

FPS = 30
SECONDS = 8
CAMERA_HEIGHT_CM = 127
PATH = [(-45, 20), (-25, 20), (-25, -20)]
CIRCLE = {"center_x": -25, "center_y": 0, "radius_cm": 6}


class Truth(NamedTuple):
    type: str
    robot: str
    time_s: float
    debounce_s: float


# Worked out from the scripts below, not from the journal's output.
TRUTH = [
    Truth("drive_started", "apriltag_2", 1.0, 0.2),
    Truth("waypoint_reached", "apriltag_2", 1.75, 0.0),
    Truth("zone_entered", "apriltag_2", 2.7, 0.0),
    Truth("zone_left", "apriltag_2", 3.3, 0.5),
    Truth("waypoint_reached", "apriltag_2", 3.95, 0.0),
    Truth("path_completed", "apriltag_2", 3.95, 0.0),
    Truth("drive_ended", "apriltag_2", 4.0, 1.0),
    Truth("drive_started", "apriltag_3", 1.5, 0.2),
    Truth("stall", "apriltag_3", 2.5, 0.75),
    Truth("drive_ended", "apriltag_3", 5.5, 1.0),
    Truth("drive_started", "apriltag_7", 4.0, 0.2),
    Truth("near_miss", "apriltag_7", 5.0, 0.3),
    Truth("drive_ended", "apriltag_7", 6.0, 1.0),
    Truth("drive_started", "apriltag_8", 4.0, 0.2),
    Truth("zone_entered", "apriltag_8", 5.3, 0.0),
    Truth("zone_left", "apriltag_8", 5.7, 0.5),
    Truth("drive_ended", "apriltag_8", 6.0, 1.0),
    Truth("tag_lost", "apriltag_9", 2.0, 0.5),
    Truth("tag_appeared", "apriltag_9", 3.5, 0.1),
]


def playfield():
    pad = {"slug": "green-pad", "color": "green", "x": 10, "y": -26, "width_cm": 8, "height_cm": 6}
    return Playfield.parse(plain_playfield().as_data() | {"rectangles": [pad]})


def camera(size=(1280, 800)):
    return camera_over(120, 80, camera_height_cm=CAMERA_HEIGHT_CM, size=size)


def world():
    robots = [
        tagged_robot(2, script=along(PATH, 20, start_s=1)),
        tagged_robot(3, start=Pose(40, 20), script=along([(40, 20), (55, 20)], 15, start_s=1.5)),
        tagged_robot(7, script=along([(-5, -15), (45, -15)], 25, start_s=4)),
        tagged_robot(8, script=along([(40, -26), (0, -26)], 20, start_s=4)),
        tagged_robot(9, script=parked(15, 20, math.pi / 2)),
    ]
    return World(playfield(), robots, [Occluder(during(parked(13, 17.5), 2.0, 3.5), 20, 16)])


def commands(time_s):
    """Forward speeds in cm/s. Robot 3 is told to go on for three seconds after it has met the wall."""
    return {"apriltag_2": 20 * (1 <= time_s < 4), "apriltag_3": 15 * (1.5 <= time_s < 5.5)}


def errors_in_frames(events, start):
    """Each true event with its error. Fails unless the events after the first half second are just those."""
    seen = sorted(
        (
            event.payload.get("robot") or event.payload["marker"],
            event.type,
            event.timestamp - start,
            event.seq,
        )
        for event in events
        if event.timestamp > start + 0.5 and ("robot" in event.payload or "marker" in event.payload)
    )
    truth = sorted(TRUTH, key=lambda each: (each.robot, each.type, each.time_s))
    assert [each[:2] for each in seen] == [(each.robot, each.type) for each in truth], seen
    return [(true, (found[2] - true.time_s) * FPS, found[3]) for true, found in zip(truth, seen, strict=True)]
