"""The loops that enrolment and scoring share, whatever their models."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from sv.errors import SvError, blame
from sv.frontend.normalize import moments
from sv.io.inputs import is_pipe
from sv.io.lists import read_map, read_spk2utt
from sv.io.objects import Value, as_matrix
from sv.io.specifiers import parse_input
from sv.io.tables import Entry, read_entries
from sv.io.trials import Trials
from sv.jobs.batch import Batch

Total = TypeVar("Total", bound=Any)


def refuse_missing(missing: Collection[str], listing: str, noun: str, source: str) -> None:
    """Refuse the keys, if any, that the file `listing` names and `source` lacks."""
    if missing:
        raise SvError(f"{listing}: the {noun} {next(iter(missing))} is not in {source} ({len(missing)} missing in all)")


def wanted_entries(
    batch: Batch, source: str, entries: Iterable[Entry], keys: Iterable[str], listing: str, noun: str
) -> Iterator[Entry]:
    """Yield the entries whose `keys` the file `listing` names. Others are counted, and a missing one is an error."""
    missing = dict.fromkeys(keys)
    for entry in entries:
        if entry.key in missing:
            del missing[entry.key]
            yield entry
        else:
            batch.counts[f"other {noun}s not used"] += 1
    refuse_missing(missing, listing, noun, source)


def owners_of(groups: dict[str, list[str]], listing: str) -> dict[str, list[str]]:
    """Return the speakers of each utterance, given the utterances of each speaker."""
    owners: dict[str, list[str]] = {}
    for speaker, utterances in groups.items():
        for key in utterances:
            if speaker in owners.setdefault(key, []):
                raise SvError(f"{listing}, key {speaker}: lists the utterance {key} twice")
            owners[key].append(speaker)
    if not owners:
        raise SvError(f"{listing}: the list is empty")
    return owners


def sum_by_speaker(
    batch: Batch,
    source: str,
    entries: Iterable[Entry],
    spk2utt: dict[str, list[str]] | str | None,
    function: Callable[[str, Value], Total],
    observe: Callable[[str, Total], None] = lambda key, part: None,
) -> Iterator[tuple[str, Total]]:
    """Yield each speaker's sum of function(key, value), as soon as it is complete. `spk2utt` may be a file.

    Without it, each utterance is a speaker. `observe` is shown each part of a sum, in this process.
    """
    if spk2utt is None:
        yield from batch.map(function, entries)
        return
    listing = spk2utt if isinstance(spk2utt, str) else source
    groups = read_spk2utt(spk2utt) if isinstance(spk2utt, str) else spk2utt
    owners = owners_of(groups, listing)
    left = {speaker: len(keys) for speaker, keys in groups.items()}
    totals = dict[str, Total]()
    for key, part in batch.map(function, wanted_entries(batch, source, entries, owners, listing, "utterance")):
        observe(key, part)
        for speaker in owners[key]:
            totals[speaker] = totals[speaker] + part if speaker in totals else part
            left[speaker] -= 1
            if not left[speaker]:
                batch.counts["speakers"] += 1
                yield speaker, totals.pop(speaker)


def each_model(batch: Batch, source: str, trials: Trials, listing: str, keep: Callable[[int, Value], None]) -> None:
    """Call keep(number, model) for each model that the trials name."""
    numbers = {key: number for number, key in enumerate(trials.models)}
    for entry in wanted_entries(batch, source, read_entries(source), numbers, listing, "model"):
        with blame(entry.source, entry.key):
            keep(numbers[entry.key], entry.load())


def score_trials(
    batch: Batch,
    source: str,
    entries: Iterable[Entry],
    trials: Trials,
    listing: str,
    function: Callable[..., np.ndarray],
    *lookups: Any,
) -> np.ndarray:
    """Return the (trials,) scores, given that function(model numbers, value, *looked up) gives those of one test."""
    scores = np.empty(len(trials))
    rows = trials.by_test
    tests = wanted_entries(batch, source, entries, rows, listing, "utterance")
    for key, values in batch.map(lambda key, *found: function(trials.model_index[rows[key]], *found), tests, *lookups):
        scores[rows[key]] = values
    batch.counts["trials"] = len(trials)
    return scores


def speaker_moments(batch: Batch, source: str, utt2spk: str) -> dict[str, np.ndarray]:
    """Return, for each utterance, the (3, dim) moments of all its speaker's frames."""
    parsed = parse_input(source)
    speakers = read_map(utt2spk, "utterance speaker")
    name = str(parsed.ark or parsed.scp)
    if is_pipe(name) and not name.rstrip().endswith("|"):
        raise SvError("--utt2spk reads the features twice, so they cannot come from a pipe")
    totals: dict[str, np.ndarray] = {}
    for key, own in batch.map(lambda key, value: moments(as_matrix(value)), read_entries(source), noun="measured"):
        if key not in speakers:
            raise SvError(f"{utt2spk}: has no entry for the key {key}")
        total = totals.setdefault(speakers[key], np.zeros_like(own))
        if total.shape != own.shape:
            raise SvError(
                f"{source}, key {key}: has dimension {own.shape[1]}, but its speaker's others have {total.shape[1]}"
            )
        total += own
    return {key: totals[speaker] for key, speaker in speakers.items() if speaker in totals}
