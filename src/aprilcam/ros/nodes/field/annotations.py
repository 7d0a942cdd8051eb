"""The drawing services, and each playfield's latched topic."""

from collections.abc import Callable
from typing import Any

from aprilcam import msg, srv
from aprilcam.field.annotations.boards import Boards
from aprilcam.field.annotations.memo import Memo
from aprilcam.field.annotations.records import Annotation, IfExists, Key
from aprilcam.field.field import Field
from aprilcam.model.paths import state_dir
from aprilcam.ros.annotations import annotations_topic
from aprilcam.ros.convert import to_message
from aprilcam.ros.graph import LATCHED
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.services import serve

_EXPIRY_CHECK_S = 0.05


class _Topic:
    def __init__(self, node: AprilCamNode, playfield: str) -> None:
        self.publisher = node.create_publisher(msg.AnnotationArray, annotations_topic(playfield), LATCHED)
        self.messages = Memo(lambda annotation: to_message(msg.Annotation, annotation.message_fields()))
        self.published: tuple[int, str] | None = None  # revision and frame


class Annotations:
    def __init__(self, node: AprilCamNode, field: Field, daemon_id: str) -> None:
        self._node, self._field = node, field
        self.boards = Boards(field, node.elapsed, state_dir() / "annotations", daemon_id)
        self._topics: dict[str, _Topic] = {}
        self.on_published: Callable[[], None] = lambda: None
        self._expiry_timer = node.create_wall_timer(_EXPIRY_CHECK_S, self._expire)
        serve(node, srv.Draw, "draw", self._draw)
        serve(node, srv.LoadCourse, "load_course", self._load_course)
        serve(node, srv.Erase, "erase", self._erase)
        serve(node, srv.ListAnnotations, "list_annotations", self._list)

    def publish(self) -> None:
        """Whatever has changed, a playfield that is new included."""
        snapshot = self._field.snapshot()
        changed = False
        for name in snapshot.playfields:
            if name not in self._topics:
                self._topics[name] = _Topic(self._node, name)
            topic, contents = self._topics[name], self.boards.contents(name)
            current = contents.revision, snapshot.frame_of(name)
            if current != topic.published:
                message = msg.AnnotationArray(playfield=name, revision=contents.revision)
                message.header.stamp = self._node.get_clock().now().to_msg()
                message.header.frame_id = snapshot.frame_of(name)
                message.annotations = topic.messages.of(contents.annotations)
                topic.publisher.publish(message)
                topic.published, changed = current, True
        if self._expiry_timer.is_canceled() and self.boards.has_expiring:
            self._expiry_timer.reset()
        if changed:
            self.on_published()

    def _draw(self, playfield: str, annotation: Annotation, if_exists: IfExists) -> str:
        given_id = self.boards.draw(playfield, annotation, if_exists)
        self.publish()
        return given_id

    def _load_course(self, playfield: str, document: Any) -> int:
        count = self.boards.load_course(playfield, document)
        self.publish()
        return count

    def _erase(self, playfield: str, layer: Key | None, id: Key | None) -> None:
        self.boards.erase(playfield, layer, id)
        self.publish()

    def _list(self, playfield: str, layer: str | None) -> dict[str, Any]:
        contents = self.boards.contents(playfield, layer or None)
        annotations = [annotation.message_fields() for annotation in contents.annotations]
        return {"annotations": annotations, "revision": contents.revision}

    def _expire(self) -> None:
        # Read first: a reader on another thread may expire the last one after it has been published.
        if not self.boards.has_expiring:
            self._expiry_timer.cancel()
        self.publish()
