"""Pretrained speaker networks, on the front ends that their makers trained them with."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sv.embedding.catalogue import NETWORKS, NOT_FOUND, is_network_name, locate
from sv.embedding.runtime import Graph
from sv.errors import SvError, blame, require_range
from sv.frontend.config import FrontendConfig
from sv.frontend.features import mel_to_fbank
from sv.frontend.spectrum import mel_energies
from sv.frontend.vad import NoSpeech
from sv.io.audio import equal_parts
from sv.io.inputs import note_input
from sv.native.level import check_mono


@dataclass(frozen=True)
class NetworkFrontEnd:
    """This is what differs between makers. All take Kaldi's 80 log mel energies, less their mean over time."""

    window_type: str
    full_scale: float  # what a sample of 32768 becomes; it decides where the log's floor lies


FRONT_ENDS = {"3d-speaker": NetworkFrontEnd("povey", 1.0), "wespeaker": NetworkFrontEnd("hamming", 32768.0)}
FINGERPRINT_TOLERANCE = 2e-3  # true exports agree within 1e-4, and a cosine of 0.9999 is about 1e-2 away
_BANDS = 80
_SHORTEST_SECONDS = 0.1  # a network's pooling needs a few frames
_FAINTEST = 100.0  # RMS, in 16-bit steps; fainter speech would sink into the log's floor, where all voices are alike
_LONGEST_SECONDS = 60  # a network's memory grows with its input
_PROBE_SECONDS = 2.19  # this ends partway through CAM++'s second window of pooling


def probe(rate: int) -> np.ndarray:
    """Return the sound that networks are known by. Stored systems and speakers depend on it, so it never changes."""
    index = np.arange(round(_PROBE_SECONDS * rate))
    time = index / rate
    buzz = sum(np.sin(2 * np.pi * harmonic * (110 + 20 * time) * time) / harmonic for harmonic in range(1, 9))
    hiss = index * index * 7919 % 65521 / 65521 - 0.5
    return (4000 * buzz * np.sin(7 * time) ** 2 + 600 * hiss).astype(np.float32)


def same_fingerprint(one: Sequence[float] | np.ndarray, other: Sequence[float] | np.ndarray) -> bool:
    """Tell whether two fingerprints, or two signatures, differ by no more than rounding."""
    one = np.asarray(one)
    other = np.asarray(other)
    if one.shape != other.shape:
        return False
    # Most are the very same, and a large gallery asks this of each person.
    return one.tolist() == other.tolist() or bool(abs(one - other).max() < FINGERPRINT_TOLERANCE)


def _choose_front_end(metadata: dict[str, str], asked: str | None) -> str:
    """Return the front end's name, from sherpa-onnx's metadata or from the caller, who must agree."""
    stated = metadata.get("framework", "").lower()
    kinds = " or ".join(FRONT_ENDS)
    if stated and stated not in FRONT_ENDS:
        raise SvError(f"is a {stated} network, but sv has only the front ends {kinds}")
    if stated and asked and stated != asked:
        raise SvError(f"its metadata gives the front end {stated}, not {asked}")
    chosen = stated or asked
    if not chosen:
        raise SvError(f"does not say which front end it was trained with; give --front-end={kinds}")
    expected = {
        "normalize_samples": str(int(FRONT_ENDS[chosen].full_scale == 1)),
        "feature_normalize_type": "global-mean",
    }
    for name, value in expected.items():
        if (metadata.get(name) or value) != value:
            raise SvError(f"its metadata has {name}={metadata[name]}, but the front end {chosen} has {value}")
    return chosen


def _as_vector(output: np.ndarray) -> np.ndarray:
    if output.ndim != 2 or len(output) != 1:
        raise SvError(f"gives output of shape {output.shape}, but a speaker network gives one vector")
    if not np.isfinite(output).all() or not output.any():
        raise SvError("the network's output is zero or not finite")
    return output[0].astype(np.float32)


