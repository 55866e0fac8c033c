"""A matrix product for kernels. Each element is summed in one fixed order, whatever else is in the batch."""

from sv.native.compiler import Floats, inline
from sv.native.simd import WIDE, load_wide, splat_wide, store


@inline
def multiply(
    a: Floats, row_step: int, inner_step: int, b: Floats, out: Floats, rows: int, inner: int, columns: int, pitch: int
) -> None:
    """Set `out` to A @ b, with A[i, k] at a[i * row_step + k * inner_step]. Rows come in fours, and columns in 64s.

    Rows of b and out lie `pitch` apart, which should be no power of two: they would share cache sets.
    """
    for column in range(0, columns, WIDE):
        for row in range(0, rows, 4):
            sum0 = sum1 = sum2 = sum3 = splat_wide(0.0)
            for k in range(inner):
                right = load_wide(b, k * pitch + column)
                left = row * row_step + k * inner_step
                sum0 += right * a[left]
                sum1 += right * a[left + row_step]
                sum2 += right * a[left + 2 * row_step]
                sum3 += right * a[left + 3 * row_step]
            at = row * pitch + column
            store(out, at, sum0)
            store(out, at + pitch, sum1)
            store(out, at + 2 * pitch, sum2)
            store(out, at + 3 * pitch, sum3)
