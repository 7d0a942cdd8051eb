"""What callers get back about races."""

from typing import Annotated

from pydantic import Field

from aprilcam.model.records import Record, Seconds

MAX_LAPS = 200
MAX_GATES = 50

Laps = Annotated[int, Field(ge=1, le=MAX_LAPS)]
PenaltySeconds = Annotated[float, Field(ge=0, le=3600)]


class RaceSplit(Record):
    gate: str
    lap: int
    time_s: Seconds


class RaceStanding(Record):
    """`time_s` includes penalties; splits and lap times do not."""

    rank: int
    robot: str
    finished: bool
    laps: int
    started_at: Seconds
    time_s: Seconds
    penalties: int
    penalty_s: Seconds
    lap_times_s: list[Seconds]
    best_lap_s: Seconds | None
    next_gate: str | None
    splits: list[RaceSplit]


class Race(Record):
    number: int
    name: str
    playfield: str
    running: bool
    gates: list[str]
    laps: int
    penalty_zones: list[str]
    penalty_s: Seconds
    robots: list[str]
    started_at: Seconds
    outcome: str | None = None
    standings: list[RaceStanding] = []
