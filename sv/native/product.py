"""A matrix product in which no row depends on the others.

BLAS has no such promise: on AVX2, OpenBLAS rounds a row of a float32 product by its place in the matrix.
"""

import numpy as np

from sv.native.loader import Kernels, aligned, round_up

BLOCK_DEPTH = 64
BLOCK_COLUMNS = 1024
TILE_ROWS = 6  # as many as keep their sums in registers
_kernels = Kernels("sv.native.product_kernels")


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return left (rows, inner) @ right (inner, columns). Both are contiguous float32, and the rows are few."""
    rows, inner = left.shape
    columns = right.shape[1]
    if len(right) != inner:
        raise ValueError(f"the shapes {left.shape} and {right.shape} have no product")
    work = aligned(BLOCK_DEPTH * BLOCK_COLUMNS + round_up(rows, TILE_ROWS) * (BLOCK_DEPTH + BLOCK_COLUMNS))
    work[:] = 0
    out = np.empty((rows, columns), np.float32)
    _kernels.product(left=left, right=right, out=out, rows=rows, inner=inner, columns=columns, work=work)
    return out
