import random

import pytest
from pydantic_core import to_json

from aprilcam.mcp.truncation import MAX_RESULT_BYTES, fitted
from aprilcam.model.records import PastTagFrame, TagFrame, TagRecord

pytestmark = pytest.mark.case("A 4K frame; 100 tags; 10 s of history")
rng = random.Random(1)


def frame(tags, index=0, kind=TagFrame, **more):
    def point(low=-100, high=100):
        return {"x": rng.uniform(low, high), "y": rng.uniform(low, high)}

    records = [
        TagRecord(
            tag={"family": "apriltag", "number": number},
            robot=f"apriltag_{number}",
            calibrated=True,
            mount_z_applied=True,
            timestamp=1.8e9 + rng.random(),
            pixel=point(0, 3840),
            pixel_corners=[point(0, 3840) for _ in range(4)],
            world_corners=[point() for _ in range(4)],
            **{key: point() for key in ("world", "world_velocity")},
            **{key: rng.uniform(-3, 3) for key in ("yaw_rad", "heading_rad", "turn_rate_rad_s")},
            **{key: rng.random() for key in ("speed", "sigma_cm", "measured_size_cm", "age_s")},
        )
        for number in range(tags)
    ]
    return kind(tags=records, timestamp=1.8e9, frame_index=index, **more).model_dump(mode="json")


def fit(value):
    result = fitted(value)
    assert len(to_json(result)) <= MAX_RESULT_BYTES
    return result


def test_a_classroom_frame_is_untouched():
    classroom = frame(40)
    assert fit(classroom) is classroom


def test_100_tags_all_keep_their_poses():
    whole = frame(100)
    result = fit(whole)
    assert "world_corners are left out" in result["cut"]
    for kept, original in zip(TagFrame.model_validate(result).tags, whole["tags"], strict=True):
        assert kept.world.x == pytest.approx(original["world"]["x"], abs=0.0051)
        assert len(kept.pixel_corners) == 4


def test_more_tags_than_can_fit_are_counted():
    result = fit(frame(500))
    assert f"only the first {len(result['tags'])} of 500 tags" in result["cut"]


@pytest.mark.parametrize(("tags", "frames"), [(1, 300), (19, 60), (100, 3)])
def test_history_keeps_the_newest_and_counts_the_rest(tags, frames):
    history = [
        frame(tags, index, PastTagFrame, earlier_frames_cut=0 if index else 5) for index in range(frames)
    ]
    result = fit(history)
    cut = result[0]["earlier_frames_cut"] - 5
    assert [each["frame_index"] for each in result] == list(range(cut, frames))
    assert {len(each["tags"]) for each in result} == {tags}


def test_shortened_pages_of_events_lose_none():
    events = [{"seq": seq, "payload": {"label": "x" * 400}} for seq in range(1, 501)]
    read, since = [], 0
    while since < 500:
        page = fit({"events": events[since:], "next_since": 500, "dropped": 0})
        read, since = read + page["events"], page["next_since"]
    assert read == events


def test_a_plain_list_says_on_its_last_item_that_it_was_cut():
    result = fit([{"name": f"robot-{number}" * 9} for number in range(2000)])
    assert f"first {len(result)} of 2000" in result[-1]["cut"]
