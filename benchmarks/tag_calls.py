"""What asking for tags costs the caller, and what it costs a robot that is reading its pose meanwhile.

./run exec python -m benchmarks.tag_calls [--robots 100] [--seconds 4]
"""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

from aprilcam import connect
from aprilcam.field.camera import HISTORY_S
from benchmarks import rig
from support.mcp_agent import Agent

_PAUSES_S = (0.011, 0.023, 0.037)  # so that calls fall on every part of the frame period


def time_calls(target: str, number: int, seconds: float) -> dict[str, tuple[float, float, list[float]]]:
    """When each kind of call began and ended, and the milliseconds that each call took."""
    with Agent("-d", target) as agent, connect(target) as client:
        tag = {"family": "apriltag", "number": number}
        calls = {
            "none": lambda: None,
            "MCP `get_tags`": lambda: agent.result("get_tags").structured_content["tags"],
            "MCP `get_tag_history`": lambda: agent.result("get_tag_history", **tag).structured_content[
                "result"
            ],
            "Python `get_tags`": client.get_tags,
            "Python `get_tag_history`, all 300 frames": lambda: client.get_tag_history(**tag),
        }
        timed = {}
        for name, call in calls.items():
            call()
            began, took = time.time(), []
            while time.time() < began + seconds:
                time.sleep(_PAUSES_S[len(took) % len(_PAUSES_S)])
                started = time.perf_counter()
                call()
                took.append(1000 * (time.perf_counter() - started))
            timed[name] = began, time.time(), took
        return timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--seed", type=int, default=time.time_ns() % 1_000_000)
    options = parser.parse_args()
    size = (1920, 1080) if options.robots > 20 else (1280, 800)
    with tempfile.TemporaryDirectory() as folder, rig.scratch_daemon() as daemon:
        footage = rig.film(Path(folder), options.robots, size, 1, options.seed)
        daemon.start(*footage.arguments, "--no-web")
        poses = rig.listen(daemon, footage.robots[:1])
        rig.eventually(lambda: poses and poses[-1][0] - poses[0][0] > HISTORY_S, timeout=120)
        number = int(footage.robots[0].rpartition("_")[2])
        # In another process, so that the caller does not hold up the reader of the poses.
        with multiprocessing.get_context("spawn").Pool(1) as caller:
            timed = caller.apply(time_calls, (daemon.target, number, options.seconds))
    print(f"| {options.robots} robots | median ms (target 10) | least | a pose's age meanwhile, ms | p95 |")
    print("|---" * 5 + "|")
    for name, (began, ended, took) in timed.items():
        ages = [1000 * (arrived - stamp) for stamp, arrived in poses if began < stamp < ended]
        figures = np.median(took), min(took), *np.percentile(ages, [50, 95])
        print(f"| {name} | " + " | ".join(f"{each:.1f}" for each in figures) + " |")


if __name__ == "__main__":
    main()
