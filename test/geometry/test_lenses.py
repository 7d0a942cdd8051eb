import re
from dataclasses import dataclass

import cv2
import numpy as np
import pytest
import yaml

from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import MalformedDocument
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.lens_files import lens_from_camera_info, load_lens, save_lens
from aprilcam.geometry.plane import as_pairs, as_points
from poses.pose_rig import OVERHEAD, Rig, Tag, mounts

FILES = {
    "opencv_filestorage.yml": "plumb_bob",
    "ros_equidistant.yaml": "equidistant",
    "ros_plumb_bob_ost.yaml": "plumb_bob",
    "ros_rational_mislabelled_plumb_bob.yaml": "rational_polynomial",
}
K = [900, 0, 650, 0, 902, 390, 0, 0, 1]
D = [-0.28, 0.08, 0.001, -0.0005, 0]
P = [760, 0, 660, 0, 0, 800, 385, 0, 0, 0, 1, 0]


def opencv_pixels(lens, optical):
    project = cv2.fisheye.projectPoints if lens.distortion_model == "equidistant" else cv2.projectPoints
    matrix, terms = np.reshape(lens.matrix, (3, 3)), np.array(lens.coefficients)
    return project(optical.reshape(-1, 1, 3), np.zeros(3), np.zeros(3), matrix, terms)[0].reshape(-1, 2)


@dataclass
class Overhead:
    """Straight down through any lens, as OpenCV projects it."""

    lens: Lens

    def __post_init__(self):
        self.width, self.height = self.lens.width, self.lens.height
        self.position = (3, -2, 165 * self.lens.fx / self.width)

    def project(self, points):
        return opencv_pixels(self.lens, (points - self.position) * [1, -1, -1])

    def holds(self, pixels):
        return ((pixels > 0) & (pixels < (self.width, self.height))).all(axis=-1)


@pytest.mark.parametrize("name", FILES)
def test_real_lens_files_load_agree_with_opencv_and_locate_the_camera(samples, name):
    lens = load_lens(samples / "lenses" / name)
    assert lens.distortion_model == FILES[name]
    rays = np.random.default_rng(0).uniform(-0.5, 0.5, (200, 2)) * (lens.width, lens.height) / lens.fx
    pixels = opencv_pixels(lens, np.column_stack([rays, np.ones(200)]))
    assert as_pairs(lens.to_pixels(as_points(rays))) == pytest.approx(pixels, abs=1e-6)
    assert as_pairs(lens.to_rays(as_points(pixels))) * lens.fx == pytest.approx(rays * lens.fx, abs=0.01)
    rig = Rig(Overhead(lens), robots=mounts({"mount_z": 10}), height=None, lens=lens).settle()
    assert rig.poses.calibration.located_by == "lens"
    assert rig.miss_cm(Tag(42, -25, 10)) < 0.1


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: re.sub(r"(image_\w+): (\d+)", r'\1: "\2"', text),
        lambda text: re.sub(r"(?m)^\w+:|plumb_bob|equidistant", lambda key: key[0].upper(), text),
        lambda text: text + "\nnote: caméra à côté\n",
    ],
    ids=["notepad", "quoted", "upper case", "accents"],
)
def test_lens_files_as_people_save_them(samples, tmp_path, name, resave):
    clean = samples / "lenses" / name
    (tmp_path / name).write_bytes(resave(clean.read_text()).encode())
    assert load_lens(tmp_path / name) == load_lens(clean)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"camera_matrix": None}, "camera_matrix is missing"),
        ({"camera_matrix": {"data": []}}, "0 numbers"),
        ({"camera_matrix": {"data": ["a"] * 9}}, "only numbers"),
        ({"image_width": [1, 2]}, "image_width"),
        ({"distortion_model": "omni"}, "omni"),
        ({"distortion_model": "equidistant", "distortion_coefficients": [0.1] * 5}, "takes 4"),
        ({"distortion_coefficients": [-40]}, "fold"),
    ],
)
def test_a_saved_lens_loads_again_and_a_spoilt_one_names_its_fault(tmp_path, change, cause):
    lens, path = lens_from_camera_info(1280, 800, K, D, "plumb_bob"), tmp_path / "lens.yaml"
    save_lens(lens, path, "field-cam")
    assert load_lens(path) == lens
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | change))
    with pytest.raises(MalformedDocument, match=cause):
        load_lens(path)


