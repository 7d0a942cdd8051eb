"""Faults that keep frames from arriving at all."""

from collections.abc import Sequence

from aprilcam.doctor.records import Code, Finding, Severity
from aprilcam.model.records import CameraState, SkippedBackend

_PLUG_IN = (
    "Plug the camera in, or try another USB port or cable; a container or virtual machine needs the device "
    "passed through. `aprilcam demo` works without one."
)
_BY_STATE: dict[CameraState, tuple[Code, str, str]] = {
    "absent": ("no_camera", "The camera is not there", f"{_PLUG_IN} On another host, start its daemon."),
    "no_permission": (
        "no_permission",
        "This user may not open the camera",
        "Join the group that owns the device, usually `video`, log out and in, and start the daemon again.",
    ),
    "busy": (
        "busy_device",
        "The camera is busy",
        "Close the video call, browser tab or other driver that has it. A running daemon then takes it.",
    ),
    "silent": (
        "silent_topic",
        "Its topic is silent",
        "Start the driver or bag with the same ROS_DOMAIN_ID, or restart the daemon with "
        "`--source topic:NAME`, naming an image topic that exists. A driver on another host "
        "needs `--network lan`.",
    ),
    "frozen": (
        "frozen_camera",
        "The picture is frozen",
        "The daemon keeps reopening it. If it stays frozen, unplug the camera and plug it in again.",
    ),
    "starting": (
        "no_frames",
        "It is still starting",
        "Wait a few seconds; then see `aprilcam daemon status`.",
    ),
    "failed": ("no_frames", "It gives no frames", "Mend that cause; the daemon keeps trying by itself."),
}


def state_finding(
    camera: str | None, state: CameraState, detail: str | None, severity: Severity = "fault"
) -> Finding:
    code, summary, fix = _BY_STATE[state]
    cause = f"{summary}: {detail.rstrip('.')}." if detail else f"{summary}."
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
            fix=f"On {host}, run `aprilcam daemon status`: it must show network lan and ROS domain "
            f"{domain}. Name another domain as {host}:DOMAIN_ID, "
            "and let UDP through the firewall.",
        )
    if domain in local_domains:
        return Finding(
            code="daemon_problem",
            cause=f"The daemon does not answer: {error}.",
            fix="Read the log that `aprilcam daemon status` names, then stop the daemon and start it again.",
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
        fix="Run `aprilcam daemon start --playfield FILE --camera-height-cm H`, "
        "or name a daemon elsewhere with `-d HOST`.",
    )
