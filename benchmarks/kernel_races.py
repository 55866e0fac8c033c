"""Each kernel, through the function that calls it, against the NumPy or SciPy call that it replaces.

The kernels of convolution, rooms, EM, GMM scoring and AME have such races among their stages' own.
"""

from io import BytesIO
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal, special

from benchmarks.harness import Race
from sv.frontend import deltas, normalize, spectrum
from sv.frontend.cepstrum import cepstra, cepstral_matrix
from sv.frontend.config import FrontendConfig
from sv.frontend.filters import analysis_window, mel_filters
from sv.gmm.full import FullGmm
from sv.gmm.model import DiagGmm
from sv.gmm.score import select_gaussians
from sv.io.objects import load
from sv.io.tables import read_table
from sv.io.trial_lists import read_trials
from sv.io.trials import write_scores
from sv.native import level
from sv.native.loader import Kernels
from sv.native.product import product
from sv.native.random import gaussian
from sv.noise.estimate import track_noise

CONFIG = FrontendConfig(dither=0, use_energy=False)
GENERATOR = np.random.default_rng(0)
_WINDOW = analysis_window(CONFIG)
_FILTERS = mel_filters(CONFIG)
_CALLS = 20  # in one timing


def race(name, ours, library, theirs, tolerance=1e-3):
    """Race two functions. Unless `tolerance` is None, their results must agree to that share of the largest value."""

    def repeated(function):
        return lambda: [function() is None for _ in range(_CALLS)]

    def gap():
        expected = np.asarray(theirs(), float)
        return abs(ours() - expected).max() / abs(expected).max()

    return Race(name, repeated(ours), {library: repeated(theirs)}, tolerance and gap, tolerance or 0, patience=0.2)


def _plain_mel(samples):
    frames = sliding_window_view(samples.astype(np.float32), 400)[::160]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - np.float32(0.97) * np.hstack([frames[:, :1], frames[:, :-1]])
    bins = np.fft.rfft(frames * _WINDOW, 512)[:, :-1]
    return (bins.real**2 + bins.imag**2) @ _FILTERS.T


