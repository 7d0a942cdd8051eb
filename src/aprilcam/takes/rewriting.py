"""A new take from re-processed frames."""

import heapq
import shutil
from collections.abc import Generator, Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from aprilcam.errors import StorageFailed, UnreadableSource
from aprilcam.field.pipeline import Observed
from aprilcam.model.names import DEFAULT_NAMESPACE
from aprilcam.model.robot_states import RobotStates
from aprilcam.takes.bag_writer import BagMessage, BagTopic
from aprilcam.takes.detections import DETECTIONS, CameraFrame
from aprilcam.takes.messages import CHECKPOINTS, FIELD, POSE_TABLE, from_ns
from aprilcam.takes.records import TakeSummary
from aprilcam.takes.settings import FieldSettings
from aprilcam.takes.take import Take
from aprilcam.takes.take_writer import FLUSH_S, TakeWriter
from aprilcam.takes.working_ahead import ahead

WORTH_A_PROCESS_S = 20.0


class _Placed(NamedTuple):
    received: float
    detections: BagMessage | None
    playfield: str
    published: list[RobotStates]


def _placed(frames: Iterable[tuple[CameraFrame, Observed]]) -> Generator[_Placed, None, None]:
    for frame, observed in frames:
        published = [states for fused in observed.fused for states in fused.captured]
        yield _Placed(frame.received, frame.message, observed.playfield or "", published)


def write_take(
    folder: Path,
    frames: Iterable[tuple[CameraFrame, Observed]],
    settings: FieldSettings,
    original: Take | None = None,
) -> TakeSummary:
    """It keeps the original's detections, events, commands, annotations and other topics."""
    is_long = original and original.summary.duration_s > WORTH_A_PROCESS_S
    remaining = ahead(_placed(frames)) if is_long else _placed(frames)
    if (first := next(remaining, None)) is None:
        raise UnreadableSource("there are no detections to process")
    namespace, now = (original.namespace, original.summary.started_at) if original else (DEFAULT_NAMESPACE, 0)
    world_frame = original.field.world_frame if original else "map"
    watched = [camera.playfield for camera in settings.cameras.values() if camera.playfield]
    world = original.field.world_playfield if original else ""
    field = settings.as_snapshot(world_frame, world if world in watched else min(watched, default=""))

    def is_kept(topic: BagTopic) -> bool:
        is_pose = topic.name.startswith(f"{namespace}/robots/") and topic.name.endswith("/pose")
        outdated = topic.name.endswith((POSE_TABLE, CHECKPOINTS, FIELD, "/field_state"))
        return not (is_pose or outdated or topic.type in (DETECTIONS, "tf2_msgs/msg/TFMessage"))

    def time_of(item: BagMessage | _Placed) -> float:
        return from_ns(item.time_ns) if isinstance(item, BagMessage) else item.received

    kept = original.bag.messages(is_kept) if original else iter(())
    writer = TakeWriter(folder, namespace, now, bool(original and original.summary.pictures), durable=False)
    try:
        writer.add_field(field)
        for problem in original.summary.problems if original else ():
            writer.note(problem)
        flushed_at = now
        streams: list[Iterable[BagMessage | _Placed]] = [kept, chain([first], remaining)]
        for item in heapq.merge(*streams, key=time_of):
            now = max(now, time_of(item))
            if isinstance(item, BagMessage):
                writer.add(item)
            else:
                _add_frame(writer, item, field.frame_of(item.playfield))
            if now - flushed_at >= FLUSH_S:
                flushed_at = now
                writer.flush(now, describe=False)
                if writer.summary.state != "recording":
                    break
        if (summary := writer.finish(now)).state != "complete":
            raise StorageFailed(f"cannot write {folder}: {summary.problems[-1]}")
    except BaseException:
        shutil.rmtree(folder)
        raise
    return summary


def _add_frame(writer: TakeWriter, frame: _Placed, frame_id: str) -> None:
    writer.frames += 1
    if frame.detections:
        writer.add(frame.detections)
    for states in frame.published:
        writer.add_poses(frame.playfield, frame_id, states, frame.received)
