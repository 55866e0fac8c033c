"""A recipe's steps, and what each one declares that it reads and writes.

A step is a command whose paths are marked. A mark stands just before a path, which runs to the end of its word, as in
f"ark:{IN}tmp/feats". A step whose last output holds JOB runs once for each shard; in any other step, a word that holds
JOB stands for all the shards in order.
"""

import hashlib
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

from sv.errors import SvError
from sv.jobs.array import shell_command

# As in recipes/steps.sh, which refuses options that hold these characters.
JOB = "\x01"
IN = "\x02"  # an input
OUT = "\x03"  # an output
BRIEF = "\x04"  # an output that is made only when a job needs it, and removed when the last such job has ended
NEEDS = "\x05"  # begins an input that is left off the command line
AFTER = "\x06"  # begins another step's output, which this step waits for but does not read

SCRATCH = "tmp"  # outputs in here may be deleted; they are remade only when another step needs them
_MARK = re.compile(f"[{IN}{OUT}{BRIEF}{NEEDS}{AFTER}]")
_UNMARKED = dict.fromkeys(map(ord, (IN, OUT, BRIEF)))

Words = tuple[str, ...]


@dataclass(eq=False)
class Task:
    """A task is one job of a step. Its first output names it."""

    number: int
    command: str
    inputs: list[str]
    outputs: list[str]


@dataclass(eq=False)
class Step:
    """A step's `needs` are the steps that write its inputs, and those that it `follows` must merely end first."""

    name: str
    is_brief: bool
    tasks: list[Task] = field(default_factory=list)
    needs: list["Step"] = field(default_factory=list)
    follows: list["Step"] = field(default_factory=list)

    @cached_property
    def ancestry(self) -> set["Step"]:
        """Return this step, and all that it depends on."""
        return {self}.union(*(need.ancestry for need in self.needs))


def _marked(words: Words, *marks: str) -> list[str]:
    """Return the paths that bear one of these marks, each once."""
    return list(dict.fromkeys(word.partition(mark)[2] for word in words for mark in marks if mark in word))


def _outputs(words: Words) -> list[str]:
    return _marked(words, OUT, BRIEF)[::-1]


def _command(words: Words) -> str:
    return shell_command([word.translate(_UNMARKED) for word in words if not word.startswith((NEEDS, AFTER))])


def _shown(text: str) -> str:
    return text.replace(JOB, "$JOB")


def _file_name(output: str) -> str:
    """Return a name for the step's logs and scripts that any runner passes on unharmed."""
    plain = output.replace(JOB, "shard")
    safe = re.sub(r"[^\w.+-]|JOB", "_", plain.replace("/", "."), flags=re.ASCII)[:200]
    return safe if safe == plain.replace("/", ".") else f"{safe}.{hashlib.sha256(os.fsencode(plain)).hexdigest()[:6]}"


def parse_steps(data: bytes) -> list[list[str]]:
    """Split a plan into steps. Each is its word count and then its words, all ended by NUL."""
    words = os.fsdecode(data).split("\0")[:-1]
    steps = []
    at = 0
    while at < len(words):
        if not words[at].isdigit() or at + int(words[at]) >= len(words):
            raise SvError("the plan is damaged")
        steps.append(words[at + 1 : at + 1 + int(words[at])])
        at += 1 + int(words[at])
    return steps


