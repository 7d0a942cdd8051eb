"""Keeps a take and a race under way through the kills of `benchmarks.soak chaos`, and checks them after."""

import math
import time
from collections import Counter
from pathlib import Path

from rosbags.rosbag2 import Reader

import aprilcam
from aprilcam.errors import ConnectionFailed, InvalidArgument
from aprilcam.journal.races.records import MAX_LAPS

SAME_CM = 1e-6
LOSS_S = 1.0  # what a take may lose before a kill


class Trials:
    def __init__(self, client, counts: Counter[str], faults: list[str]) -> None:
        self._client, self._counts, self._faults = client, counts, faults
        self._started: dict[str, float] = {}  # when each take's caller was answered
        self._asked = 0
        self._stopped_at = math.inf

    def draw_gates(self) -> None:
        for name, x in (("west", -8), ("east", 8)):
            self._client.draw_gate("table-1", "course", name, [[x, 45], [x, -45]])

    def keep_going(self) -> bool:
        """Whether both were under way already."""
        client = self._client
        try:
            recording = any(take.state == "recording" for take in client.list_takes()[:1])
            if not recording:
                self._asked += 1
                take = client.start_recording(f"take-{self._asked}")
                self._started[take.name] = time.time()
            racing = (race := client.get_race(playfield="table-1")) and race.running
            if not racing:
                client.start_race(["west", "east"], laps=MAX_LAPS, playfield="table-1")
        except (ConnectionFailed, InvalidArgument):  # a process is away, or has just come back
            return False
        return bool(recording and racing)

    def stop(self) -> None:
        self._stopped_at = time.time()
        self._client.stop_recording()
        self._client.stop_race("table-1")

    def check_takes(
        self, poses: dict[tuple[str, float], tuple[float, float]], kills: list[tuple[float, str]]
    ) -> None:
        """`poses` are those heard live, in metres. A kill is its time and the process's name."""
        takes, worst_s = {take.name: take for take in self._client.list_takes()}, 0.0
        self._faults += [f"{name} was lost" for name in self._started.keys() - takes.keys()]
        for name in self._started.keys() & takes.keys():
            take, start = takes[name], self._started[name]
            end = min([at for at, whose in kills if whose == "journal" and at > start] + [self._stopped_at])
            if (take.state == "complete") != (end == self._stopped_at) or take.state == "recording":
                self._faults.append(f"{name} is {take.state}: {take.problems}")
            table = aprilcam.load_take(take.path)
            with Reader(Path(take.path)) as bag:
                if sum(it.topic.endswith("/pose") for it, _, _ in bag.messages()) < len(table):
                    self._faults.append(f"rosbags does not read all of {name}")
            held = {(row.robot, round(row.timestamp, 4)): (row.x_cm, row.y_cm) for row in table.itertuples()}
            ends = [end, *(at for at, whose in kills if whose == "field")]
            for key, (x, y) in poses.items():
                if not start < key[1] < end:
                    continue
                if key not in held:
                    before_kill_s = min(at - key[1] for at in ends if at > key[1])
                    worst_s = max(worst_s, before_kill_s)
                    if before_kill_s >= LOSS_S:
                        at, whose = max((each for each in kills if each[0] < key[1]), default=(start, "none"))
                        self._faults.append(f"{name} lost a pose {key[1] - at:.0f} s after a kill ({whose})")
                    self._counts[
                        f"take poses lost {'within' if before_kill_s < LOSS_S else 'over'} 1 s before a kill"
                    ] += 1
                elif math.dist(held[key], (100 * x, 100 * y)) > SAME_CM:
                    self._faults.append(f"{name} holds another pose than was published")
                else:
                    self._counts["take poses checked"] += 1
            self._counts[f"takes {take.state}"] += 1
        print(f"the earliest pose missing from a take was stamped {worst_s:.2f} s before a kill")

    def check_races(self, events: list) -> None:
        """A kill may fall between an event and its standings, so those may be a lap behind."""
        laps = Counter((e.payload["race"], e.payload["robot"]) for e in events if e.type == "lap_completed")
        for number in {event.payload["race"] for event in events if event.type == "race_started"}:
            try:
                race = self._client.get_race(number)
            except InvalidArgument:
                self._faults.append(f"race {number} was lost")
                continue
            stored = {standing.robot: standing.laps for standing in race.standings}
            slack = race.outcome != "it was stopped"
            if race.running or any(
                not 0 <= laps[number, robot] - stored.get(robot, 0) <= slack
                for robot in {*stored, *(robot for own, robot in laps if own == number)}
            ):
                self._faults.append(f"race {number} disagrees with its events")
            self._counts["races"] += 1
            self._counts["laps"] += sum(stored.values())
        if not (self._counts["laps"] and self._counts["take poses checked"]):
            self._faults.append("no lap or no pose of a take could be checked")
