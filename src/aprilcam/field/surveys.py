"""Surveying a playfield with the running cameras."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from aprilcam.calibration.survey.amending import amend
from aprilcam.calibration.survey.footage import Footage
from aprilcam.calibration.survey.surveying import SurveyRequest, survey
from aprilcam.errors import CameraNotPresent, InvalidArgument
from aprilcam.field.configs import Configs
from aprilcam.field.field import Field
from aprilcam.field.watching import Frames, watched, working_cameras
from aprilcam.model.command import COMMAND
from aprilcam.model.documents import CameraDocument, Playfield
from aprilcam.model.documents.base import Length, Name
from aprilcam.model.documents.playfield import MARKER_KEYS
from aprilcam.model.measurements import Duration, Surveyed
from aprilcam.model.names import refuse_collision
from aprilcam.model.printed import printed_sizes
from aprilcam.model.records import Camera
from aprilcam.model.tag_lists import Distance
from aprilcam.model.tags import DEFAULT_DICTIONARIES, Family, TagId

AMENDING_S = 1.0


@dataclass(frozen=True)
class Surveys:
    field: Field

    def survey_playfield(
        self,
        name: Name,
        cameras: list[str],
        markers: list[TagId],
        distance_between: list[TagId],
        distance_cm: Length | None,
        marker_size_cm: Length | None,
        duration_s: Duration,
    ) -> Surveyed:
        snapshot = self.field.snapshot()
        refuse_collision("playfield", name, snapshot.playfields)
        if len(set(distance_between)) != (2 if distance_cm else 0):
            raise InvalidArgument("a distance needs its length, and the two markers that it lies between")
        distance = Distance(distance_between[0], distance_between[1], distance_cm) if distance_cm else None
        cameras = cameras or default_cameras(snapshot.cameras, snapshot.playfields, name)
        chosen = dict.fromkeys(map(self.field.live_camera, cameras))
        request = SurveyRequest(name, markers, distance, marker_size_cm, snapshot.robots, printed_sizes())
        surveyed = survey(self.footage(watched(list(chosen), duration_s)), request)
        if named := self._dictionaries(surveyed.cameras):
            surveyed = surveyed.model_copy(update={"playfield": surveyed.playfield | {"dictionaries": named}})
        if earlier := snapshot.playfields.get(name):
            surveyed = _with_features(surveyed, earlier)
        Configs(self.field).set_playfield(surveyed.playfield)
        for camera in surveyed.cameras:
            self._link(camera, name)
        return surveyed

    def adopt_markers(self, playfield: str, markers: list[TagId]) -> Surveyed:
        snapshot = self.field.snapshot()
        document = snapshot.playfield(playfield)
        cameras = [self.field.live_camera(name) for name in working_cameras(snapshot, document.name)]
        return self.amend(document, watched(cameras, AMENDING_S), markers or None)

    def amend(self, playfield: Playfield, frames: Frames, markers: list[TagId] | None) -> Surveyed:
        surveyed = amend(self.footage(frames), playfield, markers)
        if surveyed.markers:
            with self.field.edit() as store:
                if store.playfields.get(playfield.name) != playfield:
                    raise InvalidArgument(f"playfield {playfield.name} was changed meanwhile; ask again")
                Configs(self.field).set_playfield(surveyed.playfield)
        return surveyed

    def footage(self, frames: Frames) -> list[Footage]:
        footage = []
        for name, own in frames.items():
            size, calibration = own[-1].image_size, self.field.calibration(name)
            seen = [(frame.stamp, frame.detections) for frame in own if frame.image_size == size]
            footage.append(Footage(name, size, calibration.given_lens if calibration else None, seen))
        return footage

    def _dictionaries(self, cameras: list[str]) -> dict[Family, str]:
        """What the cameras read by now, so that they still do under the new playfield."""
        snapshot = self.field.snapshot()
        named: dict[Family, str] = {}
        for document in (snapshot.camera_documents[name] for name in cameras):
            linked = snapshot.playfields.get(document.playfield or "")
            named |= (linked.dictionaries if linked else {}) | document.dictionaries
        return {family: name for family, name in named.items() if name != DEFAULT_DICTIONARIES[family]}

    def _link(self, camera: str, playfield: str) -> None:
        with self.field.edit() as store:
            store.cameras.put(camera, _linked(store.cameras[camera], playfield))
            self.field.use_document(_linked(self.field.camera(camera).document, playfield))
            self.field.offer_world_frame(playfield)
        self.field.notify("config_changed", camera=camera, action="linked")


def default_cameras(cameras: list[Camera], playfields: Collection[str], name: str) -> list[str]:
    """Those that a survey of this name uses. It takes the cameras of other playfields only if it must."""
    usable = [camera for camera in cameras if camera.usable]
    if not usable:
        raise CameraNotPresent(f"no camera is giving frames; `{COMMAND} doctor` says why")
    free = [camera for camera in usable if camera.playfield == name or camera.playfield not in playfields]
    return [camera.name for camera in free or usable]


def _linked(document: CameraDocument, playfield: str) -> CameraDocument:
    """A nadir was measured from the earlier origin, and is dropped."""
    data: dict[str, Any] = document.as_data() | {"playfield": playfield}
    for key in ("nadir_x_cm", "nadir_y_cm"):
        data.get("camera_position", {}).pop(key, None)
    return CameraDocument.parse(data, stored=True)


def _with_features(surveyed: Surveyed, earlier: Playfield) -> Surveyed:
    """Keeps all of the earlier document but its markers and their measures."""
    kept: dict[str, Any] = {
        key: value for key, value in earlier.as_data().items() if key not in MARKER_KEYS.values()
    }
    data = kept | surveyed.playfield | {"playfield": kept["playfield"] | surveyed.playfield["playfield"]}
    warnings = list(surveyed.warnings)
    if earlier.dots or earlier.rectangles:
        warnings.append("its dots and rectangles keep their coordinates; check them against the new origin")
    return surveyed.model_copy(update={"playfield": data, "warnings": warnings})
