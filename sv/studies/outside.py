"""Other people's scorers and enhancers, which join a recipe as shell commands."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sv.errors import SvError, blame
from sv.io.audio import Audio, encode_wav, to_pcm16
from sv.io.datadir import DataDir
from sv.io.folders import find_recordings
from sv.io.inputs import files_named
from sv.io.objects import load
from sv.io.outputs import Outputs
from sv.io.trial_lists import read_scores
from sv.io.trials import Trials, scores_for
from sv.io.wav_folders import file_name

_BATCH_BYTES = 1 << 25  # of an enhancer's input at one call: 17 minutes at 16 kHz
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)


@dataclass(frozen=True)
class Program:
    """A program is a shell command that runs in `folder`. Messages call it `title`, such as "the scorer ecapa"."""

    title: str
    command: str
    folder: str

    def _bash(self, script: str, *arguments: str, is_quiet: bool = False) -> subprocess.CompletedProcess[bytes]:
        # The user's own `python` or `score` must come before the recipe's.
        path = os.pathsep.join(filter(None, [os.environ.get("SV_CALLERS_PATH"), os.environ["PATH"]]))
        words = ["bash", "-o", "pipefail", "-c", script, "bash", *arguments]
        environment = os.environ | {"PATH": path}
        return subprocess.run(
            words, cwd=self.folder, env=environment, stdin=subprocess.DEVNULL, capture_output=is_quiet
        )

    def __call__(self, *paths: str) -> None:
        """Run it, with these paths as its last arguments."""
        if status := self._bash(f'{self.command.rstrip()} "$@"', *map(os.path.abspath, paths)).returncode:
            raise SvError(f"{self.title} failed with status {status}")

    def files(self) -> list[str]:
        """Return the program and the files among its words, whose changes change it. Refuse what cannot run."""
        try:
            words = shlex.split(self.command)
        except ValueError as error:
            raise SvError(f"{self.title} is no shell command: {str(error).lower()}") from None
        first = next((word for word in words if not _ASSIGNMENT.fullmatch(word)), "")
        found = self._bash('command -v -- "$1"', os.path.expanduser(os.path.expandvars(first)), is_quiet=True)
        if found.returncode and not first.startswith("("):
            raise SvError(f"{self.title}: {first or 'nothing'} is not a program that can be run")
        folder = os.path.join(self.folder, os.path.expanduser(words[1])) if first == "cd" and words[1:] else self.folder
        values = [word.partition("=")[2] for word in words]
        # A quoted word may be a script in turn, as after bash -c.
        commands = [shlex.join([os.fsdecode(found.stdout).strip(), *values]), self.command, *words]
        paths = (path for command in commands for path in files_named(f"{command} |", folder))
        return list(dict.fromkeys(map(os.path.abspath, paths)))


def _enrolment_directory(files: dict[str, str], models: dict[str, list[str]]) -> DataDir:
    """Make each model a speaker. In Kaldi an utterance has one speaker, so one that enrols again gets another key."""
    data = DataDir("", {}, {})
    for model, keys in models.items():
        for key in keys:
            own_key = f"{model}-{key}" if key in data.recordings else key
            data.recordings[own_key] = files[key]
            data.utt2spk[own_key] = model
    return data


def run_scorer(
    scorer: Program, trials: Trials, models: dict[str, list[str]], *, enrolment: dict[str, str], tests: dict[str, str],
    scratch: str,
) -> np.ndarray:  # fmt: skip
    """Return the scorer's score for each trial. `enrolment` and `tests` give each utterance's WAV file.

    The trials go without their labels, and each test is its own speaker. Its lists are put in a folder below `scratch`.
    """
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        paths = {name: f"{folder}/{name}" for name in ("enrol", "test", "trials", "scores")}
        test_data = DataDir("", {key: tests[key] for key in trials.tests}, {key: key for key in trials.tests})
        with Outputs() as outputs:
            _enrolment_directory(enrolment, models).write(outputs, paths["enrol"])
            test_data.write(outputs, paths["test"])
            outputs.write(paths["trials"], "".join(f"{trials.name(row)}\n" for row in range(len(trials))))
        scorer(*paths.values())
        if not os.path.isfile(paths["scores"]) or not os.path.getsize(paths["scores"]):
            raise SvError(f"{scorer.title} wrote no scores to its last argument")
        with blame(scorer.title):
            return scores_for(trials, read_scores(paths["scores"]))


def _read_enhanced(enhancer: Program, folder: str, rates: dict[str, int]) -> Iterator[tuple[str, Audio]]:
    written = {path.stem: os.path.join(folder, path) for path in find_recordings(folder)}
    stems = {key: Path(file_name(key)).stem for key in rates}
    if missing := [key for key, stem in stems.items() if stem not in written]:
        raise SvError(
            f"{enhancer.title} left out {file_name(missing[0])} ({len(missing)} of {len(rates)} files are missing)"
        )
    for key, stem in stems.items():
        with blame(enhancer.title, key):
            audio, _ = to_pcm16(load(written[stem], Audio).mono(0).resampled(rates[key]))
            if audio.samples.min() == audio.samples.max():
                raise SvError("nothing but silence is left")
        yield key, audio


def run_enhancer(
    enhancer: Program, utterances: Iterable[tuple[str, Audio]], scratch: str
) -> Iterator[tuple[str, Audio]]:
    """Yield each 16-bit utterance as the enhancer leaves it: its first channel, in 16 bits, and at the old rate.

    The enhancer gets the files in batches, in a folder below `scratch`, so that the disk holds few of them twice.
    """
    waiting = iter(utterances)
    while True:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            source = f"{folder}/in"
            target = f"{folder}/out"
            os.mkdir(source)
            os.mkdir(target)
            rates = {}
            size = 0
            for key, audio in waiting:
                rates[key] = audio.rate
                size += Path(source, file_name(key)).write_bytes(encode_wav(audio))
                if size >= _BATCH_BYTES:
                    break
            if not rates:
                return
            enhancer(source, target)
            yield from _read_enhanced(enhancer, target, rates)
