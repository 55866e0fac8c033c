"""What docs/architecture.md promises to someone who writes an extractor."""

from dataclasses import replace

import numpy as np
import pytest

from sv.backend.cosine import Cosine
from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.features import extract_features
from sv.system import enrol, identify, load_system, save_system
from sv.system.rooms import adapt_to_room
from sv.system.vectors import VectorSystem, sign
from tests.networks import write_toy
from tests.support import ROOT


class MeanCepstrum:
    rate = 16000
    size = 12
    may_fork = True
    long_pause_seconds = 3.0
    lowest_likeness = -1.0
    same_voice_cosine = 0.9

    def __call__(self, samples):
        return extract_features(samples, FrontendConfig(drop_c0=True)).mean(axis=0)


def test_the_protocol_is_all_that_a_system_needs(voices):
    system = VectorSystem(MeanCepstrum(), Cosine(), signature=sign())
    people = {name: enrol(system, sorted(voices.glob(f"{name}/0[0-5].wav"))) for name in ("synth000", "synth001")}
    for name in people:
        assert identify(system, people, voices / name / "07.wav", threshold=0).name == name
    with pytest.raises(SvError, match="MeanCepstrum has no file format"):
        save_system("out", system)


class HalfCosine(Cosine):
    def prepare_test(self, vector):
        return super().prepare_test(vector) / 2


class ShortCosine(Cosine):
    def prepare_test(self, vector):
        return super().prepare_test(vector[:5])


class Lost(MeanCepstrum):
    def __call__(self, samples):
        return np.full(self.size, np.nan, "f4")


class Mislabelled(MeanCepstrum):
    size = 13


@pytest.mark.parametrize(
    "extractor, backend, message",
    [(Lost, Cosine, "Lost gave NaN"), (Mislabelled, Cosine, "Mislabelled gave"), (MeanCepstrum, ShortCosine, "Short")],
)
def test_a_faulty_part_is_named(voices, extractor, backend, message):
    with pytest.raises(SvError, match=message):
        enrol(VectorSystem(extractor(), backend(), sign()), [voices / "synth000/00.wav"])


def test_adapting_counts_a_voice_once_whatever_the_vectors_length(speech):
    bystanders = adapt_to_room(VectorSystem(MeanCepstrum(), HalfCosine(), sign()), [speech] * 3).bystanders
    assert np.linalg.norm(bystanders.vector) == pytest.approx(0.5)
    assert bystanders.trust == pytest.approx(0.5 / 12)


def test_a_system_that_would_come_back_as_another_is_not_saved(runtime):
    with pytest.raises(SvError, match="cannot hold the back end HalfCosine"):
        save_system("out", replace(load_system(write_toy("n.onnx")), backend=HalfCosine()))
    with pytest.raises(SvError, match="another signature"):
        save_system("out", replace(load_system(ROOT / "tests/system/stored/robust-1.system"), signature=sign()))
