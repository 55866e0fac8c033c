"""Channels, random rooms and places, and the measures that recognise them."""

import numpy as np
import pytest
from scipy.signal import butter, correlate, lfilter, sosfreqz, welch

from sv.augment.channels import CODECS, Filter, band_gains, filter_frequencies, telephone, transcode
from sv.augment.conditions import Conditions
from sv.augment.places import Place, random_place
from sv.embedding.streams import _less_late_reverberation
from sv.errors import SvError
from sv.frontend.acoustics import measure_acoustics, shipped_reader
from sv.noise.sources import white
from sv.room.decay import measure_t60
from sv.room.statistical import random_response


def share_above(samples, hertz):
    frequencies, powers = welch(samples, 16000, "blackmanharris")
    return powers[frequencies > hertz].sum() / powers.sum()


def test_a_filter_is_scipys_butterworth_without_its_delay():
    hertz = np.arange(100, 800, 50.0)
    impulse = np.eye(1, 16000, 8000, np.float32)[0]
    response = Filter(band_gains(filter_frequencies(16000), 300, 1e5, 4))(impulse)
    expected = abs(sosfreqz(butter(4, 300, "highpass", fs=16000, output="sos"), hertz, fs=16000)[1])
    np.testing.assert_allclose(abs(np.fft.rfft(response))[hertz.astype(int)], expected, atol=0.03)
    assert abs(response).argmax() == 8000


@pytest.mark.parametrize("codec", CODECS)
def test_a_telephone_keeps_the_speech_and_loses_the_treble(speech, codec):
    plain = telephone(speech, 16000)
    coded = telephone(speech, 16000, codec)
    assert coded.shape == speech.shape and coded.dtype == np.float32 and share_above(coded, 4200) < 1e-6
    assert coded.std() == pytest.approx(plain.std(), rel=0.25)
    assert 0.4 < correlate(coded, plain).max() / np.linalg.norm(coded) / np.linalg.norm(plain) < 0.99999


def test_mu_law_has_the_snr_of_g711():
    tone = 50 * np.sin(np.arange(8000, dtype=np.float32) * 0.77)
    assert 20 * np.log10(tone.std() / (transcode(tone, "mu-law") - tone).std()) == pytest.approx(38, abs=2.5)


def test_random_rooms_span_everyday_decays(rng):
    t60s = [measure_t60(random_response(16000, rng)[1:], 16000) for _ in range(60)]
    assert 0.08 < min(t60s) < 0.25 and 0.8 < max(t60s) < 1.7


def test_late_reverberation_is_a_recursive_sum(rng):
    energies = rng.exponential(size=(30, 5)).astype("f4") ** 3
    late = lfilter([0, 0, 0, 0, 0.6 * 0.15], [1, -0.85], energies, axis=0)
    np.testing.assert_allclose(
        _less_late_reverberation(energies), np.maximum(energies - late, 0.05 * energies), rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_place_depends_on_its_seed_alone(speech, rate):
    for seed in range(25):
        one, again = (random_place(rate, np.random.default_rng(seed), [speech])(speech, 3) for _ in range(2))
        assert one.shape == speech.shape and one.std() > 0 and (one == again).all()


def test_copies_for_anywhere_include_the_telephones_band(speech):
    narrow = [share_above(Conditions(anywhere=True).copy(speech, "k", n), 5500) < 1e-5 for n in range(9)]
    assert narrow[2] and narrow[7] and not any(narrow[::4])


def test_traits_ignore_gain_and_padding_but_not_the_place(speech):
    def traits(samples):
        return shipped_reader()(measure_acoustics(samples))

    noisy = Place(16000, noise=white, snr=0)(speech, 0)
    np.testing.assert_allclose(traits(noisy / 300), traits(noisy), atol=1e-3)
    by_padding = np.linalg.norm(traits(np.pad(noisy, (0, 16000))) - traits(noisy))
    for other in (speech, telephone(noisy, 16000)):
        assert np.linalg.norm(traits(other) - traits(noisy)) > 2 * by_padding
    with pytest.raises(SvError, match="too few to measure"):
        measure_acoustics(np.zeros(16000, "f4"))
