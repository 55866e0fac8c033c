"""Front-end kernels. Spectra run NARROW frames at once, one in each lane."""

import math

from sv.native.compiler import Floats, Ints, inline, kernel
from sv.native.fft import real_fft
from sv.native.functions import exp, log
from sv.native.simd import (
    NARROW,
    Vec,
    lane_numbers,
    lane_sum,
    load,
    load_narrow,
    maximum,
    on_cache_line,
    shifted,
    signed_to_float,
    splat,
    splat_narrow,
    sqrt,
    store,
    transpose_narrow,
    where,
)

_EPSILON = 2.0**-23


@inline
def _mean(frames: Floats, length: int) -> Vec:
    """Return each frame's mean. Four sums run side by side, since each addition would wait for the one before."""
    sum0 = sum1 = sum2 = sum3 = splat_narrow(0.0)
    for n in range(0, length - 3, 4):
        sum0 += load_narrow(frames, NARROW * n)
        sum1 += load_narrow(frames, NARROW * (n + 1))
        sum2 += load_narrow(frames, NARROW * (n + 2))
        sum3 += load_narrow(frames, NARROW * (n + 3))
    for n in range(length & -4, length):
        sum0 += load_narrow(frames, NARROW * n)
    return (sum0 + sum1 + (sum2 + sum3)) / length


@inline
def _shape(frames: Floats, length: int, mean: Vec, window: Floats, preemphasis: float, raw_energy: int) -> Vec:
    """Centre, pre-emphasise and window the frames in place, and return their energies."""
    energy = other_energy = splat_narrow(0.0)  # the two take the samples by turns
    previous = load_narrow(frames, 0) - mean
    for n in range(length):
        sample = load_narrow(frames, NARROW * n) - mean
        shaped = (sample - previous * preemphasis) * window[n]
        counted = sample if raw_energy else shaped
        energy, other_energy = other_energy, energy + counted * counted
        store(frames, NARROW * n, shaped)
        previous = sample
    return energy + other_energy


@inline
def _weighted_sum(spectrum: Floats, weights: Floats, first: int, last: int) -> Vec:
    total = other_total = splat_narrow(0.0)  # the two take the bins by turns
    for k in range(first, last):
        total, other_total = other_total, total + load_narrow(spectrum, NARROW * k) * weights[k]
    return total + other_total


@kernel
def mel_energies(
    shift: int, length: int, size: int, window: Floats, preemphasis: float, remove_dc: int, raw_energy: int,
    power: int, roots: Floats, order: Ints, bins: int, weights: Floats, spans: Ints,
    samples: Floats, count: int, work: Floats, mel: Floats, energy: Floats,
) -> int:  # fmt: skip
    """Write `count` frames' filter energies to `mel` and their own to `energy`. Return 1 if those are finite.

    It reads and writes whole groups of up to 16 frames, and reads up to 15 samples past the last.
    """
    work = on_cache_line(work)
    spectrum = shifted(work, NARROW * (size + 16))
    half = size >> 1
    used = 0  # of the FFT's bins
    for b in range(bins):
        used = max(used, spans[2 * b + 1])
    for first in range(0, count, NARROW):
        for n in range(0, length, NARROW):
            transpose_narrow(shifted(samples, first * shift + n), shift, shifted(work, NARROW * n), NARROW)
        mean = _mean(work, length) if remove_dc else splat_narrow(0.0)
        store(energy, first, _shape(work, length, mean, window, preemphasis, raw_energy))
        for n in range(length, size):
            store(work, NARROW * n, splat_narrow(0.0))
        real_fft(work, size, roots, order, spectrum, used)
        for k in range(used):
            real = load_narrow(spectrum, NARROW * 2 * k)
            imag = load_narrow(spectrum, NARROW * (2 * k + 1))
            squared = real * real + imag * imag
            store(work, NARROW * k, squared if power else sqrt(squared))
        for b in range(bins):
            store(spectrum, NARROW * b, _weighted_sum(work, shifted(weights, b * half), spans[2 * b], spans[2 * b + 1]))
        for b in range(0, bins & -NARROW, NARROW):
            transpose_narrow(shifted(spectrum, NARROW * b), NARROW, shifted(mel, first * bins + b), bins)
        for b in range(bins & -NARROW, bins):
            for lane in range(NARROW):
                mel[(first + lane) * bins + b] = spectrum[NARROW * b + lane]
    is_finite = True
    for t in range(count):
        is_finite &= energy[t] < math.inf
    return is_finite


@kernel
def cepstra(
    bins: int, matrix: Floats, dim: int, root: float, mel: Floats, count: int, work: Floats, out: Floats
) -> None:
    """Set `out` to log(mel) @ matrix, or to mel**root @ matrix. The matrix's rows are padded to 16s.

    It writes up to 3 rows and 15 values past the end.
    """
    width = (dim + 15) & -16
    for i in range(4 * bins + 16):
        work[i] = 1.0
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
def deltas(taps: Floats, orders: int, reach: int, static: Floats, count: int, dim: int, out: Floats) -> None:
    """Filter the frames by each row of taps, with the ends repeated. It reads and writes 15 values past the end."""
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
    """Write each frame's variance. It reads up to 15 samples past the last frame."""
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
        variance = lane_sum(squares) / length - mean * mean
        out[t] = 0.0 if -math.inf < variance < 0 else variance  # NaN is kept, for the caller to refuse


@kernel
def one_pole(rows: Floats, count: int, dim: int, pole: float) -> None:
    """Filter each column of (count, dim) rows by 1 / (1 - pole z^-1), in place."""
    for i in range(dim, count * dim):
        rows[i] += pole * rows[i - dim]


@kernel
def window_ranks(rows: Floats, count: int, width: int, starts: Ints, window: int, out: Floats) -> None:
    """Count the values of each value's window that lie below it, a tie as a half. Rows are padded to 16s."""
    for t in range(count):
        for column in range(0, width, 16):
            value = load(rows, t * width + column)
            below = splat(0.0)
            for u in range(starts[t], starts[t] + window):
                other = load(rows, u * width + column)
                below += where(other < value, 1.0, where(other == value, 0.5, 0.0))
            store(out, t * width + column, below)
