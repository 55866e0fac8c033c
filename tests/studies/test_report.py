"""The report's figures, against distributions whose answers are known."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

from tests.recipes.support import table, typeset

SPEAKERS = 40
TESTS = 20


@pytest.fixture
def report(sv, rng):
    """Write score files from functions of (unit normal noise, is_target), and make the report."""
    keys = [(f"s{speaker}-{test}", f"s{speaker}") for speaker in range(SPEAKERS) for test in range(TESTS)]
    Path("data").mkdir()
    Path("data/wav.scp").write_text("".join(f"{key} unused.wav\n" for key, _ in keys))
    Path("data/utt2spk").write_text("".join(f"{key} {speaker}\n" for key, speaker in keys))
    trials = [(f"s{model}", key, f"s{model}" == speaker) for key, speaker in keys for model in range(SPEAKERS)]
    Path("trials").write_text("".join(f"{m} {t} {'target' if same else 'nontarget'}\n" for m, t, same in trials))
    noise = rng.normal(size=len(trials))
    is_target = np.array([same for *_, same in trials])

    def make(rows, *options):
        for path, function in rows.items():
            Path(path).parent.mkdir(exist_ok=True)
            Path(path).write_text("".join(f"{m} {t} {s}\n" for (m, t, _), s in zip(trials, function(noise, is_target))))
        sv("tabulate", "--data=data", "trials", *rows, "results.tsv")
        outputs = ["--write-tex=results.tex", "--write-measures=measures", "--write-differences=differences"]
        inputs = ["--study=robustness", "--data=data", "--trials=trials", *options, "results.tsv"]
        sv("make-report", *outputs, *inputs, *rows, "report.html")

    return make


def test_differences_costs_and_carried_thresholds(report):
    rows = {
        "clean/weaker": lambda noise, same: noise + 2.8 * same,
        "clean/base": lambda noise, same: 3 * (noise + 3 * same) - 4.5,  # true log-likelihood ratios
        "shifted/base": lambda noise, same: 3 * (noise + 3 * same + 1) - 4.5,
    }
    report(rows, "--baseline=base")
    (difference,) = table("differences")
    weaker, base, _ = table("results.tsv")
    assert (difference["system"], difference["other_system"]) == ("weaker", "base")
    assert float(difference["eer_difference"]) == pytest.approx(float(weaker["eer"]) - float(base["eer"]), abs=2e-4)
    # Pairing shows a difference that the EERs' own intervals hide.
    assert 0 < float(difference["low"]) < 100 * (norm.cdf(-1.4) - norm.cdf(-1.5)) < float(difference["high"])
    assert float(weaker["eer_low"]) < float(base["eer_high"])
    _, clean, shifted = ({name: float(row[name]) for name in list(row)[2:]} for row in table("measures"))
    assert clean["false_accepts"] == 1 and clean["threshold"] == shifted["threshold"]
    assert shifted["false_accepts"] == pytest.approx(100 * norm.sf(norm.isf(0.01) - 1), abs=0.8)
    assert shifted["misses_low"] < 100 * norm.cdf(norm.isf(0.01) - 4) < shifted["misses_high"]
    true_cllr = norm.expect(lambda score: np.logaddexp(0, -score) / np.log(2), loc=4.5, scale=3)
    assert clean["cllr"] == pytest.approx(true_cllr, abs=0.03) and clean["min_cllr"] == shifted["min_cllr"]
    assert clean["min_cllr"] < clean["cllr"] < shifted["cllr"]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_any_name_stays_text_in_latex(report):
    names = [r"\input{x}", "[5]", "*a&b#c%d$e", "x_y^z~<|>", "café 噪", "=a--b"]
    report({f"{name}/{name}": lambda noise, same: noise + same for name in names})
    text = typeset("results.tex")
    assert all(shown in text for shown in (r"\input{x}", "[5]", "*a&b#c%d$e", "(U+566A)", "=a--b"))
    assert r"\toprule" in Path("results.tex").read_text() and "'=a--b\t" in Path("measures").read_text()
