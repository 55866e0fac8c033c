"""The part of a system's file that holds an i-vector extractor and its back end."""

from dataclasses import asdict

import numpy as np

from sv.augment.conditions import Augmentation, Conditions
from sv.backend.cosine import WhitenedCosine
from sv.embedding.ivector.extractor import IvectorExtractor
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.settings import IvectorSettings
from sv.gmm.full import FullGmm
from sv.io.bundles import Bundle
from sv.system.stored_values import finite_array, with_streams, with_tuples
from sv.system.vectors import VectorSystem, sign


def pack(system: VectorSystem) -> Bundle:
    """Return the system's settings and arrays. The extractor's weights and precisions are stored as its UBM's."""
    extractor = system.extractor
    assert isinstance(extractor, IvectorExtractor)
    model = extractor.model
    assert isinstance(system.backend, WhitenedCosine) and system.augmentation and model.ubm
    settings = {
        "ivectors": asdict(extractor.settings),
        "prior_offset": model.prior_offset,
        "conditions": asdict(system.augmentation.conditions),
    }
    arrays = asdict(model.ubm) | {"projections": model.projections, "whitening": system.backend.whitening}
    return Bundle(settings, arrays)


def unpack(bundle: Bundle) -> VectorSystem:
    """Return the system that pack stored, without its calibration."""
    settings = IvectorSettings(**with_streams(bundle.settings["ivectors"]))
    conditions = Conditions(**with_tuples(bundle.settings["conditions"]))
    (stream,) = settings.streams
    ubm = FullGmm(*(finite_array(bundle, name, np.float64) for name in ("weights", "means", "precisions")))
    dim = stream.cepstra + stream.deltas
    projections = finite_array(bundle, "projections").reshape(settings.gaussians, dim, settings.rank)
    model = IvectorModel(projections, ubm.precisions, ubm.weights, float(bundle.settings["prior_offset"]), ubm)
    extractor = IvectorExtractor(settings, conditions.rate, model)
    _ = extractor.streams, model.factors  # faults in these are this file's, not the first recording's
    backend = WhitenedCosine(whitening=finite_array(bundle, "whitening").reshape(settings.rank, settings.rank + 1))
    return VectorSystem(extractor, backend, sign(backend.whitening), Augmentation(conditions, settings.copies))
