"""What the field holds, at one moment."""

from typing import Any

from aprilcam.errors import UnknownCamera, UnknownPlayfield, listing
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.model.names import ros_name
from aprilcam.model.records import Camera, Record


class FieldSnapshot(Record):
    cameras: list[Camera]
    camera_documents: dict[str, CameraDocument]
    playfields: dict[str, Playfield]
    robots: Robots
    calibrations: dict[str, dict[str, Any]]
    world_frame: str = "map"
    world_playfield: str = ""  # the one whose frame is `world_frame`
    allow_frame: bool = True
    allow_clip: bool = True
    problems: list[str] = []

    @property
    def keeps_frames(self) -> bool:
        return self.allow_frame and self.allow_clip

    def camera(self, reference: str | int | None = None) -> Camera:
        """By name or number. With neither, the only camera, or the only one that is present."""
        if reference in (None, ""):
            found = [camera for camera in self.cameras if camera.present] or self.cameras
            problem = "say which camera"
        else:
            wanted = ros_name(str(reference))
            found = [
                camera for camera in self.cameras if wanted in (ros_name(camera.name), str(camera.number))
            ]
            problem = f"no camera {reference!r:.80}"
        if len(found) != 1:
            known = listing(f"{camera.name} ({camera.number})" for camera in self.cameras)
            raise UnknownCamera(f"{problem}; cameras: {known}")
        return found[0]

    def playfield(self, name: str | None = None) -> Playfield:
        """With no name, the only playfield, or the only one that a camera watches."""
        if name:
            found = [known for known in self.playfields if ros_name(known) == ros_name(name)]
        else:
            found = self._watched() or list(self.playfields)
        if len(found) != 1:
            problem = f"no playfield {name!r:.80}" if name else "say which playfield"
            raise UnknownPlayfield(f"{problem}; playfields: {listing(self.playfields)}")
        return self.playfields[found[0]]

    def frame_of(self, playfield: str) -> str:
        """Each playfield has its own origin, and so its own frame."""
        is_world = playfield == self.world_playfield
        return self.world_frame if is_world else f"{self.world_frame}_{ros_name(playfield)}"

    def watched_playfields(self) -> list[Playfield]:
        return [self.playfields[name] for name in self._watched()]

    def _watched(self) -> list[str]:
        links = (camera.playfield for camera in self.cameras)
        return list(dict.fromkeys(name for name in links if name is not None and name in self.playfields))
