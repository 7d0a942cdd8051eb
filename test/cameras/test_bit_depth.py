import numpy as np
import pytest

from aprilcam.cameras.frames import eight_bits


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_hot_pixels_do_not_darken_a_ten_bit_picture(dtype):
    clean = np.random.default_rng(0).integers(0, 1024, (300, 400)).astype(dtype)
    hot = clean.copy()
    hot[5, 5:8] = 65535
    assert (eight_bits(hot)[5, 5:8] == 255).all()
    assert np.array_equal(eight_bits(hot)[6:], eight_bits(clean)[6:])
