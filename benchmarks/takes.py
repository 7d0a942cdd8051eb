"""Takes: what recording costs, re-processing, smoothing and an hour's export.

./run exec python -m benchmarks.takes recording|reprocessing|smoothing|hour [--minutes 10]
"""

import argparse
import contextlib
import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import aprilcam
from aprilcam.model.robot_states import RobotStates
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.takes.messages import pose_messages, to_ns
from aprilcam.takes.take import Take
from aprilcam.takes.take_writer import TakeWriter
from benchmarks.rig import scratch_daemon
from support import scenes
from support.smoothing_trial import WORLDS, velocity_errors
from support.take_rig import CAMERAS, FPS, TakeRig

ROBOTS = 20
TAKES = 10
SETTLE_S = 20
BLOCK_S = 5
RESAMPLES = 400


def command(*words: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.monotonic()
    child = subprocess.Popen([sys.executable, "-m", "aprilcam", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def recording(folder: Path, minutes: float) -> None:
    """Takes, with pauses half as long before, between and after them, so that a drift meets both alike."""
    spans: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    take_s, takes = 60 * minutes / TAKES, []
    with scratch_daemon() as daemon, contextlib.closing(TakeRig(daemon, folder, ROBOTS)) as rig:
        gc.disable()  # this process must not pause the cameras that it stands for
        rig.run(SETTLE_S)
        for period in range(2 * TAKES + 1):
            if recorded := period % 2 == 1:
                daemon.client.start_recording(f"take-{period}")
            started = time.time()
            rig.run(take_s if recorded else take_s / 2)
            spans[recorded].append((started, time.time() - 0.2))
            if recorded:
                takes.append(daemon.client.stop_recording())
        held = {
            key
            for table in (aprilcam.load_take(take.path) for take in takes)
            for key in zip(table.robot, np.rint(table.timestamp * 1e4), strict=True)
        }
    published = [
        (pose[0], np.rint(pose[1] * 1e4))
        for pose in rig.poses
        if any(a < pose[1] < b for a, b in spans[True])
    ]
    seconds, problems = (
        sum(take.duration_s for take in takes),
        [take.problems for take in takes if take.problems],
    )
    print(
        f"{seconds:.0f} s: {sum(each in held for each in published)} of {len(published)} poses held",
        *problems,
    )
    print(f"{sum(take.size_bytes for take in takes) / seconds * 60e-6:.1f} MB a minute")
    compare_latency(rig, spans)


def compare_latency(rig: TakeRig, spans: dict[bool, list[tuple[float, float]]]) -> None:
    """From a round's last detections to each pose. Slow poses come in runs, so blocks are resampled."""
    stamps, arrivals = np.array([(pose[1], pose[4]) for pose in rig.poses]).T
    delays = 1000 * (arrivals - [rig.sent[round((stamp - rig.origin) * FPS)] for stamp in stamps])
    rng, p99s, resampled = np.random.default_rng(), {}, {}
    for recorded, own in spans.items():
        blocks = [
            delays[(stamps > at) & (stamps <= min(at + BLOCK_S, end))]
            for start, end in own
            for at in np.arange(start, end, BLOCK_S)
        ]
        p50, p90, p99s[recorded] = np.percentile(np.concatenate(blocks), (50, 90, 99))
        draws = rng.integers(len(blocks), size=(RESAMPLES, len(blocks)))
        resampled[recorded] = np.array(
            [np.percentile(np.concatenate([blocks[n] for n in draw]), 99) for draw in draws]
        )
        print(f"recording={recorded}: p50 {p50:.2f}, p90 {p90:.2f}, p99 {p99s[recorded]:.2f} ms")
    low, high = np.percentile(resampled[True] / resampled[False] - 1, (2.5, 97.5))
    print(
        f"p99 rises {p99s[True] / p99s[False] - 1:+.1%} (95%: {low:+.0%} to {high:+.0%}; target: under 10%)"
    )


def with_pictures(rig: TakeRig) -> None:
    cameras = {
        name: Renderer(rig.world, camera, Imaging(), photo=scenes.table_photo())
        for name, camera in CAMERAS.items()
    }
    rig.jpegs = {name: [renderer.jpeg() for _ in range(20)] for name, renderer in cameras.items()}
    rig.daemon.client.start_recording("pictures", pictures=True)
    rig.run(5)
    summary, jpeg_kb = rig.daemon.client.stop_recording(), len(rig.jpegs["west"][0]) / 1000
    count = sum(1 for _ in Take(summary.path).read("sensor_msgs/msg/CompressedImage", "compressed"))
    rate = summary.size_bytes / summary.duration_s * 60e-6
    print(
        f"with JPEGs of {jpeg_kb:.0f} kB: {rate:.0f} MB a minute; {count} pictures of {summary.frames} frames"
    )
    rig.jpegs = None


def reprocessing(folder: Path, minutes: float) -> None:
    """The command as a user runs it. Its start-up is found from a take of one second."""
    with scratch_daemon() as daemon, contextlib.closing(TakeRig(daemon, folder, ROBOTS)) as rig:
        for name, seconds in (("short", 1), ("long", 60 * minutes)):
            daemon.client.start_recording(name)
            rig.run(seconds)
            take = daemon.client.stop_recording()
            shutil.copytree(take.path, folder / name)
        print(f"{take.size_bytes / take.frames * 2 * FPS * 60e-6:.1f} MB a minute")
        with_pictures(rig)
    start_s, _, _ = command("reprocess", folder / "short", "-o", folder / "short again")
    wall_s, cpu_s, _ = command("reprocess", folder / "long", "-o", folder / "again")
    live, again = (
        aprilcam.load_take(folder / each)[["x_cm", "y_cm"]].to_numpy() for each in ("long", "again")
    )
    filmed_s = take.frames / len(CAMERAS) / FPS  # a loaded machine sends fewer frames
    print(f"largest difference {10 * np.abs(live - again).max():.2g} mm (target: 0.01)")
    print(
        f"{filmed_s:.0f} s of frames in {wall_s:.1f} s, with {cpu_s:.1f} s of CPU: "
        f"{filmed_s / wall_s:.1f} times real time (target: 20), and "
        f"{(filmed_s - 1) / (wall_s - start_s):.1f} after {start_s:.1f} s of start-up"
    )


def smoothing(folder: Path) -> None:
    for noise_px in (0.03, 0.1):
        for scene in WORLDS:
            live, smooth = velocity_errors(folder / f"{scene} {noise_px}", scene, 15, noise_px)
            print(
                f"{scene}, {noise_px} px: {live:.4f} to {smooth:.4f} cm/s: {smooth / live:.2f} (target: 0.5)"
            )


def hour(folder: Path) -> None:
    """Only the table of poses differs from frame to frame. Exporting skips the other chunks unopened."""
    rng, start, names = np.random.default_rng(0), time.time(), [f"apriltag_{10 + n}" for n in range(ROBOTS)]
    writer = TakeWriter(folder / "hour", "/aprilcam", start, durable=False)
    spreads, others = (np.tile(np.eye(3) * 1e-4, (ROBOTS, 1, 1)), np.zeros((ROBOTS, 2))), None
    for index in range(3600 * FPS):
        yaws = (np.arange(ROBOTS) + index / FPS) % (2 * np.pi) - np.pi + rng.normal(0, 1e-3, ROBOTS)
        along = np.column_stack([np.cos(yaws), np.sin(yaws)])
        places = 20 * along[:, ::-1] * (1, -1) + rng.normal(0, 0.003, (ROBOTS, 2))
        rates = 20 * along, rng.normal(1, 0.01, ROBOTS)
        states = RobotStates(start + index / FPS, names, places, yaws, *rates, *spreads, [])
        others = others or pose_messages("/aprilcam", states, "map", 0)
        for message in others:
            writer.add(message._replace(time_ns=to_ns(states.stamp)))
        writer._rows.add("table-1", replace(states, covariances=spreads[0] * rng.uniform(0.9, 1.1)))
        if index % 15 == 14:
            writer.flush(states.stamp, describe=False)
    writer.finish(start + 3600)
    for kind, *more in (("csv",), ("tum",), ("parquet",), ("parquet", "--smooth")):
        wall_s, cpu_s, peak_mb = command(
            "export", writer.folder, "--format", kind, "-o", folder / kind, *more
        )
        print(
            f"{kind} {' '.join(more)}: {wall_s:.1f} s (CPU {cpu_s:.1f}), {peak_mb:.0f} MB (targets: 10, 500)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("recording", "reprocessing", "smoothing", "hour"))
    parser.add_argument("--minutes", type=float, default=10, help="of recording")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.part in ("recording", "reprocessing"):
            {"recording": recording, "reprocessing": reprocessing}[given.part](Path(scratch), given.minutes)
        else:
            {"smoothing": smoothing, "hour": hour}[given.part](Path(scratch))
