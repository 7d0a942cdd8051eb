"""Exporting a clip: its policy, its limits and what goes into it."""

import threading
from pathlib import Path

from aprilcam.errors import ClipDisabled, ClipRateLimited, InvalidArgument, StorageFailed
from aprilcam.journal import arguments as given
from aprilcam.journal.answers import Answers
from aprilcam.journal.clip_files import read_chapters
from aprilcam.journal.clips import ClipContents, write_clip
from aprilcam.journal.entries import Entry
from aprilcam.journal.held_frames import HeldFrames
from aprilcam.journal.recorder import Recorder
from aprilcam.journal.records import Clip, DriveGraph, Event
from aprilcam.model.rate_limit import RateLimit
from aprilcam.model.records import Camera

CLIP_EVERY_S = 10.0


class ClipExports:
    def __init__(self, recorder: Recorder, folder: Path, frames: HeldFrames, answers: Answers) -> None:
        self._recorder, self._folder, self._frames, self._answers = recorder, folder, frames, answers
        self._exports = RateLimit(1, CLIP_EVERY_S, "clips", ClipRateLimited)
        self._exporting = threading.Lock()

    def export_clip(
        self, seconds: given.ClipSeconds = 10.0, camera: str = "", around: given.ClipMiddle | None = None
    ) -> Clip:
        field = self._answers.field()
        if not field.keeps_frames:
            switch = "allow_clip" if field.allow_frame else "allow_frame"
            raise ClipDisabled(
                f"this daemon keeps no frames: {switch} is off, and only its operator can change that"
            )
        chosen = field.camera(camera)
        self._exports.admit()
        if not self._exporting.acquire(blocking=False):
            self._exports.refund()
            raise ClipRateLimited("another clip is still being encoded; retry in 5 s", 5.0)
        try:
            contents = self._contents(chosen, seconds, around)
            clip = write_clip(self._folder, contents, self._events)
        except BaseException:
            self._exports.refund()
            raise
        finally:
            self._exporting.release()
        clip = clip.model_copy(update={"label": (read_chapters(Path(clip.path)) or {}).get("label", "")})
        label = f"a {clip.duration_s:.0f} s clip of {chosen.name} was saved: {clip.label}"
        payload = {**clip.model_dump(mode="json"), "label": label, "camera": chosen.name}
        with self._recorder.lock:
            self._recorder.emit(Entry("clip_exported", contents.frames[-1].stamp, payload))
        return clip

    def _contents(self, camera: Camera, seconds: float, around: float | None) -> ClipContents:
        recorder = self._recorder
        with recorder.lock:  # before the frames are fetched, during which the oldest of these are dropped
            field = recorder.fields.get(camera.playfield or "")
            inputs = [
                each for each in recorder.inputs if not field or not each.robot or each.robot in field.robots
            ]
            poses = list(field.history) if field else []
        frames = self._frames.of_clip(camera.name, seconds, around)
        return ClipContents(camera.name, camera.playfield, frames, inputs, poses)

    def _events(self, contents: ClipContents) -> tuple[list[Event], list[DriveGraph]]:
        events = [
            event
            for event in self._recorder.events.written_since(contents.frames[0].received - 1)
            if event.payload.get("playfield") in (None, contents.playfield) and event.type != "clip_exported"
        ]
        start, end = contents.frames[0].stamp, contents.frames[-1].stamp
        drive_ids = {event.payload.get("drive_id") for event in events if event.timestamp >= start}
        with self._recorder.lock:
            drive_ids |= {
                drive.id for drive in self._recorder.active_drives() if drive.playfield == contents.playfield
            }
        drives = []
        for drive_id in sorted(filter(None, drive_ids)):
            try:
                drive = self._answers.drive(drive_id)
            except (InvalidArgument, StorageFailed):  # lost while the disk was full
                continue
            if drive and (drive.graph.started_at or 0) <= end:
                drives.append(drive.graph)
        return events, drives
