"""Adapting a system to the place in which its tests are heard: its room, its noise and its channel."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sv.embedding.ivector.recordings import IvectorExtractor
from sv.embedding.supervector import SupervectorExtractor
from sv.errors import SvError
from sv.io.audio import Audio
from sv.jobs.batch import Batch
from sv.parallel import ordered_map
from sv.system.speech import listen
from sv.system.vectors import Locals, VectorSystem

_PIECE_SECONDS = 6  # one long recording of several people counts as many
_FULL_VOICES = 12  # fewer are trusted less
_SAME_VOICE = 0.5  # a network's cosine
_SAME_IVECTOR_VOICE = 0.2  # i-vectors of one person are less alike
# For a network, a dozen voices err about as much as the prediction from a recording's traits does. A place moves
# supervectors much further, and less predictably.
_NETWORK_TRUST = 0.5
_SUPERVECTOR_TRUST = 1.0


def _meet_locals(system: VectorSystem, recordings: list[np.ndarray], threads: int) -> Locals:
    def hear(piece: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        speech = listen(system, Audio(piece, system.rate))
        if speech.shortage:
            return None
        return system.backend.prepare_test(system.embed_test(speech.samples)), system.traits(speech.samples)

    length = _PIECE_SECONDS * system.rate
    pieces = (piece for samples in recordings for piece in np.array_split(samples, -(-len(samples) // length)))
    heard = [each for each in ordered_map(hear, pieces, threads) if each]
    if not heard:
        raise SvError(f"no {_PIECE_SECONDS} s of the room's recordings hold enough speech")
    vectors, traits = map(np.array, zip(*heard))
    if isinstance(system.extractor, SupervectorExtractor):  # within one place it cannot tell who is who
        trust = _SUPERVECTOR_TRUST
        shares = np.ones(len(vectors), np.float32)
    else:
        # Each voice counts once, so that an enrolled person who talks a lot is not locked out.
        trust = _NETWORK_TRUST
        same_voice = _SAME_IVECTOR_VOICE if isinstance(system.extractor, IvectorExtractor) else _SAME_VOICE
        shares = np.array([1 / np.sum(vectors @ vector > same_voice) for vector in vectors], np.float32)
    voices = float(shares.sum())
    return Locals(shares @ vectors / voices, shares @ traits / voices, trust * min(voices / _FULL_VOICES, 1))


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
    batch.notes.append(f"{sum(speech.seconds for speech in found):.1f} s of speech")
    extractor = system.extractor
    if isinstance(extractor, SupervectorExtractor):
        system = replace(system, room_extractor=extractor.adapted([extractor.streams(each) for each in recordings]))
        if not system.strangers:
            return system
    return replace(system, room_locals=_meet_locals(system, recordings, batch.threads))
