"""The drawing services, and each playfield's latched topic."""

import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from aprilcam import msg, srv
from aprilcam.errors import InvalidArgument
from aprilcam.field import Field
from aprilcam.field.annotations.board import AnnotationBoard, AnnotationChange, refuse_far_outside
from aprilcam.field.annotations.memo import Memo
from aprilcam.field.annotations.records import Annotation, AnnotationSet, Key
from aprilcam.ros.annotations import annotations_topic
from aprilcam.ros.convert import to_message
from aprilcam.ros.graph import LATCHED
from aprilcam.ros.services import serve

_EXPIRY_CHECK_S = 0.05


class _Topic:
    def __init__(self, node: Node, playfield: str) -> None:
        self.publisher = node.create_publisher(msg.AnnotationArray, annotations_topic(playfield), LATCHED)
        self.messages = Memo(lambda annotation: to_message(msg.Annotation, annotation.message_fields()))
        self.revision = -1


class Annotations:
    """Changes happen on the node's thread; `contents` may be called from any."""

    def __init__(self, node: Node, field: Field, use_sim_time: bool) -> None:
        self._node, self._field = node, field
        self._clock = (lambda: node.get_clock().now().nanoseconds / 1e9) if use_sim_time else time.monotonic
        self._lock = threading.RLock()
        self._boards: dict[str, AnnotationBoard] = {}
        self._topics: dict[str, _Topic] = {}
        self.on_published: Callable[[], None] = lambda: None
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._expiry_timer = node.create_timer(_EXPIRY_CHECK_S, self._expire, clock=steady)
        serve(node, srv.Draw, "draw", self._draw)
        serve(node, srv.Erase, "erase", self._erase)
        serve(node, srv.ListAnnotations, "list_annotations", self._list)

    def contents(self, playfield: str, layer: str | None = None) -> AnnotationSet:
        with self._lock:
            return self._board(playfield).contents(layer)

    def publish(self) -> None:
        """Whatever has changed, a playfield that is new included."""
        snapshot = self._field.snapshot()
        changed = False
        for name in snapshot.playfields:
            if name not in self._topics:
                self._topics[name] = _Topic(self._node, name)
            topic, contents = self._topics[name], self.contents(name)
            if contents.revision != topic.revision:
                message = msg.AnnotationArray(playfield=name, revision=contents.revision)
                message.header.stamp = self._node.get_clock().now().to_msg()
                message.header.frame_id = snapshot.frame_of(name)
                message.annotations = topic.messages.of(contents.annotations)
                topic.publisher.publish(message)
                topic.revision, changed = contents.revision, True
        if changed:
            self.on_published()

    def _board(self, playfield: str) -> AnnotationBoard:
        if playfield not in self._boards:
            self._boards[playfield] = AnnotationBoard(self._clock, partial(self._announce, playfield))
        return self._boards[playfield]

    def _announce(self, playfield: str, change: AnnotationChange) -> None:
        details = {key: value for key, value in asdict(change).items() if value is not None}
        self._field.notify("annotation_changed", playfield=playfield, **details)

    def _draw(self, playfield: str, annotation: Annotation) -> None:
        document = self._field.snapshot().playfield(playfield)
        refuse_far_outside(annotation, document)
        with self._lock:
            self._board(document.name).draw(annotation)
        if annotation.ttl_seconds and self._expiry_timer.is_canceled():
            self._expiry_timer.reset()
        self.publish()

    def _erase(self, playfield: str, layer: Key | None, id: Key | None) -> None:
        name = self._field.snapshot().playfield(playfield).name
        with self._lock:
            if id is None:
                self._board(name).clear(layer)
            elif layer is None:
                raise InvalidArgument("an id needs its layer")
            else:
                self._board(name).remove(layer, id)
        self.publish()

    def _list(self, playfield: str, layer: str | None) -> dict[str, Any]:
        contents = self.contents(self._field.snapshot().playfield(playfield).name, layer or None)
        annotations = [annotation.message_fields() for annotation in contents.annotations]
        return {"annotations": annotations, "revision": contents.revision}

    def _expire(self) -> None:
        with self._lock:
            self.publish()
            if not any(board.has_expiring for board in self._boards.values()):
                self._expiry_timer.cancel()
