"""What a daemon runs, as plain data that a small supervisor or ROS launch can carry out."""

import json
import os
import time
from dataclasses import asdict, dataclass

from aprilcam.bringup.claim import RunningDaemon

PLAN_VARIABLE = "APRILCAM_PLAN"
RESPAWN_DELAY_S = 0.1


@dataclass(frozen=True)
class Process:
    name: str
    command: list[str]
    environment: dict[str, str]
    respawn: bool = True


@dataclass(frozen=True)
class Plan:
    processes: list[Process]
    domain: int
    role: str
    network: str
    state_dir: str

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        data = json.loads(text)
        return cls(**{**data, "processes": [Process(**process) for process in data["processes"]]})

    def started_here(self, log: str | None = None) -> RunningDaemon:
        return RunningDaemon(
            os.getpid(), self.domain, self.role, self.network, self.state_dir, time.time(), log
        )
