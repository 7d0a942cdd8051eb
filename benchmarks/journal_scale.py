"""Cost must follow the work: `./run exec python -m benchmarks.journal_scale [PART...]`."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from aprilcam.msg import RobotStates as StatesMessage

from aprilcam import load_take
from aprilcam.errors import ClipRateLimited, StorageFailed
from aprilcam.model.frame_ring import RING_S
from aprilcam.model.robot_states import RobotStates
from aprilcam.model.tags import Detections
from aprilcam.ros.packed import pack_states
from aprilcam.sim.documents import plain_playfield
from benchmarks import rig
from harness import Daemon, eventually
from support.take_rig import TakeRig

FPS = 30
SPACING_CM, RADIUS_CM, SPEED_CM_S = 30, 9, 15
IDS, WAVE = 2300, 50


class Crowd:
    """Stands in for the field. Robots circle in a grid, and neighbours come near enough to be measured."""

    def __init__(self, daemon):
        self.daemon = daemon
        self._publisher = daemon.node.create_publisher(StatesMessage, "robot_states", 10)
        self._phases = np.random.default_rng().uniform(0, 1, 500)
        eventually(self._publisher.get_subscription_count)

    def run(self, seconds, count):
        """The journal's CPU in ms a frame."""
        before, start, frames = rig.cpu_seconds(self.daemon)["journal"], time.time(), round(seconds * FPS)
        seen = np.arange(count)
        for frame in range(frames):
            time.sleep(max(0, (stamp := start + frame / FPS) - time.time()))
            outward = np.exp(1j * (self._phases[seen] + (stamp % 1e4) * SPEED_CM_S / RADIUS_CM))
            places = SPACING_CM * (seen % 25 - 12 + 1j * (seen // 25 % 25 - 12)) + RADIUS_CM * outward
            velocities = 1j * SPEED_CM_S * outward
            states = RobotStates(
                stamp, [f"robot_{number}" for number in seen], np.c_[places.real, places.imag],
                np.angle(velocities), np.c_[velocities.real, velocities.imag],
                np.full(count, SPEED_CM_S / RADIUS_CM), np.zeros((count, 3, 3)), np.zeros((count, 2)), [],
            )  # fmt: skip
            self._publisher.publish(pack_states("table-1", states, "map"))
        self.span = start, stamp
        return 1000 * (rig.cpu_seconds(self.daemon)["journal"] - before) / frames


@contextmanager
def field_alone():
    with rig.scratch_daemon() as daemon:
        table = daemon.state_dir.with_name("table.json")
        table.write_text(json.dumps(plain_playfield(800, 800).as_data()))
        yield daemon.start("--role", "field", "--no-web", "--playfield", table)


def classroom():
    with tempfile.TemporaryDirectory() as folder, rig.scratch_daemon() as daemon:
        footage = rig.film(Path(folder), 10, (1280, 800), 1, int(time.time()) % 10_000)
        paths, started = list(footage.folders[0].iterdir()), time.thread_time()
        for path in paths:
            cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        decoding_ms = 1000 * (time.thread_time() - started) / len(paths)
        arrivals = rig.listen(daemon, footage.robots)
        daemon.start(*footage.arguments)
        eventually(lambda: arrivals, timeout=120)
        time.sleep(RING_S / 3)
        before, first = rig.cpu_seconds(daemon)["journal"], len(arrivals)
        time.sleep(2 * RING_S / 3)
        ms = 1000 * (rig.cpu_seconds(daemon)["journal"] - before) / (len(arrivals) - first)
        print(f"journal: {ms:.2f} ms a frame (target 0.2), {ms / decoding_ms:.2f} of decoding")
        ring_mb = RING_S * FPS * statistics.fmean(path.stat().st_size for path in paths) / 1e6
        print(
            f"journal: {rig.memory_mb(daemon, 'pss')['journal']:.0f} MB; the camera's ring: {ring_mb:.0f} MB"
        )
        first, started = len(arrivals), time.monotonic()
        clip = daemon.client.export_clip(30)
        worst = 1000 * max(arrived - stamp for stamp, arrived in arrivals[first:])
        took_s = time.monotonic() - started
        print(f"a clip of {clip.frames} frames took {took_s:.1f} s; the slowest pose took {worst:.0f} ms")


def robots():
    with field_alone() as daemon:
        crowd = Crowd(daemon)
        daemon.client.get_situation()  # connects
        for count in (50, 500):
            crowd.run(6, count)
            ms, (start, end) = crowd.run(15, count), crowd.span
            age_s = max(robot.age_s for robot in daemon.client.get_situation().robots)
            rows = daemon.client.get_drive_track(f"robot_{count - 1}").rows
            held = sum(start - 0.01 < row[0] < end + 0.01 for row in rows)
            print(
                f"{count} robots: {ms:.2f} ms a frame, {1000 * ms / count:.1f} us a robot; "
                f"{held} of {15 * FPS} frames, {age_s:.2f} s behind (target: linear, and all frames)"
            )


def with_visitors(first, seen):
    """Adds a wave of tags on the floor."""
    index = np.arange(WAVE)
    centres = np.c_[190 + 100 * (index % 10), 160 + 120 * (index // 10)]
    corners = centres[:, None] + 15.0 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return Detections(
        [*seen.families, *["aruco"] * WAVE],
        np.r_[seen.numbers, first + index].astype(np.int32),
        np.r_[seen.corners, corners],
        np.r_[seen.sigmas, np.full(WAVE, 0.03)],
    )


def ids():
    with (
        tempfile.TemporaryDirectory() as folder,
        rig.scratch_daemon() as daemon,
        closing(TakeRig(daemon, Path(folder), 5)) as table,
    ):

        def topics():
            return sum("/robots/" in name for name, _ in daemon.node.get_topic_names_and_types())

        def report(when):
            before = rig.cpu_seconds(daemon)
            table.run(10)
            after, memory = rig.cpu_seconds(daemon), rig.memory_mb(daemon)
            costs = [
                f"{name} {100 * (after[name] - before[name]) / FPS:.2f} ms a frame and {memory[name]:.0f} MB"
                for name in ("field", "journal")
            ]
            print(f"5 robots, {when}: {'; '.join(costs)}; {topics()} robot topics", flush=True)

        table.run(15)
        report("at the start")
        unamended, at_first = table.amend, topics()
        # The second round tells a leak from memory that the allocator keeps for reuse.
        for total in (IDS, 2 * IDS):
            for first in range(total, total + IDS, WAVE):
                table.amend = partial(with_visitors, first)
                table.run(1)
            table.amend = unamended
            report(f"just after {total} ids")
            eventually(lambda: topics() <= at_first, timeout=300, every=2)
            table.run(12)
            report("once their topics have ended (target: as at the start)")


def drawings():
    with field_alone() as daemon:
        for keep in (False, True):
            took, used = [], []
            daemon.client.clear_layer("table-1")
            for number in range(1000):
                if number in (0, 50, 950):
                    used.append(rig.cpu_seconds(daemon)["field"])
                time.sleep(0.005)
                started = time.perf_counter()
                daemon.client.draw_circle(
                    "table-1", "many", str(number), number % 40, number // 40, 1, keep=keep
                )
                took.append(1000 * (time.perf_counter() - started))
            cpu = 20 * (used[1] - used[0]), 20 * (rig.cpu_seconds(daemon)["field"] - used[2])
            print(
                f"keep={keep}: the first 50 take {statistics.median(took[:50]):.2f} ms each, the last 50 "
                f"{statistics.median(took[-50:]):.2f}; the field's CPU is "
                f"{cpu[0]:.2f} and {cpu[1]:.2f} ms (target: flat)"
            )
            eventually(
                lambda: daemon.client.get_snapshot().annotation_counts == {"table-1": {"many": 1000}},
                every=0.2,
            )


def disk():
    """The state folder is a small tmpfs, which takes the right to mount one."""
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=30m", "tmpfs", name], check=True)
        try:
            with closing(Daemon(Path(name))) as daemon:
                _fill(daemon.start("--source", "sim", "--no-web"))
        finally:
            subprocess.run(["umount", "--lazy", name], check=True)


def _fill(daemon):
    client = daemon.client
    eventually(lambda: client.get_situation().robots, timeout=120)
    clip, take = client.export_clip(1), client.start_recording("filling", pictures=True)
    (event,) = eventually(lambda: client.get_events(types="take_interrupted").events, 300, 0.5)
    lost_s = event.timestamp - load_take(take.path).timestamp.max()
    print(f"{event.payload['label']}\nits last pose is {lost_s:.2f} s before that event (target: 1)")
    for what, attempt in {
        "clip": lambda: client.export_clip(5),
        "take": lambda: client.start_recording("more"),
    }.items():
        while True:
            try:
                raise AssertionError(f"a {what} was saved: {attempt()}")
            except StorageFailed as error:
                print(f"another {what}: {error}")
                break
            except ClipRateLimited as error:
                time.sleep(error.retry_after_s)
    client.register_tag("apriltag", 500, mount_x=1.0)
    eventually(lambda: client.get_events(event.seq, "mount_changed").events)
    print(f"a mount and its event were stored; the first clip is there: {Path(clip.path).exists()}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (classroom, robots, ids, drawings, disk)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    for chosen in parser.parse_args().parts or parts:
        print(f"== {chosen}", flush=True)
        parts[chosen]()
