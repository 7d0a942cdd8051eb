"""Annotations as messages."""

from aprilcam.field.annotations.records import AnnotationSet
from aprilcam.msg import AnnotationArray
from aprilcam.ros.convert import from_message
from aprilcam.ros.graph import topic


def annotations_topic(playfield: str) -> str:
    return topic("playfields", playfield, "annotations")


def annotation_set_of(message: AnnotationArray) -> AnnotationSet:
    return AnnotationSet.model_validate(from_message(message))
