"""Enrolling, scoring and embedding whole tables."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np

from sv.embedding.network import same_fingerprint
from sv.errors import blame
from sv.evaluation.floor import NO_SPEECH_SCORE
from sv.io.audio import Audio
from sv.io.datadir import read_data
from sv.io.objects import Value, expect
from sv.io.recordings import RecordingInput
from sv.io.sources import read_source
from sv.io.trials import Trials
from sv.jobs.batch import Batch
from sv.jobs.speakers import each_model, score_trials, sum_by_speaker
from sv.system.enrolment import Evidence, gather_evidence, make_speaker
from sv.system.speech import ENROLMENT_SECONDS, listen
from sv.system.vectors import VectorSystem

_NAMED_KEYS = 5  # in a note


def embed_table(
    batch: Batch, system: VectorSystem, source: str, audio_input: RecordingInput
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each utterance's key and (size,) vector, before the back end."""
    batch.may_fork = system.may_fork
    entries = audio_input.convert(read_source(source), system.rate)
    return batch.map(lambda key, value: system.embed_test(expect(value, Audio).samples), entries)


def enrol_table(
    batch: Batch, system: VectorSystem, source: str, audio_input: RecordingInput, spk2utt: str | None = None, *,
    keep_going: bool = False,
) -> Iterator[tuple[str, np.ndarray]]:  # fmt: skip
    """Yield each speaker's key and model. Without `spk2utt`, the speakers are a folder's own, or one an utterance.

    An utterance with too little speech is left out and noted. A speaker with too little is refused or, with
    `keep_going`, gets the bare signature as a model, which accepts nobody.
    """
    data = read_data(source) if os.path.isdir(source) else None
    groups = spk2utt or (data.spk2utt if data else None)
    left_out: list[str] = []
    seconds = 0.0

    def note(key: str, part: Evidence) -> None:
        if part.statistics is None:
            left_out.append(key)

    batch.may_fork = system.may_fork
    entries = audio_input.convert(data.entries() if data else read_source(source), system.rate, allow_empty=True)
    for speaker, evidence in sum_by_speaker(batch, source, entries, groups, partial(gather_evidence, system), note):
        if keep_going and evidence.speech_seconds < ENROLMENT_SECONDS:
            batch.counts["speakers with too little speech"] += 1
            yield speaker, system.signature
            continue
        with blame(source, speaker):
            model = make_speaker(system, evidence).model
        seconds += evidence.speech_seconds
        yield speaker, expect(model, np.ndarray)
    batch.notes.append(f"{seconds:.1f} s of speech")
    if left_out:
        shown = " ".join(left_out[:_NAMED_KEYS]) + " ..." * (len(left_out) > _NAMED_KEYS)
        batch.notes.append(f"{len(left_out)} left out for too little speech ({shown})")


def score_table(
    batch: Batch, system: VectorSystem, model_table: str, source: str, trials: Trials, audio_input: RecordingInput, *,
    listing: str = "the trials",
) -> np.ndarray:  # fmt: skip
    """Return each trial's score, which is NO_SPEECH_SCORE where the test or the model had too little speech.

    `listing` is what messages call the trials.
    """
    models: dict[int, np.ndarray] = {}

    def keep(number: int, value: Value) -> None:
        if not (isinstance(value, np.ndarray) and same_fingerprint(value, system.signature)):
            models[number] = system.check_model(value)

    def score(numbers: np.ndarray, value: Value) -> np.ndarray:
        speech = listen(system, value)
        scores = np.full(len(numbers), NO_SPEECH_SCORE)
        if not speech.shortage:
            usable = is_enrolled[numbers]
            scores[usable] = system.score(speech.samples, (models[number] for number in numbers[usable].tolist()))
        return scores

    each_model(batch, model_table, trials, listing, keep)
    is_enrolled = np.isin(np.arange(len(trials.models)), list(models))
    batch.may_fork = system.may_fork
    entries = audio_input.convert(read_source(source), system.rate, allow_empty=True)
    scores = score_trials(batch, source, entries, trials, listing, score)
    is_short = (scores == NO_SPEECH_SCORE) & is_enrolled[trials.model_index]
    batch.counts["tests with too little speech"] = len(np.unique(trials.test_index[is_short]))
    batch.counts["models with too little speech"] = len(trials.models) - len(models)
    return scores
