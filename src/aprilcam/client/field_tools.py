"""Cameras, tags, playfields, calibration and mounts."""

import contextlib
import queue
import time
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field

from aprilcam.client.base import CameraName, ClientBase, Effect, PlayfieldName, adapter, tool
from aprilcam.model.records import (
    Calibrated,
    Camera,
    PastTagFrame,
    Probe,
    ReferenceTag,
    TagFrame,
    TagParameters,
    TagRecord,
)
from aprilcam.model.tags import Family

SOLVE_TIMEOUT_S = 60.0
_STREAM_BACKLOG = 30

JsonObject = dict[str, Any]


class FieldTools(ClientBase):
    @tool(Effect.READS)
    def list_cameras(self) -> list[Camera]:
        """Every known camera, with its playfield and whether it is calibrated. Start here. One that is
        configured but absent is listed with present false, and `detail` says why."""
        return self._ask("ListCameras", "list_cameras", list[Camera])

    @tool(Effect.READS)
    def probe_cameras(self) -> Probe:
        """Look again for attached cameras, and say why any back end was skipped. Use it when a camera
        that was just plugged in is missing from list_cameras."""
        return self._ask("ProbeCameras", "probe_cameras", Probe, timeout_s=20)

    @tool(Effect.READS)
    def get_tags(self, camera: CameraName) -> TagFrame:
        """Every tag in the camera's newest frame: centimetres from the playfield's centre (+x east, +y
        north) and radians from east. `world` is null until the camera is calibrated.
        A tag that is not seen is absent."""
        return TagFrame.model_validate_json(self._ask("GetTagsJson", "get_tags_json", str, camera=camera))

    @tool(Effect.READS)
    def get_tag(self, camera: CameraName, family: Family, number: int) -> TagRecord | None:
        """One tag in the camera's newest frame, or null if it is not seen. `yaw_rad` is where it faces and
        `heading_rad` where it is going. For a registered tag these and `world` are the robot's."""
        tag: TagRecord | None = self._ask(
            "GetTag", "get_tag", TagRecord | None, camera=camera, family=family, number=number
        )
        return tag

    @tool(Effect.READS)
    def get_tag_history(
        self,
        camera: CameraName,
        family: Family | None = None,
        number: int | None = None,
        frames: Annotated[int | None, Field(description="How many of the newest frames.")] = None,
    ) -> list[PastTagFrame]:
        """Frames from the last 10 s, oldest first; a frame that missed the tag is empty. Give family and
        number together to follow one tag. If there is too much, the first frame's `earlier_frames_cut`
        counts the older frames left out."""
        return self.read_tag_history(camera, family, number, frames, compact=False)

    def read_tag_history(
        self, camera: CameraName, family: Family | None, number: int | None, frames: int | None, compact: bool
    ) -> list[PastTagFrame]:
        """With `compact`, only a few frames: the first, the last and some where tags come, go or move."""
        text = self._ask(
            "GetTagHistoryJson", "get_tag_history_json", str, camera=camera, family=family, number=number,
            frames=frames, compact=compact,
        )  # fmt: skip
        history: list[PastTagFrame] = adapter(list[PastTagFrame]).validate_json(text)
        return history

    def stream_tags(self, camera: CameraName) -> Iterator[TagFrame]:
        """Every frame as it comes. A reader that falls a second behind loses the oldest; a camera that
        dies raises, as get_tags would."""
        from aprilcam.msg import TagArray
        from aprilcam.ros.convert import from_message
        from aprilcam.ros.graph import STREAM, topic

        self.get_tags(camera)
        name = self.get_camera_config(camera)["name"]
        backlog: queue.Queue[tuple[float, Any]] = queue.Queue()

        def keep(message: Any) -> None:
            if backlog.qsize() >= _STREAM_BACKLOG:
                with contextlib.suppress(queue.Empty):
                    backlog.get_nowait()
            backlog.put((time.monotonic(), message))

        cancel = self.subscribe(TagArray, topic("cameras", name, "tags"), keep, STREAM)
        try:
            while True:
                try:
                    arrived, message = backlog.get(timeout=1)
                except queue.Empty:
                    self.get_tags(camera)
                    continue
                frame = from_message(message)
                for tag in frame["tags"]:
                    tag["age_s"] += time.monotonic() - arrived
                yield TagFrame.model_validate(frame)
        finally:
            cancel()

    @tool(Effect.READS)
    def get_camera_config(self, camera: CameraName) -> JsonObject:
        """The camera's live config document (not a read-back from the hardware). Edit it and pass it to
        set_camera_config."""
        return self._ask("GetDocument", "get_camera_config", JsonObject, name=camera)

    @tool(Effect.REPLACES)
    def set_camera_config(self, document: JsonObject) -> JsonObject:
        """Replace a camera's whole config until it is reset or the daemon restarts: {name, playfield?,
        settings?: raw UVC values, camera_position?: {height_cm}}. Setting `playfield` links the camera to
        it. `source` cannot be changed. A rejected document changes nothing. Returns the live config."""
        from aprilcam.model.documents import CameraDocument

        checked = CameraDocument.parse(document).as_data()
        return self._ask("SetDocument", "set_camera_config", JsonObject, document=checked)

    @tool(Effect.REPLACES)
    def reset_camera_config(self, camera: CameraName) -> JsonObject:
        """Drop what set_camera_config pushed, and return the stored config that is now live."""
        return self._ask("ResetCameraConfig", "reset_camera_config", JsonObject, name=camera)

    @tool(Effect.REPLACES)
    def save_camera_config(self, camera: CameraName) -> JsonObject:
        """Store the camera's live config, so that it survives a restart. Returns it."""
        return self._ask("SaveCameraConfig", "save_camera_config", JsonObject, name=camera)

    @tool(Effect.READS)
    def get_playfield(self, name: PlayfieldName) -> JsonObject:
        """A playfield's whole document, in centimetres: size, markers, rectangles and dots."""
        return self._ask("GetDocument", "get_playfield", JsonObject, name=name)

    @tool(Effect.REPLACES)
    def set_playfield(self, document: JsonObject) -> JsonObject:
        """Add or replace a playfield, and store it: {name, playfield: {width_cm, height_cm}, aruco_tags:
        [{id, x, y}], april_tags?, rectangles?, dots?}. Moving its markers makes calibrations stale."""
        from aprilcam.model.documents import Playfield

        checked = Playfield.parse(document).as_data()
        return self._ask("SetDocument", "set_playfield", JsonObject, document=checked)

    @tool(Effect.READS)
    def list_playfields(self) -> list[JsonObject]:
        """Every playfield's whole document."""
        return self._ask("ListPlayfields", "list_playfields", list[JsonObject])

    @tool(Effect.REPLACES)
    def calibrate(self, camera: CameraName, estimate_intrinsics: bool | None = None) -> Calibrated:
        """Calibrate from the playfield's markers now. A linked camera does this by itself, so call it to
        learn why it has not: a failure is a normal result with a `reason`, and keeps the last good
        calibration. Left out, `estimate_intrinsics` fits the lens when the markers determine it."""
        return self._ask(
            "Calibrate", "calibrate", Calibrated, timeout_s=SOLVE_TIMEOUT_S, camera=camera,
            estimate_intrinsics=estimate_intrinsics,
        )  # fmt: skip

    @tool(Effect.READS)
    def get_calibration(self, camera: CameraName) -> JsonObject | None:
        """The camera's calibration with its errors in millimetres, or null if it has none. A stale one
        is returned too, with `stale` true."""
        calibration: JsonObject | None = self._ask(
            "GetDocument", "get_calibration", JsonObject | None, name=camera
        )
        return calibration

    def locate_camera(
        self, camera: CameraName, height_cm: float | None = None, references: Sequence[ReferenceTag] = ()
    ) -> Calibrated:
        """Settle the camera's height from a tape measure, or from tags held at known heights."""
        self._refuse_if_read_only("locate_camera")
        return self._ask(
            "LocateCamera", "locate_camera", Calibrated, timeout_s=SOLVE_TIMEOUT_S, camera=camera,
            height_cm=height_cm, references=list(references),
        )  # fmt: skip

    def forget_camera(self, camera: CameraName) -> None:
        """Remove a camera that gives no frames, with its stored config, calibration and lens."""
        self._refuse_if_read_only("forget_camera")
        self._ask("ForgetCamera", "forget_camera", None, camera=camera)

    def set_lens(self, camera: CameraName, lens: Any) -> None:
        """Store a lens (`aprilcam.geometry.lens.Lens` or its JSON) for the camera; None forgets it."""
        self._refuse_if_read_only("set_lens")
        self._ask("SetLens", "set_lens", None, camera=camera, lens=lens)

    @tool(Effect.REPLACES)
    def register_tag(
        self,
        family: Family,
        number: int,
        mount_x: Annotated[float, Field(description="cm forward of the robot's centre.")] = 0.0,
        mount_y: Annotated[float, Field(description="cm to the left of it.")] = 0.0,
        mount_z: Annotated[float | None, Field(description="cm above the table.")] = None,
        mount_yaw_rad: Annotated[float, Field(description="Counter-clockwise from forward.")] = 0.0,
        size_cm: Annotated[float | None, Field(description="Side of the black square.")] = None,
        name: Annotated[str | None, Field(description="Tags that share a name are one robot.")] = None,
        free: Annotated[bool | None, Field(description="It may rise and tilt. Needs size_cm.")] = None,
        mount_pitch_rad: Annotated[float, Field(description="On a free body.")] = 0.0,
        mount_roll_rad: Annotated[float, Field(description="On a free body.")] = 0.0,
        mount_sigma_cm: Annotated[float | None, Field(description="How well placed on a free body.")] = None,
        radius_cm: Annotated[float | None, Field(description="The robot's footprint.")] = None,
        label: Annotated[str | None, Field(description="Any text to show for the robot.")] = None,
    ) -> str | None:
        """Say where a tag sits on its robot, so that poses are the robot's and are corrected for the
        tag's height. Replaces the tag's earlier mount, and is stored; `free`, `radius_cm` and `label`
        keep their values if left out. Returns null, or a warning when `mount_z` cannot apply yet."""
        warning: str | None = self._ask(
            "RegisterTag", "register_tag", str | None, family=family, number=number, mount_x=mount_x,
            mount_y=mount_y, mount_z=mount_z, mount_yaw_rad=mount_yaw_rad, size_cm=size_cm, name=name,
            free=free, mount_pitch_rad=mount_pitch_rad, mount_roll_rad=mount_roll_rad,
            mount_sigma_cm=mount_sigma_cm, radius_cm=radius_cm, label=label,
        )  # fmt: skip
        return warning

    @tool(Effect.REPLACES)
    def unregister_tag(self, family: Family, number: int) -> None:
        """Forget a tag's mount. The tag is still tracked, as a bare tag on the table."""
        self._ask("UnregisterTag", "unregister_tag", None, family=family, number=number)

    @tool(Effect.READS)
    def list_tag_parameters(self) -> list[TagParameters]:
        """Every registered mount, and whether its height is being corrected for."""
        return self._ask("ListTagParameters", "list_tag_parameters", list[TagParameters])
