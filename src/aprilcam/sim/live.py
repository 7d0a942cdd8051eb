"""The simulator run against a clock, as a camera would be."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from aprilcam.sim.camera import SimCamera
from aprilcam.sim.flaws import INDOOR_FLAWS, realistic
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import default_world
from aprilcam.sim.sharing import SharedState
from aprilcam.sim.space import FreeState
from aprilcam.sim.world import World

FPS = 30
_LONGEST_CATCH_UP_S = 1.0  # after a longer pause, such as a laptop's sleep, the world carries on where it was
_LONGEST_LAG_S = 0.2  # behind the camera that is furthest on; more is a clock that was set back
_SETTLED_AHEAD_S = 0.02  # covers the last row's exposure
_DELAYS_S = (0.0, 0.02, 0.01)  # of realistic cameras, in turn
_IMAGING = Imaging(exposure_s=0.002)


@dataclass(frozen=True)
class Shot:
    stamp: float
    jpeg: bytes
    robots: dict[str, FreeState]
    missed: int


def warm_up() -> None:
    """Compiles or loads every kernel."""
    Renderer(default_world(), SimCamera(64, 40, 50)).image()


class LiveScene:
    def __init__(
        self,
        world: World,
        camera: SimCamera,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
        *,
        flawed: bool = False,
        camera_index: int = 0,
        shared: SharedState | None = None,
    ) -> None:
        imaging = _IMAGING
        if flawed:
            camera = replace(camera, delay_s=_DELAYS_S[camera_index % len(_DELAYS_S)])
            world, camera, imaging = realistic(world, camera, imaging, flaws=INDOOR_FLAWS, seed=camera_index)
        self.world = world
        self._renderer = Renderer(world, camera, imaging, seed=camera_index)
        self._renderer.image()  # draws the backdrop, so that the first frame is not late
        self._clock = clock
        self._sleep = sleep
        self._stamp = clock()
        self._shared = shared
        self._unshared: dict[str, Any] = {}
        self._commands: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def command(self, name: str, speed_cm_s: float, turn_rad_s: float) -> None:
        """From any thread."""
        with self._lock:
            self.world.command(name, speed_cm_s, turn_rad_s)
            self._commands[name] = speed_cm_s, turn_rad_s

    def next_shot(self) -> Shot:
        """Draws the next frame that is due, and returns it at the moment it shows."""
        with self._lock, self._shared.edit() if self._shared else nullcontext(self._unshared) as state:
            missed = self._next_stamp()
            if "world" in state:
                self.world.restore(state["world"])
            self.world.advance_to(self._world_time(state))
            while self._commands:  # again, since restoring undid them
                name, twist = self._commands.popitem()
                self.world.command(name, *twist)
            if self._shared:
                state["world"] = self.world.saved(_SETTLED_AHEAD_S)
        shot = Shot(self._stamp, self._renderer.jpeg(), self.world.free_states(), missed)
        self._sleep(min(max(self._stamp - self._clock(), 0), 1 / FPS))
        return shot

    def _next_stamp(self) -> int:
        """Also counts the frames that it skips."""
        elapsed_s = self._clock() - self._stamp
        if not -1 / FPS <= elapsed_s <= _LONGEST_CATCH_UP_S:
            self._stamp, elapsed_s = self._stamp + elapsed_s, 0.0
        # A frame that is under half an interval late is still worth more than a gap.
        intervals = max(round(elapsed_s * FPS), 1)
        self._stamp += intervals / FPS
        return intervals - 1

    def _world_time(self, state: dict[str, Any]) -> float:
        """`state` holds the stamp of the world's time 0, and the latest time that any camera has shown."""
        latest_s = state.get("latest_s", 0.0)
        time_s = self._stamp - state.get("epoch", -math.inf)
        if not -_LONGEST_LAG_S < time_s - latest_s <= _LONGEST_CATCH_UP_S + 1 / FPS:
            time_s = latest_s + 1 / FPS
            state["epoch"] = self._stamp - time_s
        state["latest_s"] = max(latest_s, time_s)
        return float(max(time_s, self.world.time_s))
