"""Kernels for EM statistics and scoring. `terms` and `pitch` are the shape of DiagGmm.coefficients."""

import math

import numpy as np

from sv.native.compiler import Doubles, Floats, Ints, inline, kernel
from sv.native.functions import exp, log
from sv.native.matmul import multiply
from sv.native.simd import (
    lane_max,
    lane_numbers,
    lane_sum,
    load,
    maximum,
    shifted,
    signed_to_float,
    splat,
    store,
    where,
)

_NEGLIGIBLE = -40.0  # posteriors below e**-40 become 0: their products would be slow denormals
_LOWEST = -3e38


@inline
def _log_densities(
    frames: Floats, count: int, dim: int, centre: Floats, coefficients: Floats, terms: int, pitch: int,
    expanded: Floats, out: Floats,
) -> None:  # fmt: skip
    """Write the centred rows [1, x, x*x] to `expanded`, and their log densities under each Gaussian to `out`."""
    rows = (count + 3) & -4
    for t in range(count):
        expanded[t * terms] = 1
        for d in range(dim):
            value = frames[t * dim + d] - centre[d]
            expanded[t * terms + 1 + d] = value
            expanded[t * terms + 1 + dim + d] = value * value
        for k in range(2 * dim + 1, terms):
            expanded[t * terms + k] = 0
    for i in range(count * terms, rows * terms):
        expanded[i] = 0
    multiply(expanded, terms, 1, coefficients, out, rows, 2 * dim + 1, pitch - 16, pitch)


