"""`aprilcam demo`."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from aprilcam import connect
from aprilcam.bringup import control
from aprilcam.bringup.forking import tie_to_parent
from aprilcam.bringup.network import domain_id
from aprilcam.bringup.registry import gateway_address, running_daemons
from aprilcam.cli.output import make_table
from aprilcam.cli.readiness import await_ready
from aprilcam.errors import CameraNotPresent, ConnectionFailed

if TYPE_CHECKING:
    from rich.table import Table

    from aprilcam.client import Client

_HEADERS = ("robot", "x cm", "y cm", "z cm", "facing °", "speed cm/s", "± mm")


def demo(
    headless: Annotated[
        bool, typer.Option("--headless", help="Print a table each second, not a live one.")
    ] = False,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
) -> None:
    """Run a simulated table through the real pipeline. Your stored state is left alone."""
    from aprilcam.bringup.arguments import resolve_options
    from aprilcam.bringup.planning import make_plan

    taken = {daemon.domain for daemon in running_daemons()}
    domain = next(number for number in (domain_id(), *range(101, 0, -1)) if number not in taken)
    with tempfile.TemporaryDirectory(prefix="aprilcam-demo-") as folder:
        os.environ.update(APRILCAM_STATE_DIR=folder, APRILCAM_CONFIG_DIR=folder, ROS_DOMAIN_ID=str(domain))
        plan = make_plan(resolve_options(["sim:drone+realistic"]))
        supervisor, log = control.spawn(plan, detached=False)
        try:
            with connect("localhost" + plan.namespace) as client, ExitStack() as stack:
                await_ready(plan, supervisor, log, client)
                stack.enter_context(_following(str(client.target)))
                print("Robots follow any path that is drawn or planned for them.")
                print(f"Live page: {gateway_address(domain, wait_s=5)}")
                print(
                    f"Poses are on /aprilcam/robots/<name>/pose, ROS domain {domain}. Ctrl-C ends the demo."
                )
                _show(client, headless, time.monotonic() + (math.inf if seconds is None else seconds))
        except KeyboardInterrupt:
            pass
        finally:
            supervisor.terminate()
            supervisor.wait()


@contextmanager
def _following(target: str) -> Iterator[None]:
    command = [sys.executable, "-m", "aprilcam", "follow", "--all", "--daemon", target]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, start_new_session=True, preexec_fn=tie_to_parent
    ) as follower:
        try:
            yield
        finally:
            follower.kill()  # the simulated robots end with the demo, so they need no stop


def _show(client: "Client", headless: bool, deadline: float) -> None:
    from rich.console import Console
    from rich.live import Live

    console = Console()
    if headless or not console.is_terminal:
        _repeat(lambda: console.print(_robots(client), ""), 1.0, deadline)
    else:
        with Live(console=console, auto_refresh=False) as live:
            _repeat(lambda: live.update(_robots(client), refresh=True), 0.1, deadline)


def _repeat(action: Callable[[], None], period_s: float, deadline: float) -> None:
    action()
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(period_s, left))
        action()


def _robots(client: "Client") -> "Table":
    try:
        tags = client.get_tags("").tags
    except (CameraNotPresent, ConnectionFailed) as error:
        return make_table([f"waiting: {error.kind}"], [])
    rows = [
        (
            tag.robot,
            tag.world.x,
            tag.world.y,
            tag.world_z,
            round(math.degrees(tag.yaw_rad or 0)),
            tag.speed,
            (tag.sigma_cm or 0) * 10,
        )
        for tag in sorted(tags, key=lambda tag: (tag.tag.family, tag.tag.number))
        if tag.robot and tag.world
    ]
    return make_table(_HEADERS, rows)
