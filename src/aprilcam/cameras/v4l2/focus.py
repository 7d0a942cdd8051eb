"""Holds the focus while the camera is calibrated, since focusing changes the lens."""

from aprilcam.cameras.v4l2.controls import Controls
from aprilcam.model.documents.camera import CameraSettings

# Autofocus gets this long first: a camera that has just been plugged in or moved is not in focus yet.
SETTLE_S = 3.0


class FocusHold:
    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._calibrated_since: float | None = None
        self._held: dict[str, int | None] = {}

    def added_to(self, settings: CameraSettings, calibrated: bool, now: float) -> CameraSettings:
        if not calibrated or settings.autofocus is not None or settings.focus is not None:
            self._calibrated_since, self._held = None, {}
        elif self._calibrated_since is None:
            self._calibrated_since = now
        elif not self._held and now - self._calibrated_since >= SETTLE_S and self._controls.read("autofocus"):
            # The value too, or some cameras go back to the last one that was set by hand.
            self._held = {"autofocus": 0, "focus": self._controls.read("focus")}
        return settings.model_copy(update=self._held)
