"""The first paper's stages, which no other toolkit has, against plain NumPy versions in benchmarks/plain.py."""

from pathlib import Path

import numpy as np

from benchmarks.gaps import arrays, table_gap
from benchmarks.harness import MODELS, Race, shell
from sv.io.objects import encode


def _score_gap():
    return np.quantile(abs(np.loadtxt("ours", usecols=2) - np.loadtxt("theirs", usecols=2)), 0.99)


def noise(folder):
    """Yield the races of adding, subtracting and compensating for noise, on a prepared folder."""

    def plain(function):
        return {"plain NumPy": f"python -m benchmarks.plain {function} {folder}"}

    yield Race("add-noise", f"sv add-noise --snr=10 ark:{folder}/wav.ark ark:ours", plain("add_noise"))
    yield Race(
        "spec-sub",
        ours=f"sv spec-sub ark:{folder}/mel.ark ark:ours",
        peers=plain("spec_sub"),
        difference=lambda: table_gap(relative=True),
        tolerance=1e-3,
    )
    Path("noise.vec").write_bytes(encode(100 * next(arrays(f"ark:{folder}/noise.ark"))))
    shell(f"sv map-adapt ubm256 ark:{folder}/feats.ark ark:{folder}/models.ark")
    yield Race(
        "ame-adapt, a model an utterance",
        ours=f"sv ame-adapt --feat-config=front.conf --noise=noise.vec ubm256 ark:{folder}/models.ark our.ubm ark:ours",
        peers=plain("ame_adapt"),
        difference=table_gap,
        tolerance=1e-2,
    )
    compensation = f"--compensate=ame --feat-config=front.conf --noise=ark:{folder}/noise.ark"
    yield Race(
        f"compensated score, {MODELS} models of 64",
        ours=f"sv score {compensation} ubm64 ark:models64.ark ark:{folder}/feats.ark {folder}/trials ours",
        peers=plain("score"),
        difference=_score_gap,
        tolerance=1e-3,
    )
