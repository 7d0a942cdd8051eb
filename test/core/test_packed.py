import math
from dataclasses import replace

import numpy as np
import pytest

from aprilcam.model.robot_states import FreeStates, RobotStates
from aprilcam.model.tags import Detections
from aprilcam.ros.packed import pack_detections, pack_states, unpack_detections, unpack_states

SQUARE = [10.0, 10.0, 40.0, 10.0, 40.0, 40.0, 10.0, 40.0]


def detections(count=1):
    corners = np.tile(SQUARE, count).reshape(count, 4, 2)
    return Detections(["aruco"] * count, np.arange(count, dtype=np.int32), corners, np.full(count, 0.02))


def states(count=2):
    pairs, singles = np.arange(2.0 * count).reshape(count, 2), np.full(count, 0.5)
    names, covariances = ["ada", "bob"][:count], np.ones((count, 3, 3))
    return RobotStates(5.25, names, pairs, singles, -pairs, singles, covariances, pairs, ["aruco_1"])


def test_a_free_body_comes_back_and_can_be_left_out():
    values = [np.full(shape, 50.0) for shape in ((1, 3), (1, 3), (1, 6), (1, 6, 6), (1, 6, 6))]
    sent = replace(states(), free=FreeStates(["bob"], *values))
    message = pack_states("table", sent, "map")
    np.testing.assert_equal(vars(unpack_states(message).free), vars(sent.free))
    assert list(message.free_twists) == [0.5] * 3 + [50] * 3
    assert sent.without({"ada"}).off_plane() == {"bob": (50, 50, 50)}
    assert sent.without({"bob"}).free is None


@pytest.mark.parametrize("count", [0, 2])
def test_what_is_packed_comes_back(count):
    message = pack_detections("cam", detections(count), 5.25, 1, (640, 480))
    np.testing.assert_equal(vars(unpack_detections(message)), vars(detections(count)))
    message = pack_states("table", states(count), "map")
    np.testing.assert_equal(vars(unpack_states(message)), vars(states(count)))
    assert (message.header.frame_id, message.header.stamp) == ("map", message.stamp)
    assert list(message.positions) == [0, 0.01, 0.02, 0.03][: 2 * count]


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("corners", SQUARE[:3], "corners should hold 8"),
        ("corners", SQUARE * 2, "corners should hold 8"),
        ("corners", [math.nan, *SQUARE[1:]], "finite"),
        ("corners", [1e300, *SQUARE[1:]], "finite"),
        ("sigmas", [], "sigmas should hold 1"),
        ("sigmas", [math.inf], "finite"),
        ("sigmas", [0.0], "above 0"),
        ("families", [2], "no family 2"),
        ("families", [], "numbers should hold 0"),
        ("numbers", [-1], "none negative"),
        ("width", 0, "0 x 480"),
        ("height", 2**31, "picture cannot be"),
    ],
)
def test_bad_detections_are_refused(field, value, cause):
    message = pack_detections("cam", detections(), 5.25, 1, (640, 480))
    setattr(message, field, value)
    with pytest.raises(ValueError, match=cause):
        unpack_detections(message)


@pytest.mark.parametrize(
    "field", ["positions", "yaws", "velocities", "turn_rates", "covariances", "rate_variances"]
)
@pytest.mark.parametrize("ending", [[], [1.0, 1.0], [math.nan], [-math.inf]])
def test_states_of_the_wrong_length_or_not_finite_are_refused(field, ending):
    message = pack_states("table", states(), "map")
    setattr(message, field, [*getattr(message, field)[:-1], *ending])
    with pytest.raises(ValueError, match=field):
        unpack_states(message)


@pytest.mark.parametrize(
    ("field", "value"), [("names", ["ada", "ada"]), ("names", ["ada", ""]), ("rate_variances", [-1.0] * 4)]
)
def test_states_that_cannot_be_are_refused(field, value):
    message = pack_states("table", states(), "map")
    setattr(message, field, value)
    with pytest.raises(ValueError, match=r"name|negative"):
        unpack_states(message)
