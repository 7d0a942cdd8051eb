"""Where each robot was last seen. Frames arrive on the pose thread, so taking one in does almost nothing."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aprilcam.field.places.records import Robot
from aprilcam.field.routes.rules import REMEMBER_LOST_S
from aprilcam.model.records import Point
from aprilcam.model.robot_states import RobotStates

LOST_AFTER_S = 0.3  # of frames without the robot
SILENT_AFTER_S = 1.5  # without any frame
MAX_DEPARTED = 200  # on each playfield
TRAIL_S = 20.0
_TRAIL_STEP_S = 0.1


@dataclass(frozen=True)
class _Frame:
    states: RobotStates
    received: float
    aged_from: float


class Sightings:
    def __init__(
        self, clock: Callable[[], float] = time.monotonic, age_clock: Callable[[], float] | None = None
    ) -> None:
        """Ages may be on a simulated clock, which can stand or go back. Loss and timeouts never are."""
        self._age_clock = age_clock or clock
        self.clock = clock
        self._latest: dict[str, _Frame] = {}
        self._departed: dict[str, dict[str, _Frame]] = {}  # the longest gone first
        self._trails: dict[str, deque[tuple[float, list[str], Any]]] = {}
        self._arrival = threading.Condition()

    def add(self, playfield: str, states: RobotStates) -> None:
        with self._arrival:
            before, departed = self._latest.get(playfield), self._departed.setdefault(playfield, {})
            if before and before.states.names != states.names:
                gone = set(before.states.names).difference(states.names)
                departed.update(dict.fromkeys(gone, before))
                for name in departed.keys() & states.names:
                    del departed[name]
            while len(departed) > MAX_DEPARTED:
                name, frame = next(iter(departed.items()))
                if self.clock() - frame.received < REMEMBER_LOST_S:  # routes still go round it
                    break
                del departed[name]
            self._latest[playfield] = _Frame(states, self.clock(), self._age_clock())
            self._arrival.notify_all()
            if playfield not in self._trails:
                self._trails[playfield] = deque(maxlen=round(TRAIL_S / _TRAIL_STEP_S))
            trail, now = self._trails[playfield], self.clock()
            if not trail or now - trail[-1][0] >= 0.9 * _TRAIL_STEP_S:
                trail.append((now, states.names, states.positions))

    def trails(self, playfield: str) -> list[list[list[float]]]:
        """Where robots have lately driven, as lines. One ends where its robot was out of view."""
        with self._arrival:
            frames = [each for each in self._trails.get(playfield, ()) if self.clock() - each[0] < TRAIL_S]
        lines: list[list[list[float]]] = []
        latest: dict[str, tuple[float, list[list[float]]]] = {}
        for received, names, positions in frames:
            for name, at in zip(names, positions.tolist(), strict=True):
                seen_at, line = latest.get(name, (-math.inf, []))
                if received - seen_at > SILENT_AFTER_S:
                    lines.append(line := [at])
                elif math.dist(line[-1], at) > 0.2:
                    line.append(at)
                latest[name] = received, line
        return [line for line in lines if len(line) > 1]

    def wait_for_frame(self, timeout_s: float) -> None:
        with self._arrival:
            self._arrival.wait(timeout_s)

    def names(self, playfield: str) -> set[str]:
        with self._arrival:
            latest = self._latest.get(playfield)
            return {*self._departed.get(playfield, ()), *(latest.states.names if latest else ())}

    def robot(self, playfield: str, name: str) -> Robot:
        with self._arrival:
            latest = self._latest.get(playfield)
            in_view = latest is not None and name in latest.states.names
            frame = latest if in_view else self._departed.get(playfield, {}).get(name)
        if frame is None or latest is None:
            return Robot(name=name, playfield=playfield, seen=False, status="lost")
        seen = self.clock() - frame.received < (SILENT_AFTER_S if in_view else LOST_AFTER_S)
        states, row = frame.states, frame.states.names.index(name)
        (x, y), (east, north) = states.positions[row].tolist(), states.velocities[row].tolist()
        z, roll, pitch = states.off_plane().get(name, (None, None, None))
        return Robot(
            name=name,
            playfield=playfield,
            seen=seen,
            status="seen" if seen else "lost",
            world=Point(x=x, y=y),
            yaw_rad=float(states.yaws[row]),
            heading_rad=math.atan2(north, east) if seen and (east or north) else None,
            speed=math.hypot(east, north) if seen else None,
            turn_rate_rad_s=float(states.turn_rates[row]) if seen else None,
            timestamp=states.stamp,
            age_s=max(self._age_clock() - frame.aged_from, 0.0),
            world_z=z,
            roll_rad=roll,
            pitch_rad=pitch,
        )
