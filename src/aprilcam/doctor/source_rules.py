"""Faults that keep frames from arriving at all."""

from collections.abc import Sequence

from aprilcam.doctor.records import Code, Finding, Severity
from aprilcam.model.command import COMMAND
from aprilcam.model.records import CameraState, SkippedBackend

_PLUG_IN = (
    "Plug the camera in, or try another USB port or cable; a container or virtual machine needs the device "
    f"passed through. `{COMMAND} demo` works without one."
)
_KEEPS_TRYING = "The daemon keeps trying by itself."
_SUMMARIES: dict[CameraState, tuple[Code, str]] = {
    "absent": ("no_camera", "is not there"),
    "no_permission": ("no_permission", "refuses access"),
    "busy": ("busy_device", "is busy"),
    "silent": ("silent_topic", "is silent"),
    "frozen": ("frozen_camera", "is frozen"),
    "starting": ("no_frames", "is still starting"),
    "failed": ("no_frames", "gives no frames"),
}
_DEVICE_FIXES: dict[CameraState | None, str] = {
    "absent": _PLUG_IN,
    "no_permission": "Join the group that owns the device, usually `video`, log out and in, and start the "
    "daemon again.",
    "busy": "Close the video call, browser tab or other driver that has it. A running daemon then takes it.",
    "frozen": "The daemon keeps reopening it. If it stays frozen, unplug the camera and plug it in again.",
}
# By kind of source, then by state. None stands for any other state.
_FIXES: dict[str | None, dict[CameraState | None, str]] = {
    "auto": _DEVICE_FIXES,
    "device": _DEVICE_FIXES,
    "stream": {
        "no_permission": "Start the daemon again with the right user name and password in the address.",
        "frozen": f"Restart the camera or app that sends the stream. {_KEEPS_TRYING}",
        None: "Check that the camera or app that sends the stream is on and on this network, and that its "
        f"address has not changed. {_KEEPS_TRYING}",
    },
    "file": {
        "absent": "Put the file or folder back, or start the daemon again with its new place as `--source`.",
        None: "Check that the file or folder can be read, and holds pictures or a video.",
    },
    "topic": {
        "failed": "Have the driver publish in an encoding that is read, or give its compressed topic.",
        None: "Start the driver or bag with the same ROS_DOMAIN_ID, or restart the daemon with "
        "`--source topic:NAME`, naming an image topic that exists. A driver on another host "
        "needs `--network lan`.",
    },
    None: {
        "absent": "Start the daemon with this camera's source, on the host that has it. If it is no longer "
        f"used, forget it on the live page or with `{COMMAND} camera forget`."
    },
}


def state_finding(
    camera: str | None, kind: str | None, state: CameraState, detail: str | None, severity: Severity = "fault"
) -> Finding:
    code, summary = _SUMMARIES[state]
    fixes = _FIXES.get(kind, {})
    fix = fixes.get(state) or fixes.get(None) or f"Mend that cause. {_KEEPS_TRYING}"
    if state == "starting":
        fix = f"Wait a few seconds; then see `{COMMAND} daemon status`."
    cause = f"Camera {camera} {summary}" if camera else f"The camera {summary}"
    cause += f": {detail.rstrip('.')}." if detail else "."
    return Finding(code=code, severity=severity, camera=camera, cause=cause, fix=fix)


def no_camera(skipped: Sequence[SkippedBackend]) -> Finding:
    reasons = "; ".join(f"{backend.backend}: {backend.reason}" for backend in skipped)
    cause = f"No camera was found ({reasons})." if reasons else "No camera was found."
    return Finding(code="no_camera", cause=cause, fix=_PLUG_IN)


def unanswered(host: str | None, domain: int, error: str, local_domains: Sequence[int]) -> Finding:
    """`local_domains` are those on which this machine runs a field."""
    if host:
        return Finding(
            code="no_daemon",
            cause=f"No daemon is reached at {host}:{domain}: {error}.",
            fix=f"On {host}, run `{COMMAND} daemon status`: it must show network lan and ROS domain "
            f"{domain}. Name another domain as {host}:DOMAIN_ID, "
            "and let UDP through the firewall.",
        )
    if domain in local_domains:
        return Finding(
            code="daemon_problem",
            cause=f"The daemon does not answer: {error}.",
            fix=f"Read the log that `{COMMAND} daemon status` names, then stop the daemon and "
            "start it again.",
        )
    if domains := sorted(set(local_domains)):
        return Finding(
            code="other_domain",
            cause=f"No daemon runs on ROS domain {domain}, but this machine has one on domain "
            f"{' and one on '.join(map(str, domains))}.",
            fix=f"Run `export ROS_DOMAIN_ID={domains[0]}` in this shell and in your robots' shells, or name "
            f"the daemon as `localhost:{domains[0]}`.",
        )
    return Finding(
        code="no_daemon",
        cause=f"No daemon is running on this machine (ROS domain {domain}).",
        fix=f"Run `{COMMAND} daemon start --playfield FILE --camera-height-cm H`, "
        "or name a daemon elsewhere with `-d HOST`.",
    )
