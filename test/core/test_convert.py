import pytest
from hypothesis import given
from hypothesis import strategies as st

from aprilcam import msg, srv
from aprilcam.bringup.network import Target
from aprilcam.errors import InvalidArgument
from aprilcam.model.records import Calibrated, Camera, MountParameters, Point, ReferenceTag, Tag, TagRecord
from aprilcam.ros.convert import from_message, to_message

LENGTHS = st.floats(-1e4, 1e4).map(lambda value: round(value, 4))
POINTS = st.builds(Point, x=LENGTHS, y=LENGTHS)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (TagRecord, msg.Tag),
        (Camera, msg.Camera),
        (Calibrated, msg.Calibrated),
        (MountParameters, msg.MountParameters),
        (ReferenceTag, msg.ReferenceTag),
    ],
)
def test_records_and_messages_have_the_same_fields(record, message):
    assert from_message(message()).keys() == record.model_fields.keys()


@given(world=st.none() | POINTS, pixel=POINTS, sigma=st.none() | LENGTHS)
def test_lengths_become_metres_and_pixels_stay_pixels(world, pixel, sigma):
    record = TagRecord(
        tag=Tag(family="aruco", number=3), world=world, pixel=pixel, pixel_corners=[pixel] * 4,
        sigma_cm=sigma, timestamp=1_800_000_000.25,
    )  # fmt: skip
    message = to_message(msg.Tag, record)
    assert [point.x for point in message.world] == ([world.x / 100] if world else [])
    assert message.pixel.x == pixel.x
    assert TagRecord.model_validate(from_message(message)) == record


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
