"""Times every MCP tool through the SDK's client over stdio, and the commands that ask a daemon.

    ./run exec python -m benchmarks.mcp_calls [-d HOST:DOMAIN_ID]

With no -d it starts a simulated daemon of its own. A daemon that is named should be a scratch one: the run
pushes its documents back, recalibrates it, saves its camera config and exports a clip.
"""

import argparse
import statistics
import time
from typing import Any

from benchmarks.rig import Daemon, scratch_daemon
from support.mcp_agent import Agent
from support.tool_calls import sample_calls

ONCE = {
    "export_clip",
    "calibrate",
    "probe_cameras",
    "doctor",
    "start_recording",
    "stop_recording",
    "measure_accuracy",
}
COMMANDS = ("camera list", "camera tags", "race show", "race list", "record list", "tags mount", "doctor")
# Seconds between calls, to stay under the daemon's limits. The rest are spread over the frame period.
PACE_S = {"get_frame": 0.11, "get_snapshot": 0.06, "get_events": 0.06, "subscribe_events": 0.06}


def _median_ms(agent: Agent, tool: str, arguments: dict[str, Any], repeats: int) -> float:
    times = []
    for _ in range(1 if tool in ONCE else repeats + 1):
        time.sleep(PACE_S.get(tool, 0.005))
        started = time.perf_counter()
        result = agent.result(tool, **arguments)
        times.append(time.perf_counter() - started)
        if result.is_error:
            raise RuntimeError(f"{tool}: {result.content[0].text}")
    return 1000 * statistics.median(times[1:] or times)  # the first call also finds the service


def time_tools(target: str, repeats: int = 30) -> dict[str, float]:
    """Median milliseconds for each tool, against a daemon with a calibrated camera and a robot in view."""
    with Agent("-d", target) as agent:
        calls = sample_calls(agent)
        times = {tool: _median_ms(agent, tool, arguments, repeats) for tool, arguments in calls}
        as_a_map = dict(calls)["get_frame"] | {"deskewed": True, "overlay": True}
        return times | {"get_frame, deskewed with overlay": _median_ms(agent, "get_frame", as_a_map, repeats)}


def time_start(target: str, repeats: int = 5) -> dict[str, float]:
    """Median milliseconds from spawning the server to its tool list, and from there to a first answer."""
    listed, answered = [], []
    for _ in range(repeats):
        started = time.perf_counter()
        with Agent("-d", target) as agent:
            ready = time.perf_counter()
            agent.call("list_cameras")
            answered.append(time.perf_counter() - ready)
            listed.append(ready - started)
    return {
        "start to tool list": 1000 * statistics.median(listed),
        "first answer": 1000 * statistics.median(answered),
    }


def time_refusal(target: str) -> dict[str, float]:
    """Milliseconds for a new server's first call to fail, where no daemon runs at the target."""
    with Agent("-d", target) as agent:
        started = time.perf_counter()
        text = agent.result("list_cameras").content[0].text
        if not text.startswith("ConnectionFailed"):
            raise RuntimeError(f"expected no daemon at {target}, but got: {text:.200}")
        return {"first refusal with no daemon": 1000 * (time.perf_counter() - started)}


def time_commands(daemon: Daemon, repeats: int = 3) -> dict[str, float]:
    """Median milliseconds from spawning each command to its exit."""

    def run_ms(line: str) -> float:
        started = time.perf_counter()
        done = daemon.cli(*line.split())
        if done.returncode:
            raise RuntimeError(f"{line}: {done.stderr or done.stdout}")
        return 1000 * (time.perf_counter() - started)

    return {f"`{line}`": statistics.median(run_ms(line) for _ in range(repeats)) for line in COMMANDS}


def _time_a_simulated_field(repeats: int) -> dict[str, float]:
    with scratch_daemon() as daemon:
        refusal = time_refusal(daemon.target)
        daemon.start("--source", "sim")
        time.sleep(5)  # while it calibrates and refines
        tools = time_start(daemon.target) | refusal | time_tools(daemon.target, repeats)
        return tools | time_commands(daemon)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time every MCP tool.")
    parser.add_argument("-d", "--daemon")
    parser.add_argument("--repeats", type=int, default=30)
    options = parser.parse_args()
    if options.daemon:
        times = time_start(options.daemon) | time_tools(options.daemon, options.repeats)
    else:
        times = _time_a_simulated_field(options.repeats)
    print("| call | median, ms |\n|---|---|")
    for name, milliseconds in times.items():
        print(f"| {name} | {milliseconds:.1f} |")


if __name__ == "__main__":
    main()
