"""What the kernels rely on in numba, to be run before its version cap is raised."""

import re
from pathlib import Path

import numba
import numpy as np
import pytest

from aprilcam.model import compiling
from aprilcam.model.compiling import entry_kernel, kernel
from aprilcam.vision import simd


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
    def run(floats, pixels, sums, differences):
        first, second = simd.load(floats, 0), simd.load(floats, 16)
        simd.accumulate(sums, 0, (first, second * 2), second)
        simd.store(differences, 0, simd.load(pixels, 0) - simd.load(pixels, 64))
        around = simd.surrounding(pixels, 32, simd.ramp() + 0.25, simd.zeros() + 1.5)
        return simd.total(around[3]), simd.total(around[4]), simd.lowest_bit(40)

    rng = np.random.default_rng(0)
    floats, pixels = rng.random(32, np.float32), rng.integers(0, 256, 128, np.uint8)
    sums, differences = np.ones(32, np.float32), np.zeros(64, np.uint8)
    assert run(floats, pixels, sums, differences) == (pixels[65:81].sum(), 4.0, 3)
    assert sums == pytest.approx(1 + np.append(floats[:16], 2 * floats[16:]) * np.tile(floats[16:], 2))
    assert np.array_equal(differences, (pixels[:64].astype(int) - pixels[64:]).clip(0))


def test_vector_accesses_are_bounds_checked_on_request():
    read = numba.njit(lambda floats, at: simd.total(simd.load(floats, at)), boundscheck=True)
    assert read(np.ones(16, np.float32), 0) == 16
    with pytest.raises(IndexError):
        read(np.ones(16, np.float32), 1)
