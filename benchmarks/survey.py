"""Surveys and mount calibrations, from rendered pictures of the realistic camera and from real photos.

./run exec python -m benchmarks.survey [table|photos|hall|mount ...] [--count N] [--seed N]
"""

import os
import time
from pathlib import Path

import numpy as np

from aprilcam.calibration.mount_fit import fit_mount
from aprilcam.calibration.survey.footage import Footage
from aprilcam.calibration.survey.surveying import SurveyRequest, survey
from aprilcam.cameras.recording import Recording
from aprilcam.cameras.survey_footage import read_footage
from aprilcam.errors import NotCalibrated
from aprilcam.field.mount_calibrating import tag_path
from aprilcam.geometry.plane import rms
from aprilcam.model.documents import Mount, Playfield, Robots
from aprilcam.model.tags import TagId
from aprilcam.sim.camera import camera_over, random_camera
from aprilcam.sim.flaws import INDOOR_FLAWS, realistic
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import crowd
from aprilcam.sim.things import Pose, SimRobot, SimTag
from aprilcam.sim.truth import true_tags
from aprilcam.vision import Tracker
from benchmarks.geometry import run_parts
from support import survey_scenes as scenes

SAMPLES = Path(os.environ.get("APRILCAM_SAMPLES") or Path(__file__).parents[2] / "shared" / "samples")
MARKER_SLOPE_RAD = 0.004


def rendered(world, cameras, frames, seed):
    """Footage from each camera, and the tags' true places in each frame."""
    grey = Imaging(colour=False)
    renderers = [
        Renderer(*realistic(world, camera, grey, flaws=INDOOR_FLAWS, seed=seed + number))
        for number, camera in enumerate(cameras)
    ]
    footage = [Footage(f"cam-{number}", (each.width, each.height)) for number, each in enumerate(cameras)]
    trackers, truth = [Tracker() for _ in cameras], []
    for stamp in np.arange(frames) / scenes.FPS:
        world.advance_to(stamp)
        for own, renderer, tracker in zip(footage, renderers, trackers, strict=True):
            own.frames.append((stamp, tracker.update(renderer.gray(), stamp)))
        truth.append({tag.id: complex(*tag.position[:2]) for tag in true_tags(world, cameras[0])})
    return footage, truth


def by_distance(footage, playfield):
    seen = {tag for each in footage for tag in each.frames[1 % len(each.frames)][1].ids}
    return survey(footage, SurveyRequest("found", distance=scenes.longest_distance(playfield, seen)))


def wide_camera(rng):
    """About 105 degrees across the diagonal."""
    aim = {"tilt_rad": rng.uniform(0, 0.15), "tilt_toward_rad": rng.uniform(0, 6.28)}
    return camera_over(
        120, 80, camera_height_cm=70, k1=-0.3, k2=0.08, centre_offset_px=tuple(rng.normal(0, 8, 2)), **aim
    )


def summary(values, scale=10.0, digits=2):
    return f"{rms(values) * scale:.{digits}f} ({max(values) * scale:.{digits}f})"


def table(seeds):
    print("| lens | markers mm | robots mm | by size, % of the diagonal | read of 9 |\n|---|---|---|---|---|")
    print("| target | 1 | 1.5 | 0.3 | |")
    for title, make in (("webcam", random_camera), ("wide", wide_camera)):
        rows = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            playfield, camera = scenes.playfield_at(scenes.scattered(rng)), make(rng)
            robots = crowd(3, cruise_cm_s=30)
            world = scenes.world_of(playfield, robots, seed, MARKER_SLOPE_RAD, camera.position)
            footage, truth = rendered(world, [camera], 240, seed)
            found = by_distance(footage, playfield)
            turn, shift, error = scenes.onto_truth(found, playfield)
            printed = dict.fromkeys(playfield.markers, 4.6) | {each.tags[0].id: 5.0 for each in robots}
            frames = scenes.tracked(footage[0], Playfield.parse(found.playfield), printed=printed)
            misses = [
                turn * complex(tag.world.x, tag.world.y) + shift - places[tag.tag]
                for frame, places in zip(frames, truth, strict=True)
                for tag in frame.to_record(0).tags
                if tag.world and tag.tag not in playfield.markers
            ]
            sized = survey(footage, SurveyRequest("found", printed_sizes=printed))
            rows.append(
                (error, rms(misses), scenes.onto_truth(sized, playfield)[2] / 144, len(found.markers))
            )
        markers, placed, sized, counts = zip(*rows, strict=True)
        read = np.mean(counts)
        print(f"| {title} | {summary(markers)} | {summary(placed)} | {summary(sized, 100)} | {read:.1f} |")


