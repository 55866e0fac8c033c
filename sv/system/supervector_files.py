"""The part of a system's file that holds supervectors' models and their back end."""

from dataclasses import asdict, replace

import numpy as np

from sv.augment.conditions import Augmentation, Conditions
from sv.backend.cosine import DampedCosine
from sv.backend.transforms import Damping
from sv.embedding.settings import SupervectorSettings
from sv.embedding.supervector import Background, SupervectorExtractor
from sv.errors import SvError, blame
from sv.gmm.model import DiagGmm
from sv.io.bundles import Bundle
from sv.system.stored_values import directions, finite_array, with_streams, with_tuples
from sv.system.vectors import VectorSystem, sign


def pack(system: VectorSystem) -> Bundle:
    """Return the system's settings, and each stream's arrays under its number."""
    extractor = system.extractor
    assert isinstance(extractor, SupervectorExtractor)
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


def unpack(bundle: Bundle) -> VectorSystem:
    """Return the system that pack stored, without its calibration."""

    def shaped(stream: int, name: str, *shape: int) -> np.ndarray:
        return finite_array(bundle, f"{stream}.{name}").reshape(shape)

    settings = SupervectorSettings(**with_streams(bundle.settings["supervectors"]))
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
