"""A recipe's steps, and what each one reads and writes.

A step's outputs are its last word and its --write-* options. Its inputs are the other words that name a step's output,
a file inside one, or an absolute path. A step whose output holds JOB runs once for each shard; in any other step, a
word that holds JOB stands for all the shards in order. `--needs=PATH` names an input that is not on the command line.
"""

import hashlib
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

from sv.errors import SvError
from sv.jobs.array import shell_command

JOB = "\x01"  # as in recipes/steps.sh; no user's path holds it
SCRATCH = "tmp"  # outputs in here may be deleted; they are remade only when another step needs them
_DECORATION = re.compile(r"(--[\w-]+=)?(ark(,t)?:|scp:)?")


@dataclass(eq=False)
class Task:
    number: int
    command: str
    inputs: list[str]
    outputs: list[str]


@dataclass(eq=False)
class Step:
    name: str
    tasks: list[Task]
    needs: list["Step"] = field(default_factory=list)

    @cached_property
    def ancestry(self) -> set["Step"]:
        """This step, and all that it depends on."""
        return {self}.union(*(need.ancestry for need in self.needs))


def _path(word: str) -> str:
    return _DECORATION.sub("", word, count=1)


def _file_name(output: str) -> str:
    """A name for the step's logs and scripts that any runner passes on unharmed."""
    plain = output.replace(JOB, "shard")
    safe = re.sub(r"[^\w.-]|JOB", "_", plain.replace("/", "."), flags=re.ASCII)
    return safe if safe == plain.replace("/", ".") else f"{safe}.{hashlib.sha256(os.fsencode(plain)).hexdigest()[:6]}"


def parse_steps(data: bytes) -> list[list[str]]:
    """Each step is its word count and then its words, all ended by NUL."""
    words, steps, at = os.fsdecode(data).split("\0")[:-1], [], 0
    while at < len(words):
        if not words[at].isdigit() or at + int(words[at]) >= len(words):
            raise SvError("the plan is damaged")
        steps.append(words[at + 1 : at + 1 + int(words[at])])
        at += 1 + int(words[at])
    return steps


class Plan:
    """Only the steps that are asked for, directly or not, are ever built."""

    def __init__(self, declared: list[list[str]], jobs: int) -> None:
        self._jobs = jobs
        self._declared: dict[str, tuple[str, ...]] = {}
        self._steps: dict[tuple[str, ...], Step] = {}
        for words in map(tuple, declared):
            for output in self._outputs(words):
                for path in self._expand(output):
                    if os.path.isabs(path) or ".." in PurePath(path).parts:
                        raise SvError(f"a step's output {path} lies outside the work folder")
                    if self._declared.setdefault(path, words) != words:
                        raise SvError(f"two different steps write {path}")

    @property
    def top_level(self) -> set[str]:
        return {path.partition("/")[0] for path in self._declared}

    @staticmethod
    def _outputs(words: tuple[str, ...]) -> list[str]:
        return [_path(word) for word in (words[-1], *(word for word in words[:-1] if word.startswith("--write-")))]

    def _expand(self, word: str) -> list[str]:
        return [word.replace(JOB, str(number)) for number in range(1, self._jobs + 1)] if JOB in word else [word]

    def producer(self, path: str) -> Step | None:
        while path and path not in self._declared:
            path = path.rpartition("/")[0]
        if not path:
            return None
        words = self._declared[path]
        if words not in self._steps:
            self._steps[words] = self._build(words)
        return self._steps[words]

    def goals(self, paths: list[str]) -> list[Step]:
        """Return the steps that write these paths."""
        steps = []
        for path in paths:
            step = self.producer(os.path.normpath(path))
            if not step:
                raise SvError(f"no step of the plan writes the goal {path}")
            steps.append(step)
        return list(dict.fromkeys(steps))

    def _refuse_if_ours(self, path: str) -> None:
        inside = PurePath(os.path.relpath(os.path.realpath(path)))
        if SCRATCH in inside.parts[:1] or any(str(each) in self._declared for each in (inside, *inside.parents)):
            raise SvError(f"{path}: lies where the recipe writes; move it, or choose another --work")

    def _build(self, words: tuple[str, ...]) -> Step:
        step = Step(_file_name(self._outputs(words)[0]), [])
        for number in range(1, (self._jobs if JOB in words[-1] else 1) + 1):
            own = (
                [word.replace(JOB, str(number)) for word in words]
                if JOB in words[-1]
                else [w for word in words for w in self._expand(word)]
            )
            task = Task(
                number, shell_command([w for w in own if not w.startswith("--needs=")]), [], self._outputs(tuple(own))
            )
            for path in dict.fromkeys(_path(word) for word in own if not word.startswith("--relative-to=")):
                source = None if path in task.outputs else self.producer(path)
                if os.path.isabs(path):
                    self._refuse_if_ours(path)
                if source or os.path.isabs(path):
                    task.inputs.append(path)
                if source and source not in step.needs:
                    step.needs.append(source)
            step.tasks.append(task)
        return step
