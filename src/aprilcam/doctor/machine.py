"""What can be checked on this machine while no daemon runs."""

from pathlib import Path

from aprilcam.cameras.v4l2.access import fault_of
from aprilcam.cameras.v4l2.discovery import Discovery
from aprilcam.doctor.records import Finding
from aprilcam.doctor.source_rules import no_camera, state_finding
from aprilcam.errors import AprilCamError
from aprilcam.field.user_files import UserFiles


def check_machine(config: Path, discovery: Discovery) -> tuple[list[Finding], list[str]]:
    findings, notes, elsewhere = [], [], False
    try:
        elsewhere = any(it.source not in (None, "auto") for it in UserFiles.read(config).cameras.values())
    except AprilCamError as error:
        cause = f"A config file would stop the daemon from starting: {error}."
        findings.append(Finding(code="daemon_problem", cause=cause, fix="Mend the file, or move it away."))
    scan = discovery.scan()
    faults = [(camera, fault_of(camera.node)) for camera in scan.cameras]
    any_free = any(fault is None for _, fault in faults)
    for camera, fault in faults:
        if fault:
            findings.append(
                state_finding(None, "device", fault.state, str(fault), "warning" if any_free else "fault")
            )
        else:
            notes.append(f"{camera.hardware.model} at {camera.node} is free to use.")
    if not scan.cameras and not elsewhere:
        findings.append(no_camera(scan.skipped))
    return findings, notes
