"""Drawings on disk, and course files."""

import json
import time

import pytest
from aprilcam.msg import AnnotationArray
from rclpy.serialization import deserialize_message

from aprilcam.errors import MalformedDocument, StorageFailed
from aprilcam.field.annotations.board import AnnotationBoard
from aprilcam.field.annotations.course import Course, course_of
from aprilcam.field.annotations.files import BoardFiles
from aprilcam.field.annotations.records import Annotation, AnnotationSet
from aprilcam.ros.annotations import AnnotationEncoder, annotation_set_of


def marker(id, **more):
    return Annotation(layer="plan", id=id, shape={"type": "marker", "x": 1, "y": 2}, **more)


def board_in(folder, daemon="first", problems=None):
    files = BoardFiles(folder, "table-1", daemon)
    report = pytest.fail if problems is None else problems.append
    return AnnotationBoard(time.monotonic, lambda _: None, files.save, *files.load(report))


def ids(board):
    return [each.id for each in board.contents().annotations]


def test_what_is_erased_unkept_or_expired_does_not_come_back(tmp_path, monkeypatch):
    board = board_in(tmp_path)
    board.draw(
        *(marker(id, keep=True) for id in ("stays", "erased", "unkept")),
        marker("brief", keep=True, ttl_seconds=60),
    )
    board.remove("plan", "erased")
    board.draw(marker("unkept"))
    assert ids(board_in(tmp_path)) == ["stays", "unkept", "brief"]
    assert ids(board_in(tmp_path, "second")) == ["stays", "brief"]
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 61)
    assert ids(board_in(tmp_path, "second")) == ["stays"]


def test_a_drawing_adds_one_line_and_outdated_lines_are_dropped(tmp_path):
    board, live = board_in(tmp_path), tmp_path / "live" / "table-1.jsonl"
    for number in range(900):
        board.draw(marker(str(number)))
    before = live.read_bytes()
    board.draw(marker("last"))
    assert live.read_bytes().startswith(before) and live.stat().st_size - len(before) < 400
    board.clear()
    for _ in range(250):
        board.draw(marker("again"), marker("gone"))
        board.remove("plan", "gone")
    assert live.read_bytes().count(b"\n") <= 102
    live.write_bytes(live.read_bytes() + b'{"daemon": "fir')
    again = board_in(tmp_path)
    assert (ids(again), again.revision) == (["again"], board.revision)


@pytest.mark.parametrize("length", range(1, 9))
def test_the_message_put_together_from_bytes_is_what_ros_would_send(length):
    drawn = [
        marker("m" * length, ttl_seconds=5, style={"color": "red"}),
        Annotation(layer="é" * length, id="p", shape={"type": "path", "points": [[0, 0], [3, 4]]}, keep=True),
        marker("end", style={"line_width": 3}),
    ]
    encoder = AnnotationEncoder()
    for annotations in (drawn, drawn[::-1], drawn[1:], []):
        whole = AnnotationSet(annotations=annotations, revision=2**40)
        message = deserialize_message(encoder.encode(whole, "t" * length, "map", 12.5), AnnotationArray)
        assert annotation_set_of(message) == whole
        assert (message.playfield, message.header.frame_id, message.header.stamp.sec) == (
            "t" * length,
            "map",
            12,
        )


def test_names_in_a_course_are_the_same_however_they_were_typed():
    typed = marker("a").model_dump() | {"layer": " Zoe\u0308 "}
    assert Course.parse({"version": "1", "annotations": [typed]}).annotations[0].layer == "Zoë"


def test_a_drawing_that_cannot_be_kept_is_refused_and_others_are_drawn(tmp_path):
    for name in ("kept", "live"):
        (tmp_path / name).write_text("not a folder")
    board = board_in(tmp_path)
    with pytest.raises(StorageFailed):
        board.draw(marker("a", keep=True))
    board.draw(marker("b"))
    assert (ids(board), board.revision) == (["b"], 1)


def test_a_file_of_another_format_is_reported_and_set_aside(tmp_path):
    board_in(tmp_path).draw(marker("a", keep=True))
    kept, problems = tmp_path / "kept" / "table-1.json", []
    kept.write_text(json.dumps(json.loads(kept.read_text()) | {"format": 2}))
    assert ids(board_in(tmp_path, "second", problems)) == [] and "format 2" in problems[0]
    assert len(list(kept.parent.glob("*.unreadable-*"))) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_course_comes_back_from_its_file(tmp_path, encoding):
    drawn, file = (
        [marker("Zoë", style={"color": "red"}), marker("note", ttl_seconds=5)],
        tmp_path / "course.json",
    )
    file.write_text(json.dumps(course_of(drawn), indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert Course.parse(Course.load(file).as_data()).annotations == drawn[:1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"annotations": [marker("a").model_dump() | {"style": {"colour": "red"}}]}, "'colour'.*color"),
        ({"version": 2}, "version: should be 1"),
        ({"annotations": [marker("a").model_dump()] * 2}, "plan/a is listed twice"),
        (
            {
                "annotations": [
                    {"layer": "a", "id": "b", "shape": {"type": "gate", "points": [[0, 0], [0, 0]]}}
                ]
            },
            "apart",
        ),
    ],
)
def test_a_bad_course_is_refused_with_its_cause(change, cause):
    with pytest.raises(MalformedDocument, match=cause):
        Course.parse(course_of([]) | change)
