"""The journal's writing side: what comes in from the field, and its way to the disk."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from aprilcam.errors import StorageFailed
from aprilcam.field.annotations.records import AnnotationSet
from aprilcam.field.places.robot_names import RobotNames, renames
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal.clips import Input
from aprilcam.journal.commands import Command
from aprilcam.journal.database import Database
from aprilcam.journal.drawings import drawn_layout
from aprilcam.journal.drive import Drive
from aprilcam.journal.drive_log import DriveLog, StoredDrive
from aprilcam.journal.entries import Entry
from aprilcam.journal.event_log import EventLog
from aprilcam.journal.field_watch import FieldWatch
from aprilcam.journal.notices import Notices
from aprilcam.journal.races.results import RaceFiles
from aprilcam.journal.races.running import Races
from aprilcam.journal.records import Event
from aprilcam.journal.robot_watch import Outlet
from aprilcam.journal.state_frames import StateFrame
from aprilcam.journal.video_health import VideoHealth
from aprilcam.model.frame_ring import RING_S
from aprilcam.model.robot_states import RobotStates

MAX_UNWRITTEN_EVENTS = 10_000
MAX_UNWRITTEN_DRIVES = 200
MAX_INPUTS = 60_000
RETRY_S = 1.0
CHECKPOINT_S = 10.0
MAX_CHECKPOINTS_AT_ONCE = 25
logger = logging.getLogger(__name__)


class Recorder:
    """Whoever feeds it or reads its memory holds `lock`. `flush` takes it, but not while it writes."""

    def __init__(
        self,
        database: Database,
        clock: Callable[[], float] = time.time,
        sim_clock: Callable[[], float] | None = None,
    ) -> None:
        """`clock` is that of arrivals. With a `sim_clock`, that one dates events and gives ages."""
        self._pose_clock, self._simulated = sim_clock or clock, sim_clock is not None
        self.lock = threading.RLock()
        self.written = threading.Condition()
        self.clock = clock
        self.database = database
        self.events = EventLog(database, clock=clock)
        self.drives = DriveLog(database)
        self.races = Races(RaceFiles(database.path.parent / "races", database.problems.append), self.emit)
        self.video = VideoHealth()
        self.snapshot: FieldSnapshot | None = None
        self.fields: dict[str, FieldWatch] = {}
        self.annotation_counts: dict[str, dict[str, int]] = {}
        self.inputs: deque[Input] = deque(maxlen=MAX_INPUTS)
        self.unwritten_drives: dict[str, Drive] = {}
        self._write_problem: str | None = None
        self.input_problems: list[str] = []
        self._unwritten: list[Entry] = []
        self._lost = 0
        self._retry_at = 0.0
        self._checkpoints: dict[str, float] = {}
        self._notices = Notices()
        self._tags: dict[str, list[str]] = {}
        self._last_drive_ms = 0
        self._outlet = Outlet(self._observe, self._keep_drive, self._new_drive_id)
        self.emit(Entry("journal_started", self._pose_clock(), {"label": "the journal started"}))

    def configure(self, snapshot: FieldSnapshot) -> None:
        self.follow()
        if self.snapshot and (new_names := renames(self.snapshot.robots, snapshot.robots)):
            self.races.rename(new_names)
            for field in self.fields.values():
                field.rename(new_names)
        self.snapshot, self._tags = snapshot, {}
        for mount in snapshot.robots.robots:
            if mount.name:
                self._tags.setdefault(mount.name, []).append(str(mount.tag))
        for name, playfield in snapshot.playfields.items():
            self._field(name).configure(playfield, snapshot.robots)

    def annotate(self, playfield: str, drawn: AnnotationSet) -> None:
        self.follow()
        self._field(playfield).draw(*drawn_layout(drawn.annotations))
        counts = self.annotation_counts[playfield] = {}
        for annotation in drawn.annotations:
            counts[annotation.layer] = counts.get(annotation.layer, 0) + 1

    def see(self, playfield: str, states: RobotStates | StateFrame, received: float) -> None:
        """It waits for `follow`, which takes many frames at little more than the cost of one."""
        field = self._field(playfield)
        if field.jumps_back(states.stamp):
            field.follow()
            self.races.stop(playfield, states.stamp, "the clock jumped back")
        field.add(states if isinstance(states, StateFrame) else StateFrame.of(states), received)

    def follow(self) -> None:
        for field in self.fields.values():
            field.follow()

    def hear_velocity(
        self, robot: str, received: float, forward: float, left: float, turn_rad_s: float
    ) -> None:
        if math.isfinite(forward + left + turn_rad_s):
            values = {"forward_cm_s": forward, "left_cm_s": left, "turn_rad_s": turn_rad_s}
            self._hear(robot, received, "cmd_vel", values, Command.of_velocity(0, forward, left, turn_rad_s))

    def hear_stick(
        self, robot: str | None, received: float, axes: Sequence[float], buttons: Sequence[int]
    ) -> None:
        if math.isfinite(sum(axes)):
            values = {"axes": [round(axis, 3) for axis in axes], "buttons": list(buttons)}
            self._hear(robot, received, "joy", values, Command.of_stick(0, axes))

    def notice(self, notice_id: str, kind: str, stamp: float, payload: dict[str, Any]) -> None:
        self.follow()
        for entry in self._notices.add(notice_id, kind, stamp, payload, self.clock()):
            self.emit(entry)

    def emit(self, entry: Entry) -> None:
        if len(self._unwritten) >= MAX_UNWRITTEN_EVENTS:
            self._lost += 1
            return
        robots = (str(entry.payload.get(key)) for key in ("robot", "other"))
        if tags := [tag for robot in robots for tag in self._tags.get(robot, ())]:
            entry = replace(entry, payload=entry.payload | {"tags": tags})
        self._unwritten.append(entry)

    def problems(self) -> list[str]:
        of_field = self.snapshot.problems if self.snapshot else []
        return [
            *of_field,
            *self.database.problems,
            *self.input_problems,
            *filter(None, [self._write_problem]),
        ]

    def robot_names(self, playfield: str) -> RobotNames:
        assert self.snapshot
        return RobotNames(
            self.snapshot.playfields[playfield], self.snapshot.robots, self.fields[playfield].robots
        )

    def pose_time(self, playfield: str) -> float:
        field = self.fields[playfield]
        return field.stamp_at(self.clock()) if field.history and not self._simulated else self._pose_clock()

    def active_drives(self) -> list[Drive]:
        return sorted(
            (drive for field in self.fields.values() for drive in field.drives()), key=lambda d: d.id
        )

    def flush(self) -> list[Event]:
        """The events that reached the disk. While it is full they wait in memory. One thread calls this."""
        now = self.clock()
        with self.lock:
            self._pass_time(now)
            races = self.races.unsaved()
            if not (self._unwritten or self.unwritten_drives or races) or 0 < self._retry_at - now <= RETRY_S:
                return []
            entries = list(self._unwritten)
            drives = [StoredDrive.of(each, each.phase == "ended") for each in self.unwritten_drives.values()]
        events: list[Event] = []
        try:
            events = self.events.append(entries) if entries else []
            self._wrote(len(entries))
            if drives:
                self.drives.save(drives)
            self._saved(drives)
            for race in races:
                self.races.files.save(race)
                with self.lock:
                    self.races.saved(race)
            self._write_problem = None
        except StorageFailed as error:
            if not self._write_problem:
                logger.error("%s", error)
            self._write_problem, self._retry_at = f"{error}; new events wait in memory", now + RETRY_S
        with self.written:
            self.written.notify_all()
        return events

    def close(self) -> None:
        with self.lock:
            for field in self.fields.values():
                field.abandon_drives("the daemon stopped")
            self.races.stop_all(self._pose_clock(), "the daemon stopped")
            for entry in self._notices.due(math.inf):
                self.emit(entry)
        self._retry_at = 0.0
        self.flush()
        self.database.close()

    def _observe(self, entry: Entry) -> None:
        self.emit(entry)
        self.races.hear(entry)

    def _field(self, name: str) -> FieldWatch:
        if name not in self.fields:
            self.fields[name] = FieldWatch(name, self._outlet)
        return self.fields[name]

    def _hear(
        self, robot: str | None, received: float, topic: str, values: dict[str, Any], told: Command
    ) -> None:
        self.inputs.append(Input(received, robot, topic, values))
        for field in self.fields.values():
            if robot:
                field.hear(robot, Command(field.stamp_at(received), told.twist, told.has_scale))

    def _pass_time(self, now: float) -> None:
        self.follow()
        for entry in self._notices.due(now):
            self.emit(entry)
        for field in self.fields.values():
            field.notice_silence(now)
        while self.inputs and self.inputs[0].received < now - RING_S:
            self.inputs.popleft()
        # Those that are nearly due come too, so that a class of robots shares one write to the disk.
        if now - next(iter(self._checkpoints.values()), now) > CHECKPOINT_S:
            oldest = islice(self._checkpoints.items(), MAX_CHECKPOINTS_AT_ONCE)
            due = {drive_id for drive_id, saved_at in oldest if now - saved_at > CHECKPOINT_S / 2}
            for field in self.fields.values():
                for drive in field.drives(due):
                    self._keep_drive(drive)

    def _wrote(self, count: int) -> None:
        with self.lock:
            del self._unwritten[:count]
            if self._lost and count:
                label = f"{self._lost} events were lost while the journal could not be written"
                self.emit(Entry("events_lost", self._pose_clock(), {"label": label, "count": self._lost}))
                self._lost = 0

    def _saved(self, drives: list[StoredDrive]) -> None:
        with self.lock:
            for saved in drives:
                waiting = self.unwritten_drives.get(saved.id)
                if waiting and (waiting.phase != "ended" or saved.graph.phase == "ended"):
                    del self.unwritten_drives[saved.id]

    def _keep_drive(self, drive: Drive) -> None:
        self._checkpoints.pop(drive.id, None)
        if drive.phase != "ended":
            self._checkpoints[drive.id] = self.clock()
        self.unwritten_drives.pop(drive.id, None)  # so that they stay in order of their last change
        self.unwritten_drives[drive.id] = drive
        if self._write_problem and len(self.unwritten_drives) > MAX_UNWRITTEN_DRIVES:
            del self.unwritten_drives[next(iter(self.unwritten_drives))]

    def _new_drive_id(self) -> str:
        """From the clock, so that ids stay unique even when the disk cannot say which were used."""
        self._last_drive_ms = max(self._last_drive_ms + 1, round(self.clock() * 1000))
        return f"d{self._last_drive_ms:011x}"
