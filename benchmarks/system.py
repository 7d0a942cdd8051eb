"""Times everything that users call, beside AprilTag 3's detection alone on the same frames.

./run exec python -m benchmarks.system [--only classroom] [--seconds 20] [--seed N]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from aprilcam.msg import CameraStatus

from aprilcam import srv
from aprilcam.bringup.registry import gateway_address
from aprilcam.cli.main import COMMANDS
from aprilcam.ros.services import call
from benchmarks import rig
from benchmarks.gateway import time_gateway
from benchmarks.mcp_calls import time_start, time_tools
from support.peers import apriltag3

# name: robots, picture size, cameras
SETUPS = {
    "classroom": (10, (1280, 800), 1),
    "1 robot, 720p": (1, (1280, 720), 1),
    "100 robots, 1080p": (100, (1920, 1080), 1),
    "10 robots, 4K": (10, (3840, 2160), 1),
    "4 cameras": (10, (1280, 800), 4),
}
RING_FULL_S = 32
TRACKED_FRAMES = 1800
Figures = dict[str, float]


def median_ms(action: Callable[[], object], repeats: int = 50, pause_s: float = 0.005) -> float:
    took = []
    for _ in range(repeats):
        time.sleep(pause_s)
        started = time.perf_counter()
        action()
        took.append(time.perf_counter() - started)
    return 1000 * statistics.median(took)


def time_peer(footage: rig.Footage) -> Figures:
    detector, decoding, detecting = apriltag3(), 0.0, 0.0
    paths = rig.pictures_of(footage)
    for path in paths:
        started = time.thread_time()
        gray = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        decoded = time.thread_time()
        detector.detect(gray, 0)
        decoding, detecting = decoding + decoded - started, detecting + time.thread_time() - decoded
    return {
        "AprilTag 3, ms": 1000 * detecting / len(paths),
        "OpenCV decoding, ms": 1000 * decoding / len(paths),
    }


def time_poses(
    daemon: rig.Daemon, arrivals: list[tuple[float, float]], seconds: float, fps: int = 30
) -> Figures:
    statuses = daemon.collect(CameraStatus, "/aprilcam/camera_status")
    time.sleep(1)
    first, before, started = len(arrivals), rig.cpu_seconds(daemon), time.monotonic()
    time.sleep(seconds)
    after, frames = rig.cpu_seconds(daemon), fps * (time.monotonic() - started)
    latencies = [1000 * (arrived - stamp) for stamp, arrived in arrivals[first:]]
    earliest, latest = {s.name: s for s in reversed(statuses)}, {s.name: s for s in statuses}
    dropped = sum(latest[name].dropped - earliest[name].dropped for name in latest)
    cpu = {name: 1000 * (after[name] - before[name]) / frames for name in before}
    return {
        "stamp to pose, median ms": np.median(latencies),
        "stamp to pose, p99 ms": np.percentile(latencies, 99),
        "poses a second": fps * len(latencies) / frames,
        "frames dropped, %": 100 * dropped / frames / len(latest),
        "CPU a frame, all processes, ms": sum(cpu.values()),
        "  of which cameras": sum(ms for name, ms in cpu.items() if name.startswith("camera")),
        "  of which field": cpu["field"],
        "  of which journal": cpu["journal"],
    }


def time_calls(daemon: rig.Daemon) -> Figures:
    tag = next(each.tag for each in daemon.client.get_tags(1).tags if each.robot)
    service = daemon.node.create_client(srv.GetTag, "/aprilcam/get_tag")
    figures = {
        "service get_tag, ms": median_ms(lambda: call(service, 5, camera="1", **vars(tag))),
        "Python get_tag, ms": median_ms(lambda: daemon.client.get_tag(1, tag.family, tag.number)),
        "Python get_tags, ms": median_ms(lambda: daemon.client.get_tags(1)),
        "Python get_frame, ms": median_ms(lambda: daemon.client.get_frame(1), 15, pause_s=0.11),
    }
    daemon.client.close()
    figures |= {f"gateway {name}": ms for name, ms in time_gateway(gateway_address(daemon.domain)).items()}
    tools = time_start(daemon.target, 3) | time_tools(daemon.target, 10)
    return figures | {f"MCP {name}, ms": ms for name, ms in tools.items()}


def time_track(daemon: rig.Daemon, footage: rig.Footage, folder: Path, count: int, repeats: int = 1) -> float:
    """Milliseconds a frame, start-up included."""
    frames = rig.pictures_of(footage)
    folder.mkdir()
    for index in range(count):
        (folder / f"{index}.jpg").hardlink_to(frames[index % len(frames)])
    command = [sys.executable, "-m", "aprilcam", "track", folder, *footage.documents, "--json"]
    took = median_ms(
        lambda: subprocess.run(command, env=daemon.env, stdout=subprocess.DEVNULL, check=True), repeats
    )
    return took / count


def measure(setup: str, seconds: float, seed: int, calls: bool) -> Figures:
    with tempfile.TemporaryDirectory() as folder, rig.scratch_daemon() as daemon:
        footage = rig.film(Path(folder), *SETUPS[setup], seed)
        figures = time_peer(footage)
        figures["`track`, ms a frame"] = time_track(
            daemon, footage, Path(folder) / "recording", TRACKED_FRAMES
        )
        arrivals = rig.listen(daemon, footage.robots)
        daemon.start(*footage.arguments)
        rig.eventually(lambda: arrivals)
        daemon.stop()
        arrivals.clear()
        started = time.time()
        daemon.start()
        figures["warm start to first pose, s"] = rig.eventually(lambda: arrivals)[0][1] - started
        time.sleep(max(3, RING_FULL_S - seconds))
        figures |= time_poses(daemon, arrivals, seconds)
        for kind in ("rss", "pss"):
            figures[f"memory ({kind.upper()}), MB"] = sum(rig.memory_mb(daemon, kind).values())
        if calls:
            figures |= time_calls(daemon)
    peer = figures["AprilTag 3, ms"]
    return {
        "median latency / AprilTag 3": figures["stamp to pose, median ms"] / peer,
        "p99 latency / AprilTag 3": figures["stamp to pose, p99 ms"] / peer,
        "CPU / AprilTag 3's": figures["CPU a frame, all processes, ms"] / peer / len(footage.folders),
        "`track` speed / decoding plus AprilTag 3": (peer + figures["OpenCV decoding, ms"])
        / figures["`track`, ms a frame"],
        **figures,
    }


def time_commands() -> Figures:
    def helping(*words: str) -> float:
        command = [Path(__file__).parents[1] / "run", *words, "--help"]
        return median_ms(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True), 3)

    return {"`./run --help`": helping()} | {
        f"`./run {path} --help`": helping(*path.split()) for path in COMMANDS
    }


def print_table(columns: dict[str, Figures]) -> None:
    print("\n| |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for row in next(iter(columns.values())):
        cells = (
            f"{value:.0f}" if value >= 100 else f"{value:.3g}" for value in (c[row] for c in columns.values())
        )
        print(f"| {row} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=SETUPS)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--seed", type=int, default=int(time.time()) % 10_000)
    parser.add_argument("--poses-only", action="store_true", help="Skip services, tools and commands.")
    options = parser.parse_args()
    print(f"Seed {options.seed}.")
    calls = not options.poses_only
    print_table(
        {name: measure(name, options.seconds, options.seed, calls) for name in options.only or SETUPS}
    )
    if calls:
        print_table({"ms": time_commands()})


if __name__ == "__main__":
    main()
