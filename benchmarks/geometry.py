"""Accuracy and cost of calibration and poses, against the simulator's truth.

./run exec python -m benchmarks.geometry [accuracy|survey|rendered|webcam|handover|speed ...] [--count N]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import cv2
import numpy as np

from aprilcam.errors import NotCalibrated
from aprilcam.geometry.plane import Reals, rms, similarity
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.poses import CameraPoses, PlayfieldPoses
from aprilcam.poses.replay import Seen, Setup, replay
from aprilcam.printing.layout import plain_playfield
from aprilcam.sim.camera import SimCamera, camera_over, random_camera
from aprilcam.sim.flaws import INDOOR_FLAWS, realistic
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import crowd
from aprilcam.sim.things import Pose, tagged_robot
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World
from aprilcam.vision import Tracker

Parts = dict[str, tuple[Callable[[range], None], int]]  # each with its usual number of scenes
CORNER_NOISE_PX = 0.03
INSIDE_95 = 5.991  # chi-squared with two degrees of freedom


@dataclass(frozen=True)
class Conditions:
    title: str
    height: bool = True
    nadir: bool = False
    tag_sizes: bool = False
    grid: int = 3
    survey_error_cm: float = 0.0
    curl_cm: float = 0.0


@dataclass
class Errors:
    """In centimetres and radians, one entry for each pose."""

    places: list[float] = field(default_factory=list)
    yaws: list[float] = field(default_factory=list)
    inside: list[bool] = field(default_factory=list)
    homography: list[float] = field(default_factory=list)
    corrected_homography: list[float] = field(default_factory=list)
    oracle: list[float] = field(default_factory=list)
    located: bool = False


@dataclass(frozen=True)
class Scene:
    world: World
    camera: SimCamera
    frames: list[Seen]
    truth: list[dict[str, Reals]]


def film(seed: int, grid: int, rendered: bool, webcam: bool = False) -> Scene:
    rng = np.random.default_rng(seed)
    camera = random_camera(rng)
    robots = [tagged_robot(number, height_cm=rng.uniform(5, 15), cruise_cm_s=25) for number in range(7, 12)]
    data = plain_playfield(columns=grid, rows=grid).as_data() | ({"april_tags": []} if grid == 2 else {})
    for marker in data["aruco_tags"]:
        marker["policy"] = "helpful"  # a shadow's edge may lie across one
    world = World(Playfield.parse(data), robots, seed=seed, viewpoint=camera.position, marker_yaw_rad=None)
    renderer = tracker = None
    if rendered:
        world, camera, imaging = realistic(world, camera, flaws=INDOOR_FLAWS if webcam else (), seed=seed)
        renderer, tracker = Renderer(world, camera, imaging, seed=seed), Tracker()
    frames, truth = [], []
    # Without pictures to track, frames can be far apart, so that the robots reach the whole table.
    for stamp in np.arange(90 if webcam else 45) / (30 if rendered else 4):
        world.advance_to(stamp)
        if renderer and tracker:
            detections = tracker.update(renderer.gray(), stamp)
        else:
            detections = true_detections(world, camera, CORNER_NOISE_PX, rng)
        frames.append(Seen(detections, stamp, (camera.width, camera.height)))
        truth.append({name: np.array([at.x, at.y, at.yaw_rad]) for name, at in world.states().items()})
    return Scene(world, camera, frames, truth)


def missurveyed(data: dict[str, Any], error_cm: float, rng: np.random.Generator) -> dict[str, Any]:
    for marker in data["aruco_tags"] + data["april_tags"]:
        slip = error_cm * np.exp(2j * np.pi * rng.random())
        marker["x"], marker["y"] = marker["x"] + slip.real, marker["y"] + slip.imag
    return data


def curled(scene: Scene, curl_cm: float, rng: np.random.Generator) -> Scene:
    """Moves each marker's corners as if they stood up to `curl_cm` off the table, most of them far less."""
    shifts = {}
    for tag, at in scene.world.playfield.markers.items():
        lifts = curl_cm * rng.random() * rng.random(4) ** 2
        pixels = scene.camera.project([(at.x, at.y, z) for z in (0, *lifts)])
        shifts[tag] = pixels[1:] - pixels[0]
    frames = []
    for seen in scene.frames:
        corners = seen.detections.corners + [shifts.get(tag, np.zeros((4, 2))) for tag in seen.detections.ids]
        frames.append(seen._replace(detections=replace(seen.detections, corners=corners)))
    return replace(scene, frames=frames)


