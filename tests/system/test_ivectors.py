"""A system on i-vectors serves the stages that any other does."""

import shutil
from pathlib import Path

import numpy as np

from sv.augment.conditions import Conditions
from sv.io.recordings import RecordingInput
from sv.jobs.batch import Batch
from sv.system import load_system
from sv.system.pieces import read_recordings, sample_pieces
from sv.system.train_ivectors import train_on_ivectors
from tests.support import read, scores_of


def test_it_tells_voices_apart_and_survives_its_file(sv, voices):
    for speaker in sorted(voices.glob("*/"))[:8]:
        shutil.copytree(speaker, Path("enrol", speaker.name), ignore=shutil.ignore_patterns("0[4-7].wav"))
        shutil.copytree(speaker, Path("test", speaker.name), ignore=shutil.ignore_patterns("0[0-3].wav"))
    sv("train-robust", "--ivectors", "--num-threads=2", "--output=system", "enrol")
    assert sv("describe", "system") == "i-vector system for any place, 16000 Hz, not adapted, not calibrated\n"
    sv("make-trials", "enrol", "test", "trials")
    sv("enrol-robust", "system", "enrol", "ark:speakers")
    sv("score-robust", "system", "ark:speakers", "test", "trials", "scores")
    assert float(sv("compute-eer", "--trials=trials", "scores")) < 15

    # A recording's copies are seeded by its key.
    keyed = [shutil.copy(path, f"synth000-{path.name}") for path in sorted(Path("enrol/synth000").iterdir())]
    sv("enrol", "--model=first", "system", *keyed)
    answer = sv("verify", "--model=first", "--threshold=-1", "system", "test/synth000/04.wav")
    assert float(answer.split()[1]) == scores_of(Path("scores").read_text())[0]
    sv("adapt-room", "system", "test", "adapted")
    assert sv("score-robust", "adapted", "ark:speakers", "test", "trials", "-") != Path("scores").read_text()

    conditions = Conditions(anywhere=True)
    pieces = sample_pieces(read_recordings(Batch(), "enrol", conditions.rate, RecordingInput()), conditions)
    in_memory = train_on_ivectors(pieces, conditions)
    vector = load_system("system").extractor(pieces[0].samples)
    np.testing.assert_array_equal(in_memory.extractor(pieces[0].samples), vector)
    sv("extract-embeddings", "system", "enrol", "ark:vectors")
    np.testing.assert_array_equal(read("ark:vectors")[pieces[0].key], vector)
