"""The documents and calibrations that recorded detections are placed with."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from aprilcam.calibration.calibration import Calibration
from aprilcam.errors import InvalidArgument
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.field.store import ROBOTS, Store
from aprilcam.geometry.lens import Lens
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.model.printed import printed_sizes, store_printed
from aprilcam.model.tags import TagId
from aprilcam.poses.replay import Seen, Setup, first_calibration
from aprilcam.takes.take import TakeField

_NO_FILE = ""  # as an origin, it lets any file that a user then gives apply


@dataclass
class FieldSettings:
    cameras: dict[str, CameraDocument] = field(default_factory=dict)
    playfields: dict[str, Playfield] = field(default_factory=dict)
    robots: Robots = field(default_factory=lambda: Robots(robots=[]))
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    lenses: dict[str, Lens] = field(default_factory=dict)
    printed: dict[TagId, float] = field(default_factory=printed_sizes)

    @classmethod
    def of(cls, snapshot: TakeField) -> "FieldSettings":
        calibrations = {name: Calibration.model_validate(it) for name, it in snapshot.calibrations.items()}
        cameras = {document.name: document for document in snapshot.camera_documents.values()}
        return cls(
            cameras,
            {playfield.name: playfield for playfield in snapshot.playfields.values()},
            snapshot.robots,
            {name: each for name, each in calibrations.items() if name in cameras},
            {name: it.given_lens for name, it in calibrations.items() if it.given_lens and name in cameras},
            {TagId(family, number): size for family, number, size in snapshot.printed_sizes},
        )

    def correct_mounts(self, robots: Robots) -> None:
        """Tag by tag, so that a file need list only what was wrong."""
        mounts = [mount.as_data() for mount in (self.robots.by_tag | robots.by_tag).values()]
        self.robots = Robots.parse(self.robots.as_data() | robots.as_data() | {"robots": mounts}, stored=True)

    def use_playfield(self, playfield: Playfield) -> None:
        """In place of the one of its name, or else for every camera."""
        everywhere = playfield.name not in self.playfields
        self.playfields[playfield.name] = playfield
        for name in self.cameras:
            if everywhere:
                self._change_camera(name, playfield=playfield.name)
            calibration = self.calibrations.get(name)
            if everywhere or (
                calibration
                and calibration.playfield == playfield.name
                and calibration.survey_fingerprint != playfield.survey_fingerprint
            ):
                self.calibrations.pop(name, None)

    def set_height(self, camera: str, height_cm: float) -> None:
        position = self.cameras[camera].camera_position.as_data() | {"height_cm": height_cm}
        self._change_camera(camera, camera_position=position)
        self.calibrations.pop(camera, None)

    def set_lens(self, camera: str, lens: Lens) -> None:
        self.lenses[camera] = lens
        self.calibrations.pop(camera, None)

    def use_calibration(self, camera: str, calibration: Calibration) -> None:
        """With the height and lens that it was made from, or it would be made again."""
        playfield = self.playfields.get(self.cameras[camera].playfield or "")
        if not playfield or playfield.survey_fingerprint != calibration.survey_fingerprint:
            raise InvalidArgument(
                f"the calibration for {camera} is of another survey: give its --playfield too"
            )
        place = calibration.given_place
        x, y = (place and place.nadir) or (None, None)
        position = {"height_cm": place and place.height_cm, "nadir_x_cm": x, "nadir_y_cm": y}
        self._change_camera(camera, camera_position=position)
        self.calibrations[camera] = calibration
        self.lenses.pop(camera, None)
        if calibration.given_lens:
            self.lenses[camera] = calibration.given_lens

    def calibrate(self, camera: str, frames: Iterator[Seen]) -> None:
        """Ahead of time where it has no calibration, so that its first frame is placed too."""
        document = self.cameras[camera]
        if camera not in self.calibrations and (playfield := self.playfields.get(document.playfield or "")):
            setup = Setup(playfield, self.robots, document.camera_position, self.lenses.get(camera))
            if calibration := first_calibration(frames, setup, []):
                self.calibrations[camera] = calibration

    def put_in(self, store: Store) -> None:
        store_printed(store.mounts.folder.parent, self.printed)
        store.mounts.put(ROBOTS, self.robots, _NO_FILE)
        for name, playfield in self.playfields.items():
            store.playfields.put(name, playfield, _NO_FILE)
        for name, document in self.cameras.items():
            store.cameras.put(name, document, _NO_FILE)
            store.calibrations.remove(name)
            store.lenses.remove(name)
        for name, calibration in self.calibrations.items():
            store.calibrations.put(name, calibration)
        for name, lens in self.lenses.items():
            store.lenses.put(name, lens)

    def as_snapshot(self, world_frame: str, world_playfield: str) -> TakeField:
        snapshot = FieldSnapshot(
            cameras=[],
            camera_documents=self.cameras,
            playfields=self.playfields,
            robots=self.robots,
            calibrations={name: each.model_dump(mode="json") for name, each in self.calibrations.items()},
            world_frame=world_frame,
            world_playfield=world_playfield,
        )
        return TakeField.of(snapshot, self.printed)

    def _change_camera(self, camera: str, **changes: object) -> None:
        self.cameras[camera] = CameraDocument.parse(self.cameras[camera].as_data() | changes, stored=True)