@pytest.mark.case("`camera_info` all zeros")
@pytest.mark.parametrize(
    ("k", "cause"),
    [([0] * 9, "all zeros"), ([*K[:2], 1900, *K[3:]], "outside"), ([np.nan, *K[1:]], "not finite")],
)
def test_unusable_camera_info_is_refused_with_the_cause(k, cause):
    with pytest.raises(MalformedDocument, match=cause):
        lens_from_camera_info(1280, 800, k, D, "plumb_bob")


@pytest.mark.case("`camera_info` all zeros")
def test_raw_and_rectified_pictures_agree():
    raw = lens_from_camera_info(1280, 800, K, D, "plumb_bob", P)
    rectified = lens_from_camera_info(1280, 800, K, D, "plumb_bob", P, rectified=True)
    assert rectified.matrix[0] == 760 and not any(rectified.coefficients)
    for lens in (raw, rectified):
        camera = Overhead(lens)
        camera.position = (3, -2, 120)
        rig = Rig(camera, robots=mounts({"mount_z": 12}), height=None, lens=lens).settle()
        assert rig.miss_cm(Tag(48, 30, 12)) < 0.05


@pytest.mark.parametrize(("size", "cause"), [((1280, 800), "contradict"), ((1280, 720), "is for 1280x720")])
def test_a_lens_that_is_not_this_pictures_is_set_aside(size, cause):
    rig = Rig(OVERHEAD, robots=mounts({"mount_z": 12}), lens=lens_from_camera_info(*size, K, D, "")).settle()
    assert cause in rig.poses.detail()
    assert rig.miss_cm(Tag(48, 30, 12)) < 0.1


def test_a_lens_scales_to_another_resolution():
    lens = lens_from_camera_info(1280, 800, K, D, "plumb_bob")
    rig = Rig(Overhead(lens.scaled_to((640, 400))), height=None, lens=lens).settle()
    assert rig.poses.calibration.position[2] == pytest.approx(rig.camera.position[2], abs=0.3)


@pytest.mark.parametrize("height", [None, 28])
def test_a_fisheye_close_over_the_table(height):
    camera = Overhead(
        lens_from_camera_info(1280, 800, [380, 0, 640, 0, 380, 400, 0, 0, 1], [], "equidistant")
    )
    camera.position = (3, -2, 28)
    rig = Rig(camera, robots=mounts({"mount_z": 5}), height=height, lens=camera.lens).settle()
    assert not rig.poses.calibration.intrinsics_estimated
    assert rig.miss_cm(Tag(42, -25, 5)) < 0.1


@pytest.mark.parametrize("stretch", [1.01, 1.33])
def test_a_picture_resized_to_another_shape(stretch):
    camera = Overhead(Lens(width=1280, height=800, fx=900, fy=900 / stretch, cx=640, cy=400))
    rig = Rig(camera, robots=mounts({"mount_z": 10}), height=camera.position[2]).settle()
    assert rig.miss_cm(Tag(30, 20, 10)) < 0.1


@pytest.mark.parametrize("name", FILES)
def test_real_lenses_are_estimated_without_their_files(samples, name):
    camera = Overhead(load_lens(samples / "lenses" / name))
    rig = Rig(camera, robots=mounts({"mount_z": 10}), height=camera.position[2]).settle()
    assert rig.miss_cm(Tag(30, 20, 10)) < 0.25


@pytest.mark.parametrize("k1", [0, 0.083, -0.042], ids=["equidistant", "stereographic", "equisolid"])
@pytest.mark.parametrize("height", [28, None])
def test_a_fisheye_needs_no_file(k1, height):
    matrix = [380, 0, 644, 0, 380, 397, 0, 0, 1]
    camera = Overhead(lens_from_camera_info(1280, 800, matrix, [k1, 0, 0, 0], "equidistant"))
    camera.position, z = (3, -2, 28 if k1 <= 0 else 45), 5 if height else 0
    rig = Rig(camera, robots=mounts({"mount_z": z}), height=height and camera.position[2]).settle()
    stored = Calibration.model_validate(rig.poses.calibration.model_dump(mode="json"))
    assert stored.intrinsics_estimated and stored.camera.lens == stored.lens
    assert stored.lens.distortion_model == "equidistant"
    assert max(rig.miss_cm(Tag(x, y, z)) for x, y in ((42, -25), (20, 10), (-12, 0))) < 0.1
