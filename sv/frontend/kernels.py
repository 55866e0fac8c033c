"""Front-end kernels. Spectra run 16 frames at once, one in each lane."""

from sv.native.compiler import Floats, Ints, inline, kernel
from sv.native.fft import real_fft
from sv.native.functions import exp, log
from sv.native.simd import (
    Vec,
    lane_numbers,
    lane_sum,
    load,
    maximum,
    shifted,
    signed_to_float,
    splat,
    sqrt,
    store,
    transpose,
    where,
)

_EPSILON = 2.0**-23


@inline
def _prepare(frames: Floats, length: int, window: Floats, preemphasis: float, remove_dc: int, raw: int) -> Vec:
    """Centre, pre-emphasise and window the frames in place, and return their energies."""
    mean = energy = splat(0.0)
    if remove_dc:
        for n in range(length):
            mean += load(frames, 16 * n)
        mean = mean / length
    previous = load(frames, 0) - mean
    for n in range(length):
        sample = load(frames, 16 * n) - mean
        shaped = (sample - previous * preemphasis) * window[n]
        counted = sample if raw else shaped
        energy += counted * counted
        store(frames, 16 * n, shaped)
        previous = sample
    return energy


@kernel
def mel_energies(
    samples: Floats, count: int, shift: int, length: int, size: int, window: Floats, preemphasis: float,
    remove_dc: int, raw_energy: int, power: int, roots: Floats, order: Ints,
    bins: int, weights: Floats, spans: Ints, work: Floats, mel: Floats, energy: Floats,
) -> None:  # fmt: skip
    """Reads and writes whole groups of 16 frames, and reads up to 15 samples past the last."""
    spectrum = shifted(work, 16 * (size + 16))
    half = size >> 1
    for first in range(0, count, 16):
        for n in range(0, length, 16):
            transpose(shifted(samples, first * shift + n), shift, shifted(work, 16 * n), 16)
        store(energy, first, _prepare(work, length, window, preemphasis, remove_dc, raw_energy))
        for n in range(length, size):
            store(work, 16 * n, splat(0.0))
        real_fft(work, size, roots, order, spectrum)
        for k in range(half):
            real, imag = load(spectrum, 32 * k), load(spectrum, 32 * k + 16)
            squared = real * real + imag * imag
            store(work, 16 * k, squared if power else sqrt(squared))
        for b in range(bins):
            total = splat(0.0)
            for k in range(spans[2 * b], spans[2 * b + 1]):
                total += load(work, 16 * k) * weights[b * half + k]
            store(spectrum, 16 * b, total)
        for lane in range(16):
            for b in range(bins):
                mel[(first + lane) * bins + b] = spectrum[16 * b + lane]


@kernel
def cepstra(
    mel: Floats, count: int, bins: int, matrix: Floats, dim: int, root: float, work: Floats, out: Floats
) -> None:
    """out = log(mel) @ matrix, or mel**root @ matrix, whose rows are padded to 16s.

    Writes up to 3 rows and 15 values past the end.
    """
    width = (dim + 15) & -16
    for first in range(0, count, 4):
        for i in range(min(4, count - first) * bins):
            work[i] = mel[first * bins + i]
        for i in range(0, 4 * bins, 16):
            logs = log(maximum(load(work, i), _EPSILON))
            store(work, i, exp(logs * root) if root else logs)
        # Last columns first, so that what spills into the next row is overwritten.
        for column in range(width - 16, -1, -16):
            sum0 = sum1 = sum2 = sum3 = splat(0.0)
            for b in range(bins):
                row = load(matrix, b * width + column)
                sum0 += row * work[b]
                sum1 += row * work[bins + b]
                sum2 += row * work[2 * bins + b]
                sum3 += row * work[3 * bins + b]
            at = first * dim + column
            store(out, at, sum0)
            store(out, at + dim, sum1)
            store(out, at + 2 * dim, sum2)
            store(out, at + 3 * dim, sum3)


@kernel
def deltas(static: Floats, count: int, dim: int, taps: Floats, orders: int, reach: int, out: Floats) -> None:
    """Each frame filtered by each row of taps, with the ends repeated. Reads and writes 15 values past the end."""
    for t in range(count):
        for order in range(orders):
            for column in range(0, dim, 16):
                total = splat(0.0)
                for j in range(-reach, reach + 1):
                    tap = taps[order * (2 * reach + 1) + reach + j]
                    if tap != 0:
                        total += load(static, min(max(t + j, 0), count - 1) * dim + column) * tap
                store(out, (t * orders + order) * dim + column, total)


@kernel
def frame_powers(samples: Floats, count: int, shift: int, length: int, out: Floats) -> None:
    """Each frame's variance. Reads up to 15 samples past the last frame."""
    whole = length & -16
    inside = signed_to_float(lane_numbers()) < length - whole
    for t in range(count):
        # Measuring from the first sample keeps a large offset from swamping the variance.
        origin = samples[t * shift]
        total = where(inside, load(samples, t * shift + whole) - origin, 0.0)
        squares = total * total
        for n in range(0, whole, 16):
            values = load(samples, t * shift + n) - origin
            total += values
            squares += values * values
        mean = lane_sum(total) / length
        out[t] = max(lane_sum(squares) / length - mean * mean, 0.0)


@kernel
def one_pole(rows: Floats, count: int, dim: int, pole: float) -> None:
    for i in range(dim, count * dim):
        rows[i] += pole * rows[i - dim]


@kernel
def window_ranks(rows: Floats, count: int, width: int, starts: Ints, window: int, out: Floats) -> None:
    """How many of each value's window lie below it, a tie counting a half. Rows are padded to 16s."""
    for t in range(count):
        for column in range(0, width, 16):
            value, below = load(rows, t * width + column), splat(0.0)
            for u in range(starts[t], starts[t] + window):
                other = load(rows, u * width + column)
                below += where(other < value, 1.0, where(other == value, 0.5, 0.0))
            store(out, t * width + column, below)
