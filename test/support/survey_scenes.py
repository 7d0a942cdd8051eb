"""Scattered markers under simulated cameras, as footage to survey."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from aprilcam.calibration.survey.footage import Footage
from aprilcam.geometry.plane import rms, similarity
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.model.tag_lists import Distance
from aprilcam.poses.replay import Seen, Setup, replay
from aprilcam.sim.camera import camera_over
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World

FPS = 30


def playfield_at(places, width_cm=120, height_cm=80, size_cm=4.6):
    markers = [{"id": n, "x": at.real, "y": at.imag, "policy": "helpful"} for n, at in enumerate(places, 1)]
    surface = {"width_cm": width_cm, "height_cm": height_cm, "marker_size_mm": size_cm * 10}
    return Playfield.parse({"name": "truth", "playfield": surface, "aruco_tags": markers})


def scattered(rng, count=9, width_cm=120, height_cm=80):
    """Anywhere on the field, but no two close together."""
    places, gap = [], 0.6 * np.sqrt(width_cm * height_cm / count)
    while len(places) < count:
        place = complex(*rng.uniform(-0.5, 0.5, 2) * (width_cm, height_cm))
        if all(abs(place - other) > gap for other in places):
            places.append(place)
    return places


def world_of(playfield, robots=(), seed=0, slope_rad=0.0, viewpoint=None):
    """Markers lie at any angle. One that slopes rests on its lower edge."""
    world = World(playfield, robots, seed=seed, marker_yaw_rad=None, viewpoint=viewpoint)
    slopes = np.random.default_rng(seed).normal(0, slope_rad, (len(world.markers), 2))
    world.markers = [
        replace(tag, pitch_rad=pitch, roll_rad=roll, z=tag.size_cm * (abs(pitch) + abs(roll)) / 2)
        for tag, (pitch, roll) in zip(world.markers, slopes, strict=True)
    ]
    return world


def hall(rng, shared=2):
    """Six cameras over 6 by 4 m. Each has four markers of its own, and shares some with each neighbour."""
    centres = [complex(x, y) for y in (100, -100) for x in (-200, 0, 200)]
    places = [centre + 62 * corner for centre in centres for corner in (1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j)]
    places = [place + complex(*rng.uniform(-15, 15, 2)) for place in places]
    for first, second in combinations(centres, 2):
        if abs(first - second) == 200:
            along = np.linspace(-75, 75, shared) if shared > 1 else rng.uniform(-30, 30, shared)
            middle, across = (first + second) / 2, 1j * (second - first) / 200
            places += [middle + across * each + complex(*rng.uniform(-4, 4, 2)) for each in along]
    cameras = []
    for centre in centres:
        k1 = rng.uniform(-0.25, -0.05)
        cameras.append(
            camera_over(
                200, 200, centre=(centre.real, centre.imag), camera_height_cm=rng.uniform(250, 290),
                size=(1600, 1200), tilt_rad=rng.uniform(0, 0.12), tilt_toward_rad=rng.uniform(0, 6.28),
                roll_rad=rng.uniform(-0.05, 0.05), k1=k1, k2=k1**2, border_cm=18,
                centre_offset_px=tuple(rng.normal(0, 8, 2)),
            )
        )  # fmt: skip
    return playfield_at(places, 600, 400, 10), cameras


def filmed(world, cameras, frames=8, noise_px=0.03, seed=0, fps=FPS):
    """Exact corners plus noise. A camera may be a function of time."""
    rng = np.random.default_rng(seed)
    footage = {}
    for frame in range(frames):
        world.advance_to(frame / fps)
        for number, camera in enumerate(cameras):
            camera = camera(frame / fps) if callable(camera) else camera
            own = footage.setdefault(number, Footage(f"cam-{number}", (camera.width, camera.height)))
            own.frames.append((frame / fps, true_detections(world, camera, noise_px, rng)))
    return list(footage.values())


def true_places(playfield):
    return {tag: complex(marker.x, marker.y) for tag, marker in playfield.markers.items()}


def longest_distance(playfield, among=None):
    places = {tag: place for tag, place in true_places(playfield).items() if among is None or tag in among}
    ends = max(combinations(places, 2), key=lambda pair: abs(places[pair[0]] - places[pair[1]]))
    return Distance(*ends, abs(places[ends[0]] - places[ends[1]]))


def onto_truth(surveyed, playfield):
    """The turn and shift that best bring the survey, unscaled, onto the truth; and the RMS error left."""
    truth = true_places(playfield)
    found = np.array([complex(marker.position.x, marker.position.y) for marker in surveyed.markers])
    places = np.array([truth[marker.tag] for marker in surveyed.markers])
    gain, _ = similarity(found, places)
    turn = gain / abs(gain)
    shift = (places - turn * found).mean()
    return turn, shift, rms(turn * found + shift - places)


def spin_and_drive(start, spin_rad_s=2.5, speed_cm_s=20.0, wait_s=0.4, turns=1.1):
    """A script: a spin on the spot, then 35 cm straight on."""
    spin_s = turns * 2 * np.pi / abs(spin_rad_s)

    def script(time_s):
        spun = start.driven(0, spin_rad_s, np.clip(time_s - wait_s, 0, spin_s))
        return spun.driven(speed_cm_s, 0, np.clip(time_s - wait_s - spin_s, 0, 35 / speed_cm_s))

    return script


def tracked(footage, playfield, robots=None, printed=None):
    """The placed frames of footage, with no camera height given."""
    frames = [Seen(seen, stamp, footage.image_size) for stamp, seen in footage.frames]
    setup = Setup(playfield, robots or Robots(), CameraPosition(), None)
    return list(replay(frames, setup, lambda _: None, printed))