def documents(scene: Scene, conditions: Conditions, rng: np.random.Generator) -> Setup:
    data = missurveyed(scene.world.playfield.as_data(), conditions.survey_error_cm, rng)
    mounts = [
        mount if conditions.tag_sizes else mount.model_copy(update={"size_cm": None})
        for mount in scene.world.robots_document().robots
    ]
    x, y, height = scene.camera.position + rng.uniform(-1, 1, 3)
    position = {"height_cm": height} if conditions.height else {}
    position |= {"nadir_x_cm": x, "nadir_y_cm": y} if conditions.nadir else {}
    return Setup(Playfield.parse(data), Robots(robots=mounts), CameraPosition(**position), None)


def measure(scene: Scene, setup: Setup) -> Errors:
    errors, fusion = Errors(), PlayfieldPoses()
    assert setup.playfield
    markers = setup.playfield.markers
    pairs = [
        (centre, (markers[tag].x, markers[tag].y))
        for seen in scene.frames[:10]
        for tag, centre in zip(seen.detections.ids, seen.detections.centres, strict=True)
        if tag in markers
    ]
    homography, _ = cv2.findHomography(*np.array(pairs).transpose(1, 0, 2).copy())
    nadir, height = np.array(scene.camera.position[:2]), scene.camera.position[2]
    # An oracle knows the camera and where all things lie, and needs the survey only for the origin and north.
    true, surveyed = (
        np.array([complex(at.x, at.y) for at in playfield.markers.values()])
        for playfield in (scene.world.playfield, setup.playfield)
    )
    turn = np.exp(1j * np.angle(similarity(true, surveyed)[0]))
    for placed, truth in zip(replay(scene.frames, setup, lambda _: None), scene.truth, strict=True):
        states = fusion.update("camera", placed)[0].states
        rows, _ = placed.robots()
        on_floor = cv2.perspectiveTransform(placed.detections.centres[None], homography)[0]
        for index, (row, name) in enumerate(zip(rows, states.names, strict=True)):
            error = states.positions[index] - truth[name][:2]
            corrected = nadir + (on_floor[row] - nadir) * (1 - placed.lineup.heights[row] / height)
            errors.places.append(float(np.hypot(*error)))
            errors.yaws.append(float(np.angle(np.exp(1j * (states.yaws[index] - truth[name][2])))))
            errors.inside.append(
                error @ np.linalg.solve(states.covariances[index, :2, :2], error) < INSIDE_95
            )
            at = complex(*truth[name][:2])
            errors.oracle.append(abs((at - true.mean()) * turn + surveyed.mean() - at))
            errors.homography.append(float(np.hypot(*on_floor[row] - truth[name][:2])))
            errors.corrected_homography.append(float(np.hypot(*corrected - truth[name][:2])))
        errors.located = bool(placed.placed and placed.placed.height_applied.all())
    return errors


def trials(
    all_conditions: list[Conditions], seeds: range, rendered: bool, webcam: bool = False
) -> dict[Conditions, list[Errors]]:
    results: dict[Conditions, list[Errors]] = {conditions: [] for conditions in all_conditions}
    for seed in seeds:
        scenes = {grid: film(seed, grid, rendered, webcam) for grid in {it.grid for it in all_conditions}}
        for conditions in all_conditions:
            scene, rng = scenes[conditions.grid], np.random.default_rng([seed, 1])
            setup = documents(scene, conditions, rng)
            scene = curled(scene, conditions.curl_cm, rng) if conditions.curl_cm else scene
            try:
                results[conditions].append(measure(scene, setup))
            except NotCalibrated as refusal:
                print(f"seed {seed}, {conditions.title}: {refusal}")
    return results


