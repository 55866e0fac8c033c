import kaldi_native_fbank as knf
import numpy as np
import pytest
from scipy import signal, stats

from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.deltas import add_deltas, rasta
from sv.frontend.features import extract_features
from sv.frontend.normalize import normalize
from sv.frontend.spectrum import frame_powers, mel_energies
from sv.frontend.vad import active_frames


def peer(online, samples):
    online.accept_waveform(16000, samples.astype("f4"))
    online.input_finished()
    return np.array([online.get_frame(t) for t in range(online.num_frames_ready)])


@pytest.mark.parametrize(
    "bins, ceps, length, repeats", [(23, 13, 25, 1), (26, 19, 20, 9), (40, 40, 64, 1), (10, 3, 10, 1)]
)
def test_mfcc_agrees_with_kaldi_native_fbank(speech, bins, ceps, length, repeats):
    options = knf.MfccOptions()
    samples = np.tile(speech, repeats)
    options.frame_opts.dither = 0
    options.frame_opts.frame_length_ms = length
    options.mel_opts.num_bins = bins
    options.num_ceps = ceps
    config = FrontendConfig(dither=0, num_mel_bins=bins, num_ceps=ceps, frame_length=length)
    np.testing.assert_allclose(extract_features(samples, config), peer(knf.OnlineMfcc(options), samples), atol=1e-2)


@pytest.mark.parametrize("power", [True, False])
def test_mel_energies_agree_with_kaldi_native_fbank(speech, power):
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.use_log_fbank = False
    options.use_power = power
    mel, _ = mel_energies(speech, FrontendConfig(dither=0, use_power=power))
    np.testing.assert_allclose(mel, peer(knf.OnlineFbank(options), speech), rtol=5e-3)


def test_dither_has_its_stated_level_and_follows_the_seed():
    silence = np.zeros(160_000, np.int16)
    one, same, other = (mel_energies(silence, FrontendConfig(dither=2), seed=seed)[1] for seed in (1, 1, 2))
    assert one.mean() / 399 == pytest.approx(4, rel=0.02)
    assert (one == same).all() and (one != other).all()


def test_frame_powers_and_activity_ignore_offset_and_silence(speech):
    config = FrontendConfig()
    powers = frame_powers(speech + np.float32(20_000), config)
    np.testing.assert_allclose(
        powers, np.lib.stride_tricks.sliding_window_view(speech, 400)[::160].var(axis=1), rtol=1e-3
    )
    padded = active_frames(frame_powers(np.pad(speech, 160_000), config))
    assert 0 < padded.sum() == active_frames(powers).sum() < len(powers)


@pytest.mark.parametrize("frames, dim", [(1, 3), (3, 16), (50, 19)])
def test_deltas_are_regression_slopes(rng, frames, dim):
    static = rng.normal(size=(frames, dim)).astype("f4")
    at = np.arange(frames)
    slopes = sum(k * static[np.clip(at + k, 0, frames - 1)] for k in range(-2, 3)) / 10
    np.testing.assert_allclose(add_deltas(static), np.hstack([static, slopes]), atol=1e-6)


def test_rasta_is_the_published_filter(rng):
    static = np.pad(rng.normal(size=(200, 5)), ((4, 4), (0, 0))).astype("f4")
    expected = signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], static, axis=0)
    np.testing.assert_allclose(rasta(static + 7)[:-2], expected[2:], atol=1e-4)


def test_warping_maps_ranks_to_normal_quantiles(rng):
    features = rng.integers(0, 30, (70, 18)).astype("f4")
    for t, row in enumerate(normalize(features, "warp", 21)):
        start = np.clip(t - 10, 0, 49)
        ranks = stats.rankdata(features[start : start + 21], axis=0)[t - start]
        np.testing.assert_allclose(row, stats.norm.ppf((ranks - 0.5) / 21), atol=1e-5)


@pytest.mark.parametrize("options", [{"num_ceps": 30}, {"high_freq": 9000}, {"num_mel_bins": 300}, {"dither": np.nan}])
def test_impossible_options_are_refused(speech, options):
    with pytest.raises(SvError, match=next(iter(options)).replace("_", "-")):
        extract_features(speech, FrontendConfig(**options))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_frame_powers_refuse_what_is_no_sound(speech, bad):
    samples = speech.astype("f4")
    samples[5000] = bad
    with pytest.raises(SvError, match="NaN, infinite or absurdly large"):
        frame_powers(samples, FrontendConfig())
