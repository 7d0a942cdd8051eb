"""Waiting for a daemon that has just been started."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from aprilcam.bringup.plan import Plan
from aprilcam.bringup.registry import running_daemons
from aprilcam.errors import ConnectionFailed, DaemonFailed

if TYPE_CHECKING:
    from aprilcam.client import Client

START_TIMEOUT_S = 90.0
FIRST_CALIBRATION_S = 3.0
FIRST_STATUS_S = 10.0
COMPILING_S = 300.0
MAX_FAILED_STARTS = 3


def await_ready(plan: Plan, supervisor: subprocess.Popen[bytes], log: Path, client: Client) -> None:
    """Returns once services answer and each camera has shown what it can; else stops the daemon."""
    try:
        _await_ready(plan, supervisor, log, client)
    except BaseException:
        supervisor.terminate()
        supervisor.wait()
        raise


def _await_ready(plan: Plan, supervisor: subprocess.Popen[bytes], log: Path, client: Client) -> None:
    discovers = any(
        process.parameters.get("camera") == [""] and process.executable == "camera_node"
        for process in plan.processes
    )
    failure = ""

    def wait_for(condition: Callable[[], object], timeout_s: float) -> bool:
        nonlocal failure
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            try:
                if _is_up(supervisor, log) and condition():
                    return True
            except ConnectionFailed as error:
                failure = f": {error}"
            time.sleep(0.05)
        return False

    def cameras_reported() -> bool:
        probe = client.probe_cameras() if discovers else None
        looked = not probe or probe.skipped or any(camera.present for camera in probe.cameras)
        return bool(looked) and all(camera.state != "starting" for camera in client.list_cameras())

    def calibrated() -> bool:
        return all(
            camera.calibrated for camera in client.list_cameras() if camera.usable and camera.playfield
        )

    if not wait_for(lambda: plan.role == "camera" or client.get_health(), START_TIMEOUT_S):
        raise DaemonFailed(f"the daemon did not answer within {START_TIMEOUT_S:.0f} s{failure} (see {log})")
    if plan.role != "camera":
        if not wait_for(cameras_reported, FIRST_STATUS_S):
            print("Waiting for the cameras; the first start also compiles the tracker.", file=sys.stderr)
            wait_for(cameras_reported, COMPILING_S)
        wait_for(calibrated, FIRST_CALIBRATION_S)


def _is_up(supervisor: subprocess.Popen[bytes], log: Path) -> bool:
    this = next((daemon for daemon in running_daemons() if daemon.pid == supervisor.pid), None)
    if supervisor.poll() is not None or (this and max(this.restarts.values()) >= MAX_FAILED_STARTS):
        lines = [line for line in log.read_text().splitlines() if "restarting it" not in line]
        cause = lines[-1].removeprefix("aprilcam: ") if lines else "no reason given"
        raise DaemonFailed(f"the daemon did not start: {cause} (see {log})")
    return this is not None
