"""Training a system on supervectors or on a network."""

import numpy as np

from sv.augment.conditions import Augmentation, Conditions
from sv.backend.cosine import Cosine, DampedCosine
from sv.backend.transforms import Damping
from sv.embedding.network import NetworkExtractor
from sv.embedding.settings import SupervectorSettings
from sv.embedding.streams import StreamExtractor
from sv.embedding.supervector import Background, SupervectorExtractor, fit_whiteners
from sv.errors import SvError, blame
from sv.gmm.model import DiagGmm
from sv.gmm.train import train_ubm
from sv.io.audio import Audio
from sv.parallel import ordered_map
from sv.system.pieces import Recording
from sv.system.speech import listen
from sv.system.strangers import calibrate
from sv.system.vectors import VectorSystem, sign

_UBM_FRAMES, _UBM_PASSES = 300_000, 6
_FEWEST_PIECES = 20


def _as_stored(gmm: DiagGmm) -> DiagGmm:
    return DiagGmm(gmm.weights.astype(np.float32), gmm.means.astype(np.float32), gmm.variances.astype(np.float32))


def _train_extractor(
    pieces: list[Recording], augmentation: Augmentation, settings: SupervectorSettings, threads: int
) -> SupervectorExtractor:
    conditions, numbers = augmentation.conditions, augmentation.numbers
    extract = StreamExtractor(settings, conditions.rate)

    def some_frames(place: int) -> list[np.ndarray]:
        """Return each stream's frames for two forms of a piece. The pieces take the forms by turns."""
        piece = pieces[place]
        chosen = [numbers[(2 * place + step) % len(numbers)] for step in (0, 1)]
        with blame(f"key {piece.key}"):
            both = [extract(augmentation.form(piece.samples, piece.key, number)) for number in chosen]
        return [np.concatenate(frames) for frames in zip(*both)]

    def fit_background(parts: tuple[np.ndarray, ...]) -> Background:
        step = -(-sum(map(len, parts)) // _UBM_FRAMES)
        frames = np.concatenate([part[::step] for part in parts])
        ubm = _as_stored(train_ubm(frames, settings.gaussians, _UBM_PASSES, seed=conditions.seed, threads=threads))
        return Background(ubm, fit_whiteners(ubm, frames, settings.shrink))

    by_stream = zip(*ordered_map(some_frames, range(len(pieces)), threads))
    return SupervectorExtractor(settings, conditions.rate, [fit_background(parts) for parts in by_stream])


def _embed_forms(
    pieces: list[Recording], extractor: SupervectorExtractor, augmentation: Augmentation, threads: int
) -> np.ndarray:
    """Return the (pieces, forms, size) vectors."""
    vectors = np.empty((len(pieces), len(augmentation.numbers), extractor.size), np.float32)

    def embed(place: int) -> None:
        piece = pieces[place]
        with blame(f"key {piece.key}"):
            for column, number in enumerate(augmentation.numbers):
                vectors[place, column] = extractor(augmentation.form(piece.samples, piece.key, number))

    list(ordered_map(embed, range(len(pieces)), threads))
    return vectors


def _fit_backend(vectors: np.ndarray, extractor: SupervectorExtractor, threads: int) -> DampedCosine:
    edges = np.cumsum([background.ubm.means.size for background in extractor.backgrounds])[:-1]
    streams = np.split(vectors.reshape(-1, extractor.size), edges, axis=1)
    return DampedCosine(list(ordered_map(lambda part: Damping.fit(part, extractor.settings.rank), streams, threads)))


def train_robust(
    pieces: list[Recording], conditions: Conditions, settings: SupervectorSettings | None = None, *, threads: int = 1
) -> VectorSystem:
    """Train a system on supervectors. `pieces` come from sample_pieces. Their labels serve only to calibrate it."""
    if len(pieces) < _FEWEST_PIECES:
        raise SvError(f"training needs at least {_FEWEST_PIECES} recordings, and there are {len(pieces)}")
    settings = settings or SupervectorSettings()
    augmentation = Augmentation(conditions, settings.copies)
    extractor = _train_extractor(pieces, augmentation, settings, threads)
    vectors = _embed_forms(pieces, extractor, augmentation, threads)
    backend = _fit_backend(vectors, extractor, threads)
    calibration = calibrate(pieces, vectors, lambda others: _fit_backend(vectors[others], extractor, threads))
    signature = sign(*(part.centre for part in backend.parts))
    return VectorSystem(extractor, backend, signature, augmentation, calibration=calibration)


def train_on_network(pieces: list[Recording], network: NetworkExtractor, *, threads: int = 1) -> VectorSystem:
    """Make a system of a network and the cosine, with thresholds fitted to the speakers of `pieces`."""

    def embed(piece: Recording) -> np.ndarray | None:
        speech = listen(network, Audio(piece.samples, network.rate))
        with blame(f"key {piece.key}"):
            return None if speech.shortage else network(speech.samples)

    labelled = [piece for piece in pieces if piece.speaker]
    embedded = list(ordered_map(embed, labelled, threads))
    # A piece without speech is never scored, so it says nothing about strangers.
    spoken = [piece for piece, vector in zip(labelled, embedded) if vector is not None]
    vectors = np.array([vector for vector in embedded if vector is not None]).reshape(-1, 1, network.size)
    calibration = calibrate(spoken, vectors, Cosine())
    return VectorSystem(network, Cosine(), sign(network.fingerprint, vectors), calibration=calibration)
