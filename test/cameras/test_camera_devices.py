import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from fake_v4l2 import TRANSFER_S, FakeKernel
from linuxpy.video.device import ControlID, PixelFormat

from aprilcam.cameras.capture import Capture
from aprilcam.cameras.health import CameraFault, Notes
from aprilcam.cameras.v4l2.access import fault_of
from aprilcam.cameras.v4l2.discovery import Discovery
from aprilcam.cameras.v4l2.modes import Mode, best
from aprilcam.cameras.v4l2.naming import DeviceNames
from aprilcam.cameras.v4l2.source import Learned, NamedDevice
from aprilcam.cameras.v4l2.stamping import ExposureClock
from aprilcam.model.documents.camera import CameraSettings
from aprilcam.model.options import CameraOption
from harness import eventually

MJPG, YUYV = PixelFormat.MJPEG, PixelFormat.YUYV


class Watched:
    """A device under its watchdog, as the camera process runs it."""

    def __init__(self, device_names, name="field-cam", node=None, **settings):
        self.settings, self.notes, self.frames, self.history = CameraSettings(**settings), Notes(), [], []
        self.learned = Learned()
        self.device = NamedDevice(
            name, node, device_names, lambda: self.settings, self.notes, lambda: self.learned
        )
        self.capture = Capture(self.device.open, self.frames.append, self.changed, device=True)

    def changed(self):
        self.history.append(self.capture.condition[0])

    def reaches(self, state):
        def reached():
            self.capture.watch()
            return self.capture.condition[0] == state

        eventually(reached)
        return self.capture.condition[1]

    def next_frame(self):
        count = len(self.frames)
        return eventually(lambda: self.frames[count + 1 :])[-1]


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    with closing(FakeKernel(tmp_path, monkeypatch)) as fake:
        yield fake


def device_names_of(kernel, *others):
    return DeviceNames(kernel.root / "names.json", Discovery(kernel.root), others)


@pytest.fixture
def watch(kernel):
    with ExitStack() as stack:

        def start(*arguments, **settings):
            watched = Watched(device_names_of(kernel), *arguments, **settings)
            watched.capture.start()
            stack.callback(watched.capture.stop)
            return watched

        yield start


def test_the_cameras_jpeg_is_passed_on_with_the_kernels_stamp(kernel):
    camera = kernel.plug()
    with closing(Watched(device_names_of(kernel)).device.open()) as source:
        eventually(lambda: camera.filled, every=0.005)
        camera.stalled = True
        source.read()
        camera.stalled = False
        before = time.time()
        frame = eventually(source.read)
        assert before - TRANSFER_S - 1 < frame.stamp < time.time() - TRANSFER_S - 0.0156 / 2 + 0.001
        assert frame.gray.shape == (240, 320)
        assert any(bytes(memory[: len(frame.jpeg)]) == frame.jpeg for memory in camera.memory)


@pytest.mark.case("A source faster than the tracker")
def test_a_slow_reader_gets_the_newest_frame_and_never_a_stale_one(kernel):
    camera = kernel.plug(scene=lambda camera: np.full((240, 320), camera.sequence % 250, np.uint8))
    with closing(Watched(device_names_of(kernel)).device.open()) as source:
        eventually(source.read)
        eventually(
            lambda: camera.sequence > 16 and not camera.queued and camera.filled[-1][2] < camera.sequence - 10
        )
        passed = camera.sequence
        frame = eventually(source.read)
        assert frame.gray[0, 0] >= passed
        assert frame.missed >= 10


@pytest.mark.case("Unplugged, back under another device node")
@pytest.mark.parametrize("by_node", [False, True])
def test_a_replugged_camera_resumes_by_identity_with_its_settings(kernel, watch, by_node):
    modes = {(YUYV, 640, 480): 30, (MJPG, 320, 240): 30}
    camera = kernel.plug(0, modes=modes)
    watched = watch("field-cam", camera.node if by_node else None, frame_width=320, exposure=25, gain=0)
    watched.reaches("ok")
    kernel.unplug(camera)
    watched.reaches("absent")
    if not by_node:
        kernel.plug(0, port="1-9", product="9999")
        assert "is not plugged in" in eventually(
            lambda: "9999" in watched.reaches("absent") and watched.reaches("absent")
        )
    back = kernel.plug(4, port="1-2", modes=modes)
    watched.reaches("ok")
    assert watched.next_frame().gray.shape == (240, 320)
    assert (back.controls[ControlID.EXPOSURE_ABSOLUTE], back.controls[ControlID.GAIN]) == (25, 0)


@pytest.mark.case("Two identical cameras swap ports")
def test_names_follow_serial_numbers_across_ports_and_restarts(kernel):
    first, second = kernel.plug(0, "1-1", serial="A"), kernel.plug(2, "1-2", serial="B")
    assert device_names_of(kernel).name_all() == ["field-cam", "field-cam-2"]
    kernel.unplug(first)
    kernel.unplug(second)
    second = kernel.plug(0, "1-1", serial="B")
    assert device_names_of(kernel).name_all() == ["field-cam-2"]
    first = kernel.plug(2, "1-2", serial="A")
    device_names = device_names_of(kernel)
    assert (device_names.find("field-cam").node, device_names.find("field-cam-2").node) == (
        first.node,
        second.node,
    )


