"""Starting and stopping a daemon from another process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NoReturn

from aprilcam.bringup.forking import tie_to_parent
from aprilcam.bringup.plan import PLAN_VARIABLE, TUNING, Plan
from aprilcam.bringup.registry import RunningDaemon, refuse_second_daemon
from aprilcam.errors import DaemonFailed, StorageFailed

STOP_TIMEOUT_S = 20.0
_SUPERVISOR = [sys.executable, "-m", "aprilcam.bringup.supervisor"]


def _environment(plan: Plan) -> dict[str, str]:
    return os.environ | TUNING | {PLAN_VARIABLE: plan.to_json()}


def become(plan: Plan) -> NoReturn:
    refuse_second_daemon(plan.started_here())
    sys.stdout.flush()
    os.execve(sys.executable, _SUPERVISOR, _environment(plan))


def spawn(plan: Plan, detached: bool = True) -> tuple[subprocess.Popen[bytes], Path]:
    refuse_second_daemon(plan.started_here())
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
            env=_environment(plan),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=None if detached else tie_to_parent,
        )
    return supervisor, log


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
