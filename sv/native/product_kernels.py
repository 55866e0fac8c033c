"""A large matrix product, in blocks that stay in the processor's caches."""

from sv.native.compiler import Floats, inline, kernel
from sv.native.product import BLOCK_COLUMNS, BLOCK_DEPTH, TILE_ROWS
from sv.native.simd import WIDE, load_wide, shifted, splat_wide, store


@inline
def _copy(source: Floats, target: Floats, count: int) -> None:
    whole = count - count % WIDE
    for at in range(0, whole, WIDE):
        store(target, at, load_wide(source, at))
    for at in range(whole, count):
        target[at] = source[at]


@inline
def _add_tile(left: Floats, panel: Floats, depth: int, sums: Floats) -> None:
    """Add left (TILE_ROWS, depth) @ panel (depth, WIDE) to sums (TILE_ROWS, WIDE)."""
    sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = splat_wide(0.0)
    for k in range(depth):
        right = load_wide(panel, k * WIDE)
        sum0 += right * left[k]
        sum1 += right * left[k + BLOCK_DEPTH]
        sum2 += right * left[k + 2 * BLOCK_DEPTH]
        sum3 += right * left[k + 3 * BLOCK_DEPTH]
        sum4 += right * left[k + 4 * BLOCK_DEPTH]
        sum5 += right * left[k + 5 * BLOCK_DEPTH]
    store(sums, 0, load_wide(sums, 0) + sum0)
    store(sums, WIDE, load_wide(sums, WIDE) + sum1)
    store(sums, 2 * WIDE, load_wide(sums, 2 * WIDE) + sum2)
    store(sums, 3 * WIDE, load_wide(sums, 3 * WIDE) + sum3)
    store(sums, 4 * WIDE, load_wide(sums, 4 * WIDE) + sum4)
    store(sums, 5 * WIDE, load_wide(sums, 5 * WIDE) + sum5)


@kernel
def product(left: Floats, right: Floats, out: Floats, rows: int, inner: int, columns: int, work: Floats) -> None:
    """Set out (rows, columns) to left (rows, inner) @ right (inner, columns). `work` starts as zeros."""
    padded_rows = -(-rows // TILE_ROWS) * TILE_ROWS
    panels = work  # a block of `right`, as strips of WIDE columns
    left_block = shifted(panels, BLOCK_DEPTH * BLOCK_COLUMNS)
    sums = shifted(left_block, padded_rows * BLOCK_DEPTH)  # in the same strips
    for first_column in range(0, columns, BLOCK_COLUMNS):
        width = min(BLOCK_COLUMNS, columns - first_column)
        for at in range(padded_rows * BLOCK_COLUMNS):
            sums[at] = 0
        for first in range(0, inner, BLOCK_DEPTH):
            depth = min(BLOCK_DEPTH, inner - first)
            for row in range(rows):
                _copy(shifted(left, row * inner + first), shifted(left_block, row * BLOCK_DEPTH), depth)
            for k in range(depth):
                source = shifted(right, (first + k) * columns + first_column)
                for strip in range(0, width, WIDE):
                    target = shifted(panels, strip * BLOCK_DEPTH + k * WIDE)
                    _copy(shifted(source, strip), target, min(WIDE, width - strip))
            for strip in range(0, width, WIDE):
                panel = shifted(panels, strip * BLOCK_DEPTH)
                for row in range(0, rows, TILE_ROWS):
                    own = shifted(sums, strip * padded_rows + row * WIDE)
                    _add_tile(shifted(left_block, row * BLOCK_DEPTH), panel, depth, own)
        for row in range(rows):
            for strip in range(0, width, WIDE):
                target = shifted(out, row * columns + first_column + strip)
                _copy(shifted(sums, strip * padded_rows + row * WIDE), target, min(WIDE, width - strip))