@pytest.mark.case("Two identical cameras swap ports")
def test_twins_without_serials_keep_their_ports_and_are_flagged(kernel, watch):
    first, second = kernel.plug(0, "1-1"), kernel.plug(2, "1-2")
    device_names = device_names_of(kernel)
    device_names.name_all()
    kernel.unplug(first)
    with pytest.raises(CameraFault, match="not plugged in"):
        device_names.find("field-cam")
    moved = kernel.plug(1, "1-7")
    assert (device_names.find("field-cam").node, device_names.find("field-cam-2").node) == (
        moved.node,
        second.node,
    )
    watched = watch()
    watched.reaches("ok")
    assert "twin" in str(watched.notes)


def test_a_chosen_name_or_node_takes_over_from_a_made_up_one(kernel):
    first, second = kernel.plug(0, "1-1", serial="A"), kernel.plug(2, "1-2", serial="B")
    device_names_of(kernel).name_all()
    assert device_names_of(kernel).find("bench").node == first.node
    assert device_names_of(kernel).find("field-cam", second.node).node == second.node
    assert sorted(device_names_of(kernel).name_all()) == ["bench", "field-cam"]


def test_auto_leaves_other_sources_their_names_and_devices(kernel):
    kernel.plug(0, "1-1", serial="A")
    assert device_names_of(kernel).name_all() == ["field-cam"]
    side = CameraOption(name="side", source=str(kernel.root / "side"))
    (kernel.root / "side").symlink_to(kernel.plug(2, "1-2", serial="B").node)
    device_names_of(kernel).find("side", kernel.root / "side")
    others = CameraOption(name="field-cam", source="sim"), side.model_copy(update={"source": "/dev/video2"})
    assert device_names_of(kernel, *others).name_all() == ["field-cam-2"]
    assert device_names_of(kernel).name_all() == ["field-cam", "side"]


def test_a_corrupt_table_of_names_is_kept_and_started_again(kernel):
    kernel.plug()
    (kernel.root / "names.json").write_text('{"format": 1, "data": {"x": 3}}')
    assert device_names_of(kernel).name_all() == ["field-cam"]
    assert list(kernel.root.glob("names.json.unreadable-*"))


@pytest.mark.case("A read blocks for ever; a driver repeats one frame")
@pytest.mark.parametrize("fault", ["stalled", "repeating", "blocking", "cutting"])
def test_a_wedged_camera_is_reported_and_recovered_while_another_runs_on(kernel, watch, fault):
    camera, other = kernel.plug(0, "1-1", serial="A"), kernel.plug(2, "1-2", serial="B")
    watched, neighbour = watch("one", camera.node), watch("two", other.node)
    watched.next_frame()
    neighbour.next_frame()
    setattr(camera, fault, True)
    detail = watched.reaches("frozen")
    assert {"repeating": "repeated one frame", "cutting": "cut off"}.get(fault, "no frame") in detail
    setattr(camera, fault, False)
    watched.reaches("ok")
    assert camera.starts > 1
    assert len({frame.jpeg for frame in watched.frames}) == len(watched.frames)
    assert (other.starts, neighbour.history) == (1, ["ok"])


def test_a_dark_room_is_not_a_frozen_camera(kernel, watch):
    kernel.plug(scene=lambda _: np.zeros((240, 320), np.uint8))
    watched = watch()
    eventually(lambda: len(watched.frames) > 5)


@pytest.mark.case("A camera ignores the format asked for, or a control drifts")
def test_the_real_mode_is_reported_and_a_drifted_control_restored(kernel, watch):
    camera = kernel.plug(modes={(YUYV, 160, 120): 15, (MJPG, 320, 240): 30})
    camera.stubborn = True
    watched = watch(frame_width=320, frame_height=240, fps=30, auto_exposure=1, exposure=1, zoom=2)
    frame = watched.next_frame()
    assert (frame.gray.shape, frame.colour().shape, frame.jpeg) == ((120, 160), (120, 160, 3), None)
    assert (watched.notes.pixel_format, watched.notes.exposure) == ("YUYV", 3)
    for remark in ("160x120, not 320x240", "15 frames a second, not 30", "exposure is 3", "no zoom control"):
        assert remark in str(watched.notes)
    camera.controls.update({ControlID.EXPOSURE_AUTO: 3, ControlID.EXPOSURE_ABSOLUTE: 300})
    eventually(lambda: camera.controls[ControlID.EXPOSURE_ABSOLUTE] == 3)


def test_settings_change_live_and_withdrawn_ones_are_undone(kernel, watch):
    camera = kernel.plug()
    untouched = camera.controls | {ControlID.EXPOSURE_AUTO_PRIORITY: 0}
    watched = watch()
    watched.reaches("ok")
    watched.settings = CameraSettings(exposure=40, white_balance_temperature=5000)
    eventually(lambda: camera.controls[ControlID.WHITE_BALANCE_TEMPERATURE] == 5000)
    assert (camera.controls[ControlID.EXPOSURE_ABSOLUTE], camera.starts) == (40, 1)
    watched.settings = CameraSettings(frame_width=160, frame_height=120)
    eventually(lambda: watched.frames[-1].gray.shape == (120, 160))
    assert (camera.controls, watched.history) == (untouched, ["ok"])