@kernel
def accumulate(
    frames: Floats, count: int, dim: int, centre: Floats, coefficients: Floats, terms: int, pitch: int,
    wanted: int, block: int, work: Floats, totals: Doubles,
) -> float:  # fmt: skip
    """Add the first `wanted` rows of [1, x, x*x].T @ posteriors to totals, and return the log-likelihood."""
    posteriors = work
    sums = shifted(work, block * pitch)
    expanded = shifted(sums, terms * pitch)
    likelihood = 0.0
    for number in range((count + block - 1) // block):
        first = number * block
        size = min(block, count - first)
        _log_densities(
            shifted(frames, first * dim), size, dim, centre, coefficients, terms, pitch, expanded, posteriors
        )
        product = 1.0
        for t in range(size):
            peaks = splat(_LOWEST)
            mass = splat(0.0)
            for at in range(t * pitch, (t + 1) * pitch - 16, 16):
                peaks = maximum(peaks, load(posteriors, at))
            peak = lane_max(peaks)
            for at in range(t * pitch, (t + 1) * pitch - 16, 16):
                gap = load(posteriors, at) - peak
                share = where(gap > _NEGLIGIBLE, exp(gap), 0.0)
                store(posteriors, at, share)
                mass += share
            total = lane_sum(mass)
            # Scaling the short row normalises the long one.
            scale = np.float32(1) / total
            for k in range(t * terms, t * terms + wanted):
                expanded[k] *= scale
            likelihood += peak
            product *= total
            if t & 31 == 31:
                likelihood = likelihood + math.log(product)
                product = 1.0
        likelihood += math.log(product)
        multiply(expanded, 1, terms, posteriors, sums, wanted, size, pitch - 16, pitch)
        for k in range(wanted):
            for at in range(k * pitch, (k + 1) * pitch - 16):
                totals[at] += sums[at]
    return likelihood


@inline
def _best(row: Floats, columns: int) -> int:
    """Return the column of a row's largest value."""
    peaks = splat(_LOWEST)
    places = splat(0.0)
    here = signed_to_float(lane_numbers())
    for at in range(0, columns, 16):
        values = load(row, at)
        places = where(values > peaks, here + at, places)
        peaks = maximum(values, peaks)
    return int(lane_max(where(peaks == lane_max(peaks), places, 0.0)))


@kernel
def select(
    frames: Floats, count: int, dim: int, centre: Floats, coefficients: Floats, terms: int, pitch: int,
    gaussians: int, top: int, work: Floats, expanded: Floats, chosen: Ints, densities: Floats,
) -> None:  # fmt: skip
    """Write each frame's `top` best Gaussians to `chosen`, and their log posteriors among themselves to `densities`."""
    for first in range(0, count, 32):
        size = min(32, count - first)
        rows = shifted(expanded, first * terms)
        _log_densities(shifted(frames, first * dim), size, dim, centre, coefficients, terms, pitch, rows, work)
        # Frames innermost, so that one search need not wait for the last.
        for slot in range(top):
            for t in range(size):
                g = slot if top == gaussians else min(_best(shifted(work, t * pitch), pitch - 16), gaussians - 1)
                chosen[(first + t) * top + slot] = g
                densities[(first + t) * top + slot] = work[t * pitch + g]
                work[t * pitch + g] = _LOWEST
    lanes = signed_to_float(lane_numbers())
    for t in range(count):
        peak = densities[t * top]
        mass = splat(0.0)
        for slot in range(top):
            peak = max(peak, densities[t * top + slot])
        for slot in range(0, top, 16):
            mass += where(lanes < top - slot, exp(load(densities, t * top + slot) - peak), 0.0)
        spread = lane_max(log(splat(lane_sum(mass)))) if peak > -1e29 else math.inf  # the caller refuses the result
        for slot in range(top):
            densities[t * top + slot] = densities[t * top + slot] - peak - spread


@kernel
def pack_differences(
    means: Floats, precisions: Floats, precision_step: int, offsets: Doubles, models: int, gaussians: int, dim: int,
    centre: Floats, ubm_means: Floats, ubm_precisions: Floats, used: int, bank: Floats,
) -> None:  # fmt: skip
    """Fill bank[block][gaussian][term][lane] with the coefficients of each model's log density less the UBM's."""
    for block in range(0, models, 16):
        for g in range(gaussians):
            for m in range(block, min(block + 16, models)):
                at = (block * gaussians + 16 * g) * used + m - block
                constant = offsets[m * gaussians + g]
                for d in range(dim):
                    own = precisions[m * precision_step + g * dim + d]
                    shared = ubm_precisions[g * dim + d]
                    mean = means[(m * gaussians + g) * dim + d] - np.float64(centre[d])
                    base = ubm_means[g * dim + d] - np.float64(centre[d])
                    constant -= 0.5 * (mean * mean * own - base * base * shared)
                    bank[at + 16 * (1 + d)] = mean * own - base * shared
                    if used > dim + 1:
                        bank[at + 16 * (1 + dim + d)] = 0.5 * (shared - own)
                bank[at] = constant


@inline
def _group_by_gaussian(chosen: Ints, count: int, top: int, gaussians: int, ends: Ints, pairs: Ints, rows: Ints) -> None:
    """Sort the (frame, slot) pairs by their Gaussian. Gaussian g's end at ends[g], and `rows` has their frames."""
    for g in range(gaussians + 1):
        ends[g] = 0
    for pair in range(count * top):
        ends[chosen[pair] + 1] += 1
    for g in range(gaussians):
        ends[g + 1] += ends[g]
    for t in range(count):
        for pair in range(t * top, (t + 1) * top):
            pairs[ends[chosen[pair]]] = pair
            rows[ends[chosen[pair]]] = t
            ends[chosen[pair]] += 1


@kernel
def score_blocks(
    expanded: Floats, count: int, terms: int, chosen: Ints, posteriors: Floats, top: int, gaussians: int,
    bank: Floats, used: int, blocks: Ints, num_blocks: int, index: Ints, work: Floats, totals: Doubles,
) -> None:  # fmt: skip
    """Add the frames' log-likelihood ratios for 16 models a block. A lane never depends on its neighbours."""
    ends = index
    pairs = shifted(index, gaussians + 1)
    rows = shifted(pairs, count * top)
    _group_by_gaussian(chosen, count, top, gaussians, ends, pairs, rows)
    for b in range(num_blocks):
        start = 0
        for g in range(gaussians):
            weights = shifted(bank, 16 * used * (blocks[b] * gaussians + g))
            last = ends[g] - 1
            for i0 in range(start, last + 1, 4):
                i1 = min(i0 + 1, last)
                i2 = min(i0 + 2, last)
                i3 = min(i0 + 3, last)
                x0 = shifted(expanded, rows[i0] * terms)
                x1 = shifted(expanded, rows[i1] * terms)
                x2 = shifted(expanded, rows[i2] * terms)
                x3 = shifted(expanded, rows[i3] * terms)
                sum0 = splat(posteriors[pairs[i0]])
                sum1 = splat(posteriors[pairs[i1]])
                sum2 = splat(posteriors[pairs[i2]])
                sum3 = splat(posteriors[pairs[i3]])
                for k in range(used):
                    weight = load(weights, 16 * k)
                    sum0 += weight * x0[k]
                    sum1 += weight * x1[k]
                    sum2 += weight * x2[k]
                    sum3 += weight * x3[k]
                store(work, 16 * pairs[i0], sum0)
                store(work, 16 * pairs[i1], sum1)
                store(work, 16 * pairs[i2], sum2)
                store(work, 16 * pairs[i3], sum3)
            start = last + 1
        total = splat(0.0)
        for t in range(count):
            peak = splat(_LOWEST)
            mass = splat(0.0)
            for pair in range(t * top, (t + 1) * top):
                peak = maximum(peak, load(work, 16 * pair))
            for pair in range(t * top, (t + 1) * top):
                mass += exp(load(work, 16 * pair) - peak)
            total += peak + log(mass)
        store(work, 0, total)
        for lane in range(16):
            totals[16 * b + lane] += work[lane]


@kernel
def squared_distances(
    expanded: Floats, count: int, terms: int, chosen: Ints, top: int, gaussians: int, bank: Floats, dim: int,
    index: Ints, distances: Floats,
) -> None:  # fmt: skip
    """Write each frame's squared Mahalanobis distances from its chosen Gaussians, whose maps are in `bank`."""
    ends = index
    pairs = shifted(index, gaussians + 1)
    rows = shifted(pairs, count * top)
    _group_by_gaussian(chosen, count, top, gaussians, ends, pairs, rows)
    blocks = (dim + 15) // 16
    start = 0
    for g in range(gaussians):
        last = ends[g] - 1
        for i0 in range(start, last + 1, 4):
            i1 = min(i0 + 1, last)
            i2 = min(i0 + 2, last)
            i3 = min(i0 + 3, last)
            x0 = shifted(expanded, rows[i0] * terms)
            x1 = shifted(expanded, rows[i1] * terms)
            x2 = shifted(expanded, rows[i2] * terms)
            x3 = shifted(expanded, rows[i3] * terms)
            total0 = total1 = total2 = total3 = splat(0.0)
            for block in range(blocks):
                weights = shifted(bank, 16 * (dim + 1) * (g * blocks + block))
                white0 = white1 = white2 = white3 = load(weights, 0)
                for k in range(16 * block + 1, dim + 1):  # the rows above these are zero
                    weight = load(weights, 16 * k)
                    white0 += weight * x0[k]
                    white1 += weight * x1[k]
                    white2 += weight * x2[k]
                    white3 += weight * x3[k]
                total0 += white0 * white0
                total1 += white1 * white1
                total2 += white2 * white2
                total3 += white3 * white3
            distances[pairs[i0]] = lane_sum(total0)
            distances[pairs[i1]] = lane_sum(total1)
            distances[pairs[i2]] = lane_sum(total2)
            distances[pairs[i3]] = lane_sum(total3)
        start = last + 1
