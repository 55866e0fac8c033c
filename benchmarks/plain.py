"""Plain vectorised NumPy programs for the stages that have no peer: python -m benchmarks.plain STAGE FOLDER.

They read and write through sv.io, so only the arithmetic differs.
"""

import sys

import numpy as np

from sv.frontend.cepstrum import cepstral_matrix
from sv.frontend.config import FrontendConfig
from sv.gmm.model import DiagGmm
from sv.io.audio import Audio
from sv.io.objects import encode, load
from sv.io.outputs import Outputs
from sv.io.tables import TableWriter, read_table

FORWARD = cepstral_matrix(FrontendConfig(use_energy=False, num_ceps=15))
INVERSE = np.linalg.pinv(FORWARD)


def add_noise(folder, outputs):
    """Add white noise at 10 dB to each recording."""
    writer = TableWriter(outputs, "ark:theirs")
    generator = np.random.default_rng(0)
    for key, audio in read_table(f"ark:{folder}/wav.ark"):
        samples = audio.samples.astype(np.float32)
        powers = np.lib.stride_tricks.sliding_window_view(samples, 400)[::160].var(axis=1)
        noise = generator.standard_normal(len(samples), np.float32)
        mixed = samples + noise * np.sqrt(powers[powers > np.sort(powers)[-5] / 1000].mean() / 10 / np.mean(noise**2))
        writer.write(key, Audio(np.rint(mixed * min(1, 32767 / abs(mixed).max())).astype(np.int16), audio.rate))


def spec_sub(folder, outputs):
    """Subtract the mean of the quietest frames from each utterance's mel energies."""
    writer = TableWriter(outputs, "ark:theirs")
    for key, mel in read_table(f"ark:{folder}/mel.ark"):
        noise = mel[np.argsort(mel.sum(axis=1))[: round(0.15 * len(mel))]].mean(axis=0)
        writer.write(key, np.maximum(mel - noise, 0.1 * mel))


def enhance(means, variances, noise):
    """Return means that are enhanced for a noise spectrum, by the first paper's equations."""
    from scipy.special import ndtr

    mean = means[..., :15] @ INVERSE.T
    spread = variances[:, :15] @ INVERSE.T**2
    energy = np.exp(mean + spread / 2)
    z = (np.log(noise / 0.9 - noise) - mean) / np.sqrt(spread)
    floored = ndtr(z)
    expected = energy + floored * noise - 0.9 * (energy * ndtr(z - np.sqrt(spread)) + noise * floored)
    moved = np.log(expected) - np.log1p(energy**2 * np.expm1(spread) / expected**2) / 2
    return np.concatenate([moved @ FORWARD.T, means[..., 15:]], axis=-1)


def ame_adapt(folder, outputs):
    """Enhance each model for one noise."""
    writer = TableWriter(outputs, "ark:theirs")
    noise = load("noise.vec", np.ndarray)
    ubm = load("ubm256", DiagGmm)
    outputs.write("their.ubm", encode(DiagGmm(ubm.weights, enhance(ubm.means, ubm.variances, noise), ubm.variances)))
    for key, gmm in read_table(f"ark:{folder}/models.ark"):
        writer.write(key, DiagGmm(gmm.weights, enhance(gmm.means, gmm.variances, noise), gmm.variances))


def score(folder, outputs):
    """Score each utterance on models that are enhanced for its own noise."""
    ubm = load("ubm64", DiagGmm)
    models = dict(read_table("ark:models64.ark"))
    stream = outputs.open("theirs")
    clean = np.array([ubm.means, *(gmm.means for gmm in models.values())])
    base = np.log(ubm.weights) - np.log(ubm.variances).sum(axis=1) / 2
    for (key, frames), (_, noise) in zip(read_table(f"ark:{folder}/feats.ark"), read_table(f"ark:{folder}/noise.ark")):
        means = enhance(clean, ubm.variances, noise).astype(np.float32)
        linear = means / ubm.variances
        shared = base - frames**2 @ (0.5 / ubm.variances).T
        densities = (linear.reshape(-1, 30) @ frames.T).reshape(len(means), 64, -1) - (means * linear).sum(axis=2)[
            ..., None
        ] / 2
        best = np.argpartition(-(densities[0] + shared.T), 5, axis=0)[:5]
        top = np.take_along_axis(densities, best[None], 1) + np.take_along_axis(shared.T, best, 0)
        peak = top.max(axis=1)
        likelihoods = (peak + np.log(np.exp(top - peak[:, None]).sum(axis=1))).mean(axis=1, dtype=float)
        stream.write(
            "".join(
                f"{model} {key} {own - likelihoods[0]:.6f}\n" for model, own in zip(models, likelihoods[1:])
            ).encode()
        )


if __name__ == "__main__":
    with Outputs() as opened:
        globals()[sys.argv[1]](sys.argv[2], opened)
