import cv2
import numpy as np
import pytest

from aprilcam.field.annotations.records import Annotation
from aprilcam.field.views.extent import extent_of
from aprilcam.field.views.records import EncodedImage, ViewRequest
from aprilcam.field.views.render import ViewContext, render
from aprilcam.mcp.pictures import MAX_INLINE_BYTES, inline
from aprilcam.model.documents import Robots
from aprilcam.model.documents.camera import CameraPosition
from aprilcam.poses import CameraPoses
from aprilcam.sim.camera import camera_over
from aprilcam.sim.documents import default_playfield
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World

FIELD = default_playfield()
# Upside down, tilted and with a wide lens, so that nothing lines up by luck.
CAMERA = camera_over(120, 80, tilt_rad=0.3, roll_rad=3.0, k1=-0.2)


def picture_of(image):
    data = cv2.imencode(".jpg", image)[1].tobytes()
    return EncodedImage(
        data=data, encoding="jpeg", width=image.shape[1], height=image.shape[0], timestamp=12.5
    )


def pixels_of(picture):
    image = cv2.imdecode(np.frombuffer(picture.data, np.uint8), cv2.IMREAD_COLOR)
    assert image.shape[:2] == (picture.height, picture.width)
    return image


def centre_of(image, bgr):
    rows, columns = np.nonzero(np.abs(image.astype(int) - bgr).max(axis=2) < 70)
    return columns.mean(), rows.mean()


@pytest.fixture(scope="module")
def calibration():
    poses, detections = CameraPoses(), true_detections(World(FIELD), CAMERA)
    poses.configure(FIELD, Robots(), CameraPosition(), None)
    for frame in range(30):
        poses.update(detections, frame / 30, (CAMERA.width, CAMERA.height))
    return poses.calibration


@pytest.fixture(scope="module")
def source():
    """Grey, with a blue spot on the floor at (30, -25)."""
    image = np.full((CAMERA.height, CAMERA.width, 3), 128, np.uint8)
    spot = CAMERA.project(np.array([30.0, -25.0, 0.0]))
    return picture_of(
        cv2.circle(image, np.round(spot * 16).astype(int), 160, (255, 0, 0), -1, cv2.LINE_AA, 4)
    )


@pytest.mark.parametrize("max_width", [None, 500])
def test_the_deskewed_picture_spans_the_stated_extent_with_north_up(calibration, source, max_width):
    picture = render(source, ViewRequest(deskewed=True, max_width=max_width), ViewContext(calibration, FIELD))
    column, row = centre_of(pixels_of(picture), (255, 0, 0))
    west, east, south, north = extent_of(FIELD)
    assert west + (column + 0.5) / picture.width * (east - west) == pytest.approx(30, abs=0.2)
    assert north - (row + 0.5) / picture.height * (north - south) == pytest.approx(-25, abs=0.2)
    assert picture.width == (max_width or picture.width) and picture.timestamp == 12.5


@pytest.mark.parametrize("deskewed", [False, True])
@pytest.mark.parametrize("max_width", [None, 640])
def test_a_drawing_lands_on_the_spot_that_it_circles(calibration, source, deskewed, max_width):
    circle = {"type": "circle", "center_x": 30, "center_y": -25, "radius_cm": 4}
    drawn = [Annotation(layer="a", id="b", shape=circle, style={"color": "red", "line_width": 4})]
    view = ViewRequest(deskewed=deskewed, overlay=True, encoding="png", max_width=max_width)
    image = pixels_of(render(source, view, ViewContext(calibration, FIELD, annotations=drawn)))
    assert centre_of(image, (0, 0, 255)) == pytest.approx(centre_of(image, (255, 0, 0)), abs=1.5)


@pytest.mark.parametrize("deskewed", [False, True])
def test_drawings_far_outside_the_picture_leave_it_alone(calibration, source, deskewed):
    shapes = [
        {"type": "marker", "x": 600, "y": -600, "label": "far"},
        {"type": "path", "points": [[-600, 600], [600, 600]]},
        {"type": "circle", "center_x": 0, "center_y": 0, "radius_cm": 500},
    ]
    drawn = [Annotation(layer="a", id="b", shape=shape, style={"color": "#f008"}) for shape in shapes]
    view = ViewRequest(deskewed=deskewed, overlay=True)
    with_them = render(source, view, ViewContext(calibration, FIELD, annotations=drawn))
    assert with_them == render(source, view, ViewContext(calibration, FIELD))


def test_the_smallest_picture_takes_the_longest_text(calibration, source):
    drawn = [Annotation(layer="a", id="b", shape={"type": "text", "x": 0, "y": 0, "text": "wide " * 40})]
    assert (
        render(
            source, ViewRequest(overlay=True, max_width=16), ViewContext(calibration, FIELD, (), drawn)
        ).width
        == 16
    )


@pytest.mark.case("A 4K frame; 100 tags; 10 s of history")
@pytest.mark.parametrize("encoding", ["jpeg", "png"])
def test_a_noisy_4k_frame_fits_inline_and_says_that_it_was_shrunk(encoding):
    noise = np.random.default_rng(0).integers(100, 160, (2160, 3840, 3), np.uint8)
    picture = render(
        picture_of(noise), ViewRequest(encoding=encoding, max_bytes=MAX_INLINE_BYTES), ViewContext()
    )
    image, note = inline(picture)
    assert len(image.data) < 1_000_000 and image.mime_type == f"image/{encoding}"
    assert f"from 3840 to {pixels_of(picture).shape[1]} pixels" in note.text
    assert picture.width >= 640
