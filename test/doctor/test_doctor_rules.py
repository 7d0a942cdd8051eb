"""Each fault is staged in front of the simulated camera, for the real tracker and calibration."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from aprilcam.doctor.camera_rules import view_findings
from aprilcam.doctor.observation import Observation
from aprilcam.model.documents import CameraDocument, CameraPosition, Playfield, Robots
from aprilcam.model.records import Camera
from aprilcam.poses import CameraPoses
from aprilcam.sim.camera import camera_over, random_camera
from aprilcam.sim.documents import default_playfield, plain_playfield
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from aprilcam.sim.scripts import circling, during, parked
from aprilcam.sim.things import Occluder, SimTag, tagged_robot
from aprilcam.sim.world import World
from aprilcam.vision import Tracker


class Rig:
    def __init__(self, playfield, height_cm=127, robots=None):
        self.playfield, self.tracker, self.poses, self.stamp = playfield, Tracker(), CameraPoses(), 0.0
        self.poses.configure(playfield, robots or Robots(), CameraPosition(height_cm=height_cm), None)

    def examine(self, pictures):
        frames = []
        for gray in pictures:
            self.stamp += 1 / 30
            placed = self.poses.update(self.tracker.update(gray, self.stamp), self.stamp, gray.shape[::-1])
            frames.append(placed.to_record(self.stamp))
        camera = Camera(
            name="cam",
            number=1,
            present=True,
            usable=True,
            calibrated=self.poses.calibration is not None,
            calibration_stale=self.poses.stale,
            located=self.poses.located,
            calibration_detail=self.poses.detail(),
        )
        view = Observation(
            camera, CameraDocument(name="cam"), self.playfield, frames[-8:], gray, frames[-1].tags
        )
        return view_findings(view, [])


def filmed(world, camera=DEFAULT_CAMERA, frames=16, **imaging):
    renderer = Renderer(world, camera, Imaging(colour=False, **imaging))
    for _ in range(frames):
        world.advance_to(world.time_s + 1 / 30)
        yield renderer.gray()


def examined(world, camera=DEFAULT_CAMERA, **imaging):
    rig = Rig(world.playfield, camera.position[2], world.robots_document())
    return rig.examine(filmed(world, camera, **imaging))


def only(findings, code):
    assert [finding.code for finding in findings] == [code], findings
    return findings[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_healthy_field_gets_no_finding(seed):
    rng = np.random.default_rng(seed)
    world = World(
        plain_playfield(marker_size_mm=60), [tagged_robot(7, size_cm=6, script=circling((25, 0), 9, 40))]
    )
    light = {"light": rng.uniform(0.5, 1.2), "gradient": rng.uniform(1, 2), "gamma": rng.uniform(1, 2.2)}
    assert examined(world, random_camera(rng), **light) == []


@pytest.mark.parametrize(
    "code, imaging",
    [
        ("blur", {"blur_px": 2.2}),
        ("blur", {"blur_px": 7}),
        ("glare", {"light": 3}),
        ("glare", {"light": 12}),
        ("too_dark", {"light": 0.08}),
        ("too_dark", {"light": 0}),
    ],
)
def test_light_and_focus(code, imaging):
    only(examined(default_world(), **imaging), code)


def test_motion_blur_is_told_from_bad_focus():
    world = World(default_playfield(), [tagged_robot(7, script=circling((30, 0), 20, 100, ramp_s=0.5))])
    finding = only(examined(world, exposure_s=0.008), "blur")
    assert "Motion blurs apriltag 7" in finding.cause and "exposure" in finding.fix


def test_one_small_tag_is_named():
    world = World(default_playfield(), [tagged_robot(7, size_cm=2, script=parked(20, 10))])
    finding = only(examined(world), "tags_too_small")
    assert "apriltag 7" in finding.cause and finding.severity == "warning"


def test_a_fault_of_one_robot_does_not_mask_a_fault_of_the_field():
    world = World(default_playfield(), [tagged_robot(7, size_cm=2, script=parked(20, 10))])
    del world.markers[3]
    assert [finding.code for finding in examined(world)] == ["tags_too_small", "hidden_marker"]


def test_markers_too_small_to_be_read_at_all():
    finding = only(examined(World(plain_playfield(600, 400, 30)), camera_over(600, 400)), "tags_too_small")
    assert finding.severity == "fault"


def test_a_covered_marker_is_a_fault_before_calibration_and_a_warning_after():
    world = World(default_playfield(), occluders=[Occluder(parked(60, 40), height_cm=1)])
    rig = Rig(world.playfield)
    finding = only(rig.examine(filmed(world)), "hidden_marker")
    assert finding.severity == "fault" and finding.cause.endswith("not seen: aruco 3.")
    world.occluders = [Occluder(during(parked(0, 0), 2.5, 9))]
    assert rig.examine(filmed(world, frames=50)) == []
    finding = only(rig.examine(filmed(world, frames=20)), "hidden_marker")
    assert finding.severity == "warning" and "apriltag 1" in finding.cause


def test_markers_out_of_the_picture_are_a_fault_unless_helpful():
    camera = DEFAULT_CAMERA.bumped((25, 0, 0))
    finding = only(examined(World(plain_playfield()), camera), "hidden_marker")
    assert finding.cause == "Out of the picture, or cut by its edge: aruco 1, aruco 7, aruco 8."
    assert examined(World(plain_playfield(helpful=True)), camera) == []


def test_a_reflection_on_one_marker_is_glare_and_not_a_hidden_marker():
    x, y = DEFAULT_CAMERA.project((60, 0, 0))
    rows, columns = np.indices((800, 1280))
    spot = np.minimum(900 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 45**2), 255).astype(np.uint8)
    pictures = (cv2.add(gray, spot) for gray in filmed(World(default_playfield())))
    assert "aruco 4" in only(Rig(default_playfield()).examine(pictures), "glare").cause


def test_a_bare_table_and_a_second_copy():
    world = World(default_playfield())
    world.markers += [SimTag("apriltag", 7, x=x, y=15) for x in (-15, 15)]
    assert "apriltag 7" in only(examined(world), "duplicate_tag").cause
    world.markers.clear()
    only(examined(world), "no_tags")


def test_no_playfield_an_unknown_height_and_a_misplaced_marker():
    world, level = World(default_playfield()), camera_over(120, 80)
    only(Rig(None).examine(filmed(world, frames=2)), "no_playfield")
    only(Rig(world.playfield, height_cm=None).examine(filmed(world, level)), "unlocated_calibration")
    world.markers[2] = replace(world.markers[2], y=35)
    assert "aruco 2" in only(examined(world), "not_calibrated").cause


def test_a_bumped_camera_is_stale():
    world = World(default_playfield())
    rig = Rig(world.playfield)
    assert rig.examine(filmed(world)) == []
    only(rig.examine(filmed(world, DEFAULT_CAMERA.bumped((1, 0, 0)), frames=5)), "stale_calibration")


@pytest.mark.parametrize(
    "change, codes",
    [
        (lambda gray: gray, []),
        (lambda gray: cv2.GaussianBlur(gray, (0, 0), 3), ["blur"]),
        (lambda gray: cv2.convertScaleAbs(gray, alpha=2.5), ["glare"]),
        (
            lambda gray: cv2.resize(gray, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA),
            ["tags_too_small"],
        ),
    ],
)
def test_a_real_table(samples, change, codes):
    gray = change(cv2.imread(str(samples / "photos/field-wood.jpg"), cv2.IMREAD_GRAYSCALE))
    findings = Rig(Playfield.load(samples / "documents/field-wood.json")).examine([gray] * 16)
    assert [finding.code for finding in findings] == codes, findings


def test_real_glare(samples):
    gray = cv2.imread(str(samples / "photos/field-glare.jpg"), cv2.IMREAD_GRAYSCALE)
    assert [finding.code for finding in Rig(None).examine([gray])] == ["glare", "no_playfield"]
