"""Finding the recordings behind a user's own trial list, whose keys the results keep."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from sv.errors import SvError, blame
from sv.io.datadir import DataDir, Segment
from sv.io.folders import listed_key
from sv.io.trials import Trials
from sv.studies.days import recording_days
from sv.studies.experiment import Experiment, count_speech, training_sample
from sv.studies.overlap import sources
from sv.studies.people import Sides, trial_speakers

_MOST_CONTRADICTED = 0.01  # the share of either kind of trial whose label may go against the corpus's speakers


class Index:
    """An index finds a corpus's utterances by the names that lists use: a key, a path with any suffix, or a stem."""

    def __init__(self, data: DataDir) -> None:
        self.data = data
        self.spk2utt = data.spk2utt
        self._keys: dict[str, set[str]] = {}
        for key in data.utt2spk:
            path = "" if data.segments else data.recordings[key]
            for name in (key, path, PurePath(path).name):
                self._keys.setdefault(listed_key(name), set()).add(key)

    def find(self, name: str) -> str | None:
        """Return the key of the utterance that a name means, if there is one."""
        if name in self.data.utt2spk:
            return name
        keys = sorted(self._keys.get(listed_key(name), ()))
        if len(keys) > 1:
            raise SvError(f"{name} could be {keys[0]} or {keys[1]} in {self.data.name}")
        return keys[0] if keys else None


class _Speech:
    """This gathers the utterances that the trials use, under the list's own names."""

    def __init__(self, name: str) -> None:
        self._data = DataDir(name, {}, {})
        self._is_cut = False

    def add(self, name: str, index: Index, role: str) -> None:
        """Add an utterance. NIST's side b of a recording is its second channel, unless the corpus has it apart."""
        source = index.data
        key = index.find(name)
        is_side_b = not key and name.endswith("-b")
        key = key or index.find(name.removesuffix("-b"))
        if not key:
            raise SvError(f"the {role} {name} is not in {source.name}")
        segment = source.segments.get(key, Segment(key, 0, -1))
        location = source.recordings[segment.recording]
        segment = segment._replace(recording=segment.recording if source.segments else name)
        segment = segment._replace(channel=1) if is_side_b else segment
        is_same_file = self._data.recordings.setdefault(segment.recording, location) == location
        if not is_same_file or self._data.segments.setdefault(name, segment) != segment:
            raise SvError(f"{name} is one recording in --corpus, and another in --enrolment")
        self._is_cut |= is_side_b or bool(source.segments)
        speaker = self._data.utt2spk[name] = source.utt2spk[key]
        if speaker in source.spk2gender:
            self._data.spk2gender[speaker] = source.spk2gender[speaker]

    def data(self) -> DataDir:
        """Return what was added. It has segments only if it needs them, and genders only if all are known."""
        data = self._data
        genders = data.spk2gender if len(data.spk2gender) == len(data.spk2utt) else {}
        return replace(data, segments=data.segments if self._is_cut else {}, spk2gender=genders)


def _enrolment_of(model: str, index: Index, tested: set[str | None]) -> list[str]:
    """Return a model's utterances: all of a speaker's that are no test, or else the one that it is named for."""
    keys = index.spk2utt.get(model)
    if keys and keys != [model]:
        if untested := [key for key in keys if key not in tested]:
            return untested
        raise SvError(f"every recording of the speaker {model} is a test, so none can enrol; give --enrolment")
    if index.find(model) or index.find(model.removesuffix("-b")):
        return [model]
    raise SvError(f"the model {model} is no speaker or utterance of {index.data.name}; give --enrolment")


def _agrees(sides: Sides, is_target: np.ndarray) -> bool:
    """Tell whether nontarget trials are, but for a few, between different people."""
    return bool(np.mean(sides.models[~is_target] == sides.tests[~is_target]) <= _MOST_CONTRADICTED)


def _has_one_name_each(speech: DataDir, trials: Trials, models: dict[str, list[str]]) -> bool:
    """Tell whether target trials stay within a speaker's name, as they do not where the "speakers" are sessions."""
    enrolled = np.array([speech.utt2spk[models[model][0]] for model in trials.models])[trials.model_index]
    tested = np.array([speech.utt2spk[test] for test in trials.tests])[trials.test_index]
    return bool(np.mean((enrolled != tested)[trials.labels()]) <= _MOST_CONTRADICTED)


