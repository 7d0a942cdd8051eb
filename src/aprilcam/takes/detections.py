"""A take's detections, in the order in which the field placed them."""

from collections.abc import Iterator
from typing import NamedTuple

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


def frames_of(take: Take) -> Iterator[CameraFrame]:
    def wanted(topic: BagTopic) -> bool:
        return topic.type == DETECTIONS or topic.name.endswith(CHECKPOINTS)

    checkpoint = ""
    for message in take.bag.messages(wanted):
        packed = take.bag.decode(message)
        if message.topic.type != DETECTIONS:
            checkpoint = packed.data
            continue
        try:
            detections = Detections(
                [FAMILIES[family] for family in packed.families.tolist()],
                np.array(packed.numbers),
                np.array(packed.corners).reshape(len(packed.families), 4, 2),
                np.array(packed.sigmas),
                view_moved=packed.view_moved,
            )
        except (IndexError, ValueError) as error:
            raise UnreadableSource(f"{take.folder} holds detections that cannot be read: {error}") from None
        seen = Seen(detections, stamp_of(packed.stamp), (packed.width, packed.height))
        yield CameraFrame(packed.camera, seen, from_ns(message.time_ns), checkpoint, message)
        checkpoint = ""
