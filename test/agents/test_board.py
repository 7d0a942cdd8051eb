import math

import pytest

import aprilcam
from aprilcam.errors import InvalidArgument
from aprilcam.field.annotations.board import MAX_ANNOTATIONS, AnnotationBoard, refuse_far_outside
from aprilcam.field.annotations.colors import rgba
from aprilcam.field.annotations.records import Annotation
from aprilcam.sim.documents import default_playfield


def marker(layer="plan", id="a", x=0, **more):
    return Annotation(layer=layer, id=id, shape={"type": "marker", "x": x, "y": 0}, **more)


@pytest.fixture
def now():
    return [0.0]


@pytest.fixture
def changes():
    return []


@pytest.fixture
def board(now, changes):
    return AnnotationBoard(lambda: now[0], changes.append)


def test_only_a_real_change_raises_the_revision(board, changes):
    board.remove("plan", "a")
    board.clear()
    assert board.contents().revision == 0
    for annotation in (marker(), marker("other"), marker(x=5)):
        board.draw(annotation)
    assert board.contents().annotations == [marker(x=5), marker("other")]
    board.clear("unused")
    board.clear("plan")
    assert board.contents().annotations == board.contents("other").annotations == [marker("other")]
    board.remove("other", "a")
    assert [(change.action, change.revision) for change in changes][2:] == [
        ("drawn", 3), ("cleared", 4), ("removed", 5)
    ]  # fmt: skip


def test_expiry_counts_from_the_last_draw_and_raises_the_revision(board, now):
    board.draw(marker(ttl_seconds=2))
    board.draw(marker(id="kept", ttl_seconds=1))
    board.draw(marker(id="kept"))
    now[0] = 1.5
    board.draw(marker(ttl_seconds=2))
    now[0] = 3.4
    assert len(board.contents().annotations) == 2
    now[0] = 3.5
    assert board.contents().model_dump() == {"annotations": [marker(id="kept").model_dump()], "revision": 5}
    assert not board.has_expiring


def test_a_full_board_refuses_more_but_lets_one_be_replaced(board):
    for number in range(MAX_ANNOTATIONS):
        board.draw(marker(id=number))
    with pytest.raises(InvalidArgument, match="at most 1000 annotations"):
        board.draw(marker())
    board.draw(marker(id=0, x=1))
    assert board.revision == MAX_ANNOTATIONS + 1


def test_points_are_limited_in_total(board):
    shape = {"type": "path", "points": [[step / 100, 0] for step in range(2000)]}
    for number in [*range(10), 0]:
        board.draw(Annotation(layer="plan", id=number, shape=shape))
    with pytest.raises(InvalidArgument, match="20000 points"):
        board.draw(Annotation(layer="plan", id="more", shape=shape))


def test_a_shape_may_overhang_the_field_but_not_dwarf_it():
    refuse_far_outside(marker(x=-200), default_playfield())
    circle = {"type": "circle", "center_x": 0, "center_y": 0, "radius_cm": 5000}
    with pytest.raises(InvalidArgument, match="reaches 5000 cm"):
        refuse_far_outside(Annotation(layer="a", id="b", shape=circle), default_playfield())


@pytest.mark.parametrize(
    "css", ["red", "RED", "#f00", "#FF0000ff", "rgb(255, 0, 0)", "rgb(100% 0% 0% / 1)", "hsl(0, 100%, 50%)"]
)
def test_css_spellings(css):
    assert rgba(css) == (1, 0, 0, 1)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"points": [[0, 0], [math.nan, 1]]}, r"points\[1\]\[0\].*finite"),
        ({"points": [[0, 0], [1, math.inf]]}, "finite"),
        ({"points": [[0, 0], [1, 1e300]]}, "less than or equal to 100000"),
        ({"points": [[0, 0], [1, True]]}, "not true or false"),
        ({"points": [[0, 0], [1, 2, 3]]}, r"a point is \[x, y\]"),
        ({"points": [1, 2]}, r"a point is \[x, y\]"),
        ({"points": []}, "at least 2"),
        ({"points": [[3, 3], [3, 3]]}, "no length"),
        ({"points": [[step, 0] for step in range(2001)]}, "at most 2000"),
        ({"color": "blurple"}, "not a CSS colour"),
        ({"color": "rgb(1, 2, 3"}, "not a CSS colour"),
        ({"color": "red/*x*/"}, "not a CSS colour"),
        ({"color": "currentcolor"}, "not a CSS colour"),
        ({"color": "transparent"}, "nobody would see it"),
        ({"line_width": 0}, "line_width.*greater than 0"),
        ({"line_width": math.nan}, "line_width.*finite"),
        ({"ttl_seconds": -1}, "ttl_seconds.*greater than 0"),
        ({"ttl_seconds": math.inf}, "ttl_seconds.*finite"),
        ({"layer": ""}, "layer: is blank"),
        ({"layer": "a\0b"}, "layer.*cannot be shown"),
        ({"id": "two\nlines"}, "id.*line break"),
        ({"id": "x" * 65}, "id.*at most 64"),
        ({"id": "\ud800"}, "id"),
    ],
)
def test_a_bad_drawing_is_refused_with_its_cause_before_any_call_leaves(wrong, cause):
    client = aprilcam.connect("localhost")
    with pytest.raises(InvalidArgument, match=cause):
        client.draw_path(**{"playfield": "t", "layer": "a", "id": "b", "points": [[0, 0], [1, 1]], **wrong})
    assert client._connection is None
