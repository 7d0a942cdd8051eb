"""A journal on a clock of its own, fed by hand."""

import math
from itertools import count

import numpy as np

from aprilcam.field.annotations.records import Annotation, AnnotationSet
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal.answers import Answers
from aprilcam.journal.clip_exports import ClipExports
from aprilcam.journal.database import Database
from aprilcam.journal.held_frames import HeldFrames
from aprilcam.journal.recorder import Recorder
from aprilcam.model.documents import Robots
from aprilcam.model.frame_ring import Ring
from aprilcam.model.records import Camera
from aprilcam.model.robot_states import RobotStates
from aprilcam.sim.documents import plain_playfield

START = 1_800_000_000.0
FRAME_S = 1 / 30
CAMERA = Camera(name="field-cam", number=1, present=True, usable=True, playfield="table-1")


class Bench:
    def __init__(self, folder, playfield=None, robots=(), **policy):
        self.now = START
        self.skew_s = 0.0
        self.markers = []
        self.clips = folder / "clips"
        self.recorder = Recorder(Database(folder / "journal.sqlite3"), lambda: self.now)
        self.ring = Ring()
        frames = HeldFrames(lambda _camera, _wait_s, *page: self.ring.page(self.now, *page), lambda: self.now)
        self.answers = Answers(self.recorder, self.clips, frames)
        self.export_clip = ClipExports(self.recorder, self.clips, frames, self.answers).export_clip
        self._clients = count()
        self.field = FieldSnapshot(
            cameras=[CAMERA],
            camera_documents={},
            playfields={"table-1": playfield or plain_playfield()},
            robots=Robots.parse({"robots": list(robots)}),
            calibrations={},
            **policy,
        )
        self.recorder.configure(self.field)

    def draw(self, layer="plan", **shapes):
        drawn = [Annotation(layer=layer, id=name, shape=shape) for name, shape in shapes.items()]
        self.recorder.annotate("table-1", AnnotationSet(annotations=drawn, revision=1))

    def run(self, seconds, told=None, **robots):
        """A robot is (x, y[, yaw]), or a function of the run's time that gives one. `told` is likewise."""
        for frame in range(round(seconds / FRAME_S)):
            time_s = frame * FRAME_S
            for name, (forward, turn) in ((told(time_s) if callable(told) else told) or {}).items():
                self.recorder.hear_velocity(name, self.now, forward, 0.0, turn)
            rows = np.array([_state(script, time_s) for script in robots.values()]).reshape(-1, 6)
            spread = np.zeros((len(rows), 3, 3)), np.zeros((len(rows), 2))
            columns = rows[:, :2], rows[:, 2], rows[:, 3:5], rows[:, 5]
            states = RobotStates(self.now + self.skew_s, list(robots), *columns, *spread, self.markers)
            self.recorder.see("table-1", states, self.now)
            self.now += FRAME_S
        self.recorder.flush()

    def events(self, types=""):
        self.recorder.flush()
        return self.answers.get_events(0, types, 500, client_id=str(next(self._clients))).events

    def types(self, besides=("journal_started", "tag_appeared", "drive_started", "drive_ended")):
        return [event.type for event in self.events() if event.type not in besides]


def _state(script, time_s):
    def pose(at):
        return np.array((*(script(at) if callable(script) else script), 0.0)[:3])

    change = pose(time_s + 1e-4) - pose(time_s)
    change[2] = math.remainder(change[2], math.tau)
    return *pose(time_s), *change / 1e-4
