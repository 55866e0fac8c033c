"""Training a system on supervectors or on a network."""

from collections.abc import Iterator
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
from sv.jobs.workers import spread_map
from sv.parallel import ordered_map
from sv.system.loading import network_system
from sv.system.pieces import Recording, require_pieces
from sv.system.rehearsal import calibrate, fit_and_calibrate
from sv.system.vectors import VectorSystem, sign

Streams = list[np.ndarray]  # the (frames, D) features of each stream

_UBM_FRAMES = 300_000
_UBM_PASSES = 6
_FEWEST_IN_COHORT = 100  # calibration leaves half of them, and fewer would scale tests by chance
_WEIGHT_WITHOUT_COHORT = 0.3  # then only damping keeps a common kind of voice from matching everybody


def _as_stored(gmm: DiagGmm) -> DiagGmm:
    return DiagGmm(gmm.weights.astype(np.float32), gmm.means.astype(np.float32), gmm.variances.astype(np.float32))


class _FormFrames:
    """These are each stream's frames for each form of each piece. Those that train the UBMs are made only once."""

    def __init__(
        self, pieces: list[Recording], augmentation: Augmentation, settings: SupervectorSettings, threads: int
    ) -> None:
        self._pieces = pieces
        self._augmentation = augmentation
        self._extract = StreamExtractor(settings, augmentation.conditions.rate)
        self.kept = Spool(spread_map(self._two_forms, range(len(pieces)), threads, may_fork=True))

    def _frames(self, piece_number: int, form: int) -> Streams:
        piece = self._pieces[piece_number]
        with blame(f"key {piece.key}"):
            return self._extract(self._augmentation.form(piece.samples, piece.key, form))

    def _two_forms(self, piece_number: int) -> list[tuple[int, Streams]]:
        """Return the number and frames of two forms of a piece. The pieces take the forms by turns."""
        numbers = self._augmentation.numbers
        chosen = [numbers[(2 * piece_number + step) % len(numbers)] for step in (0, 1)]
        return [(number, self._frames(piece_number, number)) for number in chosen]

    def all_forms(self, piece_number: int, kept: dict[int, Streams]) -> Iterator[Streams]:
        """Yield the frames of each form of a piece, given those of its forms that were kept."""
        return (kept.get(number) or self._frames(piece_number, number) for number in self._augmentation.numbers)


