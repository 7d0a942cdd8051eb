"""Properties that `test_vision_bounds` runs in a process whose kernels check every index."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tag_pictures import drawn, portrait, square

from aprilcam.model.artwork import tag_cells
from aprilcam.model.tags import FAMILIES
from aprilcam.vision import Tracker
from aprilcam.vision.simd import load, total

seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)
shapes = st.tuples(st.integers(0, 140), st.integers(0, 140))
SEVEN = {"aruco": "7x7_50"}


def checks_are_on():
    with pytest.raises(IndexError):
        numba.njit(lambda floats: total(load(floats, 1)))(np.zeros(16, np.float32))


@seeded
@given(
    shapes,
    st.lists(st.sampled_from(["black", "white", "noise", "checks", "stripes"]), min_size=1, max_size=4),
)
def pictures_of_nothing(shape, kinds):
    rows, columns = np.indices(shape)
    noise = np.random.default_rng(0).integers(0, 2, shape)
    pictures = {
        "black": 0 * rows,
        "white": 0 * rows + 1,
        "noise": noise,
        "checks": (rows + columns) % 2,
        "stripes": columns % 2,
    }
    tracker = Tracker()
    for frame in range(22):
        assert (
            len(tracker.update((255 * pictures[kinds[frame % len(kinds)]]).astype(np.uint8), frame / 30)) == 0
        )


@seeded
@given(st.integers(0, 2**32), st.sampled_from(FAMILIES), st.booleans())
def tags_crossing_the_border(seed, family, largest_dictionary):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(9, 230, 2).tolist())
    side, angle = rng.uniform(8, 1.1 * min(shape)), rng.uniform(0, 7)
    speed, skew = rng.normal(0, max(shape) / 12, 2), rng.normal(0, side / 12, (4, 2))
    dictionaries = SEVEN if largest_dictionary else {}
    tracker, cells = Tracker(dictionaries), tag_cells(family, 11, dictionaries.get(family))
    for frame in range(7):
        corners = square(np.array(shape[::-1]) / 2 + frame * speed, side, angle + frame / 10) + skew
        found = tracker.update(drawn(cells, corners, shape), frame / 30)
        assert found.ids in ([], [(family, 11)])
        assert (found.corners > -0.5).all() and (found.corners < np.array(shape[::-1]) - 0.5).all()
        assert (found.sigmas > 0).all() and np.isfinite(found.sigmas).all()


def any_memory_layout():
    picture = portrait()
    expected = Tracker().update(picture, 0.0).corners
    views = (
        np.asfortranarray(picture),
        np.dstack([picture] * 3)[..., 1],
        np.pad(picture, 5)[5:-5, 5:-5],
        picture[::-1].copy()[::-1],
        np.frombuffer(picture.tobytes(), np.uint8).reshape(picture.shape),
    )
    assert len(expected) == 1
    for view in views:
        assert np.array_equal(Tracker().update(view, 0.0).corners, expected)


if __name__ == "__main__":
    checks_are_on()
    pictures_of_nothing()
    tags_crossing_the_border()
    any_memory_layout()