def _plain_warp(features, window):
    starts = np.clip(np.arange(len(features)) - window // 2, 0, len(features) - window)
    windows = sliding_window_view(features, window, axis=0)[starts]
    own = features[..., None]
    return special.ndtri(((windows < own).sum(axis=2) + (windows == own).sum(axis=2) / 2) / window)


def _plain_tracking(mel, window=300):
    floor = 1e-8 * mel.mean()
    starts = np.append(np.arange(0, len(mel) - window, window // 12), len(mel) - window)
    loudness = sliding_window_view(np.log(mel + floor).sum(axis=1), window)[starts]
    knots = mel[starts[:, None] + loudness.argpartition(45)[:, :45]].mean(axis=1) + floor
    places = np.interp(np.arange(len(mel)), starts + window / 2, np.arange(len(starts))).astype(np.float32)
    left = np.minimum(places.astype(int), len(starts) - 2)
    return knots[left] + (places - left)[:, None] * np.diff(knots, axis=0)[left]


def _front_end(samples):
    mel = spectrum.mel_energies(samples, CONFIG)[0]
    static = cepstra(mel, CONFIG)
    matrix = cepstral_matrix(CONFIG).T.astype(np.float32)
    slope = np.arange(-2, 3) / 10
    yield race("Mel energies", lambda: spectrum.mel_energies(samples, CONFIG)[0], "rfft", lambda: _plain_mel(samples))
    yield race("Cepstra", lambda: cepstra(mel, CONFIG), "log and @", lambda: np.log(np.maximum(mel, 2**-23)) @ matrix)
    yield race(
        "Deltas",
        lambda: deltas.add_deltas(static),
        "correlate1d",
        lambda: np.hstack([static, ndimage.correlate1d(static, slope, axis=0, mode="nearest")]),
    )
    yield race(
        "RASTA",
        lambda: deltas.rasta(static),
        "lfilter",
        lambda: signal.lfilter([1], [1, -0.98], deltas.add_deltas(static)[:, 13:], axis=0),
    )
    yield race(
        "Frame powers",
        lambda: spectrum.frame_powers(samples, CONFIG),
        "var",
        lambda: sliding_window_view(samples.astype(np.float32), 400)[::160].var(axis=1),
    )
    yield race("Feature warping", lambda: normalize.warp(static, 300), "< and sum", lambda: _plain_warp(static, 300))


def _noise(samples):
    mel = spectrum.mel_energies(samples, CONFIG)[0]
    floats = samples.astype(np.float32)
    yield race("Noise tracking", lambda: track_noise(mel), "argpartition", lambda: _plain_tracking(mel))

    def added():
        level.scale_and_add(target := floats.copy(), 0.5, samples)
        return target

    def plain_added():
        target = floats.copy()
        target *= 0.5
        target += samples
        return target

    yield race("Mixing", added, "*= and +=", plain_added)
    yield race(
        "Gaussian noise",
        lambda: gaussian(0, len(samples)),
        "standard_normal",
        lambda: GENERATOR.standard_normal(len(samples), np.float32),
        None,
    )
    yield race(
        "Mean square",
        lambda: level.mean_square(floats),
        "@",
        lambda: floats @ floats / len(floats),
    )
    yield race(
        "Rounding to 16 bits",
        lambda: level.round_to_shorts(floats)[0],
        "rint",
        lambda: np.rint(floats * min(1, 32767 / max(floats.max(), -floats.min()))).astype(np.int16),
    )


def _models(frames):
    ubm = load("ubm256", DiagGmm)
    full = FullGmm.of(ubm)
    linear = (ubm.means / ubm.variances).T.astype(np.float32)
    square = (-0.5 / ubm.variances).T.astype(np.float32)
    constants = ubm.constants().astype(np.float32)
    chosen, _, expanded = select_gaussians(full.diagonal, frames, 20)
    factors = full.factors.astype(np.float32)
    means = full.means.astype(np.float32)

    def plain_densities():
        white = ((frames[:, None] - means[chosen])[:, :, None] @ factors[chosen])[:, :, 0]
        return full.peaks[chosen] - np.einsum("tkd,tkd->tk", white, white) / 2

    yield race(
        "Best five Gaussians",
        lambda: np.sort(select_gaussians(ubm, frames, 5)[0]),
        "@ and argpartition",
        lambda: np.sort((constants + frames @ linear + frames**2 @ square).argpartition(-5)[:, -5:]),
    )
    yield race("Full-covariance densities", lambda: full.log_densities(chosen, expanded), "@", plain_densities)
    left, right = (GENERATOR.standard_normal(shape, np.float32) for shape in ((32, 512), (512, 8000)))
    yield race("A product whose rows are independent", lambda: product(left, right), "@", lambda: left @ right)


def _trials():
    trials = read_trials("1h/trials")
    scores = GENERATOR.normal(size=len(trials))
    vectors = GENERATOR.standard_normal((len(trials.tests), 192), np.float32)
    scoring = Kernels("sv.backend.kernels")

    def pair_products():
        products = np.empty(len(trials))
        scoring.pair_products(vectors, vectors, 192, trials.model_index, trials.test_index, len(trials), products)
        return products

    def plain_reading():
        return [np.unique(column, return_inverse=True) for column in np.loadtxt("1h/trials", "S16").T]

    def plain_printing():
        rows = zip(trials.model_index.tolist(), trials.test_index.tolist(), scores.tolist())
        return "".join(f"{trials.models[model]} {trials.tests[test]} {score:.6f}\n" for model, test, score in rows)

    yield race(
        "Trials' dot products",
        pair_products,
        "einsum",
        lambda: np.einsum("td,td->t", vectors[trials.model_index], vectors[trials.test_index]),
    )
    yield race("Reading trials", lambda: read_trials("1h/trials"), "loadtxt and unique", plain_reading, None)
    yield race("Printing scores", lambda: write_scores(BytesIO(), trials, scores), "f-strings", plain_printing, None)


def _rest():
    """Yield the races of the kernels that have no public function of their own."""
    taps = GENERATOR.standard_normal(1024, np.float32)
    grid = GENERATOR.standard_normal(16 * (8000 + 64), np.float32)
    rooms = Kernels("sv.room.kernels")
    sections = signal.butter(2, 50, "high", fs=16000, output="sos")

    def decimated():
        rooms.decimate(grid, taps, 64, 8000, response := np.empty(8000, np.float32))
        return response

    def filtered():
        rooms.high_pass(response := grid[:8000].copy(), 8000, np.tan(np.pi * 50 / 16000))
        return response

    yield race(
        "A room's decimation",
        decimated,
        "upfirdn",
        lambda: signal.upfirdn(taps[::-1], np.append(0, grid), 1, 16)[64:8064],
    )
    yield race("A room's high-pass", filtered, "sosfilt", lambda: signal.sosfilt(sections, grid[:8000]))
    yield _bootstrap()
    yield _posterior_lengths()


def _bootstrap(count=5000, draws=208):
    first, second = GENERATOR.integers(50, size=(2, count), dtype=np.int32)
    is_target = np.linspace(0, 1, count) ** 4 > GENERATOR.random(count)
    weights = GENERATOR.integers(1, 4, (50, draws)).astype(np.float32)
    totals = np.array([(weights[first] * weights[second])[kind].sum(axis=0) for kind in (is_target, ~is_target)], float)
    kernel = Kernels("sv.evaluation.kernels").weighted_eers

    def ours():
        eers, work = np.empty((2, draws), np.float32)
        kernel(
            first, second, is_target.view(np.uint8), np.ones(count, np.uint8), count, weights, draws, totals, work, eers
        )
        return eers

    def theirs():
        products = weights[first] * weights[second]
        misses = np.cumsum(products * is_target[:, None], axis=0) / totals[0]
        alarms = 1 - np.cumsum(products * ~is_target[:, None], axis=0) / totals[1]
        return misses[(misses >= alarms).argmax(axis=0), np.arange(draws)]

    return race("Bootstrap EERs", ours, "cumsum", theirs, 2e-2)


def _posterior_lengths(frames=700, pairs=5):
    cells = np.zeros((frames * (1 + 2 * pairs), 5), np.uint8)
    cells[:: 1 + 2 * pairs, 1] = pairs
    kernel = Kernels("sv.io.kernels").frame_lengths

    def ours():
        kernel(cells, len(cells), np.zeros(1, np.int64), lengths := np.empty(frames, np.int64))
        return lengths

    def theirs():
        values = cells[:, 1:].copy().view("<i4").ravel().data
        lengths = []
        at = 0
        while at < len(values):
            lengths.append(values[at])
            at += 1 + 2 * values[at]
        return lengths

    return race("Finding posteriors' frames", ours, "a loop", theirs)


def kernels():
    """Yield each kernel's race, on 7 s of speech or 50,000 trials. Each time is of 20 calls."""
    audio = [audio.samples for _, audio in islice(read_table("ark:1h/wav.ark"), 8)]
    frames = np.concatenate([features for _, features in islice(read_table("ark:1h/feats.ark"), 8)])
    samples = np.concatenate(audio)[: 7 * 16000]
    for group in (_front_end(samples), _noise(samples), _models(frames[:700]), _trials(), _rest()):
        yield from group
