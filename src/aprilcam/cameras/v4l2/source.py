"""Frames from an attached camera, stamped by the kernel."""

import select
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from linuxpy.io import fopen
from linuxpy.video import device as v4l2
from linuxpy.video import raw
from linuxpy.video.device import BufferFlag, BufferType, Memory

from aprilcam.cameras.frames import READ_TIMEOUT_S, Frame, Picture
from aprilcam.cameras.health import CameraFault, ModeChanged, Notes
from aprilcam.cameras.layouts import picture_in
from aprilcam.cameras.tuning import UNITS_PER_S
from aprilcam.cameras.v4l2 import modes
from aprilcam.cameras.v4l2.access import as_camera_fault
from aprilcam.cameras.v4l2.controls import Controls
from aprilcam.cameras.v4l2.discovery import Hardware
from aprilcam.cameras.v4l2.focus import FocusHold
from aprilcam.cameras.v4l2.naming import DeviceNames
from aprilcam.cameras.v4l2.stamping import ExposureClock
from aprilcam.errors import UnreadableSource
from aprilcam.model.documents.camera import CameraSettings

CONTROL_CHECK_S = 1.0
_BUFFERS = 4
_MAX_AGE_S = 0.25
_CAPTURE = BufferType.VIDEO_CAPTURE


@dataclass(frozen=True)
class Learned:
    """What the field has found out about a camera."""

    calibrated: bool = False
    readout_s: float = 0.0


@dataclass
class NamedDevice:
    """A camera by name, wherever it is plugged in now."""

    name: str
    node: Path | None
    device_names: DeviceNames
    settings: Callable[[], CameraSettings]
    notes: Notes
    learned: Callable[[], Learned] = Learned
    _originals: dict[Hardware, dict[str, int]] = field(default_factory=dict)

    def open(self) -> "DeviceSource":
        camera = self.device_names.find(self.name, self.node)
        self.notes.identity = str(camera.hardware)
        twin = "it has a twin with no serial number of its own, so keep each in its USB port"
        self.notes.remarks["twin"] = twin if self.device_names.has_twin(camera) else ""
        originals = self._originals.setdefault(camera.hardware, {})
        return DeviceSource(camera.node, self.settings, self.learned, self.notes, originals)


