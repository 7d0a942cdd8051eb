"""The services of takes. MCAP's libraries are loaded at the first use, as most daemons never record."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from std_msgs.msg import Empty

from aprilcam import srv
from aprilcam.errors import AprilCamError, ConnectionFailed, FrameDisabled, InvalidArgument
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal.entries import Entry
from aprilcam.journal.recorder import Recorder
from aprilcam.ros.graph import STREAM, topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.services import call, serve
from aprilcam.takes import folders
from aprilcam.takes.records import Rate, Span, Start, TakeName, TakePoses, TakeSummary, Topics

if TYPE_CHECKING:
    from aprilcam.ros.nodes.journal.take_recorder import TakeRecorder
    from aprilcam.takes.take import Take

_FIRST_FRAME_S = 3.0
_PICTURE_TIMEOUT_S = 3.0
_PICTURE_WIDTH = 1200
logger = logging.getLogger(__name__)


class TakeServices:
    def __init__(self, node: AprilCamNode, journal: Recorder) -> None:
        self._node, self._journal, self._folder = node, journal, folders.takes_dir()
        self._lock = threading.RLock()
        self._starting = threading.Lock()
        self._recorder: TakeRecorder | None = None
        self._ended: TakeSummary | None = None  # without being stopped, until a caller has been told
        self._commands: deque[tuple[str, Any, bytes, float]] = deque()
        self._due = threading.Event()
        self._requests = node.create_publisher(Empty, topic("take", "checkpoint_requests"), STREAM)
        self._get_frame = node.create_client(srv.GetFrame, topic("get_frame"))
        serve(node, srv.StartRecording, "start_recording", self.start_recording, slow=True)
        serve(node, srv.StopRecording, "stop_recording", self.stop_recording, slow=True)
        serve(node, srv.ListTakes, "list_takes", self.list_takes, slow=True)
        serve(node, srv.GetTakePoses, "get_take_poses", self.get_take_poses, slow=True)
        if any(folders.CRASHED in take.problems for take in self.list_takes()):
            from aprilcam.takes.take_writer import close_crashed

            for summary in close_crashed(self._folder):
                self._end(summary)

    def start_recording(self, name: TakeName, pictures: bool, topics: Topics) -> TakeSummary:
        from aprilcam.ros.nodes.journal.take_recorder import TakeRecorder

        folder, field = self._folder / folders.checked_take_name(name), self._journal.snapshot
        if field is None:
            raise ConnectionFailed("the journal has not heard from the field yet; retry in 1 s", 1.0)
        if not self._node.now():
            raise ConnectionFailed("nothing has published /clock yet, so a take would have no start", 1.0)
        if pictures and not field.keeps_frames:
            raise FrameDisabled("this daemon keeps no frames, and only its operator can change that")
        with self._starting:
            if running := self._recorder:
                raise InvalidArgument(
                    f"take {running.writer.summary.name!r} is being recorded; stop it first"
                )
            stills = self._field_pictures(field) if field.keeps_frames else []
            with self._lock:
                self._commands.clear()
                recorder = self._recorder = TakeRecorder(
                    self._node, self._requests, folder, pictures, topics, field.keeps_frames
                )
                self._ended = None
                recorder.add_field(self._journal.snapshot or field)
                for still in stills:
                    recorder.writer.add(still)
            deadline = time.monotonic() + _FIRST_FRAME_S * any(camera.usable for camera in field.cameras)
            while not recorder.in_step and time.monotonic() < deadline:
                time.sleep(0.01)
            recorder.starting = False
        self._announce("take_started", recorder.writer.summary, "started")
        return recorder.writer.summary

    def stop_recording(self) -> TakeSummary:
        with self._starting, self._lock:
            if self._recorder:
                self._hand_over_commands(self._recorder)
                self._end(self._recorder.close())
            ended, self._ended = self._ended, None
        if ended is None:
            raise InvalidArgument("no take is being recorded")
        return ended

    def list_takes(self) -> list[TakeSummary]:
        return folders.list_takes(self._folder)

    def get_take_poses(self, name: TakeName, start_s: Start, seconds: Span, rate_hz: Rate) -> TakePoses:
        folder = folders.take_named(name, self._folder)
        return _opened(folder, folders.read_summary(folder).model_dump_json()).poses_for_playing(
            start_s, seconds, rate_hz
        )

    def hear_command(self, name: str, kind: Any, data: bytes, received: float) -> None:
        """From the journal's own subscriptions, which are matched before a robot's first command."""
        if self._recorder:
            self._commands.append((name, kind, data, received))

    def wake(self) -> None:
        """From the journal, which wakes between frames. A slow disk then holds up only the take's thread."""
        if self._recorder:
            self._due.set()

    def step(self) -> None:
        self._due.wait()
        self._due.clear()
        with self._lock:
            if recorder := self._recorder:
                self._hand_over_commands(recorder)
                recorder.step()
                if recorder.writer.summary.state != "recording":
                    self._end(recorder.close())

    def close(self) -> None:
        """The node is gone by now, and with it the subscriptions."""
        with self._lock:
            if self._recorder:
                self._recorder.writer.note("the daemon was stopped during the take")
                self._end(self._recorder.writer.finish(self._node.now()))

    def _hand_over_commands(self, recorder: "TakeRecorder") -> None:
        while self._commands:
            recorder.add_command(*self._commands.popleft())

    def _end(self, summary: TakeSummary) -> None:
        self._recorder, self._ended = None, summary
        if summary.state == "complete":
            self._announce("take_stopped", summary, f"was saved, {summary.duration_s:.0f} s long")
        else:
            logger.error("take %s: %s", summary.name, "; ".join(summary.problems))
            self._announce("take_interrupted", summary, f"was cut short: {'; '.join(summary.problems)}")

    def _announce(self, kind: str, summary: TakeSummary, deed: str) -> None:
        payload = {"label": f"take {summary.name} {deed}", "take": summary.name}
        with self._journal.lock:
            self._journal.emit(Entry(kind, self._node.now(), payload))

    def _field_pictures(self, field: FieldSnapshot) -> list[Any]:
        """One view from above of each playfield, for the report to draw on."""
        from aprilcam.takes.messages import FIELD_PICTURES, jpeg_message

        name, stills = self._node.resolve_topic_name(FIELD_PICTURES), []
        for camera in field.cameras:
            if camera.usable and camera.calibrated and camera.playfield:
                with suppress(AprilCamError):  # the report then draws the playfield from its document
                    view = {"camera": camera.name, "deskewed": True, "max_width": _PICTURE_WIDTH}
                    jpeg = call(self._get_frame, _PICTURE_TIMEOUT_S, client_id="takes", **view)["data"]
                    stills.append(
                        jpeg_message(name, self._node.now(), field.frame_of(camera.playfield), jpeg)
                    )
        return stills


@lru_cache(maxsize=1)
def _opened(folder: Path, _summary: str) -> "Take":
    """Opened again once its summary differs, as that of a take being recorded does."""
    from aprilcam.takes.take import Take

    return Take(folder)
