"""One race under way. Each robot's clock starts when it crosses the first gate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aprilcam.journal.races.records import Race, RaceSplit, RaceStanding


def lap_of(gates: list[str], laps: int) -> list[str]:
    """The gates to pass after the start. One lap ends at the last gate listed; more go back to the first."""
    is_open_circuit = len(gates) == 1 or (laps > 1 and gates[-1] != gates[0])
    return gates[1:] + gates[:1] * is_open_circuit


@dataclass
class _Run:
    started_at: float
    sign: int  # of its crossing at the start
    owed: int = 0  # times that it has gone back through a lone gate
    splits: list[RaceSplit] = field(default_factory=list)
    penalties: int = 0


class RaceTiming:
    """`announce` takes an event's type, time, label and details."""

    def __init__(self, rules: Race, announce: Callable[..., None]) -> None:
        self.rules = rules
        self._announce = announce
        self._lap = lap_of(rules.gates, rules.laps)
        self._runs: dict[str, _Run] = {}

    @property
    def everyone_finished(self) -> bool:
        runs = [self._runs.get(robot) for robot in self.rules.robots]
        return bool(runs) and all(run and self._finished(run) for run in runs)

    def cross(self, robot: str, gate: str, sign: int, stamp: float) -> bool:
        """Whether that changed the standings."""
        run, rules = self._runs.get(robot), self.rules
        if (rules.robots and robot not in rules.robots) or (run and self._finished(run)):
            return False
        if run and gate == self._next_gate(run):
            if len(self._lap) > 1 or gate != rules.gates[0] or self._went_round(run, sign):
                self._pass(robot, run, gate, stamp)
                return True
            if run.splits or sign == run.sign:
                return False
        # Until it has passed another gate it is still lining up, so the latest crossing is its start.
        if gate == rules.gates[0] and not (run and run.splits):
            self._runs[robot] = _Run(max(stamp, rules.started_at), sign)
            return True
        return False

    def enter(self, robot: str, zone: str, stamp: float) -> bool:
        run = self._runs.get(robot)
        if not run or zone not in self.rules.penalty_zones or stamp < run.started_at:
            return False
        if self._finished(run) and stamp > run.started_at + run.splits[-1].time_s:
            return False
        run.penalties += 1
        label = f"{robot} got a penalty of {self.rules.penalty_s:g} s in {zone}"
        self._announce("race_penalty", stamp, label, robot=robot, zone=zone)
        return True

    def rename(self, new_names: Mapping[str, str]) -> None:
        self._runs = {new_names.get(robot, robot): run for robot, run in self._runs.items()}
        robots = [new_names.get(robot, robot) for robot in self.rules.robots]
        self.rules = self.rules.model_copy(update={"robots": robots})

    def result(self) -> Race:
        """Whoever has passed more gates leads, and among those whoever took less time."""
        order = sorted(self._runs.items(), key=lambda item: (-len(item[1].splits), self._time_s(item[1])))
        standings = [self._standing(rank, *entry) for rank, entry in enumerate(order, 1)]
        return self.rules.model_copy(update={"standings": standings})

    @staticmethod
    def _went_round(run: _Run, sign: int) -> bool:
        """With a lone gate there is no order to keep, so each crossing backward undoes one forward."""
        if sign != run.sign or run.owed:
            run.owed -= sign * run.sign
            return False
        return True

    def _pass(self, robot: str, run: _Run, gate: str, stamp: float) -> None:
        lap = len(run.splits) // len(self._lap) + 1
        run.splits.append(RaceSplit(gate=gate, lap=lap, time_s=stamp - run.started_at))
        if len(run.splits) % len(self._lap) == 0:
            lap_s = self._lap_times(run)[-1]
            details: dict[str, Any] = {"robot": robot, "lap": lap, "lap_s": round(lap_s, 4)}
            self._announce("lap_completed", stamp, f"{robot} completed lap {lap} in {lap_s:.3f} s", **details)
        if self._finished(run):
            time_s = self._time_s(run)
            label = f"{robot} finished {self.rules.name} in {time_s:.3f} s"
            self._announce("race_finished", stamp, label, robot=robot, time_s=round(time_s, 4))

    def _finished(self, run: _Run) -> bool:
        return len(run.splits) == len(self._lap) * self.rules.laps

    def _next_gate(self, run: _Run) -> str:
        return self._lap[len(run.splits) % len(self._lap)]

    def _time_s(self, run: _Run) -> float:
        return (run.splits[-1].time_s if run.splits else 0.0) + run.penalties * self.rules.penalty_s

    def _lap_times(self, run: _Run) -> list[float]:
        ends = [split.time_s for split in run.splits[len(self._lap) - 1 :: len(self._lap)]]
        return [end - start for start, end in zip([0.0, *ends], ends, strict=False)]

    def _standing(self, rank: int, robot: str, run: _Run) -> RaceStanding:
        laps = self._lap_times(run)
        return RaceStanding(
            rank=rank,
            robot=robot,
            finished=self._finished(run),
            laps=len(laps),
            started_at=run.started_at,
            time_s=self._time_s(run),
            penalties=run.penalties,
            penalty_s=run.penalties * self.rules.penalty_s,
            lap_times_s=laps,
            best_lap_s=min(laps, default=None),
            next_gate=None if self._finished(run) else self._next_gate(run),
            splits=run.splits,
        )
