"""Partitioned overlap-save convolution, on NARROW consecutive blocks at once.

A table of spectra is [bin][real, imaginary][block], with rows `pitch` apart, so a delay is an unaligned load.
"""

from sv.native.compiler import Floats, Ints, kernel
from sv.native.fft import inverse_real_fft, real_fft
from sv.native.simd import NARROW, load_narrow, shifted, splat_narrow, store, transpose_narrow


@kernel
def block_spectra(
    signal: Floats,
    blocks: int,
    hop: int,
    size: int,
    roots: Floats,
    order: Ints,
    work: Floats,
    table: Floats,
    pitch: int,
) -> None:
    """Fill the table with the spectra of `blocks` blocks of `size` samples, which start `hop` apart."""
    spectrum = shifted(work, NARROW * size)
    for first in range(0, blocks, NARROW):
        for n in range(0, size, NARROW):
            transpose_narrow(shifted(signal, first * hop + n), hop, shifted(work, NARROW * n), NARROW)
        real_fft(work, size, roots, order, spectrum, size // 2 + 1)
        for row in range(size + 2):
            store(table, row * pitch + first, load_narrow(spectrum, NARROW * row))


@kernel
def filter_blocks(
    table: Floats, pitch: int, blocks: int, response: Floats, parts: int,
    size: int, roots: Floats, order: Ints, work: Floats, out: Floats,
) -> None:  # fmt: skip
    """Write each output block j: the sum over p of the table's block j + p times the response's part p."""
    hop = size >> 1
    spectrum = shifted(work, NARROW * size)
    for first in range(0, blocks, NARROW):
        for k in range(hop + 1):
            rr = ii = ri = ir = splat_narrow(0.0)
            for p in range(parts):
                real = load_narrow(table, 2 * k * pitch + first + p)
                imag = load_narrow(table, (2 * k + 1) * pitch + first + p)
                cos = response[2 * (k * parts + p)]
                sin = response[2 * (k * parts + p) + 1]
                rr += real * cos
                ii += imag * sin
                ri += real * sin
                ir += imag * cos
            store(spectrum, NARROW * 2 * k, rr - ii)
            store(spectrum, NARROW * (2 * k + 1), ri + ir)
        inverse_real_fft(spectrum, size, roots, order, work)
        for n in range(0, hop, NARROW):
            transpose_narrow(shifted(work, NARROW * (hop + n)), NARROW, shifted(out, first * hop + n), hop)
