"""Files that a release wrote keep opening, and keep their meaning. Never regenerate those in stored/."""

from pathlib import Path

import numpy as np
import pytest

from sv.io.robust import read_system
from tests.support import read

STORED = Path(__file__).parent / "stored"


def test_a_robust_system_of_format_1():
    """A tiny design, trained on synthetic voices and adapted to a room."""
    system, model = read_system(str(STORED / "robust-1.system")), read(f"ark:{STORED}/robust-1.models")["s0"]
    time = np.arange(16000)
    sweep = (
        3000 * np.sin(time * 0.08 + time * time * 2e-6) * np.sin(time * 6e-4) ** 4 + time * time * 7919 % 61
    ).astype("i2")
    assert system.conditions.room == (4, 3, 3) and system.design.copies == 2
    assert system.score(sweep, [system.check_model(model)])[0] == pytest.approx(-0.042615, abs=1e-3)
