"""Scoring a list of pairs, where NumPy would first have to copy both vectors of each."""

from sv.native.compiler import Doubles, Floats, Ints, kernel
from sv.native.simd import lane_sum, load, shifted, splat


@kernel
def pair_products(
    models: Floats, tests: Floats, width: int, model_index: Ints, test_index: Ints, count: int, products: Doubles
) -> None:
    """Write each trial's dot product of two rows, whose `width` is a multiple of 16."""
    for trial in range(count):
        model = shifted(models, model_index[trial] * width)
        test = shifted(tests, test_index[trial] * width)
        total = splat(0.0)
        for at in range(0, width, 16):
            total += load(model, at) * load(test, at)
        products[trial] = lane_sum(total)
