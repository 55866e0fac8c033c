import itertools
from pathlib import Path

import numpy as np
import pytest

from sv.errors import SvError
from sv.io.lists import format_rows
from sv.io.trials import Trials, format_trials
from sv.studies.people import trial_speakers


def utterance_trials(rng, name, count=150):
    """Return a sparse list of utterance against utterance, as VoxCeleb's are, and its utt2spk."""
    speakers = [(n % 8, (n + n // 8 % 2 * (1 + n % 7)) % 8) for n in range(count)]
    pairs = {((one, int(rng.integers(60))), (other, int(rng.integers(60, 90)))) for one, other in speakers}
    rows = [(name(*one), name(*other), one[0] == other[0]) for one, other in sorted(pairs)]
    return rows, {name(speaker, number): f"person{speaker}" for speaker in range(8) for number in range(90)}


def interval(sv, rng, rows, *options):
    Path("trials").write_text(format_trials(rows))
    Path("scores").write_text("".join(f"{m} {t} {rng.normal(2 * target)}\n" for m, t, target in rows))
    return sv("compute-eer", "--interval", "--trials=trials", *options, "scores")


@pytest.mark.parametrize("pattern", ["id{0}/video{1}/00001.wav", "s{0}-{1}", "corpus_{0}_{1}"])
def test_keys_give_the_speakers_of_utterances(sv, rng, pattern):
    rows, utt2spk = utterance_trials(rng, pattern.format)
    Path("utt2spk").write_text(format_rows(utt2spk))
    told = interval(sv, np.random.default_rng(1), rows, "--utt2spk=utt2spk")
    assert interval(sv, np.random.default_rng(1), rows) == told
    assert len(np.unique(trial_speakers(Trials.from_rows(rows)))) == 8


def test_opaque_utterances_need_utt2spk(rng):
    rows, utt2spk = utterance_trials(rng, lambda speaker, number: f"u{(speaker * 90 + number) * 7919 % 1009}")
    trials = Trials.from_rows(rows)
    with pytest.raises(SvError, match="give --utt2spk"):
        trial_speakers(trials)
    assert len(np.unique(trial_speakers(trials, utt2spk))) == 8


def test_labels_alone_do_when_they_separate_everyone():
    pairs = itertools.combinations(range(12), 2)
    assert len(np.unique(trial_speakers(Trials.from_rows((f"u{a}", f"u{b}", a % 3 == b % 3) for a, b in pairs)))) == 3


def test_models_that_are_never_told_apart_may_be_one_person():
    rows = [(str(model), str(test), test // 2 == model) for model in range(9) for test in range(18)]
    assert len(set(trial_speakers(Trials.from_rows(rows))[0])) == 9
    with pytest.raises(SvError, match="give --utt2spk"):
        trial_speakers(Trials.from_rows(row for row in rows if row[2] or int(row[0]) % 3 != int(row[1]) // 2 % 3))