def report(results: dict[Conditions, list[Errors]]) -> None:
    print("| given | cameras | height applied | RMS mm | worst camera mm | yaw deg | inside 95% ", end="")
    print(
        "| homography mm | with exact position mm | cameras worse than that | oracles worse |\n"
        + "|---" * 11
        + "|"
    )
    for conditions, runs in results.items():
        pooled = {name: np.hstack([getattr(run, name) for run in runs]) for name in vars(Errors())}
        ratios = np.array([rms(run.places) / rms(run.corrected_homography) for run in runs])
        oracles = np.array([rms(run.oracle) / rms(run.corrected_homography) for run in runs])
        print(
            f"| {conditions.title} | {len(runs)} | {pooled['located'].sum()} "
            f"| {rms(pooled['places']) * 10:.2f} "
            f"| {max(rms(run.places) for run in runs) * 10:.2f} | {np.degrees(rms(pooled['yaws'])):.3f} "
            f"| {pooled['inside'].mean():.1%} | {rms(pooled['homography']) * 10:.0f} "
            f"| {rms(pooled['corrected_homography']) * 10:.1f} "
            f"| {(ratios > 1).sum()} (worst ratio {ratios.max():.2f}) "
            f"| {(oracles > 1).sum()} (worst ratio {oracles.max():.2f}) |"
        )


def accuracy(seeds: range, rendered: bool = False, webcam: bool = False) -> None:
    by_height = Conditions("height")
    by_tags = Conditions("size_cm and mount_z", height=False, tag_sizes=True)
    cases = [
        by_height,
        by_tags,
        replace(by_height, title="height, 4 markers", grid=2),
        replace(by_height, title="height, survey off by 1 mm", survey_error_cm=0.1),
        replace(by_height, title="height, survey off by 2 mm", survey_error_cm=0.2),
        replace(by_height, title="height, 4 markers, survey off by 2 mm", grid=2, survey_error_cm=0.2),
        replace(by_height, title="height, curled by up to 2 mm", curl_cm=0.2),
        Conditions("mount_z only", height=False),
    ]
    report(trials(cases, seeds, rendered, webcam))


def survey(seeds: range) -> None:
    by_height = Conditions("height, survey off by 2 mm", survey_error_cm=0.2)
    with_nadir = replace(by_height, title="height and nadir, survey off by 2 mm", nadir=True)
    report(trials([by_height, with_nadir], seeds, rendered=False))


def ellipse(time_s: float) -> Pose:
    """Through all four views, at 30 to 45 cm/s."""
    angle = 0.6 * time_s
    return Pose(75 * np.cos(angle), 50 * np.sin(angle), np.arctan2(50 * np.cos(angle), -75 * np.sin(angle)))


