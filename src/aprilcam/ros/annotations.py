"""Annotations as messages."""

import struct

from rclpy.serialization import serialize_message

from aprilcam import msg
from aprilcam.field.annotations.memo import Memo
from aprilcam.field.annotations.records import Annotation, AnnotationSet
from aprilcam.ros.convert import from_message, to_message, to_time
from aprilcam.ros.graph import topic

_START = 4  # CDR aligns from the end of the encapsulation header
_END_MARK = "\x01end"  # no drawing can hold it


def annotations_topic(playfield: str) -> str:
    return topic("playfields", playfield, "annotations")


def annotation_set_of(message: msg.AnnotationArray) -> AnnotationSet:
    return AnnotationSet.model_validate(from_message(message))


class AnnotationDecoder:
    """For one playfield's messages. It converts only the drawings that have changed."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], tuple[msg.Annotation, Annotation]] = {}

    def decode(self, message: msg.AnnotationArray) -> AnnotationSet:
        before, self._known = self._known, {}
        for each in message.annotations:
            known = before.get((each.layer, each.id))
            if not known or known[0] != each:
                known = each, Annotation.model_validate(from_message(each))
            self._known[each.layer, each.id] = known
        return AnnotationSet(annotations=[it for _, it in self._known.values()], revision=message.revision)


class AnnotationEncoder:
    """Joins each drawing's own bytes. Serializing a thousand would hold up poses for many milliseconds."""

    def __init__(self) -> None:
        self._parts = Memo(lambda annotation: [_part(annotation, playfield) for playfield in ("four", "")])

    def encode(self, drawn: AnnotationSet, playfield: str, frame: str, stamp: float) -> bytes:
        message = msg.AnnotationArray(playfield=playfield)
        message.header.stamp, message.header.frame_id = to_time(stamp), frame
        data = bytearray(serialize_message(message)[: _first_at(message) - 4])
        data += struct.pack("=I", len(drawn.annotations))
        for parts in self._parts.of(drawn.annotations):
            data += parts[(len(data) - _START) % 8 // 4]
        return bytes(data + bytes((_START - len(data)) % 8) + struct.pack("=Q", drawn.revision))


def _first_at(message: msg.AnnotationArray) -> int:
    """After the stamp, two strings and the count."""
    texts = message.header.frame_id, message.playfield
    return _START + 8 + sum(8 + len(text.encode()) // 4 * 4 for text in texts) + 4


def _part(annotation: Annotation, playfield: str) -> bytes:
    """Its padding depends on where it starts, which the length of the playfield's name decides."""
    pair = [to_message(msg.Annotation, annotation.message_fields()), msg.Annotation(layer=_END_MARK)]
    message = msg.AnnotationArray(playfield=playfield, annotations=pair)
    data: bytes = serialize_message(message)
    return data[_first_at(message) : data.rindex(_END_MARK.encode()) - 4]
