"""One camera's settings and recent sightings, and whether they would give a better calibration."""

import numpy as np

from aprilcam.calibration.calibration import Calibration
from aprilcam.calibration.drift import MOUNTED, Limits, seen_from
from aprilcam.calibration.inputs import CalibrationInputs, KnownPlace
from aprilcam.calibration.lean import Lean
from aprilcam.calibration.marker_watch import MarkerWatch
from aprilcam.calibration.moved_camera import place_after_move
from aprilcam.calibration.other_tags import OtherTags
from aprilcam.calibration.readout import Readout
from aprilcam.errors import NoPlayfieldLinked
from aprilcam.geometry.camera_model import CameraModel
from aprilcam.geometry.lens import Lens
from aprilcam.geometry.plane import ImageSize
from aprilcam.model.documents import CameraPosition, Marker, Playfield, Robots
from aprilcam.model.tags import TagId

# With fewer markers than this the robots' tags are needed to fit the distortion between them.
_ENOUGH_MARKERS = 6
_NOTABLE_SHEAR, _NOTABLE_SLOPE = 0.001, 0.01


def fixed_markers(playfield: Playfield | None, robots: Robots) -> dict[TagId, Marker]:
    """The playfield's markers, less any that is mounted on a robot and so moves about."""
    listed = playfield.markers if playfield else {}
    return {tag: marker for tag, marker in listed.items() if tag not in robots.by_tag}


class CalibrationSamples:
    def __init__(self, limits: Limits = MOUNTED) -> None:
        self._limits = limits
        self.playfield: Playfield | None = None
        self.robots = Robots()
        self.image_size: ImageSize = (1, 1)
        self.place: KnownPlace | None = None
        self.lens: Lens | None = None
        self.watch = MarkerWatch((), self.image_size, limits)
        self.others = OtherTags(self.robots, self.image_size)
        self._others_camera: CameraModel | None = None
        self.readout = Readout()
        self.leans: tuple[Lean, ...] = ()
        self._solved_with: tuple[Readout, tuple[Lean, ...]] = self.readout, self.leans

    def set_position(self, position: CameraPosition) -> None:
        x, y = position.nadir_x_cm, position.nadir_y_cm
        place = KnownPlace(height_cm=position.height_cm, nadir=None if x is None or y is None else (x, y))
        self.place = place if place.height_cm or place.nadir else None

    def set_documents(self, playfield: Playfield | None, robots: Robots) -> None:
        markers = fixed_markers(playfield, robots)
        if markers != fixed_markers(self.playfield, self.robots):
            self.watch = MarkerWatch(markers.values(), self.image_size, self._limits)
        self.playfield, self.robots = playfield, robots
        kept = (sighting for sighting in self.others.sightings if sighting.tag not in markers)
        self.others = OtherTags(robots, self.image_size, kept)

    def set_image_size(self, image_size: ImageSize) -> None:
        self.image_size = image_size
        self.watch = MarkerWatch(self.watch.markers, image_size, self._limits)
        self.readout = Readout()  # another size is another mode of the sensor
        self.forget_others()

    def forget_others(self) -> None:
        self.others = OtherTags(self.robots, self.image_size)

    def recall(self, calibration: Calibration) -> None:
        self.others = OtherTags(self.robots, self.image_size, calibration.others)
        self._solved_with = calibration.readout, calibration.leans

    def expect(self, calibration: Calibration | None) -> None:
        self.catch_up_others()
        self.watch.expect(calibration)
        self._others_camera = calibration.camera if calibration else None

    def catch_up_others(self) -> None:
        """Moves the other tags' sightings with the camera's drift."""
        before, drift = self._others_camera, self.watch.drift
        if before and drift and drift.view.camera is not before:
            self._others_camera = drift.view.camera
            moved = seen_from(self.others.sightings, before, drift.view.camera)
            self.others = OtherTags(self.robots, self.image_size, moved)

    def inputs(
        self, estimate_intrinsics: bool | None, building_on: Calibration | None = None
    ) -> CalibrationInputs:
        """A calibration that is still valid supplies the markers that are hidden, or were nudged, since."""
        playfield = self.playfield
        if playfield is None:
            raise NoPlayfieldLinked("the camera is linked to no playfield; name one in its config")
        markers = self.watch.sightings()
        if building_on:
            for tag in self.watch.nudged():
                markers.pop(tag, None)
            camera = self.watch.drift.view.camera if self.watch.drift else building_on.camera
            earlier = seen_from(building_on.markers, building_on.camera, camera)
            markers = {marker.tag: marker for marker in earlier} | markers
        self.catch_up_others()
        self._solved_with = self.readout, self.leans
        return CalibrationInputs(
            playfield,
            self.image_size,
            tuple(markers.values()),
            tuple(self.others.sightings),
            lens=self.lens,
            estimate_intrinsics=estimate_intrinsics,
            mounted=frozenset(self.robots.by_tag),
            readout=self.readout,
            leans=self.leans,
        )

    def settings_changed(self, calibration: Calibration) -> bool:
        if (calibration.given_place, calibration.given_lens) != (self.place, self.lens):
            return True
        mounts = self.robots.by_tag
        return any(
            (mount := mounts.get(tag.tag)) is not None
            and (mount.mount_z, mount.size_cm) != (tag.z, tag.size_cm)
            for tag in calibration.others
            if tag.shows_height and calibration.located_by == "raised tags"
        )

    @staticmethod
    def wants_other_tags(calibration: Calibration) -> bool:
        few_markers = len(calibration.markers) < _ENOUGH_MARKERS and calibration.intrinsics_estimated
        return few_markers or calibration.located_by in (None, "tilt", "raised tags")

    def can_improve(self, calibration: Calibration) -> bool:
        """The sightings must have doubled, so that a calibration is refined a few times and then left."""
        if self.watch.has_drifted() or self.watch.has_unfitted_markers():
            return True
        if self._has_learned_of(calibration):
            return True
        if not self.wants_other_tags(calibration):
            return False
        raised = [
            sum(tag.shows_height for tag in tags) for tags in (calibration.others, self.others.sightings)
        ]
        if raised[1] > 2 * raised[0]:
            return True
        return len(self.others.sightings) > 2 * len(calibration.others)

    def _has_learned_of(self, calibration: Calibration) -> bool:
        """Whether the other tags that it was solved from would now be given another shape."""
        readout, leans = self._solved_with
        shear_per_speed = readout.gap_s(self.readout) / self.image_size[1]
        then, now = ({lean.tag: lean.slope for lean in each} for each in (leans, self.leans))
        return any(
            np.hypot(*seen.pixel_velocity) * shear_per_speed > _NOTABLE_SHEAR
            or abs(then.get(seen.tag, 0) - now.get(seen.tag, 0)) > _NOTABLE_SLOPE
            for seen in calibration.others
        )

    def located_place(self, calibration: Calibration | None, inputs: CalibrationInputs) -> KnownPlace | None:
        """What `camera locate` found holds until the config changes. Either follows a move of the camera."""
        if calibration is None or calibration.given_place != self.place:
            return None
        place = calibration.located_place or self.place
        # A height that was set aside says nothing of where the camera was.
        if place is None or (place.height_cm and calibration.located_by != place.measured_by):
            return calibration.located_place
        return place_after_move(place, calibration, inputs) or calibration.located_place
