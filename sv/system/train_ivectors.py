"""Training a system on i-vectors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sv.augment.conditions import Augmentation, Conditions
from sv.backend.cosine import WhitenedCosine
from sv.backend.lda import LdaOptions, fit_wccn
from sv.backend.scatter import Scatter
from sv.embedding.ivector.estimate import Estimator, Utterance, batches
from sv.embedding.ivector.extractor import IvectorExtractor, sum_frames
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import accumulate
from sv.embedding.ivector.update import ExtractorOptions, update_extractor
from sv.embedding.settings import IvectorSettings
from sv.embedding.streams import StreamExtractor
from sv.errors import blame
from sv.gmm.full import FullGmm
from sv.gmm.full_train import FullUpdateOptions, full_em_passes
from sv.gmm.train import train_ubm
from sv.io.spool import Spool
from sv.parallel import ordered_map
from sv.system.pieces import Recording, require_pieces
from sv.system.rehearsal import fit_and_calibrate
from sv.system.vectors import VectorSystem, sign

_UBM_FRAMES = 400_000
_FRAMES_PER_GAUSSIAN = 1000  # with fewer, the UBM is made smaller
_DIAGONAL_PASSES = 4
_FULL_PASSES = 3
_EXTRACTOR_PASSES = 5
# These features are far smaller than the logarithms for which Kaldi's absolute floor is meant.
_UBM_OPTIONS = FullUpdateOptions(variance_floor=1e-9, max_condition=1e5)
_EXTRACTOR_OPTIONS = ExtractorOptions(gaussian_min_count=10)
_WCCN_OPTIONS = LdaOptions(total_covariance_factor=0.1, covariance_floor=1e-3)


def _train_full_ubm(forms: Spool[list[np.ndarray]], gaussians: int, seed: int, threads: int) -> FullGmm:
    step = -(-sum(len(form) for piece in forms for form in piece) // _UBM_FRAMES)
    frames = np.concatenate([form[::step].copy() for piece in forms for form in piece])
    gaussians = min(gaussians, max(len(frames) // _FRAMES_PER_GAUSSIAN, 1))
    ubm = FullGmm.of(train_ubm(frames, gaussians, _DIAGONAL_PASSES, seed=seed, threads=threads))
    for trained, _ in full_em_passes(ubm, frames, _FULL_PASSES, _UBM_OPTIONS, threads=threads):
        ubm = trained
    return ubm


def train_on_ivectors(
    pieces: list[Recording], conditions: Conditions, settings: IvectorSettings | None = None, *, threads: int = 1,
    with_thresholds: bool = True,
) -> VectorSystem:  # fmt: skip
    """Train a full UBM, an extractor and WCCN on the pieces and their copies, which are kept in temporary files.

    The arguments are as for train_robust. With little speech, there are fewer Gaussians and dimensions than `settings`
    ask for.
    """
    require_pieces(pieces)
    settings = settings or IvectorSettings()
    augmentation = Augmentation(conditions, settings.copies)
    front_end = StreamExtractor(settings, conditions.rate)

    def frames_of_forms(piece: Recording) -> list[np.ndarray]:
        with blame(f"key {piece.key}"):
            return [front_end(augmentation.form(piece.samples, piece.key, each))[0] for each in augmentation.numbers]

    frames = Spool(ordered_map(frames_of_forms, pieces, threads))
    ubm = _train_full_ubm(frames, settings.gaussians, conditions.seed, threads)
    summed = Spool(ordered_map(lambda forms: [sum_frames(ubm, form) for form in forms], frames, threads))
    start = IvectorModel.initial(ubm, min(settings.rank, len(pieces), ubm.means.size), conditions.seed)
    settings = replace(settings, gaussians=ubm.num_gauss, rank=start.rank)
    # The copies of an unlabelled piece are one voice too.
    voices = np.array([f"speaker {piece.speaker}" if piece.speaker else f"piece {piece.key}" for piece in pieces])

    def fitted_to(is_chosen: np.ndarray) -> VectorSystem:
        """Fit the back end and also the extractor, which treats the speech that trained it unlike a stranger's."""

        def utterances() -> Iterator[Utterance]:
            return (form for forms, is_used in zip(summed, is_chosen) if is_used for form in forms)

        model = start
        for _ in range(_EXTRACTOR_PASSES):
            model = update_extractor(model, accumulate(model, utterances(), threads), _EXTRACTOR_OPTIONS, threads)
        model = replace(model, projections=model.projections.astype(np.float32))
        vectors = np.concatenate(list(ordered_map(Estimator(model), batches(model, utterances()), threads)))
        names, numbers = np.unique(voices[is_chosen], return_inverse=True)
        scatter = Scatter.gather([(vectors, np.repeat(numbers, len(augmentation.numbers)))], len(names))
        backend = WhitenedCosine(whitening=fit_wccn(scatter, _WCCN_OPTIONS))
        extractor = IvectorExtractor(settings, conditions.rate, model)
        return VectorSystem(extractor, backend, sign(backend.whitening), augmentation)

    return fit_and_calibrate(pieces, fitted_to, conditions, threads=threads, with_thresholds=with_thresholds)
