"""What a robot has been told to do, and how closely it does it."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

HOLD_S = 0.5  # robots' own watchdogs stop them after about this long without a command
RESPONSE_S = 0.3  # a robot may take this long to follow a change without losing coupling
LEVER_CM = 10.0  # turns weigh as much as the speed of a point this far from the axis
MIN_COMMAND_CM_S = 1.0
STICK_DEAD_ZONE = 0.15
RECENT_S = 2.0


class Twist(NamedTuple):
    """In the robot's frame, all three in cm/s."""

    forward: float = 0.0
    left: float = 0.0
    turn: float = 0.0

    @property
    def manoeuvre(self) -> str:
        forward, left, turn = map(abs, self)
        if math.hypot(*self) < MIN_COMMAND_CM_S:
            return "stop"
        if turn > 2 * max(forward, left):
            return "turn left" if self.turn > 0 else "turn right"
        if left > forward:
            return "slide left" if self.left > 0 else "slide right"
        return "drive forward" if self.forward > 0 else "reverse"

    def directions(self, dead_zone: float) -> "Twist":
        return Twist(*(math.copysign(LEVER_CM, part) if abs(part) > dead_zone else 0.0 for part in self))


class Command(NamedTuple):
    stamp: float
    twist: Twist
    has_scale: bool = True  # a joystick gives a direction but no speed

    @classmethod
    def of_velocity(cls, stamp: float, forward_cm_s: float, left_cm_s: float, turn_rad_s: float) -> "Command":
        return cls(stamp, Twist(forward_cm_s, left_cm_s, turn_rad_s * LEVER_CM))

    @classmethod
    def of_stick(cls, stamp: float, axes: Sequence[float]) -> "Command":
        """The left stick, as teleop_twist_joy reads it by default."""
        turn, forward = (*axes, 0.0, 0.0)[:2]
        return cls(stamp, Twist(forward, 0.0, turn).directions(STICK_DEAD_ZONE), has_scale=False)

    def comparable(self, observed: Twist) -> Twist:
        return observed if self.has_scale else observed.directions(2 * MIN_COMMAND_CM_S)


class Commands:
    def __init__(self) -> None:
        self._recent: deque[Command] = deque(maxlen=256)
        self._has_velocity_commands = False

    def add(self, command: Command) -> None:
        # Where a stick is turned into cmd_vel, only cmd_vel reflects the enable button.
        self._has_velocity_commands |= command.has_scale
        if command.has_scale != self._has_velocity_commands or not math.isfinite(sum(command.twist)):
            return
        recent = self._recent
        recent.append(command)
        while len(recent) > 1 and recent[1].stamp <= command.stamp - RESPONSE_S:
            recent.popleft()

    def in_force(self, stamp: float) -> Command | None:
        return self._recent[-1] if self._recent and stamp - self._recent[-1].stamp < HOLD_S else None

    def delayed_twist(self, stamp: float) -> Twist:
        then = stamp - RESPONSE_S
        for command in reversed(self._recent):
            if command.stamp <= then:
                return command.twist if then - command.stamp < HOLD_S else Twist()
        return Twist()


def agreement(observed: Sequence[float], expected: Sequence[float]) -> tuple[float, float]:
    """How much of the larger motion the two share, and how large that is."""
    size = max(math.hypot(*observed), math.hypot(*expected))
    return max(0.0, size - math.dist(observed, expected)), size


class Coupling:
    """The share of motion both commanded and seen: 1 when obeyed, 0.5 at half speed, 0 when stuck."""

    def __init__(self) -> None:
        self._shared = self._size = self._recent_shared = self._recent_size = 0.0

    def add(self, observed: Twist, commanded: Twist, earlier: Twist, elapsed_s: float) -> None:
        expected = commanded if commanded == earlier else _nearest_between(earlier, commanded, observed)
        shared, size = agreement(observed, expected)
        kept = math.exp(-elapsed_s / RECENT_S)
        self._shared += shared * elapsed_s
        self._size += size * elapsed_s
        if size:
            self._recent_shared = self._recent_shared * kept + shared
            self._recent_size = self._recent_size * kept + size

    @property
    def overall(self) -> float | None:
        return self._shared / self._size if self._size else None

    @property
    def recent(self) -> float | None:
        return self._recent_shared / self._recent_size if self._recent_size else None


def _nearest_between(start: Twist, end: Twist, point: Twist) -> Sequence[float]:
    along = [b - a for a, b in zip(start, end, strict=True)]
    reached = sum((p - a) * step for p, a, step in zip(point, start, along, strict=True))
    share = min(1.0, max(0.0, reached / max(sum(step * step for step in along), 1e-12)))
    return [a + share * step for a, step in zip(start, along, strict=True)]
