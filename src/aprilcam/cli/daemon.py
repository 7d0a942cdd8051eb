"""`aprilcam daemon`."""

import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from aprilcam import connect
from aprilcam.bringup import control
from aprilcam.bringup.help import HELP
from aprilcam.bringup.network import client_environment, default_namespace, domain_id
from aprilcam.bringup.registry import (
    RunningDaemon,
    gateway_address,
    refuse_second_daemon,
    running_daemons,
    running_daemons_at,
)
from aprilcam.cli.dictionaries import DictionaryOption
from aprilcam.cli.output import JsonFlag, print_json, print_table, tell
from aprilcam.cli.readiness import await_ready
from aprilcam.errors import AprilCamError
from aprilcam.model.command import COMMAND

if TYPE_CHECKING:
    from aprilcam.client import Client
    from aprilcam.model.records import Camera

LAN_HINT = "Only this machine can see the poses; start with `--network lan` to share them with your network."


def start(
    source: Annotated[list[str] | None, Option(help=HELP["source"])] = None,
    camera: Annotated[list[str] | None, Option(help=HELP["camera"])] = None,
    playfield: Annotated[Path | None, Option(help=HELP["playfield"])] = None,
    robots: Annotated[Path | None, Option(help=HELP["robots"])] = None,
    camera_height_cm: Annotated[list[float] | None, Option(help=HELP["camera_height_cm"])] = None,
    dictionary: DictionaryOption = None,
    network: Annotated[str, Option(help=HELP["network"])] = "local",
    peer: Annotated[list[str] | None, Option(help=HELP["peers"])] = None,
    role: Annotated[str, Option(help=HELP["role"])] = "all",
    detector: Annotated[str, Option(help=HELP["detector"])] = "aprilcam",
    world_frame: Annotated[str, Option(help=HELP["world_frame"])] = "map",
    map_to_odom: Annotated[list[str] | None, Option(help=HELP["map_to_odom"])] = None,
    allow_frame: Annotated[bool, Option(help=HELP["allow_frame"])] = True,
    allow_clip: Annotated[bool, Option(help=HELP["allow_clip"])] = True,
    use_sim_time: Annotated[bool, Option(help=HELP["use_sim_time"])] = False,
    web: Annotated[bool, Option(help=HELP["web"])] = True,
    web_host: Annotated[str, Option(help=HELP["web_host"])] = "127.0.0.1",
    web_port: Annotated[int, Option(help=HELP["web_port"])] = 8765,
    rviz: Annotated[bool, Option(help=HELP["rviz"])] = False,
    foreground: Annotated[bool, Option("--foreground", help="Stay in this terminal until Ctrl-C.")] = False,
) -> None:
    """Start the camera, field, journal and web processes, and return once they answer."""
    given = {name: value for name, value in locals().items() if name in HELP}
    from aprilcam.bringup.planning import make_plan
    from aprilcam.bringup.remembered import remember, resolve_or_recall

    options = resolve_or_recall(**given, peers=peer, namespace=default_namespace())
    plan = make_plan(options)
    refuse_second_daemon(plan.started_here())
    if source:
        remember(options)
    if foreground:
        if network == "local":
            print(LAN_HINT)
        control.become(plan)
    supervisor, log = control.spawn(plan)
    os.environ.update(client_environment())
    with connect("localhost") as client:
        await_ready(plan, supervisor, log, client)
        print(f"AprilCam is running on ROS domain {plan.domain} (pid {supervisor.pid}, log {log}).")
        cameras = client.list_cameras() if plan.role != "camera" else []
        for known in cameras:
            print(f"{known.name}: {_condition(known, client)}")
        for problem in client.get_health().problems if plan.role != "camera" else []:
            tell(problem)
        if plan.role == "all" and not cameras:
            print(
                f"No camera is attached; one is taken up when it is plugged in. `{COMMAND} doctor` says more."
            )
    if web and role != "camera":
        address = gateway_address(plan.domain, plan.namespace, wait_s=5)
        print(f"Live page: {address or 'not started; see the log'}")
    if network == "local":
        print(LAN_HINT)


def stop() -> None:
    daemons = running_daemons_at(domain_id(), default_namespace())
    for daemon in daemons:
        control.stop(daemon)
        print(f"Stopped the daemon (pid {daemon.pid}).")
    if not daemons:
        print(_none_running())


def status(json: JsonFlag = False) -> None:
    """Show the daemon's processes and cameras. Exits with 1 when none runs."""
    daemons = running_daemons_at(domain_id(), default_namespace())
    cameras, lines, problem = [], [], None
    if any(daemon.role != "camera" for daemon in daemons):
        os.environ.update(client_environment())
        try:
            with connect("localhost") as client:
                cameras = client.list_cameras()
                lines = [f"{known.name}: {_condition(known, client)}" for known in cameras]
        except AprilCamError as error:
            problem = str(error)
    if json:
        running = list(map(asdict, daemons))
        print_json({"running": bool(daemons), "daemons": running, "cameras": cameras, "problem": problem})
    else:
        for daemon in daemons:
            _print_daemon(daemon)
        print(problem or "\n".join(lines) if daemons else _none_running())
    if not daemons:
        raise typer.Exit(1)


def _print_daemon(daemon: RunningDaemon) -> None:
    print(
        f"Running for {time.time() - daemon.started_at:.0f} s as {daemon.namespace} "
        f"on ROS domain {daemon.domain}: pid {daemon.pid}, role {daemon.role}, network {daemon.network}."
    )
    for label, place in (
        ("Live page", gateway_address(daemon.domain, daemon.namespace)),
        ("Log", daemon.log),
    ):
        if place:
            print(f"{label}: {place}")
    rows = [(name, pid, daemon.restarts[name]) for name, pid in daemon.processes.items()]
    if rows:
        print_table(("process", "pid", "restarts"), rows)


def _condition(camera: "Camera", client: "Client") -> str:
    if not camera.usable:
        return f"{camera.state}: {camera.detail}"
    if camera.calibrated and not camera.calibration_stale:
        position = (client.get_calibration(camera.name) or {}).get("camera_position")
        height = f", {position['height_cm']:.0f} cm up" if position else ""
        return "; ".join(
            filter(None, [f"calibrated on {camera.playfield}{height}", camera.calibration_detail])
        )
    return f"no world poses: {camera.calibration_detail}"


def _none_running() -> str:
    elsewhere = [
        f" One runs on domain {daemon.domain} as {daemon.namespace}." for daemon in running_daemons()
    ]
    return f"No daemon is running on ROS domain {domain_id()} as {default_namespace()}.{''.join(elsewhere)}"
