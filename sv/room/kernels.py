"""The image-source loop, with a column of images in the lanes."""

import math

import numpy as np

from sv.native.compiler import Doubles, Floats, Ints, kernel
from sv.native.functions import exp, log
from sv.native.simd import lane_numbers, lane_sum, load, signed_to_float, splat, sqrt, store, where


@kernel
def add_images(
    offsets: Floats, pitch: int, counts: Ints, order: int, reach: float, height: float,
    pattern: Doubles, cells_per_metre: float, gains: Floats, work: Floats, grid: Floats,
) -> None:  # fmt: skip
    """Add each image within `order` and `reach` to the two nearest cells of a fine time grid.

    Row a of offsets and gains holds axis a's images -counts[a] to counts[a]; image n has made |n| reflections.
    """
    face_x = pattern[0]
    face_y = pattern[1]
    p = pattern[2]
    q = pattern[3]
    eps = pattern[4]
    mic_x = pattern[5]
    mic_y = pattern[6]
    mic_omni = pattern[7]
    lanes = signed_to_float(lane_numbers())
    for i in range(-counts[0], counts[0] + 1):
        for j in range(-counts[1], counts[1] + 1):
            x = offsets[counts[0] + i]
            y = offsets[pitch + counts[1] + j]
            flat_squared = x * x + y * y
            left = order - abs(i) - abs(j)
            if left < 0 or flat_squared > reach * reach:
                continue
            flat = math.sqrt(flat_squared)
            gain = gains[counts[0] + i] * gains[pitch + counts[1] + j] / (1 + eps)
            sideways = 1.0
            if p > 0 and flat > 0:
                # An odd number of reflections on an axis mirrors the source's facing.
                ahead = (x if i & 1 else -x) * face_x + (y if j & 1 else -y) * face_y
                sideways = max(0.5 + 0.5 * ahead / flat, 0.0) ** p
            span = min(left, counts[2], int(math.sqrt(reach * reach - flat_squared) / height) + 1)
            first = 2 * pitch + counts[2] - span
            count = 2 * span + 1
            for k in range(0, count, 16):
                z = load(offsets, first + k)
                distance = sqrt(z * z + flat_squared)
                inverse = 1 / distance
                upward = 0.5 + inverse * (0.5 * flat)
                if q != 1:
                    upward = exp(log(upward) * q) if q > 0 else splat(1.0)
                heard = mic_omni + inverse * (x * mic_x + y * mic_y)
                amplitude = load(gains, first + k) * inverse * (upward * (sideways * gain) + eps * gain) * heard
                inside = where(lanes < count - k, distance, 2 * reach) < reach
                store(work, 2 * k, where(inside, distance * cells_per_metre, 0.0))
                store(work, 2 * k + 16, where(inside, amplitude, 0.0))
            for k in range(count):
                at = k + (k & -16)
                cell = np.int32(work[at])
                later = work[at + 16] * (work[at] - np.float32(cell))
                grid[cell] += work[at + 16] - later
                grid[cell + 1] += later


@kernel
def decimate(grid: Floats, taps: Floats, width: int, count: int, out: Floats) -> None:
    """Filter the grid by taps that span `width` samples, and keep one of each sample's 16 cells.

    `count` is a multiple of 4, since four outputs share each load of the taps.
    """
    for n in range(0, count, 4):
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        for k in range(width):
            tap = load(taps, 16 * k)
            sum0 += load(grid, 16 * (n + k)) * tap
            sum1 += load(grid, 16 * (n + k + 1)) * tap
            sum2 += load(grid, 16 * (n + k + 2)) * tap
            sum3 += load(grid, 16 * (n + k + 3)) * tap
        out[n] = lane_sum(sum0)
        out[n + 1] = lane_sum(sum1)
        out[n + 2] = lane_sum(sum2)
        out[n + 3] = lane_sum(sum3)


@kernel
def high_pass(signal: Floats, count: int, tangent: float) -> None:
    """Apply a second-order Butterworth high-pass filter in place. `tangent` is tan(pi * cutoff / rate)."""
    scale = 1 / (1 + math.sqrt(2) * tangent + tangent * tangent)
    a1 = 2 * (tangent * tangent - 1) * scale
    a2 = (1 - math.sqrt(2) * tangent + tangent * tangent) * scale
    state1 = state2 = 0.0
    for n in range(count):
        value = signal[n] * scale
        result = value + state1
        state1 = state2 - 2 * value - a1 * result
        state2 = value - a2 * result
        signal[n] = result
