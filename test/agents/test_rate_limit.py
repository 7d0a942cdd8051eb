import pytest

from aprilcam.errors import FrameThrottled
from aprilcam.model.rate_limit import RateLimit


@pytest.fixture
def now():
    return [0.0]


@pytest.fixture
def limit(now):
    return RateLimit(2, 1.0, "get_frame", FrameThrottled, lambda: now[0])


def test_the_window_slides_and_a_refusal_says_when_to_retry(limit, now):
    limit.admit("a")
    now[0] = 0.75
    limit.admit("a")
    for _ in range(3):
        with pytest.raises(FrameThrottled, match=r"at most 2 in 1 s; retry in 0\.25 s") as refusal:
            limit.admit("a")
    limit.admit("b")
    now[0] += refusal.value.retry_after_s
    limit.admit("a")
    with pytest.raises(FrameThrottled, match=r"0\.75 s"):
        limit.admit("a")


def test_a_refund_frees_one_slot(limit):
    limit.refund("never seen")
    limit.admit()
    limit.admit()
    limit.refund()
    limit.admit()
    with pytest.raises(FrameThrottled):
        limit.admit()


def test_callers_that_went_away_are_forgotten(limit, now):
    for caller in range(1000):
        now[0] += 0.1
        limit.admit(str(caller))
    assert len(limit._admitted) <= 11
