"""Poses from an ordinary webcam: rendered pictures with each flaw, through the tracker and `track`'s code.

./run exec python -m benchmarks.webcam [together|flaws|offset ...] [--count N] [--seed N]
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from aprilcam.geometry.plane import rms
from aprilcam.model.documents import CameraPosition
from aprilcam.poses import CameraPoses, PlacedFrame, PlayfieldPoses
from aprilcam.poses.replay import Seen, Setup, replay
from aprilcam.printing.layout import plain_playfield
from aprilcam.sim.camera import SimCamera, camera_over
from aprilcam.sim.flaws import ALL_FLAWS, realistic
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scripts import circling
from aprilcam.sim.things import RobotState, tagged_robot
from aprilcam.sim.world import World
from aprilcam.vision import Tracker
from benchmarks.geometry import INSIDE_95, run_parts

FRAMES = 300
CENTRES = np.array([(-34, 19), (32, 20), (34, -19), (-30, -20)])


@dataclass(frozen=True)
class Film:
    setup: Setup
    camera: SimCamera
    frames: list[Seen]
    truth: list[dict[str, RobotState]]


@dataclass
class Tally:
    expected: int = 0
    misses_cm: list[float] = field(default_factory=list)
    turns: list[float] = field(default_factory=list)
    inside: list[bool] = field(default_factory=list)
    scenes_cm: list[float] = field(default_factory=list)
    readouts_ms: list[float] = field(default_factory=list)

    def add(self, frames: Iterable[PlacedFrame], truths: list[dict[str, RobotState]]) -> None:
        fusion, first = PlayfieldPoses(), len(self.misses_cm)
        for placed, truth in zip(frames, truths, strict=True):
            states = fusion.update("camera", placed)[0].states
            self.expected += len(truth)
            for row, name in enumerate(states.names):
                miss = states.positions[row] - (truth[name].x, truth[name].y)
                self.misses_cm.append(float(np.hypot(*miss)))
                self.turns.append(float(np.angle(np.exp(1j * (states.yaws[row] - truth[name].yaw_rad)))))
                self.inside.append(miss @ np.linalg.solve(states.covariances[row, :2, :2], miss) < INSIDE_95)
        self.scenes_cm.append(rms(self.misses_cm[first:]))
        if placed.placed:
            self.readouts_ms.append(placed.placed.calibration.readout.down_s * 1e3)

    def row(self, title: str) -> str:
        return (
            f"| {title} | {len(self.misses_cm) / self.expected:.1%} | {rms(self.misses_cm) * 10:.2f} "
            f"| {max(self.scenes_cm) * 10:.2f} | {np.degrees(rms(self.turns)):.2f} "
            f"| {np.mean(self.inside):.1%} "
            f"| {min(self.readouts_ms, default=np.nan):.1f} to {max(self.readouts_ms, default=np.nan):.1f} |"
        )


def film(seed: int, flaws: Collection[str], speed: float, view: int = 0, delay_s: float = 0.0) -> Film:
    """Another `view` is another camera over the same robots, whose frames fall between the first's."""
    rng, optics = np.random.default_rng(seed), np.random.default_rng([seed, view, 1])
    scripts = [
        circling(
            tuple(centre + rng.uniform(-3, 3, 2)), 8.5, speed * rng.choice([-1, 1]), 0, rng.uniform(0, 6)
        )
        for centre in CENTRES
    ]
    robots = [tagged_robot(7 + n, size_cm=4.2, height_cm=11.8, script=it) for n, it in enumerate(scripts)]
    tilt, toward, k1 = optics.uniform((0, 0, -0.15), (0.12, 6.3, 0))
    lens = {
        "k1": k1,
        "k2": k1**2 * optics.uniform(0.5, 1.2),
        "centre_offset_px": tuple(optics.normal(0, 8, 2)),
    }
    camera = camera_over(120, 80, tilt_rad=tilt, tilt_toward_rad=toward, **lens)
    world = World(
        plain_playfield(helpful=True), robots, seed=seed, viewpoint=camera.position, marker_yaw_rad=None
    )
    # Fast robots need a short exposure, as `--tune` would set.
    imaging = Imaging(colour=False, exposure_s=min(0.004, 0.3 / speed))
    world, camera, imaging = realistic(
        world, replace(camera, delay_s=delay_s), imaging, flaws=flaws, seed=seed + 1000 * view
    )
    renderer, tracker, frames, truth = Renderer(world, camera, imaging, seed=seed + view), Tracker(), [], []
    for stamp in (np.arange(FRAMES) + 0.37 * view) / 30 + delay_s:
        world.advance_to(stamp)
        frames.append(Seen(tracker.update(renderer.gray(), stamp), stamp, (camera.width, camera.height)))
        truth.append(world.states())
    position = CameraPosition(height_cm=camera.position[2] + optics.uniform(-1, 1))
    return Film(Setup(world.playfield, world.robots_document(), position, None), camera, frames, truth)


def live(film: Film) -> list[PlacedFrame]:
    poses = CameraPoses()
    poses.configure(*film.setup)
    return [poses.update(*seen) for seen in film.frames]


def heading() -> None:
    print("| flaw | posed | RMS mm | worst scene | yaw degrees | inside 95% | readout ms |")
    print("|---" * 7 + "|")


def flaws(seeds: range) -> None:
    heading()
    for flaw in ("none", *sorted(ALL_FLAWS)):
        tally = Tally()
        for seed in seeds:
            shot = film(seed, {flaw} - {"none"}, 60)
            tally.add(replay(shot.frames, shot.setup, print), shot.truth)
        print(tally.row(flaw), flush=True)


def together(seeds: range) -> None:
    heading()
    print("| target at 60 cm/s | 99% | 0.7 | | 0.4 | 90 to 99% | 26.6 to 29.4 |")
    print("| target at 150 cm/s | | 1.5 | | | | |")
    for title, chosen, speed in (
        ("all", ALL_FLAWS, 60),
        ("all", ALL_FLAWS, 150),
        ("no stripes", ALL_FLAWS - {"stripes"}, 60),
    ):
        recorded, running = Tally(), Tally()
        for seed in seeds:
            shot = film(seed, chosen, speed)
            recorded.add(replay(shot.frames, shot.setup, print), shot.truth)
            running.add(live(shot)[60:], shot.truth[60:])
        print(recorded.row(f"{title}, {speed} cm/s, `track`"))
        print(running.row(f"{title}, {speed} cm/s, live after 2 s"), flush=True)


def offset(seeds: range) -> None:
    for seed in seeds:
        first, second = (live(film(seed, ALL_FLAWS, 60, view, 0.02 * view)) for view in range(2))
        fusion, offsets = PlayfieldPoses(), {"first": 0.0, "second": 0.0}
        for one, other in zip(first, second, strict=True):
            fusion.update("first", one)
            fusion.update("second", other)
            offsets |= fusion.time_offsets.news()
        print(f"20 ms learned as {(offsets['second'] - offsets['first']) * 1e3:.2f} ms (target: within 1)")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    run_parts(__doc__, {"together": (together, 6), "flaws": (flaws, 2), "offset": (offset, 2)})
