"""A job array in Kaldi's calling convention, and the script and log that every runner gives each job."""

import os
import re
import shlex
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from sv import limits
from sv.errors import SvError, require_range

_OPERATOR = re.compile(r"\|\|?|&&|;|[(){}]|\d?>&\d|[\d&]?>>?|<")
_REDIRECTION = re.compile(r"(\d?>>?|<)(.+)", re.DOTALL)
_ENDING = re.compile(r"^# (?:Ended|Finished) (?:at .* with status (\d+)|\(code (\d+).*)\Z", re.MULTILINE)  # and Kaldi's
_LOG_LINES = 12


def shell_command(words: list[str]) -> str:
    """Join words into a command in which operators and redirections act, and every other word stays literal."""

    def quoted(word: str) -> str:
        if _OPERATOR.fullmatch(word):
            return word
        redirection = _REDIRECTION.fullmatch(word)
        return redirection[1] + shlex.quote(redirection[2]) if redirection else shlex.quote(word)

    return " ".join(map(quoted, words))


def log_tail(path: str) -> str:
    """Return a log's last lines, or why they cannot be read."""
    try:
        with open(path, errors="replace") as log:
            return "".join(deque(log, _LOG_LINES)).rstrip()
    except OSError as error:
        return f"(the log cannot be read: {error.strerror})"


def log_status(path: str) -> int | None:
    """Return the status with which a job's log ends, or None if it has no end or cannot be read."""
    ending = _ENDING.search(log_tail(path))
    return int(ending[1] or ending[2]) if ending else None


def failed_logs(logs: Iterable[str]) -> list[str]:
    """Return the logs that do not end in success, such as those of jobs that were killed or never ran."""
    return [log for log in logs if log_status(log) != 0]


def failure(log: str, count: int = 1) -> SvError:
    """Return the error for `count` failed jobs, which shows the end of this one's log."""
    return SvError(
        f"{'a job' if count == 1 else f'{count} jobs'} failed; {os.path.abspath(log)} ends:\n{log_tail(log)}"
    )


@dataclass(frozen=True)
class JobArray:
    """An array is one command that runs for each of `numbers`, for which `variable` stands in it and in `log`."""

    log: str
    command: str
    variable: str = ""
    numbers: range = range(1, 2)

    @classmethod
    def parse(cls, words: list[str]) -> "JobArray":
        """Parse Kaldi's `[JOB=1:N] LOG COMMAND...`."""
        spec = re.fullmatch(r"(\w+)=(\d{1,9})(?::(\d{1,9}))?", words[0], re.ASCII)
        if len(words) < 2 + bool(spec) or (not spec and re.fullmatch(r"\w+=.*:.*", words[0])):
            raise SvError(f"expected [JOB=1:N] LOG COMMAND, found {' '.join(words)[:80]!r}")
        if not spec:
            return cls(words[0], shell_command(words[1:]))
        variable, first, last = spec.groups()
        _, log, *command = words
        numbers = range(int(first), int(last or first) + 1)
        require_range(f"the number of jobs in {words[0]}", len(numbers), 1, limits.JOBS)
        if len(numbers) > 1 and variable not in log:
            raise SvError(f"the log's name {log} must hold {variable}, so that each job has its own")
        return cls(log, shell_command(command), variable, numbers)

    def log_of(self, number: int) -> str:
        """Return the path of one job's log."""
        return self.log.replace(self.variable, str(number)) if self.variable else self.log

    def prepare(self) -> None:
        """Make the logs' folders and remove old logs, which must not speak for a job that never started."""
        for log in map(self.log_of, self.numbers):
            os.makedirs(os.path.dirname(log) or ".", exist_ok=True)
            with suppress(FileNotFoundError):
                os.unlink(log)

    def script(self, number: str) -> str:
        """Return the bash that runs one job. `number` is a shell expression for which."""
        substitute = (
            f"log=${{log//{self.variable}/$job}} command=${{command//{self.variable}/$job}}" if self.variable else ""
        )
        return f"""#!/usr/bin/env bash
job={number} log={shlex.quote(self.log)} command={shlex.quote(self.command)}
{substitute}
exec >"$log" 2>&1 </dev/null || exit
printf '# %s\\n# Started on %s at %s\\n' "$command" "$HOSTNAME" "$(date)"
bash -o pipefail -c "$command"
status=$?
printf '\\n# Ended at %s, after %d s, with status %d\\n' "$(date)" "$SECONDS" "$status" || exit
exit "$status"
"""
