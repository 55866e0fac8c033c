"""The equal error rate against Kaldi's program and scikit-learn."""

import numpy as np
from sklearn.metrics import roc_curve

from benchmarks.harness import Race
from sv.evaluation.roc import Roc


def _races(count):
    generator = np.random.default_rng(0)
    labels = generator.random(count) < 0.05
    scores = np.round(generator.normal(3.0 * labels), 6)
    with open("labelled", "w") as file:
        rows = zip(scores.tolist(), labels.tolist())
        file.writelines(f"{score:.6f} {'target' if label else 'nontarget'}\n" for score, label in rows)
    yield Race(
        f"compute-eer, {count:,} trials",
        ours="sv compute-eer labelled >ours",
        peers={"Kaldi": "compute-eer labelled >theirs"},
        difference=lambda: abs(np.loadtxt("ours") - np.loadtxt("theirs")),
        tolerance=100 / labels.sum() + 1e-3,  # Kaldi's is in steps of one target
    )

    def ours():
        return Roc.of_trials(scores, labels).eer

    def theirs():
        false_alarm, hit, _ = roc_curve(labels, scores)
        return np.interp(0, false_alarm + hit - 1, false_alarm)

    yield Race(
        f"EER, library, {count:,} trials",
        ours=ours,
        peers={"scikit-learn": theirs},
        difference=lambda: abs(ours() - theirs()),
        tolerance=1e-9,
    )


def eer():
    """Yield the races on a million random scores, and on ten million."""
    for count in (1_000_000, 10_000_000):
        yield from _races(count)
