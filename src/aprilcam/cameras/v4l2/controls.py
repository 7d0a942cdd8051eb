"""Holds a device's controls at their settings: cameras reset them, and other programs change them."""

from contextlib import suppress
from typing import IO

from linuxpy.video import device as v4l2
from linuxpy.video.device import ControlID

from aprilcam.model.documents.camera import CameraSettings

MANUAL_EXPOSURE = 1
# Automatic modes come first: while one is on, a camera refuses the value that it governs.
CONTROLS = {
    "auto_exposure": ControlID.EXPOSURE_AUTO,
    "auto_white_balance": ControlID.AUTO_WHITE_BALANCE,
    "autofocus": ControlID.FOCUS_AUTO,
    "exposure_dynamic_framerate": ControlID.EXPOSURE_AUTO_PRIORITY,
    "power_line_frequency": ControlID.POWER_LINE_FREQUENCY,
    "backlight_compensation": ControlID.BACKLIGHT_COMPENSATION,
    "exposure": ControlID.EXPOSURE_ABSOLUTE,
    "gain": ControlID.GAIN,
    "white_balance_temperature": ControlID.WHITE_BALANCE_TEMPERATURE,
    "zoom": ControlID.ZOOM_ABSOLUTE,
    "focus": ControlID.FOCUS_ABSOLUTE,
    "brightness": ControlID.BRIGHTNESS,
    "contrast": ControlID.CONTRAST,
    "saturation": ControlID.SATURATION,
    "hue": ControlID.HUE,
    "gamma": ControlID.GAMMA,
    "sharpness": ControlID.SHARPNESS,
}
# A value, the mode that governs it, and the settings of that mode under which the value is ours to set.
_GOVERNED = {
    "exposure": ("auto_exposure", (MANUAL_EXPOSURE, 2)),
    "white_balance_temperature": ("auto_white_balance", (0,)),
    "focus": ("autofocus", (0,)),
}


def wanted_by(settings: CameraSettings) -> dict[str, int]:
    wanted = {name: value for name in CONTROLS if (value := getattr(settings, name)) is not None}
    # Left on, it lowers the frame rate and lengthens the exposure in ordinary indoor light.
    wanted.setdefault("exposure_dynamic_framerate", 0)
    for name, (mode, manual) in _GOVERNED.items():
        if name in wanted and wanted.setdefault(mode, manual[0]) not in manual:
            del wanted[name]
    return {name: wanted[name] for name in CONTROLS if name in wanted}


class Controls:
    def __init__(self, file: IO[bytes], originals: dict[str, int]) -> None:
        self._file = file
        self._originals = originals  # from before any setting; they outlast a reopening of the device
        self._wanted: dict[str, int] = {}
        self._held: dict[str, int | None] = {}
        self._remarks: dict[str, str] = {}

    @property
    def remarks(self) -> str:
        return "; ".join(self._remarks.values())

    def read(self, name: str) -> int | None:
        try:
            return int(v4l2.get_control(self._file, CONTROLS[name]))
        except OSError:
            return None

    def apply(self, settings: CameraSettings) -> None:
        self._wanted, self._held, self._remarks = wanted_by(settings), {}, {}
        for name in reversed(CONTROLS):
            if name in self._originals and name not in self._wanted:
                with suppress(OSError):
                    v4l2.set_control(self._file, CONTROLS[name], self._originals.pop(name))
        for name in self._wanted:
            original = self.read(name)
            if original is not None:
                self._originals.setdefault(name, original)
                self._write(name)
            elif getattr(settings, name) is not None:
                self._remarks[name] = f"the camera has no {name} control"

    def restore(self) -> None:
        for name, held in self._held.items():
            if self.read(name) != held:
                self._write(name)

    def _write(self, name: str) -> None:
        value = self._wanted[name]
        try:
            v4l2.set_control(self._file, CONTROLS[name], value)
        except OSError as error:
            self._held[name] = None  # so that it is tried again
            self._remarks[name] = f"the camera refused {name} {value} ({error.strerror})"
            return
        self._held[name] = self.read(name)
        self._remarks.pop(name, None)
        if self._held[name] != value:
            self._remarks[name] = f"{name} is {self._held[name]}, the camera's nearest to {value}"