def _name_speakers(speech: DataDir, trials: Trials, models: dict[str, list[str]]) -> tuple[DataDir, str]:
    """Give speech without speakers those that the trials show, since intervals resample people. Say how, too."""
    try:
        sides = trial_speakers(trials)
        how = "The corpus does not tell them, so they are worked out from the trials' keys and labels."
    except SvError:
        sides = trial_speakers(trials, {key: key for key in speech.utt2spk})
        how = "Only target trials show who is who, so a person may count as several, and intervals may be too narrow."
    model_people = dict(zip(trials.model_index.tolist(), sides.models.tolist()))
    people = {key: model_people[number] for number, model in enumerate(trials.models) for key in models[model]}
    people |= {trials.tests[number]: person for number, person in zip(trials.test_index.tolist(), sides.tests.tolist())}
    return replace(speech, utt2spk={key: f"person{people[key]}" for key in speech.utt2spk}, spk2gender={}), how


def _describe_days(speech: DataDir, trials: Trials, models: dict[str, list[str]]) -> str:
    days = recording_days(speech)
    source = sources(speech)
    counts = Counter[str]()
    for row in np.flatnonzero(trials.labels()):
        test = trials.tests[trials.test_index[row]]
        enrolled = models[trials.models[trials.model_index[row]]]
        counts["itself"] += any(source[key] == source[test] for key in enrolled)
        counts["apart"] += test in days and all(days.get(key, days[test]) != days[test] for key in enrolled)
    apart = f"By the folders, {counts['apart']:,} of {trials.labels().sum():,} target trials span two recording days."
    itself = f" {counts['itself']:,} test a recording that their model enrolled on, which flatters every system."
    return (apart if days else "The folders do not tell recording days apart.") + itself * bool(counts["itself"])


def _choose_training(corpus: DataDir | None, speech: DataDir, tests: set[str]) -> tuple[DataDir, str]:
    """Take the speakers of `corpus` who are in no trial or, failing them, the enrolment speech that is no test."""
    tried = set(speech.utt2spk.values())
    if corpus and (others := [key for key, speaker in corpus.utt2spk.items() if speaker not in tried]):
        return corpus.subset(others), "the corpus's speakers who are in no trial"
    return speech.subset(key for key in speech.utt2spk if key not in tests), "enrolment speech that is no test"


def own_experiment(
    corpus: DataDir, trials: Trials, enrolment: DataDir | dict[str, list[str]] | None, training: DataDir | None, *,
    listing: str, seed: int,
) -> Experiment:  # fmt: skip
    """Find the speech for labelled trials, which come from the file `listing`.

    `enrolment` is a second corpus that has the models, or each model's utterances in `corpus`.
    """
    index = Index(corpus)
    enrolment_index = Index(enrolment) if isinstance(enrolment, DataDir) else index
    gathered = _Speech(corpus.name)
    models = {}
    with blame(listing):
        labels = trials.labels()
        for test in trials.tests:
            gathered.add(test, index, "test")
        tested = {index.find(test) for test in trials.tests}
        for model in trials.models:
            if isinstance(enrolment, dict) and model not in enrolment:
                raise SvError(f"the model {model} is not in --enrolment")
            listed = enrolment[model] if isinstance(enrolment, dict) else None
            models[model] = listed or _enrolment_of(model, enrolment_index, tested)
            for key in models[model]:
                gathered.add(key, enrolment_index, "enrolment utterance")
        speech = gathered.data()
        has_speakers = _agrees(trial_speakers(trials, speech.utt2spk), labels)
    has_speakers &= any(len(keys) > 1 for keys in speech.spk2utt.values())
    days = _describe_days(speech, trials, models)
    notes = {"Trials": f"The user's own, {listing}: {len(models):,} models and {len(trials.tests):,} tests. {days}"}
    if not has_speakers:
        speech, notes["Speakers"] = _name_speakers(speech, trials, models)
    names_are_people = has_speakers and _has_one_name_each(speech, trials, models)
    is_unknown = bool(training) and not names_are_people
    source = "from --train"
    if not training:
        training, source = _choose_training(corpus if names_are_people else None, speech, set(trials.tests))
    training = training_sample(training, seed)
    heard = len(set(training.spk2utt) & set(speech.spk2utt))
    notes["Strangers"] = f"The recipe's training heard {heard or 'none'} of the trials' speakers, going by their names."
    if is_unknown:
        notes["Strangers"] = "The corpus's names are not people's, so they cannot tell whom training heard."
    notes["Training speech"] = f"{count_speech(training)}: {source}." if training.utt2spk else "None."
    rows = zip(trials.model_index.tolist(), trials.test_index.tolist(), labels.tolist())
    listed_trials = sorted((trials.models[model], trials.tests[test], label) for model, test, label in rows)
    return Experiment(speech, models, listed_trials, training, notes)
