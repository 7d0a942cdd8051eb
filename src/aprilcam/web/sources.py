"""What each feed reads from the daemon. Importing this loads ROS, so it waits for the first viewer."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from typing import Any

from sensor_msgs.msg import CompressedImage

from aprilcam import msg
from aprilcam.client import Client
from aprilcam.errors import ConnectionFailed, FrameDisabled, InvalidArgument
from aprilcam.field.places.robot_names import RobotNames
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal.records import FoundEvents
from aprilcam.model.command import COMMAND
from aprilcam.model.measurements import may_be_off_cm
from aprilcam.ros.annotations import annotation_set_of, annotations_topic
from aprilcam.ros.convert import from_message, to_seconds
from aprilcam.ros.graph import IMAGES_IN, LATCHED, STREAM, topic
from aprilcam.ros.packed import unpack_states
from aprilcam.web.contents import annotations_content, field_content, picture_content, poses_content
from aprilcam.web.feeds import Content, Mailbox
from aprilcam.web.pose_selection import PosesContent
from aprilcam.web.threads import in_thread

Contents = AsyncGenerator[Content, None]

POSE_SILENCE_S = 1.0
_NO_POSES = {
    "error": "NoPoses",
    "message": f"the camera is dead or not calibrated, or the daemon is gone; `{COMMAND} doctor` says which",
}
_PICTURE_TOPICS = {"raw": "image_raw", "top": "deskewed"}
_PICTURE_GAP_S = 0.06  # more than 15 pictures a second would fill a classroom's Wi-Fi
_STATUS_PERIOD_S = 1.0
_EVENTS_PERIOD_S = 0.4
_HELD_PERIOD_S = 2.0
_TAGS_PERIOD_S = 0.1
_RACE_PERIOD_S = 0.2
_LATCHED_TIMEOUT_S = 5.0
_EVENTS_SHOWN = 80


class Sources:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def snapshot(self) -> FieldSnapshot:
        await self._reach()
        with self._subscribed(msg.FieldState, topic("field_state"), LATCHED) as messages:
            message = await messages.after(None, _LATCHED_TIMEOUT_S)
        if message is None:
            raise ConnectionFailed("the daemon did not send the field's state")
        return FieldSnapshot.model_validate(from_message(message))

    async def status(self) -> Contents:
        while True:
            await self._reach()
            yield {"running": True}
            await asyncio.sleep(_STATUS_PERIOD_S)

    async def field(self) -> Contents:
        await self._reach()
        with self._subscribed(msg.FieldState, topic("field_state"), LATCHED) as messages:
            async for message in messages:
                yield field_content(FieldSnapshot.model_validate(from_message(message)))

    async def journal(self) -> Contents:
        content: dict[str, Any] = {}
        found, found_at = None, 0.0
        while True:
            health = await in_thread(self._client.get_health)
            is_aging = found and _is_held(found) and time.monotonic() - found_at > _HELD_PERIOD_S
            if not found or is_aging or health.seq != content["seq"]:
                found = await in_thread(self._client.find_events, limit=_EVENTS_SHOWN)
                found_at = time.monotonic()
                events = [event.model_dump(mode="json") for event in reversed(found.events)]
            rates = {camera.name: round(camera.fps) for camera in health.cameras}
            fresh = {"seq": health.seq, "events": events, "frames_held_since": found.frames_held_since}
            if (fresh := fresh | {"fps": rates, "problems": health.problems}) != content:
                yield (content := fresh)
            await asyncio.sleep(_EVENTS_PERIOD_S)

    async def heights(self, playfield: str) -> Contents:
        """How far off each robot of unknown height may be."""
        while True:
            by_robot: dict[str, float] = {}
            for camera in await in_thread(self._client.list_cameras):
                if camera.playfield == playfield and camera.state == "ok":
                    for tag in (await in_thread(self._client.get_tags, camera.name)).tags:
                        if tag.robot and (off_cm := may_be_off_cm(tag)):
                            by_robot[tag.robot] = max(round(off_cm, 1), by_robot.get(tag.robot, 0.1))
            yield {"may_be_off_cm": by_robot}
            await asyncio.sleep(_STATUS_PERIOD_S)

    async def poses(self, playfield: str) -> Contents:
        field = await self.snapshot()
        name, last, last_field = field.playfield(playfield).name, None, None
        with (
            self._subscribed(msg.FieldState, topic("field_state"), LATCHED) as fields,
            self._subscribed(
                msg.RobotStates, topic("robot_states"), STREAM, lambda message: message.playfield == name
            ) as messages,
        ):
            while True:
                if (message := await messages.after(last, POSE_SILENCE_S)) is None:
                    yield _NO_POSES
                    continue
                if fields.newest is not last_field:
                    field = FieldSnapshot.model_validate(from_message(last_field := fields.newest))
                content = PosesContent(poses_content(name, unpack_states(last := message)))
                content.names = RobotNames(field.playfield(name), field.robots, message.names)
                yield content

    async def annotations(self, playfield: str) -> Contents:
        name = (await self.snapshot()).playfield(playfield).name
        with self._subscribed(msg.AnnotationArray, annotations_topic(name), LATCHED) as messages:
            async for message in messages:
                yield annotations_content(annotation_set_of(message))

    async def race(self, playfield: str) -> Contents:
        shown = None
        while True:
            race = await in_thread(self._client.get_race, None, playfield)
            if (content := {"race": race and race.model_dump(mode="json")}) != shown:
                yield (shown := content)
            await asyncio.sleep(_RACE_PERIOD_S if race and race.running else _STATUS_PERIOD_S)

    async def picture(self, camera: str, view: str) -> Contents:
        if view not in _PICTURE_TOPICS:
            raise InvalidArgument(f"view is raw or top, not {view!r:.40}")
        field = await self.snapshot()
        if not field.allow_frame:
            raise FrameDisabled("pictures are switched off on this daemon")
        name = topic("cameras", field.camera(camera).name, _PICTURE_TOPICS[view], "compressed")
        with self._subscribed(CompressedImage, name, IMAGES_IN) as messages:
            async for message in messages:
                yield picture_content(to_seconds(message.header.stamp), bytes(message.data))
                await asyncio.sleep(_PICTURE_GAP_S)

    async def tags(self, camera: str) -> Contents:
        shown = {"tags": {"__all__": {"tag", "pixel_corners"}}}
        while True:
            frame = await in_thread(self._client.get_tags, camera)
            yield frame.model_dump(mode="json", include=shown)
            await asyncio.sleep(_TAGS_PERIOD_S)

    async def _reach(self) -> None:
        await in_thread(self._client.list_cameras)

    @contextlib.contextmanager
    def _subscribed(
        self, message_type: Any, name: str, qos: Any, wanted: Callable[[Any], bool] = lambda _: True
    ) -> Iterator[Mailbox[Any]]:
        loop, messages = asyncio.get_running_loop(), Mailbox[Any]()

        def hand_over(message: Any) -> None:
            if wanted(message) and not loop.is_closed():
                loop.call_soon_threadsafe(messages.put, message)

        cancel = self._client.subscribe(message_type, name, hand_over, qos)
        try:
            yield messages
        finally:
            cancel()


def _is_held(found: FoundEvents) -> bool:
    """Whether the frames of the newest event can still be clipped."""
    since = found.frames_held_since
    return bool(found.events) and since is not None and found.events[0].timestamp >= since
