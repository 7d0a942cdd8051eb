"""Free bodies on rendered pictures, beside AprilTag 3's own pose estimate.

./run exec python -m benchmarks.free_bodies [overhead|realistic|cube|still|covariance|speed ...]
"""

import argparse
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from aprilcam.geometry.plane import rms
from aprilcam.geometry.space import turns_of
from aprilcam.model.documents import CameraPosition, Robots
from aprilcam.poses import PlayfieldPoses
from aprilcam.poses.free.shape_learning import learn_shape
from aprilcam.poses.replay import Seen, Setup, replay
from aprilcam.printing.layout import plain_playfield
from aprilcam.sim.bodies import cube, drone, flying, hovering
from aprilcam.sim.camera import SimCamera, camera_over
from aprilcam.sim.documents import default_playfield
from aprilcam.sim.flaws import INDOOR_FLAWS, realistic
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.space import FreePose
from aprilcam.sim.things import SimRobot
from aprilcam.sim.world import World
from aprilcam.vision import Tracker
from support.flights import (
    SIDE_CAMERAS,
    Score,
    Studio,
    exact_corners,
    film,
    footage_of,
    true_lens,
    unmeasured,
)
from support.peers import apriltag3_poses

TAG_CM = 3.7  # 33 px at the bottom of the flight
FLIP_DEGREES = 15
STILL_FLIP_DEGREES = 9  # a tag that is 6 degrees from facing the camera has its mirror pose 12 away
SMALL_CAMERA = SimCamera(width=544, height=400)  # the usual scale, and quicker to render


def two_drones(phase_rad: float = 0.0) -> list[SimRobot]:
    return [
        drone(10, flying((-22, 0), 13, lowest_cm=5, lap_s=4, phase_rad=phase_rad), size_cm=TAG_CM),
        drone(11, flying((20, 2), 14, lowest_cm=5, lap_s=2.5, phase_rad=phase_rad + 1), size_cm=TAG_CM),
    ]


def rendered(renderer: Renderer, frames: int) -> list[tuple[int, Seen]]:
    world, tracker = renderer.world, Tracker()
    return film(world, [renderer.camera], lambda _: tracker.update(renderer.gray(), world.time_s), frames)


def tracked(
    world: World, camera: SimCamera, shots: list[tuple[int, Seen]], lens: bool, robots: Robots | None = None
) -> Score:
    """As `aprilcam track` does it."""
    position, fusion = CameraPosition(height_cm=camera.position[2]), PlayfieldPoses()
    setup = Setup(
        world.playfield, robots or world.robots_document(), position, true_lens(camera) if lens else None
    )
    placed = replay((seen for _, seen in shots), setup, lambda _: None)
    return Score().add(world, [fused for frame in placed for fused in fusion.update("camera", frame)])


def one_camera(frames: int, flaws: Collection[str], seed: int, with_peer: bool = True) -> None:
    world = World(default_playfield(helpful=True), two_drones(seed), seed=seed, marker_yaw_rad=None)
    _, camera, imaging = realistic(world, DEFAULT_CAMERA, flaws=flaws, seed=seed)
    renderer, tracker = Renderer(world, camera, imaging, seed=seed), Tracker()
    peer, peer_errors = apriltag3_poses(true_lens(camera), TAG_CM), []

    def detect(_: int) -> Any:
        gray, truths = renderer.gray(), world.free_states()
        for number, rotation, position in peer(gray) if with_peer else ():
            if truth := truths.get(f"apriltag_{number}"):
                error = camera.rotation.T @ position + camera.position - truth.position
                turn = turns_of(camera.rotation.T @ rotation @ truth.rotation.T)
                peer_errors.append((10 * np.linalg.norm(error), np.degrees(np.linalg.norm(turn))))
        return tracker.update(gray, world.time_s)

    shots = film(world, [camera], detect, frames)
    score = tracked(world, camera, shots, lens=True)
    print("    given the lens:", score)
    print(f"    of which a steady {10 * np.mean(score.errors, axis=0)[2]:.2f} mm in height")
    if with_peer:
        print("    height only:   ", tracked(world, camera, shots, lens=False))
        mm, degrees = np.array(peer_errors).T
        print(
            f"    AprilTag 3:     {rms(mm):.2f} mm ({rms(mm) / rms(score.millimetres):.1f} times ours) and "
            f"{rms(degrees):.2f} degrees RMS; {len(mm) / (2 * frames):.1%} posed; "
            f"{np.mean(degrees > FLIP_DEGREES):.1%} flipped"
        )


def overhead(frames: int, seed: int) -> None:
    one_camera(frames, (), seed)


def on_the_realistic_camera(frames: int, seed: int) -> None:
    print("  in even light")
    one_camera(frames, INDOOR_FLAWS - {"shadows"}, seed, with_peer=False)
    for room in range(3):
        print("  with shadows across the tags")
        one_camera(frames, INDOOR_FLAWS, seed + room, with_peer=room == 0)


def tumbling_cube(frames: int, seed: int) -> None:
    world = World(default_playfield(), [cube(10)], seed=seed, marker_yaw_rad=None)
    cameras = [DEFAULT_CAMERA, *SIDE_CAMERAS]
    parts = [(Renderer(world, camera, seed=seed), Tracker()) for camera in cameras]
    lesson, test = (
        film(
            world, cameras, lambda index: parts[index][1].update(parts[index][0].gray(), world.time_s), frames
        )
        for _ in range(2)
    )
    robots = unmeasured(world.robots_document())
    studio = Studio(world, cameras, robots, lens=False)
    studio.play(lesson)
    studio.configure(Robots(robots=learn_shape(robots.robots, footage_of(studio, lesson), None).mounts))
    print("  shape learned from other frames:", Score().add(world, studio.play(test)))


