"""UVC cameras played at linuxpy's edge: its ioctl and mmap calls, with sysfs and /dev in a folder.

A device node is a FIFO that holds a byte for each filled buffer, so that `select` on it is real.
"""

import errno
import mmap
import os
import shutil
import threading
import time
from collections import deque

import numpy as np
from linuxpy.video import device as v4l2
from linuxpy.video.device import BufferFlag, Capability, ControlID, PixelFormat

from aprilcam.cameras import jpeg

BUFFER_BYTES = 4_000_000
TRANSFER_S = 0.02
# Control: (default, lowest, highest, the automatic mode that locks it, that mode's manual setting).
CONTROLS = {
    ControlID.EXPOSURE_AUTO: (3, 0, 3, None, None),
    ControlID.EXPOSURE_ABSOLUTE: (156, 3, 2047, ControlID.EXPOSURE_AUTO, 1),
    ControlID.AUTO_WHITE_BALANCE: (1, 0, 1, None, None),
    ControlID.WHITE_BALANCE_TEMPERATURE: (4600, 2800, 6500, ControlID.AUTO_WHITE_BALANCE, 0),
    ControlID.GAIN: (10, 0, 100, None, None),
    ControlID.EXPOSURE_AUTO_PRIORITY: (1, 0, 1, None, None),
    ControlID.FOCUS_AUTO: (1, 0, 1, None, None),
    ControlID.FOCUS_ABSOLUTE: (0, 0, 250, ControlID.FOCUS_AUTO, 0),
}


def fail(code):
    raise OSError(code, os.strerror(code))


def noise(camera):
    return np.random.default_rng(camera.sequence).integers(100, 140, camera.mode[:0:-1], np.uint8)


