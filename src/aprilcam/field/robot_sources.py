"""Which playfield publishes each robot, since its topics and tf frame can have only one source."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from aprilcam.poses import FusedFrame

HANDOVER_S = 2.0  # unseen for this long, a robot may have been carried to another playfield
CONFLICT_S = 10.0  # the longer wait when two robots are known to carry the tag
MAX_IDLE_SOURCES = 200


@dataclass
class _Source:
    playfield: str
    seen_at: float
    other: str = ""
    other_seen_at: float = -math.inf
    conflict_until: float = -math.inf


@dataclass(frozen=True)
class TagConflict:
    robot: str
    playfield: str
    other_playfield: str

    def __str__(self) -> str:
        return (
            f"{self.robot} is on both {self.playfield} and {self.other_playfield}; "
            f"its topics and frame follow the one on {self.playfield}"
        )


class RobotSources:
    """The first playfield to see a robot keeps it. One thread calls `select`; any may read."""

    def __init__(self, clock: Callable[[], float], on_conflict: Callable[[TagConflict], None]) -> None:
        self._clock, self._on_conflict = clock, on_conflict
        self._sources: dict[str, _Source] = {}
        self._prune_at = -math.inf

    def select(self, playfield: str, fused: FusedFrame) -> FusedFrame:
        """The frame, with only the robots that this playfield publishes left in `captured`."""
        now = self._clock()
        if now >= self._prune_at:
            self._prune(now)
        elsewhere = {name for name in fused.states.names if not self._claim(name, playfield, now)}
        if not elsewhere:
            return fused
        return replace(fused, captured=[states.without(elsewhere) for states in fused.captured])

    def playfield_of(self, robot: str) -> str | None:
        source = self._sources.get(robot)
        return source.playfield if source else None

    def conflicts(self) -> list[TagConflict]:
        return [
            TagConflict(robot, source.playfield, source.other)
            for robot, source in self._sources.copy().items()
            if self._clock() < source.conflict_until
        ]

    def _prune(self, now: float) -> None:
        """The latest to leave are kept, so that a hidden robot's path stays with its playfield."""
        self._prune_at = now + CONFLICT_S
        idle = [(it.seen_at, robot) for robot, it in self._sources.items() if now - it.seen_at > CONFLICT_S]
        for _, robot in sorted(idle)[:-MAX_IDLE_SOURCES]:
            del self._sources[robot]

    def _claim(self, robot: str, playfield: str, now: float) -> bool:
        source = self._sources.get(robot)
        if source and source.playfield == playfield:
            # The other playfield saw it between two close sightings here, so there are two of it.
            if now - HANDOVER_S < source.seen_at <= source.other_seen_at:
                if now >= source.conflict_until:
                    self._on_conflict(TagConflict(robot, playfield, source.other))
                source.conflict_until = now + CONFLICT_S
            source.seen_at = now
        elif source and now < max(source.seen_at + HANDOVER_S, source.conflict_until):
            source.other, source.other_seen_at = playfield, now
            return False
        else:
            self._sources[robot] = _Source(playfield, now)
        return True
