"""The EER of many reweightings of one sorted trial list."""

from sv.native.compiler import Bytes, Doubles, Floats, Ints, kernel
from sv.native.simd import load, splat, store, where


@kernel
def weighted_eers(
    first: Ints, second: Ints, is_target: Bytes, ends_tie: Bytes, count: int,
    weights: Floats, draws: int, totals: Doubles, work: Floats, out: Floats,
) -> None:  # fmt: skip
    """Write the EER of each draw to `out`. Trials are sorted by score.

    Trial i weighs weights[first[i]] * weights[second[i]]; each row of weights holds all draws, in 16s. `totals` holds
    each draw's target weight, then each draw's nontarget weight.
    """
    for draw in range(0, draws, 16):
        for lane in range(16):
            work[lane] = 1 / totals[draw + lane]
            work[16 + lane] = 1 / totals[draws + draw + lane]
        per_target = load(work, 0)
        per_nontarget = load(work, 16)
        missed = rejected = lost = last_miss = eer = splat(0.0)
        last_gap = splat(1.0)
        for i in range(count):
            weight = load(weights, first[i] * draws + draw) * load(weights, second[i] * draws + draw)
            if is_target[i]:
                missed += weight
            else:
                # A compensated sum: plain float32 stops counting at 2**24.
                weight += lost
                total = rejected + weight
                lost = weight - (total - rejected)
                rejected = total
            if ends_tie[i]:
                miss = missed * per_target
                gap = 1 - rejected * per_nontarget - miss
                eer = where(last_gap > 0, last_miss + (miss - last_miss) * last_gap / (last_gap - gap), eer)
                last_miss = miss
                last_gap = gap
        store(out, draw, eer)
