"""Long runs. Each exits with 1 if anything went wrong.

./run exec python -m benchmarks.soak chaos [--minutes 30]    agents, viewers, a take and a race; random kills
./run exec python -m benchmarks.soak memory [--minutes 60]   one camera, left alone
"""

import argparse
import asyncio
import contextlib
import math
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import websockets
from geometry_msgs.msg import PoseStamped, Twist

from aprilcam.bringup.registry import gateway_address
from aprilcam.printing.layout import plain_playfield
from aprilcam.ros.convert import to_seconds
from aprilcam.sim.documents import default_robots
from benchmarks import rig
from benchmarks.soak_trials import Trials
from support.mcp_agent import Agent, ToolFailed

WRONG_M = 0.005
WRONG_RAD = math.radians(2)
KILL_EVERY_S = (8, 25)
PATIENCE_S = 180
# What an agent may hear while a process is away, or when it asks too often.
EXPECTED = ("ConnectionFailed", "CameraNotPresent", "frame_throttled", "rate_limited", "clip_rate_limited")


class Chaos:
    def __init__(self, daemon: rig.Daemon, seed: int) -> None:
        self.daemon, self.random = daemon, random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.worst_m, self.last_pose_at = 0.0, 0.0
        self.recoveries: dict[str, list[float]] = {}
        self.stored: dict[str, float] = {}
        self.events: dict[int, str] = {}
        self.ending = threading.Event()
        self.poses: dict[tuple[str, float], tuple[float, float]] = {}
        self.kills: list[tuple[float, str]] = []
        self.trials = Trials(daemon.client, self.counts, self.faults)
        self._halves: dict[tuple[str, float], PoseStamped] = {}

    def run_robots(self) -> None:
        node = self.daemon.node
        for robot in (mount.robot for mount in default_robots().robots):
            node.create_subscription(PoseStamped, f"robots/{robot}/pose", partial(self._hear, robot), 30)
            node.create_subscription(PoseStamped, f"sim/truth/{robot}", partial(self._compare, robot), 30)
        wheels = node.create_publisher(Twist, "/aprilcam/robots/apriltag_7/cmd_vel", 1)
        while not self.ending.wait(0.1):
            command = Twist()
            command.linear.x, command.angular.z = 0.12 * math.sin(time.time() / 3), math.sin(time.time() / 2)
            wheels.publish(command)

    def _hear(self, robot: str, pose: PoseStamped) -> None:
        place = pose.pose.position
        self.poses[robot, round(to_seconds(pose.header.stamp), 4)] = place.x, place.y
        self._compare(robot, pose)

    def _compare(self, robot: str, pose: PoseStamped) -> None:
        key = (robot, round(to_seconds(pose.header.stamp), 4))
        other = self._halves.pop(key, None)
        if other is None:
            self._halves[key] = pose
            if len(self._halves) > 2000:
                del self._halves[next(iter(self._halves))]
            return
        a, b = pose.pose, other.pose
        off_m = math.hypot(a.position.x - b.position.x, a.position.y - b.position.y)
        turns = [2 * math.atan2(each.orientation.z, each.orientation.w) for each in (a, b)]
        self.counts["poses checked"] += 1
        self.worst_m, self.last_pose_at = max(self.worst_m, off_m), key[1]
        if not (off_m <= WRONG_M and abs(math.remainder(turns[0] - turns[1], math.tau)) <= WRONG_RAD):
            self.faults.append(f"a wrong pose of {robot}, {off_m * 1000:.1f} mm off")

    def run_agent(self, work: Callable[[Agent], None]) -> None:
        with Agent("-d", self.daemon.target) as agent:
            while not self.ending.wait(0.1):
                try:
                    work(agent)
                    self.counts["agent rounds"] += 1
                except ToolFailed as failure:
                    kind = str(failure).partition(":")[0]
                    self.counts[f"refused: {kind}"] += 1
                    if kind not in EXPECTED:
                        self.faults.append(str(failure))

    def store_things(self, agent: Agent) -> None:
        """Values only rise, and a call that failed may still have landed: so none may be found lower."""
        self.check_stored(agent)
        size = max(self.stored.values(), default=100) + 0.01
        agent.call("register_tag", family="apriltag", number=500, mount_x=size)
        self.stored["mount"] = size
        agent.call("set_playfield", document=plain_playfield(size, 80, name="spare").as_data())
        self.stored["playfield"] = size
        self.counts["things stored"] += 2
        self.ending.wait(0.5)

    def check_stored(self, agent: Agent) -> None:
        mounts = {each["tag"]["number"]: each["params"] for each in agent.call("list_tag_parameters")}
        tables = {each["name"]: each["playfield"] for each in agent.call("list_playfields")}
        found = {
            "mount": mounts.get(500, {}).get("mount_x", 0),
            "playfield": tables.get("spare", {}).get("width_cm", 0),
        }
        self.faults += [
            f"the {name} was lost" for name, size in self.stored.items() if found[name] < size - 0.005
        ]
        if agent.call("get_calibration", camera="field-cam") is None:
            self.faults.append("the calibration was lost")

    def look_around(self, agent: Agent) -> None:
        page = agent.call("get_events", since=max(self.events, default=0), limit=50)
        self.events |= {event["seq"]: event["type"] for event in page["events"]}
        x, y = self.random.uniform(-40, 40), self.random.uniform(-25, 25)
        agent.call(
            "draw_circle", playfield="table-1", layer="soak", id="zone", center_x=x, center_y=y, radius_cm=9
        )
        agent.call("get_tags", camera="field-cam")
        agent.call("get_frame", deskewed=self.random.random() < 0.3)
        agent.call("get_situation")
        if self.random.random() < 0.005:
            agent.call("export_clip", seconds=2)
            self.counts["clips"] += 1
        self.ending.wait(0.3)

    def run_viewer(self, feed: str) -> None:
        async def watch() -> None:
            address = gateway_address(self.daemon.domain, wait_s=30) or ""
            async with websockets.connect(
                f"{address.replace('http', 'ws', 1)}ws/{feed}", max_size=None
            ) as socket:
                async for _ in socket:
                    self.counts["viewer messages"] += 1
                    if self.ending.is_set():
                        return

        while not self.ending.wait(0.3):
            with contextlib.suppress(OSError, websockets.WebSocketException):
                asyncio.run(watch())

    def kill_one(self) -> None:
        """Returns once poses, a take and a race are back, so that each kill finds all of them under way."""
        name, pid = self.random.choice(sorted(self.daemon.pids().items()))
        os.kill(pid, signal.SIGKILL)
        self.kills.append((killed_at := time.time(), name))
        rig.eventually(lambda: self.last_pose_at > killed_at + 0.1, timeout=PATIENCE_S, every=0.02)
        self.recoveries.setdefault(name, []).append(time.time() - killed_at)
        rig.eventually(lambda: self.daemon.pids().get(name) not in (None, 0, pid), timeout=PATIENCE_S)
        rig.eventually(self.trials.keep_going, timeout=PATIENCE_S, every=0.3)

    def check_events(self) -> None:
        events, since = [], 0
        while (page := rig.eventually(partial(self.daemon.client.get_events, since, "", 500))).events:
            events += page.events
            since = page.next_since
        kept = {event.seq: event.type for event in events}
        self.counts["events read"] = len(self.events)
        self.faults += [f"event {seq} was lost" for seq, kind in self.events.items() if kept.get(seq) != kind]
        self.trials.check_races(events)