def _train_extractor(
    heard: _FormFrames, conditions: Conditions, settings: SupervectorSettings, threads: int
) -> SupervectorExtractor:
    step = -(-sum(len(streams[0]) for forms in heard.kept for _, streams in forms) // _UBM_FRAMES)

    def fit_background(number: int) -> Background:
        pieces = (np.concatenate([streams[number] for _, streams in forms]) for forms in heard.kept)
        frames = np.concatenate([piece[::step].copy() for piece in pieces])
        ubm = _as_stored(train_ubm(frames, settings.gaussians, _UBM_PASSES, seed=conditions.seed, threads=threads))
        return Background(ubm, fit_whiteners(ubm, frames, settings.shrink))

    return SupervectorExtractor(settings, conditions.rate, list(map(fit_background, range(len(settings.streams)))))


class _FormVectors:
    """These are the supervectors of each form of each piece. They can take a gigabyte, so they are in files."""

    def __init__(self, heard: _FormFrames, extractor: SupervectorExtractor, forms: int, threads: int) -> None:
        def embed(job: tuple[int, list[tuple[int, Streams]]]) -> np.ndarray:
            piece_number, kept = job
            return np.array([extractor.embed_frames(streams) for streams in heard.all_forms(piece_number, dict(kept))])

        self._forms = forms
        self._sizes = [background.ubm.means.size for background in extractor.backgrounds]
        self._spools = [FrameSpool() for _ in self._sizes]
        for vectors in spread_map(embed, enumerate(heard.kept), threads, may_fork=True):
            for spool, part in zip(self._spools, np.split(vectors, np.cumsum(self._sizes)[:-1], axis=1)):
                spool.append(part)

    def read(self, stream: int, piece_numbers: np.ndarray) -> np.ndarray:
        """Return one stream's (pieces, forms, size) vectors, for the pieces of these numbers."""
        vectors = np.empty((len(piece_numbers), self._forms, self._sizes[stream]), np.float32)
        for row, piece_number in enumerate(piece_numbers.tolist()):
            vectors[row] = self._spools[stream][piece_number * self._forms : (piece_number + 1) * self._forms]
        return vectors


def _fit_backend(
    vectors: _FormVectors, piece_numbers: np.ndarray, speakers: np.ndarray, settings: SupervectorSettings, threads: int
) -> DampedCosine:
    """Fit to the pieces of these numbers. `speakers` names each one's speaker, or is empty for it."""
    labelled = [speakers == speaker for speaker in np.unique(speakers[speakers != ""])]
    streams = range(len(settings.streams))

    def fit_stream(number: int) -> Damping:
        stream = vectors.read(number, piece_numbers)
        if settings.label_weight:  # what tells speakers apart is to be damped less than what varies within one
            centre = stream.mean(axis=(0, 1))
            for own in labelled:
                stream[own] -= np.float32(settings.label_weight) * (stream[own].mean(axis=(0, 1)) - centre)
        return Damping.fit(stream.reshape(-1, stream.shape[-1]), settings.rank)

    def total(own: np.ndarray) -> np.ndarray:
        return np.concatenate([vectors.read(number, piece_numbers[own]).sum(axis=(0, 1)) for number in streams])

    backend = DampedCosine(list(ordered_map(fit_stream, streams, threads)))
    return backend.with_cohort(map(total, labelled), settings.cohort_rank) if settings.cohort_rank else backend


def train_robust(
    pieces: list[Recording], conditions: Conditions, settings: SupervectorSettings | None = None, *, threads: int = 1,
    with_thresholds: bool = True,
) -> VectorSystem:  # fmt: skip
    """Train a system on supervectors. `pieces` come from sample_pieces, with or without their speakers.

    It is calibrated if `with_thresholds` is set and enough of the speakers are known.
    """
    require_pieces(pieces)
    settings = settings or (ANYWHERE if conditions.anywhere else SupervectorSettings())
    speakers = np.array([piece.speaker for piece in pieces])
    if len(set(speakers) - {""}) < _FEWEST_IN_COHORT:
        settings = replace(settings, cohort_rank=0, label_weight=min(settings.label_weight, _WEIGHT_WITHOUT_COHORT))
    augmentation = Augmentation(conditions, settings.copies)
    heard = _FormFrames(pieces, augmentation, settings, threads)
    extractor = _train_extractor(heard, conditions, settings, threads)
    vectors = _FormVectors(heard, extractor, len(augmentation.numbers), threads)
    del heard  # and with it, its file

    def fitted_to(is_chosen: np.ndarray) -> VectorSystem:
        backend = _fit_backend(vectors, np.flatnonzero(is_chosen), speakers[is_chosen], extractor.settings, threads)
        return VectorSystem(extractor, backend, sign(*(part.centre for part in backend.parts)), augmentation)

    return fit_and_calibrate(pieces, fitted_to, conditions, threads=threads, with_thresholds=with_thresholds)


def train_on_network(
    pieces: list[Recording], network: NetworkExtractor, *, seed: int = 0, threads: int = 1
) -> VectorSystem:
    """Calibrate a network on the speakers of `pieces`. With too few, it is not calibrated at all."""
    ready = network_system(network)
    system = VectorSystem(network, ready.backend, sign(ready.signature), credit=ready.credit)
    if not (found := calibrate(pieces, lambda _: system, folds=1, rate=network.rate, seed=seed, threads=threads)):
        return system
    strangers, calibration = found
    return replace(
        system, signature=sign(ready.signature, strangers.mean), strangers=strangers, calibration=calibration
    )
