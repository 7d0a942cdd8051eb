"""Reads chosen topics of a take, whether it is finished, still growing or cut off."""

import io
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Schema
from mcap.stream_reader import breakup_chunk, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from aprilcam.errors import UnreadableSource, first_line
from aprilcam.takes.bag_writer import BagMessage, BagTopic
from aprilcam.takes.folders import DATA_FILE

MAX_CHUNK_BYTES = 256 * 2**20
_RECORD = struct.Struct("<BQ")
_CHUNK = struct.Struct("<QQQ")
_MESSAGE = struct.Struct("<HIQQ")
_DATA_RECORDS = (Opcode.HEADER, Opcode.CHUNK, Opcode.MESSAGE_INDEX)


class _Indexed(NamedTuple):
    offset: int
    start_ns: int
    end_ns: int
    channels: list[int]


class BagReader:
    """The library's readers need the index that only a finished file has, or else unpack every chunk."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / DATA_FILE
        self.topics: dict[int, BagTopic] = {}
        self.whole_until = len(MCAP0_MAGIC)  # the end of the last record of data that is complete
        self._chunks: list[_Indexed] = []
        self._schemas: dict[int, Schema] = {}
        self._types = get_typestore(Stores.EMPTY)
        with self._open() as file:
            self._find_chunks(file)
            for chunk in self._chunks:
                if not self.topics.keys() >= set(chunk.channels):
                    self._learn_topics(file, chunk)

    def messages(
        self, wanted: Callable[[BagTopic], bool], start_ns: int = 0, end_ns: int = 2**64
    ) -> Iterator[BagMessage]:
        """In the order written. The times choose whole chunks."""
        channels = {number for number, topic in self.topics.items() if wanted(topic)}
        with self._open() as file:
            for chunk in self._chunks:
                if chunk.end_ns >= start_ns and chunk.start_ns <= end_ns and channels & set(chunk.channels):
                    stream, size = self._unpacked(file, chunk, get_chunk_data_stream)
                    try:
                        yield from self._messages_in(stream.read(size), channels)
                    except struct.error:
                        raise UnreadableSource(f"{self.path} is damaged at byte {chunk.offset}") from None

    def decode(self, message: BagMessage) -> Any:
        """By the definition that the take holds, which may be an earlier release's."""
        topic = message.topic
        try:
            if topic.type not in self._types.types:
                self._types.register(get_types_from_msg(topic.definition, topic.type))
            return self._types.deserialize_cdr(message.data, topic.type)
        except Exception as error:  # rosbags has no one class for what it cannot read
            raise UnreadableSource(
                f"{self.path}: cannot read a message of {topic.name}: {first_line(error)}"
            ) from error

    def _open(self) -> IO[bytes]:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise UnreadableSource(f"cannot read {self.path}: {error.strerror}") from error

    def _find_chunks(self, file: IO[bytes]) -> None:
        if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise UnreadableSource(f"{self.path} is not an MCAP file")
        size, at = file.seek(0, io.SEEK_END), self.whole_until
        while at + _RECORD.size <= size:
            file.seek(at)
            head = file.read(_RECORD.size + _CHUNK.size)
            opcode, length = _RECORD.unpack_from(head)
            end = at + _RECORD.size + length
            if opcode not in _DATA_RECORDS or end > size or (opcode == Opcode.CHUNK and length < _CHUNK.size):
                break
            if opcode == Opcode.CHUNK:
                start_ns, end_ns, unpacked_size = _CHUNK.unpack_from(head, _RECORD.size)
                if max(length, unpacked_size) > MAX_CHUNK_BYTES:
                    raise UnreadableSource(f"{self.path} has a chunk of over {MAX_CHUNK_BYTES >> 20} MB")
                self._chunks.append(_Indexed(at + _RECORD.size, start_ns, end_ns, []))
            elif opcode == Opcode.MESSAGE_INDEX and self._chunks:
                self._chunks[-1].channels.append(int.from_bytes(head[_RECORD.size :][:2], "little"))
            at = self.whole_until = end

    def _learn_topics(self, file: IO[bytes], chunk: _Indexed) -> None:
        for record in self._unpacked(file, chunk, breakup_chunk):
            if isinstance(record, Schema):
                self._schemas[record.id] = record
            elif isinstance(record, Channel) and (schema := self._schemas.get(record.schema_id)):
                latched = bool(record.metadata.get("offered_qos_profiles"))
                self.topics[record.id] = BagTopic(
                    record.topic, schema.name, schema.data.decode(errors="replace"), latched
                )

    def _unpacked(self, file: IO[bytes], chunk: _Indexed, unpack: Callable[..., Any]) -> Any:
        file.seek(chunk.offset)
        try:
            return unpack(Chunk.read(ReadDataStream(file)), validate_crc=True)
        except Exception as error:  # each decompressor has errors of its own
            raise UnreadableSource(f"{self.path} is damaged at byte {chunk.offset}: {error}") from error

    def _messages_in(self, data: bytes, channels: set[int]) -> Iterator[BagMessage]:
        at = 0
        while at < len(data):
            opcode, length = _RECORD.unpack_from(data, at)
            start, at = at + _RECORD.size, at + _RECORD.size + length
            if opcode == Opcode.MESSAGE:
                channel, _, _, published_ns = _MESSAGE.unpack_from(data, start)
                if channel in channels:
                    yield BagMessage(self.topics[channel], published_ns, data[start + _MESSAGE.size : at])
