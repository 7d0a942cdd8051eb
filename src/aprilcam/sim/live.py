"""The simulator run against a clock, as a camera would be."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from aprilcam.sim.camera import SimCamera
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import default_world
from aprilcam.sim.things import RobotState
from aprilcam.sim.world import World

FPS = 30
_LONGEST_CATCH_UP_S = 1.0  # after a longer pause, such as a laptop's sleep, the world carries on where it was
_IMAGING = Imaging(exposure_s=0.002)


@dataclass(frozen=True)
class Shot:
    stamp: float
    jpeg: bytes
    robots: dict[str, RobotState]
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
    ) -> None:
        self.world = world
        self._renderer = Renderer(world, camera, _IMAGING)
        self._renderer.image()  # draws the backdrop, so that the first frame is not late
        self._clock = clock
        self._sleep = sleep
        self._stamp = clock()
        self._lock = threading.Lock()

    def command(self, name: str, speed_cm_s: float, turn_rad_s: float) -> None:
        """From any thread."""
        with self._lock:
            self.world.command(name, speed_cm_s, turn_rad_s)

    def next_shot(self) -> Shot:
        """Draws the next frame that is due, and returns it at the moment it shows."""
        elapsed_s = self._clock() - self._stamp
        if not -1 / FPS <= elapsed_s <= _LONGEST_CATCH_UP_S:
            self._stamp, elapsed_s = self._stamp + elapsed_s, 0.0
        # A frame that is under half an interval late is still worth more than a gap.
        intervals = max(round(elapsed_s * FPS), 1)
        self._stamp += intervals / FPS
        with self._lock:
            self.world.advance_to(self.world.time_s + intervals / FPS)
        shot = Shot(self._stamp, self._renderer.jpeg(), self.world.states(), intervals - 1)
        self._sleep(min(max(self._stamp - self._clock(), 0), 1 / FPS))
        return shot
