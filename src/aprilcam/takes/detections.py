"""A take's detections, in the order in which the field placed them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from aprilcam.errors import UnreadableSource
from aprilcam.model.tags import FAMILIES, Detections
from aprilcam.poses.replay import Seen
from aprilcam.takes.bag_writer import BagMessage, BagTopic
from aprilcam.takes.messages import CHECKPOINTS, from_ns, stamp_of
from aprilcam.takes.take import Take

DETECTIONS = "aprilcam/msg/PackedDetections"


class CameraFrame(NamedTuple):
    camera: str
    seen: Seen
    received: float
    checkpoint: str = ""
    message: BagMessage | None = None  # as it was recorded


def _seen(packed: Any) -> Seen:
    count, size = len(packed.families), (packed.width, packed.height)
    corners, sigmas = np.array(packed.corners).reshape(count, 4, 2), np.array(packed.sigmas).reshape(count)
    if not (min(size) > 0 and np.abs(corners).max(initial=0) <= 2 * max(size) and sigmas.min(initial=1) > 0):
        raise ValueError("no tracker would give their size, corners or sigmas")
    families = [FAMILIES[family] for family in packed.families.tolist()]
    numbers = np.array(packed.numbers).reshape(count)
    return Seen(
        Detections(families, numbers, corners, sigmas, view_moved=packed.view_moved),
        stamp_of(packed.stamp),
        size,
    )


def frames_of(take: Take) -> Iterator[CameraFrame]:
    def wanted(topic: BagTopic) -> bool:
        return topic.type == DETECTIONS or topic.name.endswith(CHECKPOINTS)

    checkpoint = ""
    for message in take.bag.messages(wanted):
        packed = take.bag.decode(message)
        try:
            if message.topic.type != DETECTIONS:
                checkpoint = packed.data
                continue
            seen = _seen(packed)
        except (IndexError, ValueError, AttributeError) as error:
            raise UnreadableSource(f"{take.folder} holds detections that cannot be read: {error}") from None
        yield CameraFrame(packed.camera, seen, from_ns(message.time_ns), checkpoint, message)
        checkpoint = ""
