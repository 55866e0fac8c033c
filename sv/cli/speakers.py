"""The loops that enrolment and scoring stages share, whatever their models."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import click
import numpy as np

from sv.cli.stage import Run
from sv.errors import SvError, blame
from sv.io.lists import read_spk2utt
from sv.io.objects import Value
from sv.io.tables import Entry, read_entries
from sv.io.trials import Trials

Total = TypeVar("Total", bound=Any)

spk2utt_option = click.option(
    "--spk2utt", metavar="FILE", help="Each speaker's utterances; otherwise each utterance gets a model."
)


def wanted_entries(
    run: Run, source: str, entries: Iterable[Entry], keys: Iterable[str], listing: str, noun: str
) -> Iterator[Entry]:
    """The entries that a list names. Others are counted, and a name with no entry is an error."""
    missing = dict.fromkeys(keys)
    for entry in entries:
        if entry.key in missing:
            del missing[entry.key]
            yield entry
        else:
            run.counts[f"other {noun}s not used"] += 1
    if missing:
        raise SvError(f"{listing}: the {noun} {next(iter(missing))} is not in {source} ({len(missing)} missing in all)")


def sum_by_speaker(
    run: Run,
    source: str,
    entries: Iterable[Entry],
    spk2utt: dict[str, list[str]] | str | None,
    function: Callable[[str, Value], Total],
) -> Iterator[tuple[str, Total]]:
    """Each speaker's sum of function(key, value), as soon as it is complete. `spk2utt` may be a file."""
    if spk2utt is None:
        yield from run.map(function, entries)
        return
    listing, groups = (spk2utt, read_spk2utt(spk2utt)) if isinstance(spk2utt, str) else (source, spk2utt)
    owners: dict[str, list[str]] = {}
    for speaker, utterances in groups.items():
        for key in utterances:
            if speaker in owners.setdefault(key, []):
                raise SvError(f"{listing}, key {speaker}: lists the utterance {key} twice")
            owners[key].append(speaker)
    if not owners:
        raise SvError(f"{listing}: the list is empty")
    left, totals = {speaker: len(keys) for speaker, keys in groups.items()}, dict[str, Total]()
    for key, part in run.map(function, wanted_entries(run, source, entries, owners, listing, "utterance")):
        for speaker in owners[key]:
            totals[speaker] = totals[speaker] + part if speaker in totals else part
            left[speaker] -= 1
            if not left[speaker]:
                run.counts["speakers"] += 1
                yield speaker, totals.pop(speaker)


def each_model(run: Run, source: str, trials: Trials, listing: str, keep: Callable[[int, Value], None]) -> None:
    """Call keep(number, model) for each model that the trials name."""
    numbers = {key: number for number, key in enumerate(trials.models)}
    for entry in wanted_entries(run, source, read_entries(source), numbers, listing, "model"):
        with blame(entry.source, entry.key):
            keep(numbers[entry.key], entry.load())


def score_trials(
    run: Run,
    source: str,
    entries: Iterable[Entry],
    trials: Trials,
    listing: str,
    function: Callable[..., np.ndarray],
    *lookups: Any,
) -> np.ndarray:
    """function(model numbers, value, *looked up) gives the scores of one test."""
    scores, rows = np.empty(len(trials)), trials.by_test
    tests = wanted_entries(run, source, entries, rows, listing, "utterance")
    for key, values in run.map(lambda key, *found: function(trials.model_index[rows[key]], *found), tests, *lookups):
        scores[rows[key]] = values
    run.counts["trials"] = len(trials)
    return scores
