"""A playfield's robots, and which of them a batch of frames could make an event for.

Most robots, on most frames, just go on as they were. Array arithmetic finds those, and their states wait in a
buffer until one is needed or the buffer is full. Only the others are followed frame by frame.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from aprilcam.journal.commands import LEVER_CM
from aprilcam.journal.layout import CourseLayout, Floats
from aprilcam.journal.robot_watch import MIN_MOTION_CM_S, RobotWatch
from aprilcam.journal.state_frames import STATE_COLUMNS, StateFrame
from aprilcam.journal.zone_watch import FORESIGHT_S

BUFFERED_FRAMES = 256
FORGET_ROBOT_S = 600.0
MAX_GONE_ROBOTS = 200


class Roster:
    """Each robot has a column of the buffer until it is gone from view."""

    def __init__(self, new_robot: Callable[[str], RobotWatch]) -> None:
        self.robots: dict[str, RobotWatch] = {}
        self.columns: dict[str, int] = {}
        self.names: list[str] = []  # of each column; empty where its robot is gone
        self._new_robot = new_robot
        self._gone: dict[str, RobotWatch] = {}  # oldest first
        self._stamps = np.zeros(BUFFERED_FRAMES)
        self.restart()

    def restart(self) -> None:
        """Empties the buffer and closes up its columns. Every robot is followed through the next batch."""
        for name in self.columns:
            self.current(name)
        self.names = [name for name in self.robots if name not in self._gone]
        self.columns = {name: column for column, name in enumerate(self.names)}
        self._states = np.full((BUFFERED_FRAMES, len(self.names), len(STATE_COLUMNS)), np.nan)
        self._leeways = np.zeros((4, len(self.names)))  # x, y, radius, and whether it is on a drive
        self._read = [0] * len(self.names)  # the frames that each robot has been given
        self._count = 0
        self._order: tuple[list[str], list[int] | slice] = [], []

    def add(self, frames: Sequence[StateFrame]) -> Floats:
        """The batch as frames x columns x STATE_COLUMNS, with NaN where a robot is not seen."""
        if self._count + len(frames) > BUFFERED_FRAMES:
            self.restart()
        for row, frame in enumerate(frames, self._count):
            if frame.names != self._order[0]:
                self._order = frame.names, self._columns_of(frame.names)
            self._stamps[row], self._states[row, self._order[1]] = frame.stamp, frame.table
        return self._states[self._count : self._count + len(frames), : len(self.names)]

    def unsettled(self, batch: Floats) -> list[str]:
        """Those that the batch takes out of their leeway or out of view, or that start or stop in it."""
        (x, y, _, vx, vy, turn), (x0, y0, radius, driving) = (
            batch.transpose(2, 0, 1),
            self._leeways[:, : batch.shape[1]],
        )
        speed = np.hypot(vx, vy)
        within = np.hypot(x - x0, y - y0) + speed * FORESIGHT_S < radius
        settled = (within & ((np.hypot(speed, turn * LEVER_CM) > MIN_MOTION_CM_S) == driving)).all(axis=0)
        return [name for name, calm in zip(self.names, settled.tolist(), strict=True) if name and not calm]

    def finish(self, frames: int, followed: Sequence[str], layout: CourseLayout) -> None:
        """After a batch, of which the `followed` robots have been given every frame."""
        self._count += frames
        stamp = float(self._stamps[self._count - 1])
        for name in followed:
            robot, column = self.robots[name], self.columns[name]
            self._read[column] = self._count
            self._leeways[:, column] = *robot.latest[1:3], robot.leeway_cm(layout), bool(robot.reporter.drive)
            if robot.is_gone(stamp):
                self._retire(name)
        while self._gone:
            name, robot = next(iter(self._gone.items()))
            if len(self._gone) <= MAX_GONE_ROBOTS and stamp - robot.latest.timestamp <= FORGET_ROBOT_S:
                break
            del self._gone[name], self.robots[name]

    def current(self, name: str) -> RobotWatch:
        """The robot, brought up to the end of the last batch."""
        robot, column = self.robots[name], self.columns.get(name)
        if column is not None and self._read[column] < self._count:
            rows = slice(self._read[column], self._count)
            robot.skip(self._stamps[rows], self._states[rows, column])
            self._read[column] = self._count
        return robot

    def unsettle(self, name: str) -> None:
        """It is followed through the next batch."""
        if (column := self.columns.get(name)) is not None:
            self._leeways[2, column] = 0

    @contextmanager
    def changing(self) -> Iterator[dict[str, RobotWatch]]:
        """For a change to the robots' names or to the watches themselves."""
        self.restart()
        yield self.robots
        self.columns, self._gone = {}, {}
        self.restart()

    def place(self, name: str, states: Floats) -> complex:
        """Where it is in one frame of a batch, or else where it was last seen."""
        column = self.columns.get(name)
        if column is None or math.isnan(states[column, 0]):
            return self.robots[name].place
        return complex(*states[column, :2])

    def _columns_of(self, names: list[str]) -> list[int] | slice:
        for name in names:
            if name not in self.columns:
                self.robots[name] = self._gone.pop(name) if name in self._gone else self._new_robot(name)
                self.columns[name] = len(self.names)
                self.names.append(name)
                self._read.append(self._count)
        if (more := 2 * len(self.names) - self._states.shape[1]) > len(self.names):
            self._states = np.pad(self._states, ((0, 0), (0, more), (0, 0)), constant_values=np.nan)
            self._leeways = np.pad(self._leeways, ((0, 0), (0, more)))
        return slice(len(names)) if names == self.names else [self.columns[name] for name in names]

    def _retire(self, name: str) -> None:
        self.names[self.columns.pop(name)], self._order = "", ([], [])
        if (robot := self.robots[name]).has_appeared:
            robot.shrink()
            self._gone[name] = robot
        else:
            del self.robots[name]
