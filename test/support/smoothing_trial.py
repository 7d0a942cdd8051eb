"""Live and smoothed velocities against the simulator's, from noisy detections through the real pipeline."""

import numpy as np

import aprilcam
from aprilcam.model.documents import CameraDocument
from aprilcam.poses.replay import Seen
from aprilcam.sim.documents import default_playfield
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from aprilcam.sim.scripts import along, circling
from aprilcam.sim.things import tagged_robot
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World
from aprilcam.takes.detections import CameraFrame
from aprilcam.takes.reprocessing import reprocessed
from aprilcam.takes.rewriting import write_take
from aprilcam.takes.settings import FieldSettings

_SQUARE = [(-25, -20), (25, -20), (25, 20), (-25, 20)] * 8


def _alone(script):
    return World(default_playfield(), [tagged_robot(7, script=script)])


WORLDS = {
    "wandering": default_world,
    "slow circle": lambda: _alone(circling((30, 0), 15, 10)),
    "fast circle": lambda: _alone(circling((30, 0), 15, 60, ramp_s=2)),
    "sharp corners": lambda: _alone(along(_SQUARE, 20, start_s=1.01)),
}


def velocity_errors(folder, scene, seconds, noise_px=0.03):
    """RMS in cm/s, live and then smoothed."""
    world, rng = WORLDS[scene](), np.random.default_rng(0)
    frames, truths = [], {}
    for index in range(round(30 * seconds)):
        world.advance_to(stamp := index / 30)
        seen = Seen(true_detections(world, DEFAULT_CAMERA, noise_px, rng), stamp, (1280, 800))
        frames.append(CameraFrame("cam", seen, stamp))
        truths[index] = world.states()
    settings = FieldSettings({"cam": CameraDocument(name="cam")}, robots=world.robots_document())
    settings.use_playfield(world.playfield)
    settings.set_height("cam", DEFAULT_CAMERA.position[2])
    settings.calibrate("cam", (frame.seen for frame in frames))
    write_take(folder, reprocessed(frames, settings, False, print), settings)
    errors = []
    for smooth in (False, True):
        table = aprilcam.load_take(folder, smooth).query("t_s > 0.5")  # the live filter has settled
        states = [truths[round(30 * row.t_s)][row.robot] for row in table.itertuples()]
        misses = table[["vx_cm_s", "vy_cm_s"]].to_numpy() - [(state.vx, state.vy) for state in states]
        errors.append(float(np.sqrt((misses**2).sum(axis=1).mean())))
    return errors
