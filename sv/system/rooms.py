"""Adapting a system to the place in which its tests are heard: its room, its noise and its channel."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sv.embedding.supervector import SupervectorExtractor
from sv.errors import SvError
from sv.io.audio import Audio
from sv.jobs.batch import Batch
from sv.parallel import ordered_map
from sv.system.speech import listen
from sv.system.vectors import Locals, VectorSystem

_PIECE_SECONDS = 6  # one long recording of several people counts as many
_FULL_PIECES = 12  # fewer are trusted less
# For a network, a dozen voices err about as much as the prediction from a recording's traits does. A place moves
# supervectors much further, and less predictably.
_NETWORK_TRUST = 0.5
_SUPERVECTOR_TRUST = 1.0


def _meet_locals(system: VectorSystem, recordings: list[np.ndarray], trust: float, threads: int) -> Locals:
    def hear(piece: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        speech = listen(system, Audio(piece, system.rate))
        if speech.shortage:
            return None
        return system.backend.prepare_test(system.embed_test(speech.samples)), system.traits(speech.samples)

    length = _PIECE_SECONDS * system.rate
    pieces = (piece for samples in recordings for piece in np.array_split(samples, -(-len(samples) // length)))
    heard = [each for each in ordered_map(hear, pieces, threads) if each]
    if not heard:
        raise SvError("none of the room's recordings holds speech")
    vector, traits = np.mean([each for each, _ in heard], axis=0), np.mean([each for _, each in heard], axis=0)
    return Locals(vector, traits, trust * min(len(heard) / _FULL_PIECES, 1))


def adapt_to_room(system: VectorSystem, heard: Iterable[np.ndarray], batch: Batch | None = None) -> VectorSystem:
    """Return the system for the place in which these samples, of several people, were heard. Models stay valid.

    Supervectors are freed of the place's colour. Any other system, and any that is calibrated, learns how the people
    heard there score. Recordings with too little speech are left out, and counted in `batch`.
    """
    batch = batch or Batch()
    found = [listen(system, Audio(samples, system.rate)) for samples in heard]
    recordings = [speech.samples for speech in found if not speech.shortage]
    if not recordings:
        raise SvError("none of the room's recordings holds speech")
    batch.counts["left out for too little speech"] = len(found) - len(recordings)
    extractor = system.extractor
    trust = _NETWORK_TRUST
    if isinstance(extractor, SupervectorExtractor):
        system = replace(system, room_extractor=extractor.adapted([extractor.streams(each) for each in recordings]))
        if not system.strangers:
            return system
        trust = _SUPERVECTOR_TRUST
    return replace(system, room_locals=_meet_locals(system, recordings, trust, batch.threads))
