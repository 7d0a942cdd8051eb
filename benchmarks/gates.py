"""Gate crossings from rendered pictures through the tracker, the poses and the journal, against the truth.

./run exec python -m benchmarks.gates [--seed N] [--seconds 22]
"""

import argparse
import cmath
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from aprilcam.field.annotations.records import Annotation, AnnotationSet
from aprilcam.journal.database import Database
from aprilcam.journal.recorder import Recorder
from aprilcam.model.documents import CameraPosition
from aprilcam.poses import PlayfieldPoses
from aprilcam.poses.replay import Seen, Setup, replay
from aprilcam.sim.documents import plain_playfield
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.things import Pose, tagged_robot
from aprilcam.sim.world import World
from aprilcam.vision import Tracker

FPS = 30
RADIUS_CM = 9.0
MEAN_SPEEDS_CM_S = (6.5, 12, 25, 50, 85, 122)
SURGE = 0.23  # each robot's speed swings by this share, so that together they cover 5 to 150 cm/s
CENTRES = [complex(x, y) for x in (-36, 0, 36) for y in (-20, 20)]
CROSSINGS_A_SECOND = 8  # for each robot


class Lapper:
    """A robot on a circle, with gates across it at random angles."""

    def __init__(self, number: int, centre: complex, speed: float, rng: np.random.Generator) -> None:
        self.centre, self.speed = centre, speed
        self._rate = speed / RADIUS_CM * rng.choice([-1, 1])
        self._phase, self._surge_rate = rng.uniform(0, math.tau), rng.uniform(1, 2)
        count = math.ceil(CROSSINGS_A_SECOND * math.tau * RADIUS_CM / speed)
        self.gate_angles = math.tau * (np.arange(count) + rng.random(count)) / count
        self._slants = rng.uniform(-math.pi / 4, math.pi / 4, count)
        self.robot = tagged_robot(number, height_cm=rng.uniform(5, 12), script=self._pose)

    def angle(self, time_s: np.ndarray | float) -> np.ndarray:
        return self._phase + self._rate * (
            time_s + SURGE * np.sin(self._surge_rate * time_s) / self._surge_rate
        )

    def gates(self) -> Iterator[Annotation]:
        for index, (angle, slant) in enumerate(zip(self.gate_angles, self._slants, strict=True)):
            middle, half = self.centre + cmath.rect(RADIUS_CM, angle), cmath.rect(3, angle + slant)
            points = [[end.real, end.imag] for end in (middle - half, middle + half)]
            yield Annotation(layer=self.robot.name, id=str(index), shape={"type": "gate", "points": points})

    def true_times(self, gate: int, until_s: float) -> np.ndarray:
        times = np.arange(0, until_s, 1e-3)
        turns = (self.angle(times) - self.gate_angles[gate]) / math.tau * np.sign(self._rate)
        return np.interp(np.arange(math.ceil(turns[0]), turns[-1]), turns, times)

    @property
    def direction(self) -> str:
        return "forward" if self._rate > 0 else "backward"

    def _pose(self, time_s: float) -> Pose:
        angle = float(self.angle(time_s))
        at = self.centre + cmath.rect(RADIUS_CM, angle)
        return Pose(
            at.real, at.imag, math.remainder(angle + math.copysign(math.pi / 2, self._rate), math.tau)
        )


def crossings_seen(
    lappers: list[Lapper], seconds: float, seed: int
) -> dict[tuple[str, str, str], list[float]]:
    world, camera = World(plain_playfield(), [each.robot for each in lappers], seed=seed), DEFAULT_CAMERA
    renderer, tracker = Renderer(world, camera, Imaging(exposure_s=0.002), seed=seed), Tracker()

    def frames() -> Iterator[Seen]:
        for stamp in np.arange(0, seconds, 1 / FPS).tolist():
            world.advance_to(stamp)
            yield Seen(tracker.update(renderer.gray(), stamp), stamp, (camera.width, camera.height))

    setup = Setup(
        world.playfield, world.robots_document(), CameraPosition(height_cm=camera.position[2]), None
    )
    with tempfile.TemporaryDirectory() as folder:
        recorder, fusion = Recorder(Database(Path(folder) / "journal.sqlite3")), PlayfieldPoses()
        gates = [gate for each in lappers for gate in each.gates()]
        recorder.annotate("table-1", AnnotationSet(annotations=gates, revision=1))
        for placed in replay(frames(), setup, lambda _: None):
            for fused in fusion.update("camera", placed):
                recorder.see("table-1", fused.states, time.time())
        seen: dict[tuple[str, str, str], list[float]] = {}
        for event in recorder.flush():
            if event.type == "gate_crossed":
                key = event.payload["robot"], event.payload["gate"], event.payload["direction"]
                seen.setdefault(key, []).append(event.timestamp)
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=time.time_ns() % 1_000_000)
    parser.add_argument("--seconds", type=float, default=22)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    places = zip(rng.permutation(CENTRES).tolist(), MEAN_SPEEDS_CM_S, strict=True)
    lappers = [Lapper(number, centre, speed, rng) for number, (centre, speed) in enumerate(places, 2)]
    seen = crossings_seen(lappers, options.seconds, options.seed)
    print(f"seed {options.seed}")
    print("| cm/s | crossings | missed | extra | RMS ms | worst ms |\n|---|---|---|---|---|---|")

    def scored(times: np.ndarray) -> np.ndarray:  # a robot must first have appeared, and then have got clear
        return times[(times > 0.5) & (times < options.seconds - 0.5)]

    for lapper in lappers:
        errors, extra = [], 0
        for gate in range(len(lapper.gate_angles)):
            truth = lapper.true_times(gate, options.seconds)
            found = np.array(seen.pop((lapper.robot.name, str(gate), lapper.direction), []))
            errors += [np.abs(found - each).min(initial=np.inf) for each in scored(truth)]
            matched = {int(np.abs(found - each).argmin()) for each in truth if found.size}
            extra += len(found) - len(matched)
        timed = 1000 * np.array([error for error in errors if error < 0.1])
        speeds = f"{lapper.speed * (1 - SURGE):.0f} to {lapper.speed * (1 + SURGE):.0f}"
        counts = f"{len(errors)} | {len(errors) - len(timed)} | {extra}"
        print(f"| {speeds} | {counts} | {np.sqrt(np.mean(timed**2)):.2f} | {timed.max():.2f} |")
    print(f"\nIn the wrong direction or at the wrong gate: {sum(map(len, seen.values()))}")
    print("Target: 1,000 crossings, none missed or extra, each within 3 ms.")


if __name__ == "__main__":
    main()
