"""The part of a system's file that holds supervectors' or i-vectors' models, and their back end."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sv.augment.conditions import Augmentation, Conditions
from sv.backend.cosine import DampedCosine, WhitenedCosine
from sv.backend.transforms import Damping
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.recordings import IvectorExtractor
from sv.embedding.settings import IvectorSettings, Stream, SupervectorSettings
from sv.embedding.supervector import Background, SupervectorExtractor
from sv.errors import SvError, blame
from sv.gmm.full import FullGmm
from sv.gmm.model import DiagGmm
from sv.io.bundles import Bundle
from sv.system.stored_values import directions, finite_array, with_tuples
from sv.system.vectors import VectorSystem, sign


def _pack_supervectors(system: VectorSystem, extractor: SupervectorExtractor) -> Bundle:
    assert isinstance(system.backend, DampedCosine) and system.augmentation
    offsets = getattr(system.room_extractor, "offsets", None)
    arrays: dict[str, np.ndarray] = {}
    for number, (background, damping) in enumerate(zip(extractor.backgrounds, system.backend.parts)):
        stream = {
            **{name: getattr(background.ubm, name) for name in ("weights", "means", "variances")},
            **asdict(damping),
            "whiteners": background.whiteners,
            "offset": offsets[number] if offsets else np.zeros(background.ubm.dim, np.float32),
        }
        arrays |= {f"{number}.{name}": values for name, values in stream.items()}
    if system.backend.cohort is not None:
        arrays["cohort"] = system.backend.cohort
    settings = {"supervectors": asdict(extractor.settings), "conditions": asdict(system.augmentation.conditions)}
    return Bundle(settings, arrays)


def _check_stream(background: Background, damping: Damping) -> None:
    """Refuse numbers that no training gives."""
    background.ubm.check_values()
    if not np.diagonal(background.whiteners, axis1=1, axis2=2).min() > 0:
        raise SvError("a whitener is singular")
    if not np.einsum("rs,rs->r", damping.axes, damping.axes).max(initial=0) < 1.001:
        raise SvError("a damping axis is longer than 1")
    if not np.linalg.norm(damping.centre) < 1.001:
        raise SvError("the centre of unit vectors is longer than 1")


def _with_streams(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {"streams": tuple(Stream(*row) for row in settings["streams"])}


def _unpack_supervectors(bundle: Bundle) -> VectorSystem:
    def shaped(stream: int, name: str, *shape: int) -> np.ndarray:
        return finite_array(bundle, f"{stream}.{name}").reshape(shape)

    settings = SupervectorSettings(**_with_streams(bundle.settings["supervectors"]))
    conditions = Conditions(**with_tuples(bundle.settings["conditions"]))
    backgrounds = []
    dampings = []
    offsets = []
    count = settings.gaussians
    for number, stream in enumerate(settings.streams):
        dim = stream.cepstra + stream.deltas
        means, variances = (shaped(number, name, count, dim) for name in ("means", "variances"))
        ubm = DiagGmm(shaped(number, "weights", count), means, variances)
        backgrounds.append(Background(ubm, shaped(number, "whiteners", count, dim, dim)))
        dampings.append(Damping(shaped(number, "centre", count * dim), shaped(number, "axes", -1, count * dim)))
        offsets.append(shaped(number, "offset", dim))
        with blame(f"the system is damaged in stream {number}"):
            _check_stream(backgrounds[-1], dampings[-1])
    extractor = SupervectorExtractor(settings, conditions.rate, backgrounds)
    _ = extractor.streams  # settings that make no front end are this file's fault, not the first recording's
    return VectorSystem(
        extractor,
        DampedCosine(dampings, directions(bundle, "cohort", extractor.size)),
        signature=sign(*(damping.centre for damping in dampings)),
        augmentation=Augmentation(conditions, settings.copies),
        room_extractor=replace(extractor, offsets=offsets) if any(offset.any() for offset in offsets) else None,
    )


def _pack_ivectors(system: VectorSystem, extractor: IvectorExtractor) -> Bundle:
    """The extractor's weights and precisions are its UBM's."""
    model = extractor.model
    assert isinstance(system.backend, WhitenedCosine) and system.augmentation and model.ubm
    settings = {
        "ivectors": asdict(extractor.settings),
        "prior_offset": model.prior_offset,
        "conditions": asdict(system.augmentation.conditions),
    }
    arrays = asdict(model.ubm) | {"projections": model.projections, "whitening": system.backend.whitening}
    return Bundle(settings, arrays)


def _unpack_ivectors(bundle: Bundle) -> VectorSystem:
    settings = IvectorSettings(**_with_streams(bundle.settings["ivectors"]))
    conditions = Conditions(**with_tuples(bundle.settings["conditions"]))
    (stream,) = settings.streams
    ubm = FullGmm(*(finite_array(bundle, name, np.float64) for name in ("weights", "means", "precisions")))
    projections = finite_array(bundle, "projections").reshape(
        settings.gaussians, stream.cepstra + stream.deltas, settings.rank
    )
    model = IvectorModel(projections, ubm.precisions, ubm.weights, float(bundle.settings["prior_offset"]), ubm)
    extractor = IvectorExtractor(settings, conditions.rate, model)
    _ = extractor.streams, model.factors  # faults in these are this file's, not the first recording's
    backend = WhitenedCosine(whitening=finite_array(bundle, "whitening").reshape(settings.rank, settings.rank + 1))
    return VectorSystem(extractor, backend, sign(backend.whitening), Augmentation(conditions, settings.copies))


def pack(system: VectorSystem) -> Bundle:
    """Return the settings and arrays of a system whose extractor is not a network."""
    if isinstance(system.extractor, IvectorExtractor):
        return _pack_ivectors(system, system.extractor)
    assert isinstance(system.extractor, SupervectorExtractor)
    return _pack_supervectors(system, system.extractor)


def unpack(bundle: Bundle) -> VectorSystem:
    """Return the system that pack stored."""
    return _unpack_ivectors(bundle) if "ivectors" in bundle.settings else _unpack_supervectors(bundle)