class NetworkExtractor:
    """This Extractor is a network with its front end. `source` is an ONNX file's path or bytes.

    `fingerprint` sums up its answer to a fixed sound. Any true export has the same one, whatever its bytes. `name` is
    the name under which sv.embedding.catalogue has it, or None.
    """

    may_fork = False
    long_pause_seconds = 1.5
    lowest_likeness = 0.23
    same_voice_cosine = 0.5

    def __init__(self, source: str | bytes, front_end: str | None = None, name: str | None = None) -> None:
        self.graph = Graph(source)
        shape = self.graph.input_shape
        if len(shape) != 3 or shape[2] != _BANDS:
            raise SvError(f"takes input of shape {shape}, but a speaker network takes (batch, frames, {_BANDS})")
        self.front_end = _choose_front_end(self.graph.metadata, front_end)
        stated_rate = self.graph.metadata.get("sample_rate", "16000")
        self.rate = int(stated_rate) if stated_rate.isdecimal() else 0
        require_range("the sample rate in its metadata", self.rate, 8000, 48000, "Hz")
        self._config = FrontendConfig(
            sample_frequency=self.rate,
            dither=0.0,
            window_type=FRONT_ENDS[self.front_end].window_type,
            num_mel_bins=_BANDS,
            use_energy=False,
            subtract_mean=True,
        )
        answer = _as_vector(self.graph.recall(self.features(probe(self.rate))[None]))
        self.size = len(answer)
        directions = np.sqrt(2) * np.cos(np.outer(np.arange(1, 9), np.arange(self.size) ** 2))
        self.fingerprint = (directions @ answer / np.linalg.norm(answer)).astype(np.float32)
        matches = (key for key, each in NETWORKS.items() if same_fingerprint(each.fingerprint, self.fingerprint))
        self.name = next(matches, None)
        if name and NETWORKS[name].fingerprint and self.name != name:
            raise SvError(f"does not give {name}'s known answer: it is another network, or a faulty export or runtime")
        self.name = self.name or name

    def features(self, samples: np.ndarray) -> np.ndarray:
        """Return the network's (frames, 80) input for mono samples on the 16-bit scale."""
        level = float(samples.std(dtype=np.float64))
        if 0 < level < _FAINTEST:
            samples = (samples * np.float64(_FAINTEST / level)).astype(np.float32)
        mel, _ = mel_energies(samples, self._config)
        gain = FRONT_ENDS[self.front_end].full_scale / 32768
        return mel_to_fbank(mel * np.float32(gain**2), self._config)

    def embed_features(self, features: np.ndarray) -> np.ndarray:
        """Return the network's (size,) output for (frames, 80) features."""
        return _as_vector(self.graph(features[None]))

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the (size,) float32 vector of mono samples on the 16-bit scale.

        A recording of over a minute gives the mean of its equal parts' vectors, silent ones left out.
        """
        if samples.size:
            check_mono(samples)
        if len(samples) < _SHORTEST_SECONDS * self.rate:
            raise NoSpeech(
                f"the recording lasts {len(samples) / self.rate:.3f} s; a network needs {_SHORTEST_SECONDS} s"
            )
        parts = equal_parts(samples, _LONGEST_SECONDS * self.rate)
        vectors = [self.embed_features(self.features(part)) for part in parts if part.min() < part.max()]
        if not vectors:
            raise NoSpeech("the recording is silent")
        return np.mean(vectors, axis=0)


def load_network(name_or_path: str, front_end: str | None = None) -> NetworkExtractor:
    """Open a named network or an ONNX file. `front_end` is needed where neither the name nor the file tells it."""
    path = name_or_path
    name = None
    with blame(name_or_path):
        if is_network_name(name_or_path):
            path = locate(name_or_path)
            name = name_or_path if name_or_path in NETWORKS else None
        elif not os.path.isfile(path):
            raise SvError(NOT_FOUND)
        if name and front_end not in (None, NETWORKS[name].front_end):
            raise SvError(f"has the front end {NETWORKS[name].front_end}, not {front_end}")
    with blame(path):
        note_input(os.stat(path))
        return NetworkExtractor(path, NETWORKS[name].front_end if name else front_end, name)
