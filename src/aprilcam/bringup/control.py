"""Starting and stopping a daemon from another process."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from aprilcam.bringup.claim import RunningDaemon, refuse_second_daemon, running_daemons
from aprilcam.bringup.plan import PLAN_VARIABLE, Plan
from aprilcam.bringup.supervisor import tie_to_parent
from aprilcam.errors import ConnectionFailed, DaemonFailed, StorageFailed

if TYPE_CHECKING:
    from aprilcam.client import Client

START_TIMEOUT_S = 90.0
STOP_TIMEOUT_S = 20.0
FIRST_CALIBRATION_S = 3.0
FIRST_STATUS_S = 10.0
COMPILING_S = 300.0
MAX_FAILED_STARTS = 3
_SUPERVISOR = [sys.executable, "-m", "aprilcam.bringup.supervisor"]


def become(plan: Plan) -> NoReturn:
    refuse_second_daemon(plan.domain, plan.role, plan.state_dir)
    sys.stdout.flush()
    os.execve(sys.executable, _SUPERVISOR, os.environ | {PLAN_VARIABLE: plan.to_json()})


def spawn(plan: Plan, detached: bool = True) -> tuple[subprocess.Popen[bytes], Path]:
    refuse_second_daemon(plan.domain, plan.role, plan.state_dir)
    log = Path(plan.state_dir) / ("camera-daemon.log" if plan.role == "camera" else "daemon.log")
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        if log.exists():
            log.replace(log.with_suffix(".previous.log"))
        output = log.open("ab")
    except OSError as error:
        raise StorageFailed(f"cannot write {log}: {error.strerror}") from error
    with output:
        supervisor = subprocess.Popen(
            [*_SUPERVISOR, str(log)],
            env=os.environ | {PLAN_VARIABLE: plan.to_json()},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=None if detached else tie_to_parent,
        )
    return supervisor, log


def await_ready(plan: Plan, supervisor: subprocess.Popen[bytes], log: Path, client: "Client") -> None:
    """Returns once services answer and each camera has shown what it can; else stops the daemon."""
    try:
        _await_ready(plan, supervisor, log, client)
    except BaseException:
        supervisor.terminate()
        supervisor.wait()
        raise


def _await_ready(plan: Plan, supervisor: subprocess.Popen[bytes], log: Path, client: "Client") -> None:
    discovers = any(process.name == "camera_auto" for process in plan.processes)

    def wait_for(condition: Callable[[], object], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            if _is_up(supervisor, log):
                with contextlib.suppress(ConnectionFailed):
                    if condition():
                        return True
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
        raise DaemonFailed(f"the daemon did not answer within {START_TIMEOUT_S:.0f} s (see {log})")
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


def stop(daemon: RunningDaemon) -> None:
    import psutil

    try:
        process = psutil.Process(daemon.pid)
        # ROS launch ends its processes on SIGINT, and abandons them on SIGTERM.
        process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + STOP_TIMEOUT_S
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                raise DaemonFailed(f"the daemon (pid {daemon.pid}) did not stop in {STOP_TIMEOUT_S:.0f} s")
            time.sleep(0.02)
    except psutil.NoSuchProcess:
        pass
    except psutil.AccessDenied:
        raise DaemonFailed(f"the daemon (pid {daemon.pid}) belongs to another user") from None
