"""Takes: what recording costs, re-processing, smoothing, a crash, a full disk and an hour's export.

./run exec python -m benchmarks.takes recording|smoothing|hour|disk [--minutes 10]
"""

import argparse
import contextlib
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
from aprilcam.takes.detections import frames_of
from aprilcam.takes.messages import pose_messages, to_ns
from aprilcam.takes.reprocessing import reprocessed
from aprilcam.takes.settings import FieldSettings
from aprilcam.takes.take import Take
from aprilcam.takes.take_writer import TakeWriter
from benchmarks.rig import cpu_seconds, eventually, scratch_daemon
from support import scenes
from support.smoothing_trial import WORLDS, velocity_errors
from support.take_rig import CAMERAS, FPS, TakeRig

ROBOTS = 20
PERIOD_S = 8


def command(*words: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.monotonic()
    child = subprocess.Popen([sys.executable, "-m", "aprilcam", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def latency(rig: TakeRig, periods: int) -> None:
    """From the round's last detections leaving to each pose arriving, in periods that take turns."""
    spans: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    for index in range(periods):
        if recording := index % 4 in (1, 2):
            rig.daemon.client.start_recording(f"period-{index}")
        started = time.time()
        rig.run(PERIOD_S)
        spans[recording].append((started, time.time() - 0.2))
        if recording:
            rig.daemon.client.stop_recording()
    stamps, arrivals = np.array([(pose[1], pose[4]) for pose in rig.poses]).T
    delays = arrivals - [rig.sent[round((stamp - rig.origin) * FPS)] for stamp in stamps]
    for recording, own in spans.items():
        parts = [1000 * delays[(stamps > start) & (stamps < end)] for start, end in own]
        p50, p90, p99 = np.percentile(np.concatenate(parts), (50, 90, 99))
        each = " ".join(f"{np.percentile(part, 99):.1f}" for part in parts)
        print(f"recording={recording}: p50 {p50:.2f}, p90 {p90:.2f}, p99 {p99:.2f} ms; p99 by period: {each}")


def long_take(rig: TakeRig, minutes: float, folder: Path) -> Path:
    client, before = rig.daemon.client, cpu_seconds(rig.daemon)
    client.start_recording("long")
    started = time.time()
    rig.run(60 * minutes)
    ended, summary = time.time() - 0.2, client.stop_recording()
    cores = {
        name: round((used - before[name]) / (ended - started), 3)
        for name, used in cpu_seconds(rig.daemon).items()
    }
    table = aprilcam.load_take(summary.path)
    held = set(zip(table.robot, np.rint(table.timestamp * 1e4), strict=True))
    published = [(pose[0], np.rint(pose[1] * 1e4)) for pose in rig.poses if started < pose[1] < ended]
    print(f"{summary.duration_s:.0f} s: {sum(each in held for each in published)} of {len(published)} held")
    print(f"{summary.size_bytes / summary.duration_s * 60e-6:.1f} MB a minute; {cores}; {summary.problems}")
    return shutil.copytree(summary.path, folder / "long")


def with_pictures(rig: TakeRig) -> None:
    cameras = {
        name: Renderer(rig.world, camera, Imaging(), photo=scenes.table_photo())
        for name, camera in CAMERAS.items()
    }
    rig.jpegs = {name: [renderer.jpeg() for _ in range(20)] for name, renderer in cameras.items()}
    rig.daemon.client.start_recording("pictures", pictures=True)
    rig.run(10)
    summary, jpeg_kb = rig.daemon.client.stop_recording(), len(rig.jpegs["west"][0]) / 1000
    count = sum(1 for _ in Take(summary.path).read("sensor_msgs/msg/CompressedImage", "compressed"))
    rate = summary.size_bytes / summary.duration_s * 60e-6
    print(
        f"with JPEGs of {jpeg_kb:.0f} kB: {rate:.0f} MB a minute; {count} pictures of {summary.frames} frames"
    )
    rig.jpegs = None


def reprocessing(path: Path) -> None:
    take, started = Take(path), time.process_time()
    checkpoints = sum(
        bool(frame.checkpoint)
        for frame, _ in reprocessed(frames_of(take), FieldSettings.of(take.field), True, str)
    )
    print(f"placing: {take.summary.duration_s / (time.process_time() - started):.1f} times real time by CPU")
    wall_s, cpu_s, _ = command("reprocess", path, "-o", path.with_name("again"))
    live, again = (
        aprilcam.load_take(each)[["x_cm", "y_cm"]].to_numpy() for each in (path, path.with_name("again"))
    )
    print(
        f"reprocess: {take.summary.duration_s / cpu_s:.1f} times real time by CPU, "
        f"{take.summary.duration_s / wall_s:.1f} by the clock"
    )
    print(f"largest difference {10 * np.abs(live - again).max():.2g} mm, with {checkpoints} checkpoints")


def recording(folder: Path, minutes: float, periods: int) -> None:
    with scratch_daemon() as daemon, contextlib.closing(TakeRig(daemon, folder, ROBOTS)) as rig:
        path = long_take(rig, minutes, folder)
        latency(rig, periods)
        with_pictures(rig)
    reprocessing(path)


def full_disk(folder: Path) -> None:
    """Run as root, under `unshare -m`."""
    with scratch_daemon() as daemon:
        (takes := daemon.state_dir / "takes").mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", takes], check=True)
        with contextlib.closing(TakeRig(daemon, folder, ROBOTS)) as rig:
            path = daemon.client.start_recording("full").path
            (event,) = eventually(lambda: daemon.client.get_events(types="take_interrupted").events, 120, 0.5)
            lost_s, count = event.timestamp - aprilcam.load_take(path).timestamp.max(), len(rig.poses)
            eventually(lambda: len(rig.poses) > count + 30 * ROBOTS)
            print(f"{event.payload['label']}; the last {lost_s:.2f} s are lost; poses go on")
        subprocess.run(["umount", "--lazy", takes], check=True)


def smoothing(folder: Path) -> None:
    for noise_px in (0.03, 0.1):
        for scene in WORLDS:
            live, smooth = velocity_errors(folder / f"{scene} {noise_px}", scene, 15, noise_px)
            print(f"{scene}, {noise_px} px: live {live:.3f}, smoothed {smooth:.3f} cm/s: {smooth / live:.2f}")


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
        print(f"{kind} {' '.join(more)}: {cpu_s:.1f} s of CPU, {wall_s:.1f} s by the clock, {peak_mb:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("recording", "smoothing", "hour", "disk"))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--periods", type=int, default=24, help=f"of {PERIOD_S} s, for the latency")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.part == "recording":
            recording(Path(scratch), given.minutes, given.periods)
        else:
            {"smoothing": smoothing, "hour": hour, "disk": full_disk}[given.part](Path(scratch))
