"""What the kernels rely on in numba, to be run before its version cap is raised."""

import re
from pathlib import Path

import numba
import numpy as np
import pytest

from aprilcam.model import compiling
from aprilcam.model.compiling import entry_kernel, kernel
from aprilcam.vision import pixels, simd


def test_numba_internals_are_used_in_one_module():
    internals = re.compile(
        r"numba\.(core|config|np|cpython)|_nrt|cgutils|context\.(cast|make_array|make_tuple)"
    )
    module = Path(compiling.__file__)
    assert [path for path in module.parents[1].rglob("*.py") if internals.search(path.read_text())] == [
        module
    ]


def test_a_kernel_has_no_reference_counting_and_so_cannot_allocate():
    @kernel
    def allocate():
        return np.zeros(3).sum()

    with pytest.raises(numba.NumbaError, match="NRT"):
        numba.njit(lambda: allocate())()


def test_fast_math_still_fails_comparisons_with_what_is_not_a_number():
    @entry_kernel
    def compare(top, bottom):
        return top / bottom < 1.0, top / bottom >= 1.0

    assert compare(1.0, 2.0) == (True, False)
    assert compare(0.0, 0.0) == (False, False)


def test_vectors_agree_with_numpy():
    @numba.njit
    def run(floats, levels, sums, differences, places):
        first, second = simd.load(floats, 0), simd.load(floats, 16)
        simd.accumulate(sums, 0, (first, second * 2))
        simd.store(differences, 0, simd.load(levels, 0) - simd.load(levels, 64))
        right, _ = pixels.locate(places, 0, 32, simd.ramp() + 0.25, simd.zeros() + 1.5)
        lower_right, tile = pixels.surrounding(levels, 32, places, 0)[3], pixels.load_rows(levels, 3, 32)
        of_tile = pixels.byte_total(tile), pixels.darkest(tile), pixels.lightest(tile)
        return (simd.total(lower_right), simd.total(right), simd.lowest_bit(40)), of_tile

    rng = np.random.default_rng(0)
    floats, levels = rng.random(32, np.float32), rng.integers(0, 256, 128, np.uint8)
    sums, differences = np.ones(32, np.float32), np.zeros(64, np.uint8)
    results, of_tile = run(floats, levels, sums, differences, np.zeros(16, np.int32))
    tile = levels.reshape(4, 32)[:, 3:19]
    assert results == (levels[65:81].sum(), 4.0, 3)
    assert of_tile == (tile.sum(), tile.min(), tile.max())
    assert sums == pytest.approx(1 + np.append(floats[:16], 2 * floats[16:]))
    assert np.array_equal(differences, (levels[:64].astype(int) - levels[64:]).clip(0))


def test_vector_accesses_are_bounds_checked_on_request():
    read = numba.njit(lambda floats, at: simd.total(simd.load(floats, at)), boundscheck=True)
    assert read(np.ones(16, np.float32), 0) == 16
    with pytest.raises(IndexError):
        read(np.ones(16, np.float32), 1)
