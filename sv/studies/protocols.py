"""Who trains, who enrols and who is tried against whom. docs/recipes.md states the rules."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sv.errors import SvError
from sv.io.datadir import DataDir, Segment
from sv.io.lists import read_rows
from sv.native.random import derive_seed

Trial = tuple[str, str, bool]  # a model, a test, and whether they are one speaker

_ENROL = 6
_TESTS = 6
_TIMIT_IMPOSTORS = 20
_APASCI_SPEAKERS = 164
_APASCI_TRAINING = 80
_APASCI_ENROL = 10
_ROOM_SECONDS = 60.0
_ROOM_TALKERS = 6
_ROLES = {"train": "train", "ubm": "train", "enrol": "enrol", "enroll": "enrol", "test": "test"}


@dataclass
class Protocol:
    """A protocol's `sets` map names such as f/enrol to utterances. Each group has enrol and test sets, and trials."""

    name: str
    sets: dict[str, list[str]] = field(default_factory=dict)
    trials: dict[str, list[Trial]] = field(default_factory=dict)

    @property
    def groups(self) -> list[str]:
        """Return the groups that are reported, such as f and m."""
        return [group for group in self.trials if group != "dev"]

    def learnt_and_tested(self) -> tuple[set[str], set[str]]:
        """Return the utterances that train or enrol, and those that are tests."""
        tested = {test for trials in self.trials.values() for _, test, _ in trials}
        return {key for keys in self.sets.values() for key in keys} - tested, tested

    def add_group(self, group: str, enrol: list[str], trials: list[Trial]) -> None:
        """Add a group's enrolment and trials, and the test set that those imply."""
        if {is_target for *_, is_target in trials} != {True, False}:
            raise SvError(f"group {group} needs at least two speakers to try, each with two utterances or more")
        self.sets[f"{group}/enrol"] = enrol
        self.sets[f"{group}/test"] = sorted({test for _, test, _ in trials})
        self.trials[group] = trials


def shuffled(keys: Iterable[str], seed: int, purpose: str) -> list[str]:
    """Return keys in an order that depends only on the seed and the purpose."""
    return sorted(keys, key=lambda key: derive_seed(seed, purpose, key))