def covariance_on_prints(footage, tags):
    """Nine of the grid's tags are markers, and the others robots on the floor."""
    markers = [tag for tag in tags if tag["id"] in (1, 3, 5, 16, 18, 20, 36, 38, 40)]
    others = {tag["id"]: complex(tag["x"], tag["y"]) for tag in tags if tag not in markers}
    surface = {"width_cm": 70, "height_cm": 40}
    playfield = Playfield.parse({"name": "grid", "playfield": surface, "april_tags": markers})
    robots = Robots(robots=[Mount(family="apriltag", number=number, mount_z=0) for number in others])
    sigmas = np.array(
        [
            abs(complex(tag.world.x, tag.world.y) - others[tag.tag.number]) / tag.sigma_cm
            for tag in scenes.tracked(footage, playfield, robots)[0].to_record(0).tags
            if tag.robot
        ]
    )
    return (
        f"  from nine markers, {(sigmas > 3).sum()} of {len(sigmas)} tags lie beyond 3 sigma; "
        f"the median is {np.median(sigmas):.2f} sigma, the worst {sigmas.max():.2f}"
    )


def photos(_seeds):
    tags = [{"id": n + 1, "x": n // 5 * 10, "y": n % 5 * -10} for n in range(40)]
    grid = Playfield.parse(
        {"name": "grid", "playfield": {"width_cm": 70, "height_cm": 40}, "april_tags": tags}
    )
    for name, playfield, target in (
        ("grid-on-screen", grid, "0.1%"),
        ("field-wood", Playfield.load(SAMPLES / "documents/field-wood.json"), "2 mm"),
    ):
        footage, _ = read_footage([Recording(SAMPLES / "photos" / f"{name}.jpg")], [], None)
        error = scenes.onto_truth(by_distance(footage, playfield), playfield)[2]
        share = error / playfield.width_cm
        print(f"{name}: {error * 10:.2f} mm RMS, {share:.3%} of its width (target: {target})")
        if playfield is grid:
            print(covariance_on_prints(footage[0], tags))


def hall(seeds):
    print("| markers in each overlap | markers mm | stated mm | CPU s |\n|---|---|---|---|")
    print("| target | 3 | | 10 |")
    for shared in (1, 2):
        rows = []
        for seed in seeds:
            playfield, cameras = scenes.hall(np.random.default_rng(seed), shared)
            footage, _ = rendered(scenes.world_of(playfield, (), seed, MARKER_SLOPE_RAD), cameras, 4, seed)
            started = time.process_time()
            found = by_distance(footage, playfield)
            stated = rms([marker.sigma_cm for marker in found.markers]) * 2**0.5
            rows.append((scenes.onto_truth(found, playfield)[2], stated, time.process_time() - started))
        errors, stated, seconds = zip(*rows, strict=True)
        print(f"| {shared} | {summary(errors)} | {summary(stated)} | {summary(seconds, 1)} |")


def mount(seeds):
    rows, tag = [], TagId("apriltag", 7)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        playfield = scenes.playfield_at([-60 + 40j, 40j, 60 + 40j, 60, 60 - 40j, -40j, -60 - 40j, -60])
        offset, yaw = 3 * np.exp(1j * rng.uniform(0, 6.28)), np.radians(20)
        start = Pose(rng.uniform(-30, 0), rng.uniform(-12, 12), rng.uniform(-0.2, 0.2))
        script = scenes.spin_and_drive(start, spin_rad_s=4, turns=2)
        robot = SimRobot((SimTag(*tag, 5.0, offset.real, offset.imag, 10, yaw),), script=script)
        (footage,), _ = rendered(scenes.world_of(playfield, [robot], seed), [random_camera(rng)], 160, seed)
        try:
            found = fit_mount([tag_path(scenes.tracked(footage, playfield, printed={tag: 5.0}), tag)])
        except NotCalibrated as lack:
            print(f"seed {seed} asks for more: {lack}")
            continue
        rows.append((abs(found.offset - offset), np.degrees(abs(found.yaw_rad - yaw))))
    offsets, turns = zip(*rows, strict=True)
    print(f"mount: offset {summary(offsets)} mm, turn {summary(turns, 1)} degrees (targets: 0.5 and 0.3)")


if __name__ == "__main__":
    print("RMS over the scenes, and the worst scene in brackets.")
    run_parts(__doc__, {"table": (table, 6), "photos": (photos, 1), "hall": (hall, 3), "mount": (mount, 8)})