@pytest.mark.parametrize(
    ("fault", "state", "fix"), [("busy", "busy", "fuser"), ("forbidden", "no_permission", "usermod")]
)
def test_a_camera_that_cannot_be_used_says_how_to_fix_it(kernel, watch, fault, state, fix):
    camera = kernel.plug()
    setattr(camera, fault, True)
    assert fault_of(camera.node).state == state
    watched = watch()
    assert fix in watched.reaches(state)
    setattr(camera, fault, False)
    watched.reaches("ok")


def test_nodes_that_are_not_cameras_are_skipped_with_a_reason(kernel):
    discovery = Discovery(kernel.root)
    assert [one.reason for one in discovery.scan().skipped] == ["no video device is attached"]
    camera, metadata = kernel.plug(0), kernel.plug(1, captures=False)
    scan = discovery.scan()
    assert [one.node for one in scan.cameras] == [camera.node]
    assert [one.backend for one in scan.skipped] == [f"v4l2 {metadata.node}"]
    assert fault_of(camera.node) is None
    with pytest.raises(CameraFault, match="does not capture video"):
        device_names_of(kernel).find("field-cam", metadata.node)


def test_the_default_mode_is_the_largest_that_keeps_the_rate():
    slow, fast = Mode(YUYV, 1920, 1080, 5), Mode(MJPG, 1280, 720, 30)
    huge, small = Mode(MJPG, 3840, 2160, 30), Mode(YUYV, 640, 480, 30)
    offered = [small, slow, Mode(YUYV, 1280, 720, 30), fast, huge]
    assert best(offered, CameraSettings()) == fast
    assert best(offered, CameraSettings(frame_width=1920, frame_height=1080)) == slow
    assert best(offered, CameraSettings(frame_width=4000)) == huge


@pytest.mark.parametrize(("first_packet_s", "transfer_s"), [(0, 0.028), (0, 0.05), (0.028, 0), (0.02, 0.008)])
def test_the_stamp_is_the_middle_rows_exposure_however_the_camera_sends(first_packet_s, transfer_s):
    """Times count from the end of the first row's exposure, which lasts 10 ms. The readout takes 28 ms."""
    clock, waits = ExposureClock(), np.random.default_rng(0).exponential(0.003, 300)
    stamps = []
    for index, wait_s in enumerate(waits):
        first = index / 30 + first_packet_s
        stamps.append(clock.stamp(first, first + transfer_s + wait_s, 0.010, 0.028 if index > 50 else 0.0))
    assert stamps[-1] - 299 / 30 == pytest.approx(0.014 - 0.005, abs=0.0005)
    assert np.diff(stamps) == pytest.approx(1 / 30, rel=0.01)


@pytest.mark.parametrize("own", [{}, {"autofocus": 1, "exposure_dynamic_framerate": 1}])
def test_the_rate_is_kept_and_the_focus_held_once_calibrated_unless_told(kernel, watch, monkeypatch, own):
    monkeypatch.setattr("aprilcam.cameras.v4l2.source.CONTROL_CHECK_S", 0)
    monkeypatch.setattr("aprilcam.cameras.v4l2.focus.SETTLE_S", 0)
    camera, watched = kernel.plug(), watch(**own)

    def controls(calibrated):
        watched.learned = Learned(calibrated)
        for _ in range(2):
            watched.next_frame()
        return [camera.controls[one] for one in (ControlID.FOCUS_AUTO, ControlID.EXPOSURE_AUTO_PRIORITY)]

    assert controls(False) == [1, bool(own)]
    camera.controls[ControlID.FOCUS_ABSOLUTE] = 35
    assert (controls(True), camera.controls[ControlID.FOCUS_ABSOLUTE]) == ([bool(own)] * 2, 35)
    assert controls(False)[0] == 1
    controls(True)
    watched.capture.stop()
    eventually(lambda: camera.controls[ControlID.FOCUS_AUTO] == 1)


def test_a_pixel_format_is_used_or_its_absence_named(kernel, watch):
    kernel.plug()
    watched = watch(pixel_format="YUYV")
    assert (watched.next_frame().jpeg, watched.notes.pixel_format) == (None, "YUYV")
    watched.settings = CameraSettings(pixel_format="grey")
    eventually(lambda: "mjpg, not grey" in str(watched.notes))


def test_a_raspberry_pis_image_processor_is_no_camera(kernel):
    kernel.plug(14, port="isp")
    (kernel.root / "sys/class/video4linux/video14/name").write_text("bcm2835-isp-capture0\n")
    webcam = kernel.plug(20)
    assert device_names_of(kernel).name_all() == ["field-cam"]
    assert device_names_of(kernel).find("field-cam").node == webcam.node