def group_by_test(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    """Return each test's trials, in their order."""
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        _, test, _ = trial
        groups.setdefault(test, []).append(trial)
    return groups


def all_pairs(
    models: Iterable[str], tests: Iterable[str], data: DataDir, genders: dict[str, str] | None = None
) -> list[Trial]:
    """Try every model on every test, or with `genders` on those of its own gender."""
    models = sorted(models)
    speakers = data.utt2spk
    return [
        (model, test, model == speakers[test])
        for test in tests
        for model in models
        if not genders or genders[model] == genders[speakers[test]]
    ]


def shuffled_by_gender(data: DataDir, seed: int) -> dict[str, list[str]]:
    """Return each gender's speakers in a seeded order. Without genders, the one group is `all`."""
    groups: dict[str, list[str]] = {}
    for speaker in shuffled(data.spk2utt, seed, "speakers"):
        groups.setdefault(data.spk2gender.get(speaker, "all"), []).append(speaker)
    return dict(sorted(groups.items()))


def shuffled_utterances(data: DataDir, seed: int) -> dict[str, list[str]]:
    """Return each speaker's utterances in a seeded order."""
    return {speaker: shuffled(keys, seed, "utterances") for speaker, keys in data.spk2utt.items()}


def _enrol_and_test(speakers: list[str], utterances: dict[str, list[str]]) -> tuple[list[str], list[str]]:
    """Return six utterances of each speaker to enrol and up to six to test, or with fewer than seven, half each."""
    enrol = []
    test = []
    for keys in (utterances[speaker] for speaker in speakers):
        count = _ENROL if len(keys) > _ENROL else (len(keys) + 1) // 2
        enrol += keys[:count]
        test += keys[count : count + _TESTS]
    return enrol, test


def noise_protocol(
    data: DataDir, seed: int, timit_targets: set[str] | None = None, *, open_set: bool = False, dev: bool = False
) -> Protocol:
    """Divide a corpus for the first paper's study, with a group for each gender.

    `timit_targets` are TIMIT's training speakers. In an open set, as always in TIMIT, the impostors are people whom no
    training has heard. `dev` adds a group of the background speakers.
    """
    protocol = Protocol("TIMIT" if timit_targets else "other")
    utterances = shuffled_utterances(data, seed)
    background = []
    for gender, speakers in shuffled_by_gender(data, seed).items():
        others = [speaker for speaker in speakers if speaker not in (timit_targets or ())]
        spare = others[: len(others) // 4]
        others = others[len(others) // 4 :]
        targets = others[::2] if open_set else others
        if timit_targets:
            targets = sorted(set(speakers) & timit_targets)
        enrol, test = _enrol_and_test(targets, utterances)
        if timit_targets:
            pool = [key for speaker in others for key in utterances[speaker]]
            trials = [(data.utt2spk[key], key, True) for key in test]
            trials += [
                (model, key, False) for model in targets for key in shuffled(pool, seed, model)[:_TIMIT_IMPOSTORS]
            ]
        elif open_set:
            trials = [(data.utt2spk[key], key, True) for key in test]
            _, impostors = _enrol_and_test(others[1::2], utterances)
            trials += all_pairs(targets, impostors, data)
        else:
            trials = all_pairs(targets, test, data)
        protocol.add_group(gender, enrol, trials)
        background += spare
    protocol.sets["background"] = [key for speaker in background for key in utterances[speaker]]
    if dev:
        enrol, test = _enrol_and_test(background, utterances)
        protocol.add_group("dev", enrol, all_pairs(background, test, data, data.spk2gender))
    return protocol


def _read_manifest(path: str, data: DataDir) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {"train": [], "enrol": [], "test": []}
    for key, role in read_rows(path, "utterance train|enrol|test"):
        if key not in data.utt2spk:
            raise SvError(f"{path}, key {key}: is not in the corpus")
        if role.lower() not in _ROLES:
            raise SvError(f"{path}, key {key}: {role!r} is not train, enrol or test")
        sets[_ROLES[role.lower()]].append(key)
    train, enrol, test = ({data.utt2spk[key] for key in keys} for keys in sets.values())
    if both := train & (enrol | test):
        raise SvError(f"{path}: the speaker {min(both)} trains the UBM and is in the trials too")
    return sets


def reverb_protocol(data: DataDir, seed: int, manifest: str | None = None) -> Protocol:
    """Divide a corpus for the second paper's study: as the file `manifest` says, or with half the speakers training."""
    utterances = shuffled_utterances(data, seed)
    is_apasci_size = len(utterances) == _APASCI_SPEAKERS and min(map(len, utterances.values())) > _APASCI_ENROL
    if manifest:
        sets = _read_manifest(manifest, data)
    else:
        order = [speaker for speakers in shuffled_by_gender(data, seed).values() for speaker in speakers]
        training = order[1::2][: _APASCI_TRAINING if is_apasci_size else None]
        sets = {"train": [key for speaker in training for key in utterances[speaker]], "enrol": [], "test": []}
        for speaker in set(order) - set(training):
            count = _APASCI_ENROL if is_apasci_size else (len(utterances[speaker]) + 1) // 2
            sets["enrol"] += utterances[speaker][:count]
            sets["test"] += utterances[speaker][count:]
    if not sets["train"]:
        raise SvError("no speaker is left to train the UBM")
    name = "APASCI-sized" if is_apasci_size else "other"
    protocol = Protocol("manifest" if manifest else name, {"all/train": sets["train"]})
    enrolled = {data.utt2spk[key] for key in sets["enrol"]}
    protocol.add_group("all", sets["enrol"], all_pairs(enrolled, sets["test"], data))
    return protocol


def room_sample(training: DataDir, seconds: dict[str, float], seed: int) -> DataDir:
    """Return up to a minute of the training speech, and at most a quarter of it, to be heard in the room."""
    keys = shuffled(training.utt2spk, seed, "room")
    chosen = []
    left = min(_ROOM_SECONDS, sum(seconds[key] for key in keys) / 4)
    for key in keys:
        if seconds[key] <= left:
            chosen.append(key)
            left -= seconds[key]
    if chosen:
        return training.subset(chosen)
    # No whole recording fits, so a few give their beginnings.
    sample = training.subset(keys[: min(max(len(keys) // 4, 1), _ROOM_TALKERS)])
    parts = {key: sample.segments.get(key, Segment(key, 0, -1)) for key in sample.utt2spk}
    sample.segments = {key: part._replace(end=part.start + left / len(parts)) for key, part in parts.items()}
    return sample
