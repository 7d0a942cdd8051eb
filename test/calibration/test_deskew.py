import io

import cv2
import numpy as np
import pytest
from PIL import Image

from aprilcam.calibration.deskew import deskew
from aprilcam.calibration.fit_picture import fit_picture_png
from aprilcam.errors import NotCalibrated
from aprilcam.model.documents import CameraPosition, Playfield, Robots
from aprilcam.poses import CameraPoses
from aprilcam.vision import Tracker
from poses.pose_rig import NINE, TILTED, Rig, survey


def centre_of(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


@pytest.mark.parametrize(("shrink", "scale"), [(1, None), (2, None), (1, 3.0)])
def test_dots_land_where_they_lie_on_the_table(shrink, scale):
    rig = Rig(TILTED).settle()
    image, dots = np.zeros((800, 1280, 3), np.uint8), [(-50, 33), (52, -30), (8, 5)]
    ring = 2 * np.exp(2j * np.pi * np.arange(40) / 40)
    for colour, (x, y) in zip(np.eye(3) * 255, dots, strict=True):
        outline = TILTED.project(np.column_stack([x + ring.real, y + ring.imag, np.zeros(40)]))
        cv2.fillPoly(image, [np.rint(outline * 16).astype(np.int32)], colour.tolist(), cv2.LINE_AA, 4)
    image = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    view = deskew(image, rig.poses.calibration, rig.playfield, scale, margin_cm=5)
    assert view.image.shape[1] / view.pixels_per_cm == pytest.approx(130, abs=0.3)
    found = np.array([centre_of(view.image[..., channel] > 127) for channel in range(3)])
    assert view.to_world(found) == pytest.approx(np.array(dots), abs=0.1)
    assert view.to_pixels(dots) == pytest.approx(found, abs=0.7)
    assert found[0, 1] < found[1, 1]


def test_a_picture_of_another_shape_is_refused():
    rig = Rig().settle()
    with pytest.raises(NotCalibrated, match="640x480"):
        deskew(np.zeros((480, 640), np.uint8), rig.poses.calibration, rig.playfield)


def test_the_real_tables_rectangles_lie_at_their_survey(samples):
    photo = cv2.imread(str(samples / "photos/field-wood.jpg"))
    playfield, poses = Playfield.load(samples / "documents/field-wood.json"), CameraPoses()
    poses.configure(playfield, Robots(), CameraPosition(), None)
    poses.update(Tracker().update(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), 0), 0, photo.shape[1::-1])
    assert poses.adopt(poses.calibration_job()()).succeeded
    view = deskew(photo, poses.calibration, playfield, pixels_per_cm=10)
    colours = cv2.cvtColor(view.image, cv2.COLOR_BGR2LAB).astype(float) * [0.5, 1, 1]
    misses = []
    for rectangle in playfield.rectangles:
        left, top = np.rint(view.to_pixels((rectangle.x - 5, rectangle.y + 5))).astype(int)
        patch = colours[top : top + 100, left : left + 100]
        paper, wood = np.median(patch[42:58, 42:58], axis=(0, 1)), np.median(patch, axis=(0, 1))
        mask = np.linalg.norm(patch - paper, axis=2) < np.linalg.norm(patch - wood, axis=2)
        _, pieces = cv2.connectedComponents(cv2.erode(mask.astype(np.uint8), np.ones((3, 3))))
        assert 1400 < (pieces == pieces[50, 50]).sum() < 2200
        centre = view.to_world(centre_of(pieces == pieces[50, 50]) + np.array([left, top]))
        misses.append(np.hypot(*centre - (rectangle.x, rectangle.y)))
    print("rectangles off by (cm):", np.round(misses, 2))
    assert len(misses) == 6 and max(misses) < 0.8


def test_the_picture_of_the_fit_marks_a_poor_marker_in_red():
    rig = Rig(playfield=survey(NINE | {3: (60.8, 40)})).settle()
    png = fit_picture_png(rig.poses.calibration, rig.playfield, np.full((800, 1280), 90, np.uint8))
    picture = np.asarray(Image.open(io.BytesIO(png)))
    red = centre_of((picture == (0xFF, 0x52, 0x52)).all(axis=2))
    assert red == pytest.approx(rig.camera.project([60, 40, 0]), abs=40)
    assert Image.open(io.BytesIO(fit_picture_png(rig.poses.calibration, rig.playfield))).width == 1280
