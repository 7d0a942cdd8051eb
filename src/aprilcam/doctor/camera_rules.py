"""Follows one camera from its device to its calibration, and reports causes rather than their effects."""

from aprilcam.doctor.marker_rules import duplicates, missing_markers
from aprilcam.doctor.observation import Observation
from aprilcam.doctor.picture_rules import finding_of, picture_findings
from aprilcam.doctor.records import Finding, tag_list
from aprilcam.errors import listing
from aprilcam.model.command import COMMAND
from aprilcam.model.measurements import may_be_off_cm
from aprilcam.model.tags import TagId


def view_findings(view: Observation, playfields: list[str]) -> list[Finding]:
    if advice := view.camera.tag_advice:
        cause, _, fix = advice.partition(": ")
        return [finding_of(view, "other_dictionary", f"Tags are missing: {cause}.", f"To read them, {fix}.")]
    findings = picture_findings(view)
    unreadable = any(finding.code != "no_tags" for finding in picture_findings(view.of_markers()))
    missing = [] if unreadable or not view.seen else list(missing_markers(view))
    findings += [*missing, *duplicates(view)]
    calibration = _calibration(view, playfields)
    explained = missing or not view.seen or (unreadable and view.lacks_markers)
    if calibration and not (calibration.code == "not_calibrated" and explained):
        findings.append(calibration)
    return findings + _unknown_heights(view)


def _undescribed(view: Observation) -> dict[TagId, float]:
    """The robots' tags that have no mount_z and show no height, and how far off each may be."""
    typed = {mount.tag for mount in view.mounts if mount.params.mount_z is not None}
    return {
        tag: off for tag, record in view.seen.items() if tag not in typed and (off := may_be_off_cm(record))
    }


def _unknown_heights(view: Observation) -> list[Finding]:
    if not (unknown := _undescribed(view)):
        return []
    return [
        Finding(
            code="unknown_height",
            severity="warning",
            camera=view.camera.name,
            cause=f"The height of {tag_list(unknown)} is not known, so poses may be "
            f"{max(unknown.values()):.1f} cm off, and more away from under the camera.",
            fix="Measure the tag's black square, and run "
            f"`{COMMAND} tags mount NUMBER --size-cm CM`; or give "
            "its height with `--mount-z CM`, which is 0 for a tag on the table.",
        )
    ]


def _needs_locating(view: Observation) -> bool:
    """Robots that show their height by their size do without it."""
    robots, undescribed = {tag: each for tag, each in view.seen.items() if each.robot}, _undescribed(view)
    return not robots or any(
        not each.mount_z_applied and tag not in undescribed for tag, each in robots.items()
    )


def _calibration(view: Observation, playfields: list[str]) -> Finding | None:
    camera, name = view.camera, view.camera.name
    detail = f": {camera.calibration_detail.rstrip('.')}." if camera.calibration_detail else "."
    if view.playfield is None:
        unknown = f"Its playfield {camera.playfield!r} does not exist" if camera.playfield else None
        return Finding(
            code="no_playfield",
            camera=name,
            cause=f"{unknown or 'No playfield is linked'}, so tags have pixels but no place on the table. "
            f"Stored playfields: {listing(playfields)}.",
            fix=f"Lay markers out, and run `{COMMAND} playfield survey --name NAME`; "
            f"or link a stored one with `{COMMAND} camera config {name} --set playfield=NAME --save`.",
        )
    if not camera.calibrated:
        return Finding(
            code="not_calibrated",
            camera=name,
            cause=f"It is not calibrated{detail}",
            fix="Make the table and the playfield document agree. The camera then calibrates by itself; "
            f"`{COMMAND} camera calibrate {name}` tries at once.",
        )
    if camera.calibration_stale:
        return Finding(
            code="stale_calibration",
            camera=name,
            cause=f"Its calibration is stale, so it gives no poses{detail}",
            fix="Steady the camera, with every marker in view and where the playfield says. It then "
            f"recalibrates by itself; if not, `{COMMAND} camera calibrate {name}` says why.",
        )
    if not camera.located and _needs_locating(view):
        return Finding(
            code="unlocated_calibration",
            severity="warning",
            camera=name,
            cause="The camera's height is unknown, so a tag above the table can be misplaced by centimetres.",
            fix=f"Measure from table to lens, and run `{COMMAND} camera locate {name} --height-cm H`.",
        )
    return None
