"""Annotations as messages."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from aprilcam.annotations.records import AnnotationSet
from aprilcam.msg import AnnotationArray
from aprilcam.ros.convert import from_message
from aprilcam.ros.graph import LATCHED, topic


def annotations_topic(playfield: str) -> str:
    return topic("playfields", playfield, "annotations")


def annotation_set_of(message: AnnotationArray) -> AnnotationSet:
    return AnnotationSet.model_validate(from_message(message))


def follow_annotations(node: Node, playfield: str, callback: Callable[[AnnotationSet], None]) -> Any:
    return node.create_subscription(
        AnnotationArray,
        annotations_topic(playfield),
        lambda message: callback(annotation_set_of(message)),
        LATCHED,
    )