class Plan:
    """A plan holds a recipe's declared steps, for `jobs` shards. Only those that a goal leads to are ever built."""

    def __init__(self, declared: list[list[str]], jobs: int) -> None:
        self._jobs = jobs
        self._declared: dict[str, Words] = {}
        self._steps: dict[Words, Step] = {}
        self._awaited: list[tuple[Step, list[str]]] = []  # steps whose `follows` are still to be found
        for words in dict.fromkeys(map(tuple, declared)):
            self._declare(words)

    def _declare(self, words: Words) -> None:
        if not _outputs(words):
            raise SvError(
                f"the step `{_shown(_command(words))[:60]}` declares no output: put $OUT before each path that it "
                "writes, and $IN before each that it reads; the changelog tells how to upgrade a copied recipe"
            )
        if any(not path.startswith(f"{SCRATCH}/") for path in _marked(words, BRIEF)):
            raise SvError(f"the brief output {_marked(words, BRIEF)[0]} must lie in {SCRATCH}/")
        # A step is run again whole when its scratch is wanted back, while other steps may be reading the rest.
        if len({path.startswith(f"{SCRATCH}/") for path in _outputs(words)}) > 1:
            raise SvError(
                f"the step that writes {_shown(_outputs(words)[0])} must write only in {SCRATCH}/, or not there"
            )
        for path in self._all_shards(tuple(_outputs(words))):
            if os.path.isabs(path) or ".." in PurePath(path).parts:
                raise SvError(f"a step's output {path} lies outside the work folder")
            if self._declared.setdefault(path, words) != words:
                raise SvError(f"two different steps write {path}")

    @property
    def top_level(self) -> set[str]:
        """Return the names in the work folder that steps write at or below."""
        return {path.partition("/")[0] for path in self._declared}

    @property
    def steps(self) -> list[Step]:
        """Return the steps that have been asked for."""
        return list(self._steps.values())

    def _all_shards(self, words: Words) -> Words:
        numbers = range(1, self._jobs + 1)
        return tuple(word.replace(JOB, str(n)) for word in words for n in (numbers if JOB in word else [1]))

    def _writer(self, path: str) -> Words | None:
        while path and path not in self._declared:
            path = path.rpartition("/")[0]
        return self._declared.get(path)

    def producer(self, path: str) -> Step | None:
        """Return the step that writes a path, or a folder above it."""
        words = self._writer(path)
        if not words:
            return None
        if words not in self._steps:
            self._steps[words] = self._build(words)
        return self._steps[words]

    def goals(self, paths: list[str]) -> list[Step]:
        """Return the steps that write these paths."""
        goals = self._producers(list(map(os.path.normpath, paths)), "the goal")
        # Steps that take turns form a chain too long to follow by recursion.
        while self._awaited:
            step, awaited = self._awaited.pop()
            step.follows = self._producers(awaited, "the awaited")
        return goals

    def _producers(self, paths: list[str], role: str) -> list[Step]:
        steps = []
        for path in paths:
            step = self.producer(path)
            if not step:
                raise SvError(f"no step of the plan writes {role} {path}")
            steps.append(step)
        return list(dict.fromkeys(steps))

    def _refuse_if_ours(self, path: str) -> None:
        inside = PurePath(os.path.relpath(os.path.realpath(path)))
        if SCRATCH in inside.parts[:1] or any(str(each) in self._declared for each in (inside, *inside.parents)):
            raise SvError(f"{path}: lies where the recipe writes; move it, or choose another --work")

    def _refuse_unmarked(self, words: Words) -> None:
        """Refuse a forgotten mark, which would have the step run before its input is made, or keep a stale result."""
        for word in self._all_shards(words):
            path = re.split("[=:]", word)[-1]
            # An option's value may be a name or a command, so there only the very path of an output counts.
            if word.startswith("--") and not ("/" in path and path in self._declared):
                continue
            if not _MARK.search(word) and self._writer(path) not in (None, words):
                raise SvError(f"the step that writes {_shown(_outputs(words)[0])} reads {path}, so put $IN before that")

    def _build(self, words: Words) -> Step:
        self._refuse_unmarked(words)
        name = _outputs(words)[0]
        if JOB in name:
            shards = [tuple(word.replace(JOB, str(n)) for word in words) for n in range(1, self._jobs + 1)]
        else:
            shards = [self._all_shards(words)]
        step = Step(_file_name(name), is_brief=not _marked(words, OUT))
        for number, own in enumerate(shards, 1):
            step.tasks.append(Task(number, _command(own), _marked(own, IN, NEEDS), _outputs(own)))
        inputs = list(dict.fromkeys(path for task in step.tasks for path in task.inputs))
        for path in filter(os.path.isabs, inputs):
            self._refuse_if_ours(path)
        step.needs = self._producers([path for path in inputs if not os.path.isabs(path)], "the input")
        self._awaited.append((step, _marked(shards[0], AFTER)))
        return step
