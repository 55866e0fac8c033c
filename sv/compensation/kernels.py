"""Acoustic model enhancement, with mel bins in the lanes. Equation numbers are the paper's."""

from sv.native.compiler import Floats, inline, kernel
from sv.native.functions import exp, log, normal_tails
from sv.native.simd import Vec, load, maximum, minimum, splat, sqrt, store


@inline
def _log_mean_shift(mean: Vec, variance: Vec, log_noise: Vec, log_knee: Vec, alpha: float, beta: float) -> Vec:
    """Return how far noise and subtraction move a log-mel mean, by equations 12 to 17.

    The equations are divided through by the clean energy's mean, E(X), so that float32 holds any level.
    """
    noise = exp(minimum(maximum(log_noise - mean - 0.5 * variance, -60.0), 40.0))
    deviation = sqrt(variance)
    z = (log_knee - mean) / deviation
    floored, passed = normal_tails(z)
    floored_energy, passed_energy = normal_tails(z - deviation)
    # Equation 12 as the sum of its two regions, which avoids a cancellation.
    expected = passed_energy + noise * passed * (1 - alpha) + (floored_energy + noise * floored) * beta
    squared = maximum(expected, 1e-15) * maximum(expected, 1e-15)
    return log(squared) + 0.5 * (variance - log(squared + (exp(variance) - 1)))


@kernel
def enhance(
    means: Floats, rows: int, dim: int, static: int, variances: Floats, variance_rows: int, bins: int,
    inverse: Floats, forward: Floats, log_noise: Floats, log_knee: Floats, alpha: float, beta: float, work: Floats,
) -> None:  # fmt: skip
    """Move the static means in place. Row r has the log-mel variances r % variance_rows. Matrices are padded."""
    width = (bins + 15) & -16
    columns = (static + 15) & -16
    for first in range(0, rows, 16):
        count = min(16, rows - first)
        # Three short loops over a batch of rows, so that the processor overlaps their long chains.
        for r in range(count):
            for b in range(0, width, 16):
                mean = splat(0.0)
                for d in range(static):
                    mean += load(inverse, d * width + b) * means[(first + r) * dim + d]
                store(work, r * width + b, mean)
        for r in range(count):
            spread = (first + r) % variance_rows * width
            for b in range(0, width, 16):
                mean = load(work, r * width + b)
                variance = load(variances, spread + b)
                shift = _log_mean_shift(mean, variance, load(log_noise, b), load(log_knee, b), alpha, beta)
                store(work, r * width + b, shift)
        for r in range(count):
            for d in range(0, columns, 16):
                step = splat(0.0)
                for b in range(bins):
                    step += load(forward, b * columns + d) * work[r * width + b]
                store(work, 16 * width + r * columns + d, step)
        for r in range(count):
            for d in range(static):
                means[(first + r) * dim + d] += work[16 * width + r * columns + d]
