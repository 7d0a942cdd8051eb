"""Asks a daemon what it sees, and applies the rules. It changes nothing."""

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BytesIO

import numpy as np
from PIL import Image

from aprilcam.doctor.camera_rules import view_findings
from aprilcam.doctor.daemon_reader import DaemonReader
from aprilcam.doctor.notes import view_notes
from aprilcam.doctor.observation import Observation
from aprilcam.doctor.records import Checkup, Finding, Severity
from aprilcam.doctor.source_rules import no_camera, state_finding
from aprilcam.errors import AprilCamError, CameraNotPresent, ConnectionFailed, FrameThrottled
from aprilcam.field.views.records import EncodedImage
from aprilcam.model.command import COMMAND
from aprilcam.model.documents import CameraDocument, Playfield
from aprilcam.model.records import Camera

RECENT_S = 1.5
_RECENT_FRAMES = 45
_SETTLING_S = 3.0
_POLL_S = 0.1


@dataclass
class Examination:
    client: DaemonReader
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self, camera: str | int | None = None) -> Checkup:
        """Raises ConnectionFailed if no daemon answers."""
        self._check_daemon(camera)
        return Checkup.of(self.findings, self.notes)

    def _check_daemon(self, only: str | int | None) -> None:
        cameras = self._settled_cameras()
        if only not in (None, ""):
            name = self.client.get_camera_config(only or "")["name"]
            cameras = [camera for camera in cameras if camera.name == name]
        if not cameras:
            self.findings.append(no_camera(self.client.probe_cameras().skipped))
        playfields = {it["name"]: Playfield.model_validate(it) for it in self.client.list_playfields()}
        # An absent camera is only a warning while another works.
        absence: Severity = "warning" if any(camera.usable for camera in cameras) else "fault"
        for camera in cameras:
            if not camera.usable:
                severity = absence if camera.state == "absent" else "fault"
                self.findings.append(
                    state_finding(camera.name, camera.source_kind, camera.state, camera.detail, severity)
                )
                continue
            try:
                view = self._view(camera, playfields.get(camera.playfield or ""))
            except CameraNotPresent as error:
                self.findings.append(state_finding(camera.name, camera.source_kind, "failed", str(error)))
            else:
                self.findings += view_findings(view, list(playfields))
                self.notes += view_notes(view)
        if len(playfields) > 1:
            self._check_shared_tags()
        self._check_storage()
        if len(cameras) > 1:
            self.findings = [finding.naming_its_camera() for finding in self.findings]

    def _settled_cameras(self) -> list[Camera]:
        deadline = time.monotonic() + _SETTLING_S
        while True:
            cameras = self.client.list_cameras()
            if all(camera.state != "starting" for camera in cameras) or time.monotonic() > deadline:
                return cameras
            time.sleep(_POLL_S)

    def _view(self, camera: Camera, playfield: Playfield | None) -> Observation:
        document = CameraDocument.model_validate(self.client.get_camera_config(camera.name))
        picture = self._picture(camera.name)
        frames = self.client.get_tag_history(camera.name, frames=_RECENT_FRAMES)
        if picture and not any(frame.timestamp >= picture.timestamp - 1e-4 for frame in frames):
            time.sleep(3 * _POLL_S)  # the picture was still being tracked
            frames = self.client.get_tag_history(camera.name, frames=_RECENT_FRAMES)
        recent = [frame for frame in frames if abs(frames[-1].timestamp - frame.timestamp) <= RECENT_S]
        view = Observation(camera, document, playfield, recent, mounts=self.client.list_tag_parameters())
        if picture is None or not frames:
            return view
        shown = min(frames, key=lambda frame: abs(frame.timestamp - picture.timestamp))
        gray = np.asarray(Image.open(BytesIO(picture.data)).convert("L"))
        return replace(view, picture=gray, picture_tags=shown.tags)

    def _picture(self, camera: str) -> EncodedImage | None:
        try:
            try:
                return self.client.get_frame(camera)
            except FrameThrottled as throttled:
                time.sleep(throttled.retry_after_s + _POLL_S)
                return self.client.get_frame(camera)
        except AprilCamError as error:
            self.notes.append(f"{camera}: light and focus were not checked: {error}.")
            return None

    def _check_shared_tags(self) -> None:
        playfields: dict[str, list[str]] = {}
        with suppress(AprilCamError):  # no camera gives poses, which the other findings explain
            for robot in self.client.list_robots():
                if robot.seen:
                    playfields.setdefault(robot.name, []).append(robot.playfield)
        self.findings += [
            Finding(
                code="duplicate_tag",
                severity="warning",
                cause=f"{robot} is on {' and '.join(names)} at once; its ROS topics follow only one.",
                fix="Give each robot a tag that no other playfield uses.",
            )
            for robot, names in playfields.items()
            if len(names) > 1
        ]

    def _check_storage(self) -> None:
        fix = f"Free disk space if it is full, and see the log that `{COMMAND} daemon status` names."
        try:
            problems = self.client.get_health().problems
        except ConnectionFailed as error:
            problems = [f"The journal does not answer: {error}"]
        self.findings += [
            Finding(code="daemon_problem", severity="warning", cause=f"{problem.rstrip('.')}.", fix=fix)
            for problem in problems
        ]
