"""What docs/architecture.md promises to someone who writes an extractor."""

import numpy as np
import pytest

from sv.backend.cosine import Cosine
from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.features import extract_features
from sv.system import enrol, identify, save_system
from sv.system.vectors import VectorSystem, sign


class MeanCepstrum:
    rate = 16000
    size = 12
    may_fork = True
    long_pause_seconds = 3.0
    lowest_likeness = -1.0

    def __call__(self, samples):
        return extract_features(samples, FrontendConfig(drop_c0=True)).mean(axis=0)


def test_the_protocol_is_all_that_a_system_needs(voices):
    system = VectorSystem(MeanCepstrum(), Cosine(), signature=sign(np.zeros(1)))
    people = {name: enrol(system, sorted(voices.glob(f"{name}/0[0-5].wav"))) for name in ("synth000", "synth001")}
    for name in people:
        assert identify(system, people, voices / name / "07.wav", threshold=0).name == name
    with pytest.raises(SvError, match="MeanCepstrum has no file format"):
        save_system("out", system)
