"""Writing one take, so that a crash or a full disk leaves all that was flushed."""

import shutil
from contextlib import suppress
from pathlib import Path

from aprilcam.errors import AprilCamError, StorageFailed
from aprilcam.model.disk_room import require_room
from aprilcam.model.robot_states import RobotStates
from aprilcam.takes.bag_reader import BagReader
from aprilcam.takes.bag_writer import BagMessage, BagWriter, unindexed_ending
from aprilcam.takes.folders import SUMMARY_FILE, new_folder, read_summary, stored_summary, write_summary
from aprilcam.takes.messages import FIELD, POSE_TABLE, pose_messages, table_message, text_message, to_ns
from aprilcam.takes.pose_rows import COLUMNS, PoseRows
from aprilcam.takes.records import TakeSummary
from aprilcam.takes.take import TakeField

FLUSH_S = 0.5
MAX_DURATION_S = 6 * 3600.0
MAX_PROBLEMS = 20
# Given back if something else fills the disk, to make room for the summary that says what happened.
_RESERVE_FILE, _RESERVE_BYTES = ".reserve", 256 * 1024


class TakeWriter:
    """Once `summary.state` is no longer "recording", the take is closed."""

    def __init__(
        self, folder: Path, namespace: str, started_at: float, pictures: bool = False, durable: bool = True
    ) -> None:
        self.folder, self.namespace = new_folder(folder), namespace.rstrip("/")
        self.frames = 0
        self.summary = TakeSummary(
            name=folder.name,
            path=str(folder.absolute()),
            state="recording",
            started_at=started_at,
            pictures=pictures,
        )
        self._messages: list[BagMessage] = []
        self._rows = PoseRows()
        try:
            require_room(folder, _RESERVE_BYTES)
            (folder / _RESERVE_FILE).write_bytes(bytes(_RESERVE_BYTES))
            self._bag = BagWriter(folder, durable)
            self._bag.write()
            self._describe()
        except (OSError, StorageFailed) as error:
            shutil.rmtree(folder)
            raise StorageFailed(f"cannot start a take in {folder}: {_cause(error)}") from error

    def add(self, message: BagMessage) -> None:
        self._messages.append(message)

    def add_field(self, field: TakeField) -> None:
        text = field.model_dump_json(exclude_unset=True)
        self.add(text_message(f"{self.namespace}/{FIELD}", to_ns(self.summary.started_at), text))

    def add_poses(self, playfield: str, frame: str, states: RobotStates, time: float) -> None:
        self._messages += pose_messages(self.namespace, states, frame, to_ns(time))
        self._rows.add(playfield, states)

    def note(self, problem: str) -> None:
        if problem not in self.summary.problems:
            self._update(problems=[*self.summary.problems[: MAX_PROBLEMS - 1], problem])

    def flush(self, now: float, describe: bool = True) -> None:
        messages, self._messages, rows = self._messages, [], self._rows.take()
        topic = f"{self.namespace}/{POSE_TABLE}"
        table = [table_message(topic, to_ns(now), rows, self._rows.robots, COLUMNS)] if len(rows) else []
        try:
            self._bag.write(messages, table)
            duration_s = max(self.summary.duration_s, now - self.summary.started_at)
            self._update(duration_s=duration_s, frames=self.frames, robots=self._rows.summaries())
            if describe:
                self._describe()
            require_room(self.folder, 0)  # afterwards, so that the frames that have come are kept
        except (OSError, StorageFailed) as error:
            self.note(f"recording ended after {self.summary.duration_s:.1f} s: {_cause(error)}")
            self._close("interrupted")

    def finish(self, now: float) -> TakeSummary:
        if self.summary.state == "recording":
            self.flush(now)
        if self.summary.state == "recording":
            with suppress(OSError):  # every message is there without it
                self._bag.add_index()
            self._close("complete")
        return self.summary

    def _close(self, state: str) -> None:
        self._update(state=state)
        try:
            (self.folder / _RESERVE_FILE).unlink()
            self._describe()
        except (OSError, StorageFailed) as error:
            self.note(f"its summary could not be stored: {_cause(error)}")
        self._bag.close()

    def _update(self, **changes: object) -> None:
        self.summary = self.summary.model_copy(update=changes)

    def _describe(self) -> None:
        self._update(size_bytes=self._bag.size)
        self._bag.write_metadata()
        write_summary(self.folder, self.summary)


def close_crashed(folder: Path) -> list[TakeSummary]:
    """Marks the takes whose recorder died, and cuts off any write that it left half done."""
    closed = []
    for take in (file.parent for file in folder.glob(f"*/{SUMMARY_FILE}")):
        with suppress(AprilCamError, OSError):  # listing the takes says what is wrong with this one
            if stored_summary(take).state != (summary := read_summary(take)).state:
                (take / _RESERVE_FILE).unlink(missing_ok=True)
                bag = BagReader(take)
                with bag.path.open("r+b") as file:
                    file.seek(bag.whole_until)
                    file.write(unindexed_ending())
                    file.truncate()
                write_summary(take, summary)
                closed.append(summary)
    return closed


def _cause(error: BaseException) -> str:
    return getattr(error.__cause__ or error, "strerror", None) or str(error)
