"""Pictures for readers: who may have one, and what is drawn on it."""

from collections.abc import Callable

from aprilcam.errors import FrameDisabled, FrameThrottled
from aprilcam.field.annotations.boards import Boards
from aprilcam.field.field import Field
from aprilcam.field.places.coverage import absence, lack_of_calibration
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.views.records import (
    FRAMES_A_SECOND,
    EncodedImage,
    Encoding,
    MaxBytes,
    MaxWidth,
    ViewRequest,
)
from aprilcam.model.rate_limit import RateLimit
from aprilcam.model.records import Camera


class Viewer:
    """`fetch` gets the named camera's newest picture from its process."""

    def __init__(
        self,
        field: Field,
        boards: Boards,
        sightings: Sightings,
        fetch: Callable[[str, Encoding], EncodedImage],
    ) -> None:
        self._field, self._boards, self._fetch = field, boards, fetch
        self._sightings = sightings
        self._limit = RateLimit(FRAMES_A_SECOND, 1.0, "get_frame", FrameThrottled)

    def get_frame(
        self,
        camera: str,
        deskewed: bool,
        encoding: Encoding,
        overlay: bool,
        max_width: MaxWidth | None,
        max_bytes: MaxBytes | None,
        client_id: str,
    ) -> EncodedImage:
        view = ViewRequest(
            deskewed=deskewed, encoding=encoding, overlay=overlay, max_width=max_width, max_bytes=max_bytes
        )
        chosen = self.camera_for(camera, view)
        self._limit.admit(client_id)
        return self.picture(chosen, view)

    def camera_for(self, reference: str, view: ViewRequest) -> Camera:
        """Raises the reason if that camera cannot give the view."""
        snapshot = self._field.snapshot()
        if not snapshot.allow_frame:
            raise FrameDisabled("this daemon was started with allow_frame off; poses and tags still work")
        camera = snapshot.camera(reference)
        if not camera.usable:
            raise absence(camera)
        if view.deskewed and (camera.calibration_stale or not camera.calibrated):
            raise lack_of_calibration(camera)
        return camera

    def picture(self, camera: Camera, view: ViewRequest) -> EncodedImage:
        source = self._fetch(camera.name, view.encoding)
        if view.is_met_by(source):
            return source
        tags = self._field.live_camera(camera.name).tags_at(source.timestamp) if view.overlay else []
        # Imported late because the field otherwise starts without OpenCV.
        from aprilcam.field.views.render import ViewContext, render

        calibration = None if camera.calibration_stale else self._field.calibration(camera.name)
        playfield = self._field.snapshot().playfields.get(camera.playfield or "")
        if view.deskewed and not (calibration and playfield):
            raise lack_of_calibration(camera)
        drawn = self._boards.contents(playfield.name).annotations if playfield and view.overlay else []
        trails = self._sightings.trails(playfield.name) if playfield and view.overlay else []
        return render(source, view, ViewContext(calibration, playfield, tags, drawn, trails))