class DeviceSource:
    def __init__(
        self,
        node: Path,
        current_settings: Callable[[], CameraSettings],
        learned: Callable[[], Learned],
        notes: Notes,
        originals: dict[str, int],
    ) -> None:
        self._node = node
        self._current_settings = current_settings
        self._learned, self._notes = learned, notes
        self._clock = ExposureClock()
        self._exposure_s = self._readout_s = 0.0
        settings = current_settings()
        with as_camera_fault(node), ExitStack() as stack:
            self._file = stack.enter_context(fopen(node, rw=True))
            self._set_mode(settings)
            count = v4l2.request_buffers(self._file, _CAPTURE, Memory.MMAP, _BUFFERS).count
            buffers = [v4l2.query_buffer(self._file, _CAPTURE, Memory.MMAP, index) for index in range(count)]
            self._memory = [stack.enter_context(v4l2.mmap_from_buffer(self._file, one)) for one in buffers]
            v4l2.enqueue_buffers(self._file, _CAPTURE, Memory.MMAP, count)
            v4l2.stream_on(self._file, _CAPTURE)
            stack.callback(v4l2.stream_off, self._file, _CAPTURE)
            # After the stream starts, since starting resets the controls of some cameras.
            self._controls = Controls(self._file, originals)
            self._controls.apply(settings)
            self._focus = FocusHold(self._controls)
            self._settings, self._applied, self._check_at = settings, settings, 0.0
            self._sequence: int | None = None
            self._opened = stack.pop_all()

    def read(self) -> Frame | None:
        with as_camera_fault(self._node):
            self._keep_settings()
            if not select.select([self._file], [], [], READ_TIMEOUT_S)[0]:
                return None
            filled = list(self._filled_buffers())
            whole = [buffer for buffer in filled if not buffer.flags & BufferFlag.ERROR and buffer.bytesused]
            # With every buffer full the kernel has been dropping newer frames than these.
            stale = len(filled) == len(self._memory) and whole and _age_s(whole[-1]) > _MAX_AGE_S
            frame = self._frame_in(whole[-1]) if whole and not stale else None
            for buffer in filled:
                v4l2.enqueue_buffer(self._file, _CAPTURE, Memory.MMAP, 0, buffer.index)
            return frame

    def close(self) -> None:
        with suppress(OSError, ValueError):  # the latter, if it is closed already
            if self._applied != self._settings:
                self._controls.apply(self._settings)  # gives the camera its autofocus back
        with suppress(OSError):
            self._opened.close()

    def _set_mode(self, settings: CameraSettings) -> None:
        mode = modes.best(modes.offered(self._file, settings), settings)
        v4l2.set_format(self._file, _CAPTURE, mode.width, mode.height, mode.pixel_format)
        self._format = real = v4l2.get_raw_format(self._file, _CAPTURE).fmt.pix
        self._notes.pixel_format = v4l2.human_pixel_format(real.pixelformat)
        if real.pixelformat not in modes.LAYOUTS:
            raise CameraFault("failed", f"it insists on {self._notes.pixel_format}, which cannot be read")
        fps = 0.0
        with suppress(OSError, ZeroDivisionError):  # not every driver has a rate to set
            v4l2.set_fps(self._file, _CAPTURE, settings.fps or modes.DEFAULT_FPS)
            fps = float(v4l2.get_fps(self._file, _CAPTURE))
        self._frame_time_s = 1 / (fps or modes.DEFAULT_FPS)
        given = modes.Mode(real.pixelformat, real.width, real.height, fps)
        self._notes.remarks["mode"] = modes.shortfall(given, settings)

    def _keep_settings(self) -> None:
        settings = self._current_settings()
        if settings is not self._settings and settings != self._settings:
            if _mode_in(settings) != _mode_in(self._settings):
                raise ModeChanged
            self._check_at = 0.0
        self._settings = settings
        if time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + CONTROL_CHECK_S
            learned = self._learned()
            wanted = self._focus.added_to(settings, learned.calibrated, time.monotonic())
            if wanted != self._applied:
                self._controls.apply(wanted)
                self._applied = wanted
            self._controls.restore()
            self._notes.remarks["controls"] = self._controls.remarks
            self._notes.exposure, self._notes.gain = map(self._controls.read, ("exposure", "gain"))
            self._exposure_s = min(max(self._notes.exposure or 0, 0) / UNITS_PER_S, self._frame_time_s)
            self._readout_s = learned.readout_s

    def _filled_buffers(self) -> Iterator[raw.v4l2_buffer]:
        with suppress(BlockingIOError):
            for _ in self._memory:
                yield v4l2.dequeue_buffer(self._file, _CAPTURE, Memory.MMAP)

    def _frame_in(self, buffer: raw.v4l2_buffer) -> Frame | None:
        age_s, now = _age_s(buffer), time.time()
        stamp = self._clock.stamp(now - age_s, now, self._exposure_s, self._readout_s)
        data = self._memory[buffer.index][: buffer.bytesused]
        real, layout = self._format, modes.LAYOUTS[self._format.pixelformat]
        if layout is None:
            picture = Picture.of_jpeg(data)
        else:
            try:
                picture = picture_in(data, layout, real.width, real.height, real.bytesperline)
            except UnreadableSource:
                return None
        missed = 0 if self._sequence is None else max(buffer.sequence - self._sequence - 1, 0)
        self._sequence = buffer.sequence
        return Frame(stamp, picture, missed)


def _mode_in(settings: CameraSettings) -> tuple[object, ...]:
    return settings.frame_width, settings.frame_height, settings.fps, settings.pixel_format


def _age_s(buffer: raw.v4l2_buffer) -> float:
    """0 where the driver's stamp is not from the monotonic clock, or cannot be right."""
    age_s: float = time.monotonic() - buffer.timestamp.secs - buffer.timestamp.usecs * 1e-6
    return age_s if buffer.flags & BufferFlag.TIMESTAMP_MONOTONIC and 0 <= age_s < 60 else 0.0
