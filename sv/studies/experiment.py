"""What the robustness recipe runs on: who trains, who enrols and who is tried, and the folders that say so."""

from dataclasses import dataclass
from itertools import chain, zip_longest

from sv.errors import SvError
from sv.io.datadir import DataDir
from sv.io.lists import format_rows
from sv.io.outputs import Outputs
from sv.io.trials import format_trials
from sv.studies.protocols import Trial, group_by_test, shuffled
from sv.studies.splits import balanced_runs

_MOST_TRAINING_UTTERANCES = 2000


@dataclass
class Experiment:
    """An experiment's `speech` has every utterance that enrols or is tested, and `models` each model's utterances.

    `notes` are headings and sentences for the report, which say how all this was chosen.
    """

    speech: DataDir
    models: dict[str, list[str]]
    trials: list[Trial]
    training: DataDir
    notes: dict[str, str]

    @property
    def tests(self) -> list[str]:
        """Return the utterances that are tested, in byte order."""
        return sorted({test for _, test, _ in self.trials})


@dataclass
class Shard:
    """A shard is one job's models and tests."""

    models: dict[str, list[str]]
    tests: list[str]

    @property
    def enrolled(self) -> list[str]:
        """Return the utterances that enrol."""
        return list(dict.fromkeys(chain.from_iterable(self.models.values())))


def training_sample(data: DataDir, seed: int) -> DataDir:
    """Return as many of the utterances as training takes, drawn from each speaker in turn."""
    spk2utt = data.spk2utt
    by_speaker = (shuffled(spk2utt[speaker], seed, "training") for speaker in shuffled(spk2utt, seed, "trainers"))
    in_turn = [key for keys in zip_longest(*by_speaker) for key in keys if key]
    return data.subset(sorted(in_turn[:_MOST_TRAINING_UTTERANCES]))


def count_speech(data: DataDir) -> str:
    """Say how much a data directory holds."""
    return f"{len(data.utt2spk):,} recordings of {len(data.spk2utt):,} speakers"


def make_shards(experiment: Experiment, most: int, seconds: dict[str, float]) -> list[Shard]:
    """Divide the work into at most that many shards, each with models and tests, and of about equal `seconds`.

    A test that also enrols is in its model's shard, so that one job hears it in both roles.
    """
    by_utterances = sorted((keys, model) for model, keys in experiment.models.items())
    models = [(model, keys) for keys, model in by_utterances]
    enrolled = set(chain.from_iterable(experiment.models.values()))
    tests = experiment.tests
    only_tested = [key for key in tests if key not in enrolled]
    model_seconds = [sum(seconds[key] for key in keys) for _, keys in models]
    for count in range(min(most, len(models), len(tests)), 0, -1):
        shards = [Shard(dict(models[run]), []) for run in balanced_runs(model_seconds, count)]
        homes = {key: shard for shard in shards for key in shard.enrolled}
        runs = balanced_runs([seconds[key] for key in only_tested], min(count, len(only_tested)))
        homes |= {key: shard for shard, run in zip(shards, runs) for key in only_tested[run]}
        for key in tests:
            homes[key].tests.append(key)
        if all(shard.tests for shard in shards):
            return shards
    raise SvError("there are no trials")


def _format_models(models: dict[str, list[str]]) -> str:
    return format_rows({model: " ".join(keys) for model, keys in models.items()})


def write_experiment(outputs: Outputs, folder: str, experiment: Experiment, shards: list[Shard]) -> None:
    """Write the whole experiment below `folder`, and for each shard the data directories enrol/N, test/N and both/N."""
    speech = experiment.speech
    speech.write(outputs, f"{folder}/corpus")
    if experiment.training.utt2spk:
        experiment.training.write(outputs, f"{folder}/background")
    outputs.write(f"{folder}/models", _format_models(experiment.models))
    outputs.write(f"{folder}/trials", format_trials(experiment.trials))
    outputs.write(f"{folder}/notes", "".join(f"{name}: {text}\n" for name, text in experiment.notes.items()))
    by_test = group_by_test(experiment.trials)
    for number, shard in enumerate(shards, 1):
        for name, keys in (("enrol", shard.enrolled), ("test", shard.tests), ("both", shard.enrolled + shard.tests)):
            speech.subset(keys).write(outputs, f"{folder}/{name}/{number}")
        outputs.write(f"{folder}/enrol/{number}.models", _format_models(shard.models))
        trials = (trial for key in shard.tests for trial in by_test[key])
        outputs.write(f"{folder}/test/{number}.trials", format_trials(trials))
