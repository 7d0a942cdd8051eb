"""Keeps a plan's processes running."""

import contextlib
import logging
import math
import os
import signal
import sys
import time
from dataclasses import dataclass, replace
from multiprocessing.process import BaseProcess

from aprilcam.bringup.exit_status import one_line_exit
from aprilcam.bringup.forking import fork, preload
from aprilcam.bringup.plan import PLAN_VARIABLE, RESPAWN_DELAY_S, Plan, Process
from aprilcam.bringup.registry import RunningDaemon, claim

GRACE_S = 5.0
MAX_RESPAWN_DELAY_S = 10.0
_ENDINGS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
logger = logging.getLogger(__name__)


@dataclass
class _Child:
    process: Process
    namespace: str
    running: BaseProcess | None = None
    start_at: float = 0.0
    restarts: int = 0
    quick_failures: int = 0

    def start(self) -> None:
        self.start_at = time.monotonic()
        self.running = fork(self.process, self.namespace)

    def notice_exit(self) -> None:
        code = self.running.exitcode if self.running else None
        if code is None:
            return
        self.kill()
        if not self.process.respawn:
            self.start_at = math.inf
            return
        # One that fails as soon as it starts would burn a core; one that was killed is not to blame.
        failed_quickly = code > 0 and time.monotonic() - self.start_at < MAX_RESPAWN_DELAY_S
        self.quick_failures = self.quick_failures + 1 if failed_quickly else 0
        delay = min(RESPAWN_DELAY_S * 2 ** min(self.quick_failures, 10), MAX_RESPAWN_DELAY_S)
        logger.warning("%s ended with code %d; restarting it in %.1f s", self.process.name, code, delay)
        self.start_at = time.monotonic() + delay
        self.restarts += 1

    def kill(self) -> None:
        """With whatever it started itself."""
        if self.running and self.running.pid:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.running.pid, signal.SIGKILL)
            self.running.kill()  # it may not have its own group yet
            self.running.join()
            self.running = None


def supervise(plan: Plan, log: str | None = None) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    children = [_Child(process, plan.namespace) for process in plan.processes]
    this = plan.started_here(log)

    def describe() -> RunningDaemon:
        pids = {child.process.name: getattr(child.running, "pid", None) for child in children}
        return replace(
            this, processes=pids, restarts={child.process.name: child.restarts for child in children}
        )

    signals = {signal.SIGCHLD, *_ENDINGS}
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    # A shell starts background jobs with SIGINT ignored, which would make `daemon stop` do nothing.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    claim(describe)
    preload()
    try:
        while True:
            for child in children:
                child.notice_exit()
                if not child.running and child.start_at <= time.monotonic():
                    child.start()
            waits = [child.start_at - time.monotonic() for child in children if not child.running]
            received = signal.sigtimedwait(signals, max(0, min([*waits, 3600])))
            if received and received.si_signo in _ENDINGS:
                return
    finally:
        _stop(children)


def _stop(children: list[_Child]) -> None:
    running = [child.running for child in children if child.running]
    for process in running:
        process.terminate()
    deadline = time.monotonic() + GRACE_S
    while any(process.is_alive() for process in running) and time.monotonic() < deadline:
        signal.sigtimedwait([signal.SIGCHLD], max(0, deadline - time.monotonic()))
    for child in children:
        child.kill()


if __name__ == "__main__":
    with one_line_exit():
        supervise(Plan.from_json(os.environ.pop(PLAN_VARIABLE)), *sys.argv[1:])
