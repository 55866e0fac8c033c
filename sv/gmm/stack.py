"""Checking that speakers' models come from a UBM, and gathering them for scoring."""

import numpy as np

from sv.errors import SvError
from sv.gmm import lineage
from sv.gmm.model import DiagGmm

_TOLERANCE = 1e-4  # relative; allows for Kaldi's text form
_COMPARED_GAUSSIANS = 64


def _keeps_the_order(model: DiagGmm, ubm: DiagGmm) -> bool:
    """Tell whether most of the model's heaviest Gaussians lie nearest to the UBM's of the same number."""
    heaviest = np.argsort(-ubm.weights)[:_COMPARED_GAUSSIANS]
    nearest = [((model.means[own] - ubm.means) ** 2 / ubm.variances[own]).sum(axis=1).argmin() for own in heaviest]
    return bool(np.mean(nearest == heaviest) >= 0.5)


class ModelCheck:
    """A check refuses models that do not come from `ubm`. Unless `adapted`, only their means may differ from its.

    A model that does not know its UBM is judged by what it holds. With `any_parent`, its descent is not asked about.
    """

    def __init__(self, ubm: DiagGmm, *, adapted: bool = False, any_parent: bool = False) -> None:
        self._ubm = ubm
        self._adapted = adapted
        self._any_parent = any_parent
        self._previous: DiagGmm | None = None

    def __call__(self, model: DiagGmm) -> None:
        """Refuse one model if it is not the UBM's."""
        ubm = self._ubm
        if model.means.shape != ubm.means.shape:
            raise SvError(f"the model is {model.num_gauss} x {model.dim}, but the UBM is {ubm.num_gauss} x {ubm.dim}")
        parent = b"" if self._any_parent else model.parent
        if lineage.differ(parent, ubm.fingerprint):
            raise SvError("the model comes from another UBM (after ame-adapt, use the UBM that it wrote)")
        if parent and self._adapted:
            return
        changed = [
            name
            for name in ("weights", "variances")
            if (abs(getattr(model, name) - getattr(ubm, name)) > _TOLERANCE * getattr(ubm, name)).any()
        ]
        if changed and not self._adapted:
            cause = "scoring needs --adapted" if parent else "it comes from another UBM, unless those were adapted"
            raise SvError(f"its {' and '.join(changed)} are not the UBM's, so {cause}")
        if changed and not self._any_parent:
            self._check_adaptation(model, changed)

    def _check_adaptation(self, model: DiagGmm, changed: list[str]) -> None:
        previous = self._previous
        self._previous = model
        if previous is None:
            if not _keeps_the_order(model, self._ubm):
                raise SvError("its Gaussians are not the UBM's, so it comes from another UBM")
        elif not np.array_equal(model.means, previous.means):
            for name in changed:
                if np.array_equal(getattr(model, name), getattr(previous, name)):
                    raise SvError(f"it shares its {name} with the model before it, so both come from another UBM")


class ModelStack:
    """A stack collects a UBM's speaker models in `models`, and holds weights and variances once unless `adapted`."""

    def __init__(self, ubm: DiagGmm, count: int, *, adapted: bool = False, any_parent: bool = False) -> None:
        self._check = ModelCheck(ubm, adapted=adapted, any_parent=any_parent)
        self._adapted = adapted
        shared = ubm.stacked()
        copies = count if adapted else 1
        means = np.empty((count, *ubm.means.shape), np.float32)
        self.models = DiagGmm(shared.weights.repeat(copies, axis=0), means, shared.variances.repeat(copies, axis=0))

    def put(self, number: int, model: DiagGmm) -> None:
        """Check a model, and give it this place in the stack."""
        self._check(model)
        self.models.means[number] = model.means
        if self._adapted:
            self.models.weights[number] = model.weights
            self.models.variances[number] = model.variances
