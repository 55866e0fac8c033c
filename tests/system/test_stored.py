"""Files that a release wrote keep opening, and keep their meaning. Never regenerate those in stored/."""

from pathlib import Path

import numpy as np
import pytest

from sv.system import load_system
from tests.support import read, scores_of

STORED = Path(__file__).parent / "stored"


def test_a_robust_system_of_format_1():
    """A tiny design, trained on synthetic voices and adapted to a room."""
    system = load_system(str(STORED / "robust-1.system"))
    model = read(f"ark:{STORED}/robust-1.models")["s0"]
    time = np.arange(16000)
    sweep = (
        3000 * np.sin(time * 0.08 + time * time * 2e-6) * np.sin(time * 6e-4) ** 4 + time * time * 7919 % 61
    ).astype("i2")
    assert system.augmentation.conditions.room == (4, 3, 3) and system.augmentation.copies == 2
    assert system.score(sweep, [system.check_model(model)])[0] == pytest.approx(-0.042615, abs=1e-3)


@pytest.mark.parametrize("name", ["robust-1", "robust-1-noise"])
def test_format_1_enrols_and_scores_as_its_release_did(sv, name):
    system = STORED / f"{name}.system"
    voices = STORED / "voices"
    sv("enrol-robust", system, voices, "ark:models")
    released = read(f"ark:{STORED}/{name}.enrolled")
    for key, model in read("ark:models").items():
        np.testing.assert_allclose(model, released.pop(key), atol=2e-3)
    assert not released
    scores = sv("score-robust", system, f"ark:{STORED}/{name}.enrolled", voices, STORED / "trials", "-")
    np.testing.assert_allclose(scores_of(scores), scores_of((STORED / f"{name}.scores").read_text()), atol=1e-3)


def test_a_bare_diag_gmm_from_enrol_gives_its_releases_answers(sv):
    options = [f"--feat-config={STORED}/mfcc.conf", "--threshold=0.5", f"--model={STORED}/a0.gmm"]
    answers = sv("verify", *options, STORED / "ubm.gmm", STORED / "voices").splitlines()
    released = (STORED / "a0.answers").read_text().splitlines()
    assert [line.split()[::2] for line in answers] == [line.split()[::2] for line in released]
    for line, expected in zip(answers, released):
        assert float(line.split()[1]) == pytest.approx(float(expected.split()[1]), abs=1e-3)