def still(frames: int, seed: int) -> None:
    """One tag squarely faces the camera, and the others are 3, 6 and 20 degrees from it."""
    bodies, places = [], [(-12, 9, 0), (13, 8, 3), (-13, -9, 6), (12, -8, 20)]
    for number, (x, y, degrees) in enumerate(places, start=10):
        east, north, up = np.subtract(SMALL_CAMERA.position, (x, y, 5))
        facing = -np.arctan2(north, np.hypot(east, up)), np.arctan2(east, up) + np.radians(degrees), 0.0
        bodies.append(drone(number, hovering(FreePose(x, y, 5, *facing)), size_cm=TAG_CM))
    for name, flaws in (("plain", ()), ("realistic", INDOOR_FLAWS)):
        world = World(plain_playfield(50, 36), bodies, seed=seed)
        _, camera, imaging = realistic(world, SMALL_CAMERA, Imaging(colour=False), flaws=flaws, seed=seed)
        shots = rendered(Renderer(world, camera, imaging, seed=seed), frames)
        fused = Studio(world, [camera], world.robots_document()).play(shots)[10:]
        for body, (_, _, degrees) in zip(bodies, places, strict=True):
            score = Score().add(World(world.playfield, [body]), fused)
            flips = np.count_nonzero(score.degrees > max(STILL_FLIP_DEGREES, degrees))
            print(f"  {name}, {body.name}: {flips} flips;", score)


def room(frames: int, seed: int, error_scale: float) -> Score:
    """At an `error_scale` of 1, markers are known to 0.5 mm, the height to 5 mm and sizes to 0.1%."""
    rng = np.random.default_rng(seed)
    world = World(default_playfield(), two_drones(seed), seed=seed, marker_yaw_rad=None)
    world.markers = [
        replace(it, x=rng.normal(it.x, 0.05 * error_scale), y=rng.normal(it.y, 0.05 * error_scale))
        for it in world.markers
    ]
    camera = camera_over(
        120, 80, camera_height_cm=rng.uniform(115, 140), tilt_rad=rng.uniform(0, 0.3),
        tilt_toward_rad=rng.uniform(-3, 3), k1=rng.uniform(-0.15, 0), border_cm=8,
    )  # fmt: skip
    shots = rendered(Renderer(world, camera, seed=seed), frames)
    mounts = [
        mount.model_copy(update={"size_cm": TAG_CM * rng.normal(1, 0.001 * error_scale)})
        for mount in world.robots_document().robots
    ]
    taped = replace(
        camera, position=(*camera.position[:2], rng.normal(camera.position[2], 0.5 * error_scale))
    )
    return tracked(world, taped, shots, False, Robots(robots=mounts))


def covariance(frames: int, seed: int) -> None:
    for name, error_scale, rooms in (("with errors", 1.0, 20), ("exactly", 0.0, 10)):
        inside = [room(frames, 100 * seed + number, error_scale).inside for number in range(rooms)]
        print(f"  {rooms} rooms measured {name}: {np.mean(inside):.1%} inside; the worst {min(inside):.1%}")


def speed(frames: int, seed: int) -> None:
    """CPU time from detections to poses, with free and planar robots timed turn and turn about."""
    places = [(x, y) for x in (-36, -18, 0, 18, 36) for y in (-21, -7, 7, 21)]
    for count in (1, 20):
        runs = []
        for free in (True, False):
            flight = partial(
                flying, radius_cm=3, lowest_cm=8, rise_cm=8 * free, bank_rad=0.35 * free, lap_s=2
            )
            bodies = [drone(10 + i, flight(places[i], phase_rad=i), size_cm=TAG_CM) for i in range(count)]
            world = World(default_playfield(), bodies)
            changes = {} if free else {"free": False, "mount_z": 8}
            robots = Robots(robots=[it.model_copy(update=changes) for it in world.robots_document().robots])
            shots = film(world, [DEFAULT_CAMERA], exact_corners(world, [DEFAULT_CAMERA], 0.015, seed), frames)
            runs.append((Studio(world, [DEFAULT_CAMERA], robots), shots))
        times = np.zeros((frames, 2))
        for frame, kind in np.ndindex(times.shape):
            start = time.thread_time()
            runs[kind][0].play([runs[kind][1][frame]])
            times[frame, kind] = time.thread_time() - start
        of_free, of_planar = 1e3 * np.median(times[30:], axis=0)
        seen = np.mean([(seen.detections.numbers > 9).sum() for _, seen in runs[0][1]])
        print(f"  {seen:.1f} in view: free {of_free:.2f} ms, planar {of_planar:.2f} ms")


# Each with its number of frames and its target.
PARTS: dict[str, tuple[Callable[[int, int], None], int, str]] = {
    "overhead": (overhead, 450, "2 mm, 0.6 degrees, 99% posed, a fifth of AprilTag 3's position error"),
    "realistic": (on_the_realistic_camera, 450, "4 mm, 1 degree"),
    "cube": (tumbling_cube, 450, "1 mm, 0.3 degrees, no step over 2 mm"),
    "still": (still, 10_010, "no flip"),
    "covariance": (covariance, 60, "90 to 99% inside the 95% ellipsoid"),
    "speed": (speed, 400, "20 free bodies cost at most 1 ms more than 20 planar ones"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--frames", type=int)
    parser.add_argument("--seed", type=int, default=20)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in arguments.parts or PARTS:
        run, frames, target = PARTS[name]
        print(f"{name} (target: {target})")
        run(arguments.frames or frames, arguments.seed)


if __name__ == "__main__":
    main()
