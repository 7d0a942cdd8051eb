"""The device driver against the kernel's own test camera, with that camera's fault injection.

sudo modprobe vivid node_types=0x1 num_inputs=1 input_types=0 && ./run exec python benchmarks/vivid.py
"""

import tempfile
import time
from pathlib import Path

from linuxpy.video.device import Device

from aprilcam.cameras.capture import Capture
from aprilcam.cameras.health import Notes
from aprilcam.cameras.v4l2.access import fault_of
from aprilcam.cameras.v4l2.discovery import Discovery
from aprilcam.cameras.v4l2.naming import DeviceNames
from aprilcam.cameras.v4l2.source import NamedDevice
from aprilcam.model.documents.camera import CameraSettings


class Rig:
    def __init__(self, folder):
        names = DeviceNames(folder / "names.json", Discovery())
        cameras = names.discovery.scan().cameras
        self.node = next(camera.node for camera in cameras if "vivid" in camera.hardware.model)
        self.settings = CameraSettings(frame_width=640, frame_height=360, fps=15, brightness=100, zoom=1)
        self.notes, self.frame = Notes(), None
        device = NamedDevice("test", self.node, names, lambda: self.settings, self.notes)
        self.capture = Capture(
            device.open, lambda frame: setattr(self, "frame", frame), lambda: None, device=True
        )

    def control(self, name, value=None):
        """As another program would. With no value it is read, or pressed if it is a button."""
        with Device(self.node) as device:
            control = next(one for one in device.controls.values() if one.name == name)
            if value is not None:
                control.value = value
            return control.push() if hasattr(control, "push") else control.value

    def until(self, what, done):
        start = watched = time.monotonic()
        while not done():
            if time.monotonic() - start > 30:
                raise SystemExit(f"FAILED: {what}; {self.capture.condition}")
            if time.monotonic() - watched > 0.5:
                watched = time.monotonic()
                self.capture.watch()
            time.sleep(0.02)
        state, detail = self.capture.condition
        print(f"{what}: {time.monotonic() - start:.2f} s, {state} {detail}", flush=True)

    def until_ok(self, what, ok=True):
        self.until(what, lambda: (self.capture.condition[0] == "ok") == ok)


def main(rig):
    print("before opening:", fault_of(rig.node) or "free")
    rig.capture.start()
    rig.until_ok("first frame")
    rig.until("45 frames", lambda: rig.capture.meter.frames >= 45)
    print(rig.notes.identity, rig.notes.pixel_format, rig.frame.colour().shape, f"remarks: {rig.notes}")
    rate, age_ms = rig.capture.meter.fps(time.monotonic()), 1000 * (time.time() - rig.frame.stamp)
    print(f"{rate:.1f} frames a second, the newest {age_ms:.0f} ms old, {rig.capture.meter.dropped} dropped")
    print("while streaming:", fault_of(rig.node))
    rig.control("Brightness", 200)
    rig.until("drifted control restored", lambda: rig.control("Brightness") == 100)
    rig.settings = CameraSettings(frame_width=333, frame_height=180, fps=1000, brightness=100)
    rig.until("new mode", lambda: rig.frame.gray.shape == (180, 320))
    print("remarks:", rig.notes)
    rig.settings = CameraSettings(frame_width=640, frame_height=360, fps=15)
    rig.until("withdrawn control undone", lambda: rig.control("Brightness") == 128)
    rig.until("first mode again", lambda: rig.frame.gray.shape == (360, 640))
    for fault, name, value in (
        ("stall", "Percentage of Dropped Buffers", 100),
        ("repeat", "OSD Text Mode", 2),
    ):
        rig.control(name, value)
        rig.until_ok(f"{fault} reported", ok=False)
        time.sleep(2)
        rig.control(name, 0)
        rig.until_ok(f"{fault} recovered")
    for button in ("Inject Fatal Streaming Error", "Disconnect"):
        rig.control(button)
        rig.until_ok(f"{button} reported", ok=False)
        rig.until_ok(f"{button} recovered")
    rig.capture.stop()
    print("after closing:", fault_of(rig.node) or "free")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Rig(Path(scratch)))
