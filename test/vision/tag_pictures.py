"""Small filmed scenes, and plain drawings of the artwork, for the tracker's tests."""

from dataclasses import replace

import cv2
import numpy as np

from aprilcam.model.artwork import tag_cells
from aprilcam.printing.layout import plain_playfield
from aprilcam.sim.camera import SimCamera
from aprilcam.sim.render import Renderer
from aprilcam.sim.world import World
from aprilcam.vision import Tracker
from support.scenes import GREY, film

CAMERA = SimCamera(width=480, height=320, focal_px=800)  # 6.3 px a cm on the floor, so 76 x 50 cm


def stage(robots=(), occluders=(), tags=(), camera=CAMERA, **imaging):
    world = World(plain_playfield(120, 80), robots, occluders)
    world.markers[:] = tags
    return Renderer(world, camera, replace(GREY, **imaging))


def watch(renderer, count):
    """For each frame: corners by id as reported, and the truth by id."""
    tracker = Tracker()
    for frame in film(renderer, count):
        found = tracker.update(frame.gray(), frame.stamp)
        assert len(set(found.ids)) == len(found)
        yield dict(zip(found.ids, found.corners, strict=True)), {tag.id: tag for tag in frame.truth}


def corner_error(corners, true_corners):
    return np.hypot(*(corners - true_corners).T).max()


def assert_all_found(frames, within_px):
    for found, truth in frames:
        assert found.keys() == truth.keys()
        for tag, corners in found.items():
            assert corner_error(corners, truth[tag].corners) < within_px


def square(centre, side, angle=0.0):
    """Corners of a tag turned counter-clockwise on the screen."""
    points = complex(*centre) + side / 2 * np.exp(-1j * angle) * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    return np.column_stack([points.real, points.imag])


def drawn(cells, corners, shape, background=128):
    """Without blur or noise: only the area of each pixel is averaged."""
    fine, cell = 4, 16
    card = np.kron(np.pad(cells, 1, constant_values=1), np.full((cell, cell), 255)).astype(np.uint8)
    black = square([(len(card) - 1) / 2] * 2, len(cells) * cell)
    placing = cv2.getPerspectiveTransform(np.float32(black), np.float32((corners + 0.5) * fine - 0.5))
    large = cv2.warpPerspective(card, placing, (shape[1] * fine, shape[0] * fine), borderValue=background)
    return cv2.resize(large, shape[::-1], interpolation=cv2.INTER_AREA)


def portrait(family="apriltag", number=7, dictionary=None):
    return drawn(tag_cells(family, number, dictionary), square((60, 50), 45, 0.4), (100, 120))
