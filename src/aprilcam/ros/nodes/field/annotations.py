"""The drawing services, and each playfield's latched topic."""

import math
import time
from collections.abc import Callable
from typing import Any

from aprilcam import msg, srv
from aprilcam.field.annotations.boards import Boards
from aprilcam.field.annotations.records import Annotation, IfExists, Key
from aprilcam.field.field import Field
from aprilcam.model.paths import state_dir
from aprilcam.ros.annotations import AnnotationEncoder, annotations_topic
from aprilcam.ros.graph import LATCHED
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.services import serve

_CHECK_S = 0.05
# Every reader gets the whole set each time, so a burst of changes to a large one goes out as few messages.
_SMALL_SET = 50
_PAUSE_FOR_EACH_S = 0.00025


class _Topic:
    def __init__(self, node: AprilCamNode, playfield: str) -> None:
        self.publisher = node.create_publisher(msg.AnnotationArray, annotations_topic(playfield), LATCHED)
        self.encoder = AnnotationEncoder()
        self.quiet_until = -math.inf
        self.published: tuple[int, str] | None = None  # revision and frame


class Annotations:
    def __init__(self, node: AprilCamNode, field: Field, daemon_id: str) -> None:
        self._node, self._field = node, field
        self.boards = Boards(field, node.elapsed, state_dir() / "annotations", daemon_id)
        self._topics: dict[str, _Topic] = {}
        self.on_published: Callable[[], None] = lambda: None
        self._timer = node.create_wall_timer(_CHECK_S, self.publish)
        serve(node, srv.Draw, "draw", self._draw)
        serve(node, srv.LoadCourse, "load_course", self._load_course)
        serve(node, srv.Erase, "erase", self._erase)
        serve(node, srv.ListAnnotations, "list_annotations", self._list)

    def publish(self) -> None:
        """Whatever has changed, a playfield that is new included."""
        snapshot = self._field.snapshot()
        changed = waiting = False
        for name in snapshot.playfields:
            if name not in self._topics:
                self._topics[name] = _Topic(self._node, name)
            topic, frame, (revision, count) = (
                self._topics[name],
                snapshot.frame_of(name),
                self.boards.extent(name),
            )
            if (revision, frame) == topic.published:
                continue
            if count > _SMALL_SET and time.monotonic() < topic.quiet_until:
                waiting = True
                continue
            contents = self.boards.contents(name)
            topic.publisher.publish(topic.encoder.encode(contents, name, frame, self._node.now()))
            topic.published, changed = (contents.revision, frame), True
            topic.quiet_until = time.monotonic() + count * _PAUSE_FOR_EACH_S
        # A change on another thread, an expiry included, leads here again through the field's notice.
        if not (waiting or self.boards.has_expiring):
            self._timer.cancel()
        elif self._timer.is_canceled():
            self._timer.reset()
        if changed:
            self.on_published()

    def _publish_if_small(self, playfield: str) -> None:
        """Before the caller is answered. A large set goes out just afterwards, on the field's notice."""
        if self.boards.extent(playfield)[1] <= _SMALL_SET:
            self.publish()

    def _draw(self, playfield: str, annotation: Annotation, if_exists: IfExists) -> str:
        given_id = self.boards.draw(playfield, annotation, if_exists)
        self._publish_if_small(playfield)
        return given_id

    def _load_course(self, playfield: str, document: Any) -> int:
        count = self.boards.load_course(playfield, document)
        self.publish()
        return count

    def _erase(self, playfield: str, layer: Key | None, id: Key | None) -> None:
        self.boards.erase(playfield, layer, id)
        self._publish_if_small(playfield)

    def _list(self, playfield: str, layer: str | None) -> dict[str, Any]:
        contents = self.boards.contents(playfield, layer or None)
        annotations = [annotation.message_fields() for annotation in contents.annotations]
        return {"annotations": annotations, "revision": contents.revision}
