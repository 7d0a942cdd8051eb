"""Turns what one robot was seen to do into events, and into moments of its drive."""

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

from aprilcam.journal.cues import Moment
from aprilcam.journal.drive import Drive
from aprilcam.journal.entries import Entry
from aprilcam.journal.track import Sample


class Reporter:
    def __init__(self, robot: str, playfield: str, emit: Callable[[Entry], None]) -> None:
        self.robot = robot
        self.playfield = playfield
        self.drive: Drive | None = None
        self.samples: deque[Sample] = deque(maxlen=128)
        self._emit = emit

    def sample_at(self, stamp: float) -> Sample:
        """The sample at an event's own time, since debouncing reports it some frames later."""
        return next((at for at in reversed(self.samples) if at.timestamp <= stamp), self.samples[0])

    def report(self, kind: str, stamp: float, deed: str, **details: Any) -> Moment | None:
        at, drive, label = self.sample_at(stamp), self.drive, f"{self.robot} {deed}"
        payload = {"label": label, "robot": self.robot, "playfield": self.playfield}
        details = {"x_cm": round(at.x_cm, 1), "y_cm": round(at.y_cm, 1)} | details
        if drive:
            details |= {"drive_id": drive.id, "drive_t_s": round(max(0.0, stamp - drive.started_at), 3)}
        self._emit(Entry(kind, stamp, payload | details, drive.coupling.overall if drive else None))
        return self.observe(kind, stamp, deed)

    def observe(self, kind: str, stamp: float, deed: str) -> Moment | None:
        return self.drive.cues.observe(kind, stamp, f"{self.robot} {deed}") if self.drive else None

    def expect(self, key: Hashable, kind: str, stamp: float, deed: str, within_s: float) -> None:
        if self.drive and key not in self.drive.cues.open:
            self.drive.cues.expect(key, kind, stamp, f"{self.robot} {deed}", within_s)

    def settle(self, key: Hashable, confirmed: bool, answer: Moment | None = None) -> None:
        if self.drive:
            self.drive.cues.settle(key, confirmed, answer)

    def withdraw(self, key: Hashable) -> None:
        if self.drive:
            self.drive.cues.open.pop(key, None)
