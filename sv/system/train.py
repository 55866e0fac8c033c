"""Training a system on supervectors or on a network."""

from dataclasses import replace

import numpy as np

from sv.augment.conditions import Augmentation, Conditions
from sv.backend.cosine import DampedCosine
from sv.backend.transforms import Damping
from sv.embedding.network import NetworkExtractor
from sv.embedding.settings import ANYWHERE, SupervectorSettings
from sv.embedding.streams import StreamExtractor
from sv.embedding.supervector import Background, SupervectorExtractor, fit_whiteners
from sv.errors import blame
from sv.gmm.model import DiagGmm
from sv.gmm.train import train_ubm
from sv.parallel import ordered_map
from sv.system.loading import network_system
from sv.system.pieces import Recording, require_pieces
from sv.system.rehearsal import calibrate, fit_and_calibrate
from sv.system.vectors import VectorSystem, sign

_UBM_FRAMES, _UBM_PASSES = 300_000, 6
_FEWEST_IN_COHORT = 100  # calibration leaves half of them, and fewer would scale tests by chance
_WEIGHT_WITHOUT_COHORT = 0.3  # then only damping keeps a common kind of voice from matching everybody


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


def _fit_backend(
    vectors: np.ndarray, speakers: np.ndarray, extractor: SupervectorExtractor, threads: int
) -> DampedCosine:
    """Fit to the pieces' (pieces, forms, size) vectors. `speakers` names each piece's speaker, or is empty for it."""
    settings = extractor.settings
    labelled = [speakers == speaker for speaker in np.unique(speakers[speakers != ""])]

    def fit_stream(stream: np.ndarray) -> Damping:
        if settings.label_weight:  # what tells speakers apart is to be damped less than what varies within one
            stream = stream.copy()
            centre = stream.mean(axis=(0, 1))
            for own in labelled:
                stream[own] -= np.float32(settings.label_weight) * (stream[own].mean(axis=(0, 1)) - centre)
        return Damping.fit(stream.reshape(-1, stream.shape[-1]), settings.rank)

    edges = np.cumsum([background.ubm.means.size for background in extractor.backgrounds])[:-1]
    backend = DampedCosine(list(ordered_map(fit_stream, np.split(vectors, edges, axis=2), threads)))
    if not settings.cohort_rank:
        return backend
    return backend.with_cohort((vectors[own].sum(axis=(0, 1)) for own in labelled), settings.cohort_rank)


def train_robust(
    pieces: list[Recording], conditions: Conditions, settings: SupervectorSettings | None = None, *, threads: int = 1,
    calibrated: bool = True,
) -> VectorSystem:  # fmt: skip
    """Train a system on supervectors. `pieces` come from sample_pieces, with or without their speakers.

    It is `calibrated` if enough of the speakers are known.
    """
    require_pieces(pieces)
    settings = settings or (ANYWHERE if conditions.anywhere else SupervectorSettings())
    speakers = np.array([piece.speaker for piece in pieces])
    if len(set(speakers) - {""}) < _FEWEST_IN_COHORT:
        settings = replace(settings, cohort_rank=0, label_weight=min(settings.label_weight, _WEIGHT_WITHOUT_COHORT))
    augmentation = Augmentation(conditions, settings.copies)
    extractor = _train_extractor(pieces, augmentation, settings, threads)
    vectors = _embed_forms(pieces, extractor, augmentation, threads)

    def fitted_to(is_chosen: np.ndarray) -> VectorSystem:
        chosen = slice(None) if is_chosen.all() else is_chosen  # a slice copies nothing
        backend = _fit_backend(vectors[chosen], speakers[chosen], extractor, threads)
        return VectorSystem(extractor, backend, sign(*(part.centre for part in backend.parts)), augmentation)

    return fit_and_calibrate(pieces, fitted_to, conditions, threads=threads, calibrated=calibrated)


def train_on_network(
    pieces: list[Recording], network: NetworkExtractor, *, seed: int = 0, threads: int = 1
) -> VectorSystem:
    """Calibrate a network on the speakers of `pieces`. With too few, it is not calibrated at all."""
    ready = network_system(network)
    system = VectorSystem(network, ready.backend, sign(ready.signature), credit=ready.credit)
    if not (found := calibrate(pieces, system, rate=network.rate, seed=seed, threads=threads)):
        return system
    strangers, calibration = found
    return replace(
        system, signature=sign(ready.signature, strangers.mean), strangers=strangers, calibration=calibration
    )