def chaos(daemon: rig.Daemon, minutes: float, seed: int) -> list[str]:
    daemon.start("--source", "sim")
    run = Chaos(daemon, seed)
    rig.eventually(lambda: daemon.client.get_situation().robots, timeout=PATIENCE_S, every=0.3)
    run.trials.draw_gates()
    rig.eventually(run.trials.keep_going, timeout=PATIENCE_S, every=0.3)
    deadline = time.monotonic() + 60 * minutes
    jobs = [run.run_robots, *(partial(run.run_agent, work) for work in (run.store_things, run.look_around))]
    jobs += [partial(run.run_viewer, feed) for feed in ("poses", "picture")]
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    peaks: list[float] = []
    while time.monotonic() < deadline or len(peaks) < 2:
        time.sleep(run.random.uniform(*KILL_EVERY_S))
        peaks.append(sum(rig.memory_mb(daemon, "pss").values()))
        run.kill_one()
    time.sleep(KILL_EVERY_S[0])
    run.faults += [
        f"{job} ended early" for job, thread in zip(jobs, threads, strict=True) if not thread.is_alive()
    ]
    run.trials.stop()
    run.ending.set()
    for thread in threads:
        thread.join(30)
    run.trials.check_takes(dict(run.poses), run.kills)
    run.check_events()
    for name, count in sorted(run.counts.items()):
        print(f"{name}: {count}")
    for name, times in sorted(run.recoveries.items()):
        print(f"{name}: {len(times)} kills, poses back within {max(times):.1f} s")
    half = len(peaks) // 2
    print(f"worst pose error: {run.worst_m * 1000:.2f} mm")
    print(f"peak PSS: {max(peaks[:half]):.0f} MB in the first half, {max(peaks[half:]):.0f} MB in the second")
    print(f"files in /dev/shm: {len(os.listdir('/dev/shm'))}")
    crashes = [
        line for line in daemon.log().splitlines() if "ended with code" in line and "code -9" not in line
    ]
    return run.faults + crashes


def memory(daemon: rig.Daemon, minutes: float, seed: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        footage = rig.film(Path(folder), 10, (1280, 800), 1, seed)
        arrivals = rig.listen(daemon, footage.robots)
        daemon.start(*footage.arguments)
        pids, totals = daemon.pids(), []
        for step in range(1, 13):
            time.sleep(5 * minutes)
            used = rig.memory_mb(daemon)
            totals.append(sum(used.values()))
            parts = ", ".join(f"{name} {megabytes:.0f}" for name, megabytes in used.items())
            print(
                f"{step * minutes / 12:.0f} min, {len(arrivals)} frames: {totals[-1]:.0f} MB ({parts})",
                flush=True,
            )
        return ["memory grew"] * (totals[-1] > 1.03 * totals[0]) + ["a process died"] * (
            daemon.pids() != pids
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("chaos", "memory"))
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--seed", type=int, default=int(time.time()) % 10_000)
    options = parser.parse_args()
    run, minutes = {"chaos": (chaos, 30), "memory": (memory, 60)}[options.kind]
    with rig.scratch_daemon() as daemon:
        faults = run(daemon, options.minutes or minutes, options.seed)
    print(f"faults: {len(faults)}", *list(dict.fromkeys(faults))[:20], sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
