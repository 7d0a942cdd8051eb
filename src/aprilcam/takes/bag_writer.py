"""A rosbag2 folder in MCAP that can be opened after every flush."""

import fcntl
import io
import os
from collections import Counter
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer

from aprilcam.model.storage import write_atomically
from aprilcam.takes.folders import DATA_FILE, METADATA_FILE

_CHUNK_BYTES = 4 * 2**20
# Version 5 of rosbag2's metadata is read from Humble on. It gives the policies as rmw's numbers.
_FOREVER = {"sec": 9223372036, "nsec": 854775807}
_LATCHED = {"history": 1, "depth": 1, "reliability": 1, "durability": 1, "liveliness": 1}
_LATCHED_QOS = yaml.safe_dump(
    [
        _LATCHED
        | {key: dict(_FOREVER) for key in ("deadline", "lifespan", "liveliness_lease_duration")}
        | {"avoid_ros_namespace_conventions": False}
    ]
)


class BagTopic(NamedTuple):
    name: str
    type: str
    definition: str
    latched: bool = False

    @property
    def qos(self) -> str:
        return _LATCHED_QOS if self.latched else ""


class BagMessage(NamedTuple):
    topic: BagTopic
    time_ns: int
    data: bytes


def unindexed_ending() -> bytes:
    """What makes a whole MCAP file of the records before it."""
    records: Any = RecordBuilder()
    DataEnd(0).write(records)
    Footer(0, 0, 0).write(records)
    return bytes(records.end() + MCAP0_MAGIC)


class _Pending(io.BytesIO):
    """Holds the library's output until it can be written in one piece."""

    offset = 0

    def tell(self) -> int:
        return self.offset + super().tell()


class BagWriter:
    """The file is locked while it is written, which tells a live take from a crashed one."""

    def __init__(self, folder: Path, durable: bool = True) -> None:
        self._folder, self._durable = folder, durable
        self._file = (folder / DATA_FILE).open("xb", buffering=0)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._pending = _Pending()
        self._writer: Any = Writer(self._pending, chunk_size=_CHUNK_BYTES)
        self._writer.start(profile="ros2")
        self._schemas: dict[str, int] = {}
        self._channels: dict[BagTopic, int] = {}
        self._counts: Counter[BagTopic] = Counter()
        self._first_ns = self._latest_ns = self._written_ns = 0

    @property
    def size(self) -> int:
        return self._pending.offset

    def write(self, *chunks: list[BagMessage]) -> None:
        """Each list is a chunk of its own, which a reader can skip. After an OSError, only `close` works."""
        for messages in chunks:
            for topic, time_ns, data in sorted(messages, key=attrgetter("time_ns")):
                # Readers of a file with no index need times that never fall.
                self._latest_ns = max(self._latest_ns, time_ns)
                self._first_ns = self._first_ns or self._latest_ns
                self._writer.add_message(self._channel(topic), self._latest_ns, data, time_ns)
            self._writer.flush()
        self._commit(unindexed_ending())
        self._counts.update(message.topic for messages in chunks for message in messages)
        self._written_ns = self._latest_ns

    def add_index(self) -> None:
        self._writer.finish()
        self._commit(b"")

    def close(self) -> None:
        self._file.close()

    def write_metadata(self) -> None:
        span = {
            "starting_time": {"nanoseconds_since_epoch": self._first_ns},
            "duration": {"nanoseconds": max(0, self._written_ns - self._first_ns)},
            "message_count": self._counts.total(),
        }
        topics = [
            {
                "topic_metadata": {
                    "name": topic.name,
                    "type": topic.type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": topic.qos,
                },
                "message_count": count,
            }
            for topic, count in self._counts.items()
        ]
        information = {
            "version": 5,
            "storage_identifier": "mcap",
            **span,
            "topics_with_message_count": topics,
        }
        information |= {"compression_format": "", "compression_mode": "", "relative_file_paths": [DATA_FILE]}
        information["files"] = [{"path": DATA_FILE, **span}]
        text = yaml.dump({"rosbag2_bagfile_information": information}, Dumper=_Dumper, sort_keys=False)
        write_atomically(self._folder / METADATA_FILE, text.encode())

    def _channel(self, topic: BagTopic) -> int:
        if topic not in self._channels:
            if topic.type not in self._schemas:
                definition = topic.definition.encode()
                self._schemas[topic.type] = self._writer.register_schema(topic.type, "ros2msg", definition)
            self._channels[topic] = self._writer.register_channel(
                topic.name, "cdr", self._schemas[topic.type], {"offered_qos_profiles": topic.qos}
            )
        return self._channels[topic]

    def _commit(self, ending: bytes) -> None:
        """The new records take the place of the last ending, and a new one follows them."""
        descriptor, start, records = self._file.fileno(), self._pending.offset, self._pending.getvalue()
        data, done = memoryview(records + ending), 0
        try:
            while done < len(data):
                done += os.pwrite(descriptor, data[done:], start + done)
            if self._durable:
                os.fdatasync(descriptor)
        except OSError:
            os.ftruncate(descriptor, start + os.pwrite(descriptor, unindexed_ending(), start))
            raise
        self._pending.offset += len(records)
        self._pending.seek(0)
        self._pending.truncate()


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True
