import numpy as np
import pytest
from scipy import stats

from sv.native.convolve import Convolver
from sv.native.level import round_to_shorts
from sv.native.loader import Kernels
from sv.native.product import product
from sv.native.random import derive_seed, gaussian


@pytest.mark.parametrize(
    "length, taps", [(1, 1), (5, 3000), (1000, 63), (40_000, 9000), (70_001, 100), (9000, 150_000)]
)
def test_convolution_is_the_plain_sum(rng, length, taps):
    signal = rng.normal(size=length).astype("f4")
    response = rng.normal(size=taps)
    full = np.convolve(signal, response)
    for start in (0, taps // 2):
        np.testing.assert_allclose(
            Convolver(response)(signal, start, len(full) - start), full[start:], atol=1e-5 * abs(full).max()
        )


def test_gaussian_noise_is_normal_white_and_positional():
    values = gaussian(derive_seed(1, "a"), 400_000)
    assert stats.kstest(values, "norm").pvalue > 0.001
    for series in (values, values**2 - 1):
        assert max(abs(np.corrcoef(series[lag:], series[:-lag])[0, 1]) for lag in range(1, 70)) < 0.007
    assert abs(np.corrcoef(values, gaussian(derive_seed(1, "b"), 400_000))[0, 1]) < 0.007
    np.testing.assert_array_equal(gaussian(derive_seed(1, "a"), 100, 12345), values[12345:12445])


def test_a_kernel_refuses_an_array_of_the_wrong_kind():
    with pytest.raises(TypeError):
        Kernels("sv.native.signal_kernels").gaussian(0, 0, 32, np.zeros(32))


@pytest.mark.parametrize("rows, inner, columns", [(1, 1, 1), (5, 63, 17), (13, 65, 1025), (127, 200, 2100)])
def test_a_product_is_right_and_no_row_depends_on_the_others(rows, inner, columns):
    generator = np.random.default_rng(0)
    left = generator.standard_normal((rows, inner), np.float32)
    right = generator.standard_normal((inner, columns), np.float32)
    whole = product(left, right)
    np.testing.assert_allclose(whole, left.astype(np.float64) @ right, atol=1e-4)
    np.testing.assert_array_equal(whole, np.vstack([product(row[None], right) for row in left]))


@pytest.mark.parametrize("count", [1, 15, 16, 1001])
def test_rounding_scales_only_what_would_clip(rng, count):
    samples = rng.uniform(-32000, 32000, count).astype("f4")
    shorts, was_scaled = round_to_shorts(samples)
    assert not was_scaled and (shorts == np.rint(samples)).all()
    samples[count // 2] = -65536
    shorts, was_scaled = round_to_shorts(samples)
    assert was_scaled
    np.testing.assert_allclose(shorts, samples / 2, atol=4)
