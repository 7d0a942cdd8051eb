"""Short random episodes of clutter, hands, and tags that come and go, under varied cameras and light."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from aprilcam.model.tags import DEFAULT_DICTIONARIES, TagId
from aprilcam.printing.layout import plain_playfield
from aprilcam.sim.camera import random_camera
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scripts import circling, during
from aprilcam.sim.table import wood
from aprilcam.sim.things import Occluder, Script, tagged_robot
from aprilcam.sim.world import World
from aprilcam.vision import Tracker
from support.clutter import KINDS, Kind, littered
from support.scenes import Frame
from support.scoring import WRONG_PX


def episode(seed: int, seconds: float, kinds: tuple[Kind, ...] = KINDS) -> Renderer:
    rng = np.random.default_rng(seed)
    size_cm = rng.uniform(3.2, 6.5)

    def course(fastest_cm_s: float) -> Script:
        centre = rng.uniform(-25, 25), rng.uniform(-15, 15)
        speed = rng.choice([-1, 1]) * rng.uniform(0, fastest_cm_s)
        return circling(centre, rng.uniform(6, 20), speed, phase_rad=rng.uniform(0, math.tau))

    robots = []
    for number in rng.choice(np.arange(10, 50), 6, replace=False).tolist():
        start = rng.uniform(-0.5, 0.7) * seconds
        script = during(course(rng.choice([0.1, 40])), start, start + rng.uniform(0.3, 1) * seconds)
        family, height_cm = str(rng.choice(["apriltag", "aruco"])), 2 + number / 5
        robots.append(tagged_robot(number, family, size_cm=size_cm, height_cm=height_cm, script=script))
    hands = [
        Occluder(course(50), rng.uniform(3, 18), rng.uniform(1, 8), colour=colour, oval=bool(rng.integers(2)))
        for colour in ("#c89678", "#101010", "#f0f0f0")
    ]
    world = World(plain_playfield(80, 50, 10 * size_cm), robots, hands, seed=seed, marker_yaw_rad=None)
    imaging = Imaging(
        colour=False,
        blur_px=rng.uniform(0.3, 1.1),
        exposure_s=rng.uniform(0.001, 0.008),
        light=rng.choice([0.3, 0.7, 1.0, 1.6]),
        gradient=rng.uniform(1, 2.5),
        gamma=rng.choice([1.0, 2.2]),
        noise=rng.uniform(1, 3.5),
        jpeg_quality=int(rng.integers(60, 95)),
    )
    table = wood(rng).mean(axis=2).astype(np.uint8)
    per_cm = table.shape[1] / 80
    photo = littered(table, rng, 50, (2 * per_cm, 9 * per_cm), kinds)
    return Renderer(world, random_camera(rng, 80, 50, size=(720, 480)), imaging, seed=seed, photo=photo)


@dataclass
class Outcome:
    frames: int = 0
    visible: int = 0
    found: int = 0
    ghosts: int = 0
    misplaced: int = 0
    delays: list[int] = field(
        default_factory=list
    )  # frames from wholly visible to reported, for each arrival
    covered_errors: list[float] = field(
        default_factory=list
    )  # worst corner of each partly hidden tag reported

    def watch(self, frames: Iterable[Frame], dictionaries: str | None = None) -> None:
        tracker, waited, present = Tracker(dictionaries), dict[TagId, int](), set[TagId]()
        for frame in frames:
            self.frames += 1
            found = tracker.update(frame.gray(), frame.stamp)
            truth = {tag.id: tag for tag in frame.truth}
            for tag_id, name, corners in zip(found.ids, found.dictionaries, found.corners, strict=True):
                tag = truth.get(tag_id)
                if tag is None or name != DEFAULT_DICTIONARIES[tag_id.family]:
                    self.ghosts += 1
                    continue
                error = np.hypot(*(corners - tag.corners).T).max()
                self.misplaced += error > WRONG_PX
                if not tag.visible:
                    self.covered_errors.append(error)
            visible = {tag.id for tag in frame.truth if tag.visible}
            self.visible += len(visible)
            self.found += len(visible.intersection(found.ids))
            waited |= dict.fromkeys(visible - present, 0)
            for tag_id in list(waited):
                if tag_id in visible and tag_id not in found.ids:
                    waited[tag_id] += 1
                elif (delay := waited.pop(tag_id)) > 3 or tag_id in visible:
                    self.delays.append(delay)
            present = visible
        self.delays += [delay for delay in waited.values() if delay > 3]
