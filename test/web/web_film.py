"""Short films of the simulator's table. A daemon that plays one leaves most of a core to the browser."""

import json
import math
from dataclasses import replace

import cv2

from aprilcam.sim.documents import default_playfield, default_robots
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, robots_of
from aprilcam.sim.scripts import circling, parked
from aprilcam.sim.things import Pose, tagged_robot
from aprilcam.sim.world import World

FPS, LOOP_S = 15, 6
CAMERA = replace(DEFAULT_CAMERA, width=960, height=600, focal_px=0.75 * DEFAULT_CAMERA.focal_px)
CROOKED = {
    "x": 2.0,
    "y": -1.0,
    "yaw_rad": math.radians(20),
}  # AprilTag 9 on its robot; the daemon is not told


def _to_and_fro(time_s):
    """35 cm straight in a second, and then a turn and a half on the spot in two."""
    leg, into_s = divmod(time_s, 3)
    east = 1 if leg % 2 == 0 else -1
    turns = leg / 2 + 0.75 * max(into_s - 1, 0)
    return Pose(east * 35 * (min(into_s, 1) - 0.5), -20, math.remainder(turns * math.tau, math.tau))


def _arguments(folder, source, robots):
    for name, document in (("playfield", default_playfield()), ("robots", robots)):
        (folder / f"{name}.json").write_text(json.dumps(document.as_data()))
    documents = ["--playfield", folder / "playfield.json", "--robots", folder / "robots.json"]
    return ["--source", source, *documents, "--camera-height-cm", CAMERA.position[2]]


def film_table(folder):
    """Gives a daemon's arguments. AprilTag 7 goes round (30, 15) every 2 s, and the loop has no cut."""
    seven, eight, nine, twenty = robots_of(default_robots())
    robots = [
        replace(seven, script=circling((30, 15), 5, 5 * math.pi)),
        replace(eight, script=parked(-30, 15)),
        replace(nine, script=_to_and_fro, tags=(replace(nine.tags[0], **CROOKED),)),
        replace(twenty, script=parked(40, -15)),
    ]
    world = World(default_playfield(), robots)
    renderer = Renderer(world, CAMERA, Imaging(exposure_s=0.001, colour=False))
    film, size = folder / "table.avi", (CAMERA.width, CAMERA.height)
    writer = cv2.VideoWriter(str(film), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), FPS, size)
    for index in range(FPS * LOOP_S):
        world.advance_to(index / FPS)
        writer.write(cv2.cvtColor(renderer.gray(), cv2.COLOR_GRAY2BGR))
    writer.release()
    return _arguments(folder, film, default_robots())


def photograph_crowd(folder):
    """Gives a daemon's arguments. AprilTags 10 to 39 stand closer than their names are long."""
    places = [(11 * column - 44, y) for y in (22, 11, -14) for column in range(10)]
    robots = [
        tagged_robot(number, height_cm=2, radius_cm=4.5, script=parked(*at))
        for number, at in enumerate(places, 10)
    ]
    world = World(default_playfield(), robots)
    (folder / "crowd.jpg").write_bytes(Renderer(world, CAMERA, Imaging(colour=False)).jpeg())
    return _arguments(folder, folder / "crowd.jpg", world.robots_document())


def photograph_other_tags(file):
    """The table with its eight markers printed from 6x6_50."""
    world = World(default_playfield(), [])
    world.markers = [replace(it, dictionary="6x6_50") if it.family == "aruco" else it for it in world.markers]
    file.write_bytes(Renderer(world, CAMERA, Imaging(colour=False)).jpeg())
    return file
