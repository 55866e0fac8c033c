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
from sv.io.spool import FrameSpool, Spool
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

    spool = Spool(ordered_map(some_frames, range(len(pieces)), threads))
    step = -(-sum(len(streams[0]) for streams in spool) // _UBM_FRAMES)

    def fit_background(number: int) -> Background:
        frames = np.concatenate([streams[number][::step].copy() for streams in spool])
        ubm = _as_stored(train_ubm(frames, settings.gaussians, _UBM_PASSES, seed=conditions.seed, threads=threads))
        return Background(ubm, fit_whiteners(ubm, frames, settings.shrink))

    return SupervectorExtractor(settings, conditions.rate, list(map(fit_background, range(len(settings.streams)))))


class _FormVectors:
    """The supervector of each form of each piece. They can take over a gigabyte, so each stream's are in a file."""

    def __init__(
        self, pieces: list[Recording], extractor: SupervectorExtractor, augmentation: Augmentation, threads: int
    ) -> None:
        def embed(piece: Recording) -> np.ndarray:
            with blame(f"key {piece.key}"):
                forms = (augmentation.form(piece.samples, piece.key, number) for number in augmentation.numbers)
                return np.array([extractor(form) for form in forms])

        self._forms = len(augmentation.numbers)
        self._sizes = [background.ubm.means.size for background in extractor.backgrounds]
        self._spools = [FrameSpool() for _ in self._sizes]
        for vectors in ordered_map(embed, pieces, threads):
            for spool, part in zip(self._spools, np.split(vectors, np.cumsum(self._sizes)[:-1], axis=1)):
                spool.append(part)

    def read(self, stream: int, places: np.ndarray) -> np.ndarray:
        """Return one stream's (pieces, forms, size) vectors, for the pieces of these numbers."""
        vectors = np.empty((len(places), self._forms, self._sizes[stream]), np.float32)
        for row, place in enumerate(places.tolist()):
            vectors[row] = self._spools[stream][place * self._forms : (place + 1) * self._forms]
        return vectors


def _fit_backend(
    vectors: _FormVectors, places: np.ndarray, speakers: np.ndarray, settings: SupervectorSettings, threads: int
) -> DampedCosine:
    """Fit to the pieces of these numbers. `speakers` names each one's speaker, or is empty for it."""
    labelled = [speakers == speaker for speaker in np.unique(speakers[speakers != ""])]
    streams = range(len(settings.streams))

    def fit_stream(number: int) -> Damping:
        stream = vectors.read(number, places)
        if settings.label_weight:  # what tells speakers apart is to be damped less than what varies within one
            centre = stream.mean(axis=(0, 1))
            for own in labelled:
                stream[own] -= np.float32(settings.label_weight) * (stream[own].mean(axis=(0, 1)) - centre)
        return Damping.fit(stream.reshape(-1, stream.shape[-1]), settings.rank)

    def total(own: np.ndarray) -> np.ndarray:
        return np.concatenate([vectors.read(number, places[own]).sum(axis=(0, 1)) for number in streams])

    backend = DampedCosine(list(ordered_map(fit_stream, streams, threads)))
    return backend.with_cohort(map(total, labelled), settings.cohort_rank) if settings.cohort_rank else backend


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
    vectors = _FormVectors(pieces, extractor, augmentation, threads)

    def fitted_to(is_chosen: np.ndarray) -> VectorSystem:
        backend = _fit_backend(vectors, np.flatnonzero(is_chosen), speakers[is_chosen], extractor.settings, threads)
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