def staircase(time_s: float) -> Pose:
    """The ellipse in steps: 40 cm/s, with an instant quarter turn every 0.37 s."""
    legs, part = divmod(time_s / 0.37, 1)
    headings = [1j ** (leg // 8 + leg % 2 + 1) for leg in range(int(legs) + 1)]
    at = 59.2 + 14.8 * (sum(headings[:-1]) + part * headings[-1])
    return Pose(at.real, at.imag, float(np.angle(headings[-1])))


def crossing(seed: int, tour: Callable[[float], Pose], survey_error_cm: float) -> Iterator[complex | None]:
    """The error of each published pose as a robot tours four unsynchronised cameras."""
    rng = np.random.default_rng(seed)
    data = plain_playfield(240, 160, columns=7, rows=7).as_data()
    for marker in data["aruco_tags"]:
        marker["policy"] = "helpful"
    world = World(Playfield.parse(data), [tagged_robot(7, height_cm=12, script=tour)], seed=seed)
    playfield = Playfield.parse(missurveyed(data, survey_error_cm, rng))
    cameras, fusion = [], PlayfieldPoses()
    for centre in ((-60, -40), (60, -40), (60, 40), (-60, 40)):
        camera, poses = random_camera(rng, 130, 90, centre=centre, max_tilt_rad=0.3), CameraPoses()
        position = CameraPosition(height_cm=camera.position[2] + rng.uniform(-1, 1))
        poses.configure(playfield, world.robots_document(), position, None)
        cameras.append((camera, poses))
    phases = rng.uniform(0, 1 / 30, 4)
    for stamp, index in sorted(
        (frame / 30 + phases[index], index) for frame in range(350) for index in range(4)
    ):
        camera, poses = cameras[index]
        world.advance_to(stamp)
        placed = poses.update(true_detections(world, camera, CORNER_NOISE_PX, rng), stamp, (1280, 800))
        for fused in fusion.update(str(index), placed):
            if fused.states.stamp > 1:
                states = fused.captured[0] if fused.states.names else None
                yield states and complex(*states.positions[0] - tour(states.stamp)[:2])


def handover(seeds: range) -> None:
    for tour, survey_error_cm in ((ellipse, 0.0), (staircase, 0.0), (staircase, 0.2)):
        runs = [list(crossing(seed, tour, survey_error_cm)) for seed in seeds]
        found = [[error for error in run if error is not None] for run in runs]
        steps = np.round([np.abs(np.diff(run)).max() * 10 for run in found], 1)
        print(
            f"{tour.__name__}, survey off by {survey_error_cm * 10:g} mm: {sum(map(len, found))} poses, "
            f"{sum(run.count(None) for run in runs)} gaps, RMS {rms(np.hstack(found)) * 10:.2f} mm, "
            f"largest step in each tour (mm): {steps}"
        )


def speed(_: range) -> None:
    for (robots, size), flaws in product(((10, (1280, 800)), (100, (1920, 1080))), ((), ("shutter", "lean"))):
        scale = 1 if robots == 10 else 2.5
        playfield = plain_playfield(120 * scale, 80 * scale)
        camera = camera_over(120 * scale, 80 * scale, camera_height_cm=127 * scale, size=size, k1=-0.1)
        world = World(playfield, crowd(robots, cruise_cm_s=30 * scale), viewpoint=camera.position)
        world, camera, _imaging = realistic(world, camera, flaws=flaws)
        rng, poses, fusion = np.random.default_rng(0), CameraPoses(), PlayfieldPoses()
        poses.configure(playfield, world.robots_document(), CameraPosition(height_cm=127 * scale), None)
        frames = []
        for stamp in np.arange(200) / 30:
            world.advance_to(stamp)
            frames.append((true_detections(world, camera, CORNER_NOISE_PX, rng), stamp, size))
        costs = []
        for frame in frames:
            start = time.thread_time()
            fused = fusion.update("camera", poses.update(*frame))[0]
            middle = time.thread_time()
            fused.to_record(0.0)
            costs.append((middle - start, time.thread_time() - middle))
        (poses_ms, record_ms), solve_ms = np.median(costs[100:], axis=0) * 1e3, np.max(costs) * 1e3
        print(
            f"{len(frames[-1][0])} tags, flaws {flaws}: both updates {poses_ms:.3f} ms, "
            f"a TagFrame {record_ms:.2f} ms, the calibration {solve_ms:.0f} ms (CPU time)"
        )


def run_parts(description: str | None, parts: Parts) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="|".join(parts))
    parser.add_argument("--count", type=int, default=0, help="scenes for each row")
    parser.add_argument("--seed", type=int, default=9000, help="of the first")
    arguments = parser.parse_args()
    for name in arguments.parts:
        print(f"\n## {name}")
        run, count = parts[name]
        run(range(arguments.seed, arguments.seed + (arguments.count or count)))


def main() -> None:
    parts: Parts = {
        "accuracy": (accuracy, 60),
        "survey": (survey, 200),
        "rendered": (lambda seeds: accuracy(seeds, rendered=True), 40),
        "webcam": (lambda seeds: accuracy(seeds, rendered=True, webcam=True), 40),
        "handover": (handover, 10),
        "speed": (speed, 1),
    }
    run_parts(__doc__, parts)


if __name__ == "__main__":
    main()
