"""Adapting a system to the room in which its tests are heard."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sv.embedding.supervector import SupervectorExtractor
from sv.errors import SvError
from sv.io.audio import Audio
from sv.jobs.batch import Batch
from sv.system.speech import listen
from sv.system.vectors import VectorSystem


def adapt_to_room(system: VectorSystem, heard: Iterable[np.ndarray], batch: Batch | None = None) -> VectorSystem:
    """Return the system for the room in which these samples, of several people, were heard. Models stay valid.

    Recordings with too little speech are left out, and counted in `batch`.
    """
    extractor = system.extractor
    if not isinstance(extractor, SupervectorExtractor):
        raise SvError("only a system on supervectors can be adapted to a room")
    found = [listen(system, Audio(samples, system.rate)) for samples in heard]
    features = [extractor.streams(speech.samples) for speech in found if not speech.shortage]
    if not features:
        raise SvError("none of the room's recordings holds speech")
    if batch:
        batch.counts["left out for too little speech"] = len(found) - len(features)
    return replace(system, room_extractor=extractor.adapted(features))