class FakeCamera:
    def __init__(self, node, modes, scene, captures):
        self.node, self.modes, self.scene, self.captures = node, modes, scene, captures
        self.mode = next(iter(modes))  # (pixel format, width, height); `modes` gives each one's rate
        self.controls = {control: limits[0] for control, limits in CONTROLS.items()}
        self.plugged = True
        self.busy = self.forbidden = self.stalled = self.repeating = self.stubborn = self.cutting = False
        self.blocking = False  # DQBUF never returns, even after STREAMOFF
        self.sequence = self.starts = 0
        self.owner = None
        self.streaming = False
        self.memory, self.queued, self.filled = [], deque(), deque()
        self.data = b""
        self.lock = threading.RLock()
        os.mkfifo(node)
        self.fifo = os.open(node, os.O_RDWR | os.O_NONBLOCK)
        self.producer = threading.Thread(target=self.produce, daemon=True)
        self.producer.start()

    def produce(self):
        while self.plugged:
            time.sleep(1 / self.modes[self.mode])
            if not self.streaming or self.stalled:
                continue
            self.sequence += 1
            if not self.repeating:
                self.data = self.encoded(self.scene(self))
            data = self.data[: len(self.data) // 2] if self.cutting else self.data
            with self.lock:
                if self.streaming and self.queued:
                    index = self.queued.popleft()
                    self.memory[index][: len(data)] = data
                    self.filled.append((index, len(data), self.sequence, time.monotonic() - TRANSFER_S))
                    os.write(self.fifo, b".")

    def encoded(self, gray):
        if self.mode[0] == PixelFormat.MJPEG:
            return jpeg.encode(gray)
        return np.dstack([gray, np.full_like(gray, 128)]).tobytes()

    def ioctl(self, file, name, argument):
        if self.blocking and name == "DQBUF":
            threading.Event().wait()
        with self.lock:
            if not self.plugged:
                fail(errno.ENODEV)
            if self.forbidden:
                fail(errno.EACCES)
            taken = self.busy or (self.owner not in (None, file) and not self.owner.closed)
            if taken and name in ("S_FMT", "REQBUFS", "STREAMON"):
                fail(errno.EBUSY)
            if name == "REQBUFS":
                self.owner = file if argument.count else None
            getattr(self, name.lower())(argument)
        return argument

    @staticmethod
    def nth(items, index):
        items = list(dict.fromkeys(items))
        return items[index] if index < len(items) else fail(errno.EINVAL)

    def querycap(self, caps):
        kind = Capability.VIDEO_CAPTURE if self.captures else Capability.META_CAPTURE
        caps.device_caps = kind | Capability.STREAMING

    def enum_fmt(self, entry):
        entry.pixelformat = self.nth((mode[0] for mode in self.modes), entry.index)

    def enum_framesizes(self, entry):
        sizes = (mode[1:] for mode in self.modes if mode[0] == entry.pixel_format)
        entry.type = v4l2.FrameSizeType.DISCRETE
        entry.m1.discrete.width, entry.m1.discrete.height = self.nth(sizes, entry.index)

    def enum_frameintervals(self, entry):
        rate = self.nth([self.modes[entry.pixel_format, entry.width, entry.height]], entry.index)
        entry.type = v4l2.FrameIntervalType.DISCRETE
        entry.discrete.numerator, entry.discrete.denominator = 1, rate

    def s_fmt(self, wanted):
        mode = (wanted.fmt.pix.pixelformat, wanted.fmt.pix.width, wanted.fmt.pix.height)
        if mode in self.modes and not self.stubborn:
            self.mode = mode

    def g_fmt(self, real):
        pix = real.fmt.pix
        pix.pixelformat, pix.width, pix.height = self.mode
        pix.bytesperline = 0 if pix.pixelformat == PixelFormat.MJPEG else 2 * pix.width

    def s_parm(self, _):
        """Each mode has one rate."""

    def g_parm(self, real):
        interval = real.parm.capture.timeperframe
        interval.numerator, interval.denominator = 1, self.modes[self.mode]

    def reqbufs(self, request):
        self.streamoff(None)
        self.memory = [mmap.mmap(-1, BUFFER_BYTES) for _ in range(request.count)]

    def querybuf(self, buffer):
        buffer.length, buffer.m.offset = BUFFER_BYTES, buffer.index

    def qbuf(self, buffer):
        self.queued.append(buffer.index)

    def dqbuf(self, buffer):
        if not self.filled:
            fail(errno.EAGAIN)
        os.read(self.fifo, 1)
        buffer.index, buffer.bytesused, buffer.sequence, stamp = self.filled.popleft()
        buffer.timestamp.secs, buffer.timestamp.usecs = int(stamp), int(stamp % 1 * 1e6)
        buffer.flags = BufferFlag.TIMESTAMP_MONOTONIC

    def streamon(self, _):
        self.streaming = True
        self.starts += 1

    def streamoff(self, _):
        if self.filled:
            os.read(self.fifo, len(self.filled))
        self.streaming, self.queued, self.filled = False, deque(), deque()

    def g_ctrl(self, control):
        control.value = self.controls[control.id] if control.id in self.controls else fail(errno.EINVAL)

    def s_ctrl(self, control):
        _, lowest, highest, mode, manual = CONTROLS.get(control.id) or fail(errno.EINVAL)
        if mode and self.controls[mode] != manual:
            fail(errno.EACCES)
        if control.id == ControlID.FOCUS_AUTO and self.controls[control.id] and not control.value:
            self.controls[ControlID.FOCUS_ABSOLUTE] = 0  # the last value set by hand
        self.controls[control.id] = min(max(control.value, lowest), highest)


class FakeKernel:
    def __init__(self, root, monkeypatch):
        self.root = root
        self.cameras = {}  # by inode
        (root / "dev").mkdir(exist_ok=True)
        monkeypatch.setattr(
            v4l2, "ioctl", lambda file, call, data: self.of(file).ioctl(file, call.name, data)
        )
        monkeypatch.setattr(v4l2, "mem_map", lambda file, _, offset: Mapping(self.of(file), offset))

    def of(self, file):
        return self.cameras[os.fstat(file.fileno()).st_ino]

    def plug(self, number=0, port="1-1", serial="", product="0825", modes=None, scene=noise, captures=True):
        usb = self.root / "sys/devices" / port
        (usb / f"{port}:1.0").mkdir(parents=True, exist_ok=True)
        for name, text in {"idVendor": "046d", "idProduct": product, "serial": serial}.items():
            (usb / name).write_text(f"{text}\n")
        entry = self.root / f"sys/class/video4linux/video{number}"
        entry.mkdir(parents=True)
        (entry / "name").write_text("Webcam\n")
        (entry / "index").write_text("0\n" if captures else "1\n")
        (entry / "device").symlink_to(usb / f"{port}:1.0")
        modes = modes or {(PixelFormat.YUYV, 160, 120): 30, (PixelFormat.MJPEG, 320, 240): 30}
        staged = self.root / "dev/new"
        camera = FakeCamera(staged, modes, scene, captures)
        self.cameras[os.fstat(camera.fifo).st_ino] = camera
        camera.node = staged.rename(self.root / f"dev/video{number}")
        return camera

    def unplug(self, camera):
        camera.plugged = False
        shutil.rmtree(self.root / "sys/class/video4linux" / camera.node.name)
        camera.node.unlink()
        os.write(camera.fifo, b".")

    def close(self):
        for camera in self.cameras.values():
            camera.plugged = False
            camera.producer.join()
            os.close(camera.fifo)


class Mapping:
    """A mapping whose closing leaves the camera's own memory alone."""

    def __init__(self, camera, index):
        self.memory = camera.memory[index]

    def __getitem__(self, part):
        return self.memory[part]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.memory = None
