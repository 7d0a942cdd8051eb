import math

import pytest
from geometry_msgs.msg import Quaternion
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message

from aprilcam import msg, srv
from aprilcam.bringup.network import Target
from aprilcam.errors import InvalidArgument
from aprilcam.model.records import Pixel, Point, TagRecord
from aprilcam.model.tags import TagId
from aprilcam.ros import convert
from aprilcam.ros.convert import from_message, printable, to_message

LENGTHS = st.floats(-1e4, 1e4).map(lambda value: round(value, 4))


@given(
    world=st.none() | st.builds(Point, x=LENGTHS, y=LENGTHS),
    pixel=st.builds(Pixel, x=LENGTHS, y=LENGTHS),
    sigma=st.none() | LENGTHS,
    yaw=st.floats(-3.14, 3.14),
)
def test_lengths_become_metres_and_pixels_stay_pixels(world, pixel, sigma, yaw):
    record = TagRecord(
        tag=TagId("aruco", 3), world=world, yaw_rad=yaw if world else None, pixel=pixel,
        pixel_corners=[pixel] * 4, sigma_cm=sigma, timestamp=1_800_000_000.25,
    )  # fmt: skip
    message = deserialize_message(serialize_message(to_message(msg.Tag, record)), msg.Tag)
    metres = [(world.x / 100, world.y / 100)] if world else []
    assert [(point.x, point.y) for point in message.world] == metres
    assert [(pose.position.x, pose.position.y) for pose in message.pose] == metres
    for turn in (pose.orientation for pose in message.pose):
        assert 2 * math.atan2(turn.z, turn.w) == pytest.approx(yaw)
        assert math.hypot(turn.z, turn.w) == pytest.approx(1)
    assert message.pixel.x == pixel.x
    assert TagRecord.model_validate(from_message(message)) == record
    assert record.model_dump(mode="json")["tag"] == {"family": "aruco", "number": 3}


@given(st.floats(-1e5, 1e5))
def test_json_holds_a_length_to_three_decimals(length):
    written = Point(x=length, y=0).model_dump(mode="json")["x"]
    assert written == round(written, 3) and abs(written - length) < 0.0005001


def test_a_quaternion_is_not_scaled():
    turn = {"x": 0.1, "y": 0.7, "z": 0.1, "w": 0.7}
    assert to_message(Quaternion, turn) == Quaternion(**turn)
    assert from_message(Quaternion(**turn)) == turn


def test_a_number_without_a_unit_is_refused(monkeypatch):
    monkeypatch.setattr(convert, "declared_units", lambda _: {"x": "m"})
    with pytest.raises(TypeError, match=r"Point\.y needs a unit"):
        convert.layout_of.__wrapped__(msg.Point)


@pytest.mark.parametrize(
    ("fields", "unknown"),
    [({"timestamp": 1}, "timestamp"), ({"height_m": 1}, "height_m"), ({"references": [{"w": None}]}, "w")],
)
def test_an_unknown_key_is_refused(fields, unknown):
    with pytest.raises(InvalidArgument, match=f"has no '{unknown}'"):
        to_message(srv.LocateCamera.Request, fields)


def test_any_text_can_be_made_printable():
    assert to_message(msg.Failure, {"message": printable("é\0\udcff")}).message == "é\\0\\udcff"


@pytest.mark.parametrize(
    "fields", [{"number": 2**40}, {"number": 1.5}, {"camera": "a\0b"}, {"camera": "\ud800"}]
)
def test_what_a_message_cannot_hold_is_refused(fields):
    with pytest.raises(InvalidArgument, match=next(iter(fields))):
        to_message(srv.GetTag.Request, fields)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (None, "lab:3"),
        ("pi", "pi:9"),
        ("pi:5280", "pi:9"),
        ("pi:12", "pi:12"),
        ("127.0.0.1:4", "localhost:4"),
    ],
)
def test_targets(monkeypatch, text, expected):
    monkeypatch.setenv("ROS_DOMAIN_ID", "9")
    monkeypatch.setenv("APRILCAM_DAEMON_HOST", "lab:3")
    assert str(Target.parse(text)) == expected


@pytest.mark.parametrize("text", ["pi:8765", "http://pi", "a;b"])
def test_bad_targets(text):
    with pytest.raises(InvalidArgument, match="HOST:DOMAIN_ID"):
        Target.parse(text)
