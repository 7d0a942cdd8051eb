"""What a daemon runs, as plain data that the supervisor or ROS launch can carry out."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from aprilcam.bringup.registry import RunningDaemon

PLAN_VARIABLE = "APRILCAM_PLAN"
RESPAWN_DELAY_S = 0.1
TUNING = {
    # Idle worker pools cost memory and CPU, and the arrays here are too small to gain from them.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Otherwise each picture is mapped, faulted in and unmapped again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "2",
}


@dataclass(frozen=True)
class Process:
    """One ROS node."""

    name: str
    package: str
    executable: str
    command: list[str]  # how the supervisor starts it; launch looks the executable up itself
    environment: dict[str, str]
    parameters: dict[str, Any] = field(default_factory=dict)
    remappings: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    respawn: bool = True

    def command_line(self, namespace: str) -> list[str]:
        remappings = {"__ns": namespace, "__node": self.name, **self.remappings}
        # ROS reads a value as YAML, of which JSON is a part.
        values = {name: json.dumps(value, ensure_ascii=False) for name, value in self.parameters.items()}
        words = [*self.command, *self.arguments, "--ros-args"]
        for flag, pairs in (("-r", remappings), ("-p", values)):
            for name, value in pairs.items():
                words += [flag, f"{name}:={value}"]
        return words


@dataclass(frozen=True)
class Plan:
    processes: list[Process]
    domain: int
    namespace: str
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
            os.getpid(),
            self.domain,
            self.role,
            self.network,
            self.state_dir,
            time.time(),
            self.namespace,
            log,
        )
