"""The parts that the robust system is made of, and VTS."""

from dataclasses import replace

import numpy as np
import pytest

from sv.augment.conditions import Conditions
from sv.backend.transforms import Damping
from sv.compensation import vts
from sv.compensation.channel import estimate_offset
from sv.compensation.levels import active_power
from sv.embedding.supervector import fit_whiteners, supervector
from sv.frontend.cepstrum import cepstra, cepstral_matrix
from sv.frontend.config import FrontendConfig
from sv.frontend.spectrum import frame_powers, mel_energies
from sv.frontend.vad import active_frames
from sv.gmm.model import DiagGmm
from sv.noise.estimate import detect_speech, quietest_noise, track_noise
from sv.noise.mix import add_noise
from sv.noise.sources import white
from tests import literal
from tests.support import random_gmm

CONFIG = FrontendConfig(use_energy=False, delta_order=1, dither=0)


@pytest.mark.parametrize("frames", [1, 40, 700])
def test_the_tracker_is_the_mean_of_each_windows_quietest_frames(rng, frames):
    mel = rng.lognormal(size=(frames, 5)).astype("f4")
    window = min(frames, 120)
    starts = [*range(0, frames - window, 10), frames - window]
    quiet = [
        mel[s : s + window][np.argsort(np.log(mel[s : s + window]).sum(axis=1))[: max(3, int(0.15 * window))]]
        for s in starts
    ]
    knots = np.array([each.mean(axis=0) for each in quiet])
    expected = np.transpose([np.interp(np.arange(frames), np.add(starts, window / 2), band) for band in knots.T])
    np.testing.assert_allclose(track_noise(mel, 120), expected, rtol=1e-4)


def test_the_tracker_follows_noise_that_rises_under_speech(rng, speech):
    clean = np.tile(speech, 12)
    gain = np.geomspace(10, 300, len(clean))
    noise = (rng.normal(size=len(clean)) * gain).astype("f4")
    tracked = track_noise(mel_energies(clean + noise, CONFIG)[0])
    truth = mel_energies(noise, CONFIG)[0]
    errors = [
        10 * np.log10(tracked[t, 8:].sum() / truth[t - 20 : t + 20, 8:].mean(axis=0).sum())
        for t in range(200, len(truth) - 200, 100)
    ]
    assert np.abs(errors).max() < 2.5


def test_speech_is_found_in_noise_where_energy_alone_fails(speech):
    truth = active_frames(frame_powers(speech, CONFIG))
    noisy = add_noise(speech, white, active_power(speech, CONFIG) / 10)
    found = detect_speech(mel_energies(noisy, CONFIG)[0])
    assert np.mean(found[truth]) > 0.9 and np.mean(found[~truth]) < 0.1
    assert active_frames(frame_powers(noisy, CONFIG)).all()


def test_root_compression(rng):
    mel = rng.lognormal(size=(9, 23)).astype("f4")
    np.testing.assert_allclose(
        cepstra(mel, replace(CONFIG, root_compression=0.1)), mel**0.1 @ cepstral_matrix(CONFIG).T, atol=1e-4
    )


def test_copies_have_snrs_in_range_and_are_repeatable(speech):
    copies = [Conditions(snrs=(5, 15)).copy(speech, "a", number) for number in range(12)]
    snrs = [10 * np.log10(active_power(speech, CONFIG) / np.mean((copy - speech) ** 2)) for copy in copies]
    assert 5 <= min(snrs) < max(snrs) - 3 and max(snrs) <= 15
    np.testing.assert_array_equal(Conditions(snrs=(5, 15)).copy(speech, "a", 4), copies[4])


def test_a_channels_offset_is_recovered_from_unbalanced_speech(rng):
    ubm = random_gmm(rng, 8, 12)
    chosen = rng.choice(3, 4000)
    offset = np.append(rng.normal(0, 0.7, 6), np.zeros(6))
    frames = rng.normal(ubm.means[chosen], np.sqrt(ubm.variances[chosen])) + offset
    np.testing.assert_allclose(estimate_offset(ubm, frames, 6), offset, atol=0.1)


def test_supervectors_match_the_literal_version(rng):
    ubm = random_gmm(rng, 3, 4)
    frames = (20 + rng.normal(size=(3000, 4)) @ rng.normal(size=(4, 4))).astype("f4")
    shares = literal.posteriors(ubm, frames)
    whiteners = fit_whiteners(ubm, frames, 50)
    parts = []
    for share, mean, variances, whitener in zip(shares.T, ubm.means, ubm.variances, whiteners):
        counted = share * (share > 0.01)
        covariance = (((frames - mean).T * counted) @ (frames - mean) + 50 * np.diag(variances)) / (counted.sum() + 50)
        np.testing.assert_allclose(whitener @ covariance @ whitener.T, np.eye(4), atol=1e-3)
        parts.append(whitener @ (share @ (frames - mean)) / np.sqrt(share.sum() + 2))
    np.testing.assert_allclose(
        supervector(ubm, whiteners, frames, 2), np.ravel(parts) / np.linalg.norm(parts), atol=1e-4
    )


def test_damping_inverts_the_leading_variances(rng):
    vectors = (3 + rng.normal(size=(400, 60)) * 0.85 ** np.arange(60)).astype("f4")
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    expected = (axes * np.minimum(variances[-5] / variances, 1)) @ axes.T
    spread = Damping.fit(vectors, 5)
    np.testing.assert_allclose(np.eye(60) - spread.axes.T @ spread.axes, expected, atol=1e-3)


@pytest.mark.parametrize("power", [True, False])
def test_vts_is_the_derivative_of_adding_noise(rng, power):
    config = replace(CONFIG, use_power=power)
    forward = cepstral_matrix(config)
    exponent = 1 if power else 2
    inverse = np.linalg.pinv(forward)
    noise = np.exp(rng.normal(10, 1, 23))

    def heard(clean):
        return forward @ np.log(np.exp(inverse @ clean) ** exponent + noise**exponent) / exponent

    mean = forward @ rng.normal(10, 1, 23)
    delta = rng.normal(size=13)
    variances = rng.uniform(1, 9, 26)
    offset = rng.normal(size=26)
    ubm = DiagGmm(np.ones(1), np.append(mean, delta)[None], variances[None])
    moved, models = vts.compensate(
        ubm, DiagGmm(np.ones((1, 1)), ubm.means[None] + offset, variances[None, None]), noise, config
    )
    slope = np.transpose([(heard(mean + 1e-6 * step) - heard(mean)) / 1e-6 for step in np.eye(13)])
    both = np.kron(np.eye(2), slope)
    np.testing.assert_allclose(moved.means[0], np.append(heard(mean), slope @ delta), atol=1e-4)
    np.testing.assert_allclose(models.means[0, 0] - moved.means[0], both @ offset, atol=1e-4)
    np.testing.assert_allclose(
        moved.variances[0], both**2 @ variances + (np.eye(26) - both) ** 2 @ vts.noise_variances(config), rtol=1e-3
    )


@pytest.mark.parametrize("frames, bins", [(1, 3), (40, 5), (40, 16), (200, 23), (33, 64)])
def test_the_plain_estimate_is_the_mean_of_the_quietest_frames(rng, frames, bins):
    mel = rng.lognormal(size=(frames, bins)).astype("f4")
    quietest = mel[np.argsort(mel.sum(axis=1))[: max(1, round(0.15 * frames))]]
    np.testing.assert_allclose(quietest_noise(mel), quietest.mean(axis=0), rtol=1e-5)
