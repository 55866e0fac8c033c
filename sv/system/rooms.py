"""Adapting a system to the place in which its tests are heard: its room, its noise and its channel."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sv.embedding.supervector import SupervectorExtractor
from sv.errors import SvError
from sv.io.audio import Audio, equal_parts
from sv.jobs.batch import Batch
from sv.parallel import ordered_map
from sv.system.speech import listen
from sv.system.vectors import Bystanders, VectorSystem

_PART_SECONDS = 6  # one long recording of several people counts as many
_FULL_VOICES = 12  # fewer are trusted less
# Where voices can be told apart, a dozen err about as much as the prediction from a recording's traits does. Where they
# cannot, the place moves the vectors much further, and less predictably.
_PARTIAL_TRUST = 0.5


def _voice_shares(vectors: np.ndarray, same_voice_cosine: float) -> np.ndarray:
    """Weigh (count, size) vectors so that each voice counts once, or one who talks a lot would be locked out."""
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.array([1 / np.sum(units @ unit > same_voice_cosine) for unit in units], np.float32)


def _meet_bystanders(system: VectorSystem, recordings: list[np.ndarray], threads: int) -> Bystanders:
    def hear(part: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        speech = listen(system, Audio(part, system.rate))
        if speech.shortage:
            return None
        return system.backend.prepare_test(system.embed_test(speech.samples)), system.traits(speech.samples)

    parts = (part for samples in recordings for part in equal_parts(samples, _PART_SECONDS * system.rate))
    heard = [each for each in ordered_map(hear, parts, threads) if each]
    if not heard:
        raise SvError(f"no {_PART_SECONDS} s of the room's recordings hold enough speech")
    vectors, traits = map(np.array, zip(*heard))
    if system.extractor.same_voice_cosine is None:
        trust = 1.0
        shares = np.ones(len(vectors), np.float32)
    else:
        trust = _PARTIAL_TRUST
        shares = _voice_shares(vectors, system.extractor.same_voice_cosine)
    voices = float(shares.sum())
    return Bystanders(shares @ vectors / voices, shares @ traits / voices, trust * min(voices / _FULL_VOICES, 1))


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
    return replace(system, bystanders=_meet_bystanders(system, recordings, batch.threads))
