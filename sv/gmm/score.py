"""The mean log-likelihood ratio per frame, for many models at once."""

import numpy as np

from sv import limits
from sv.errors import SvError, require_count
from sv.gmm import lineage
from sv.gmm.model import DiagGmm
from sv.native.loader import LANES, Kernels, aligned, round_up

_kernels = Kernels("sv.gmm.kernels")
_PAIRS_PER_CHUNK = 4096


def _float32(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def select_gaussians(gmm: DiagGmm, frames: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return checked frames' (frames, top) best Gaussians, their log posteriors, and the centred rows [1, x, x*x]."""
    terms, pitch = gmm.coefficients.shape
    count = len(frames)
    expanded = np.empty((count + 4, terms), np.float32)
    chosen = np.empty((count, top), np.int32)
    posteriors = np.zeros(count * top + LANES, np.float32)
    _kernels.select(
        frames=frames,
        count=count,
        dim=gmm.dim,
        centre=gmm.centre,
        coefficients=gmm.coefficients,
        terms=terms,
        pitch=pitch,
        gaussians=gmm.num_gauss,
        top=top,
        work=aligned(32, pitch),
        expanded=expanded,
        chosen=chosen,
        densities=posteriors,
    )
    return chosen, posteriors[:-LANES].reshape(count, top), expanded


def _pack_differences(ubm: DiagGmm, models: DiagGmm) -> np.ndarray:
    """Return the coefficients that take [1, x, x*x] to each model's log density less the UBM's.

    They are (blocks, G, terms, LANES), with a model in each lane. Models with the UBM's variances need no x*x terms.
    """
    count, gaussians, dim = models.means.shape
    offsets = np.empty((count, gaussians))
    offsets[:] = np.log(np.maximum(models.weights, 1e-30) / np.maximum(ubm.weights, 1e-30))
    has_ubm_variances = len(models.variances) == 1 and np.array_equal(models.variances[0], ubm.variances)
    if not has_ubm_variances:
        offsets -= 0.5 * np.log(models.variances / ubm.variances).sum(axis=-1)
    terms = dim + 1 if has_ubm_variances else 2 * dim + 1
    bank = aligned(round_up(count) // LANES, gaussians, terms, LANES)
    bank[-1] = 0
    _kernels.pack_differences(
        means=_float32(models.means),
        precisions=_float32(1 / models.variances),
        precision_step=gaussians * dim if len(models.variances) > 1 else 0,
        offsets=offsets,
        models=count,
        gaussians=gaussians,
        dim=dim,
        centre=ubm.centre,
        ubm_means=_float32(ubm.means),
        ubm_precisions=_float32(1 / ubm.variances),
        used=terms,
        bank=bank,
    )
    return bank


class Scorer:
    """A scorer gives the mean over frames of log p(x | model) - log p(x | UBM), for a stack of models.

    Both likelihoods use only the UBM's `top` best Gaussians for each frame, or with 0 all of them.
    """

    def __init__(self, ubm: DiagGmm, models: DiagGmm, *, top: int = 5) -> None:
        ubm.check_single()
        ubm.check_values()
        if models.means.ndim != 3:
            raise SvError("the models must be a stack; DiagGmm.stacked makes a stack of one")
        if models.parent and lineage.differ(models.parent, ubm.fingerprint):
            raise SvError("the model comes from another UBM")
        require_count("top", top, 0, limits.GAUSSIANS)
        self._ubm = ubm
        self._top = min(top or ubm.num_gauss, ubm.num_gauss)
        self._count, gaussians, dim = models.means.shape
        if (gaussians, dim) != ubm.means.shape:
            raise SvError(f"the models are {gaussians} x {dim}, but the UBM is {ubm.num_gauss} x {ubm.dim}")
        self._bank = _pack_differences(ubm, models)

    def __call__(self, features: np.ndarray, models: np.ndarray | None = None) -> np.ndarray:
        """Return the score of (frames, D) features on each of the models with these numbers, or on all."""
        ubm = self._ubm
        top = self._top
        frames = ubm.check_features(features)
        models = np.arange(self._count) if models is None else np.asarray(models)
        if models.dtype.kind not in "iu" or not 0 <= models.min(initial=0) <= models.max(initial=0) < self._count:
            raise SvError(f"the model numbers must be whole numbers from 0 to {self._count - 1}")
        touched = np.zeros(len(self._bank), bool)
        touched[models // LANES] = True
        blocks = np.flatnonzero(touched).astype(np.int32)
        step = max(_PAIRS_PER_CHUNK // top, 16)
        pairs = min(step, len(frames)) * top
        index = np.empty(2 * pairs + ubm.num_gauss + 1, np.int32)
        work = aligned(pairs, LANES)
        totals = np.zeros((len(blocks), LANES))
        for start in range(0, len(frames), step):
            chosen, posteriors, expanded = select_gaussians(ubm, frames[start : start + step], top)
            _kernels.score_blocks(
                expanded=expanded,
                count=len(chosen),
                terms=expanded.shape[1],
                chosen=chosen,
                posteriors=posteriors,
                top=top,
                gaussians=ubm.num_gauss,
                bank=self._bank,
                used=self._bank.shape[2],
                blocks=blocks,
                num_blocks=len(blocks),
                index=index,
                work=work,
                totals=totals,
            )
        scores = totals[np.searchsorted(blocks, models // LANES), models % LANES] / len(frames)
        if not np.abs(scores).max(initial=0) < 1e12:
            raise SvError("the features are not finite, or too large for the model")
        return scores
