"""sv run-local: Kaldi's run.pl, for this machine."""

import asyncio

from sv.cli.options.runners import runner
from sv.jobs.array import JobArray
from sv.jobs.local import count_cores, run_array, run_until_signal


@runner("run-local JOB=1:4 log/feats.JOB.log extract-feats data/split4/JOB ark:feats.JOB.ark")
def command(words: tuple[str, ...], mem: str | None, num_threads: int, max_jobs_run: int | None) -> None:
    """Run jobs on this machine, as many at once as there are cores for.

    The words |, >, <, && and ; act as in bash, with pipefail; every other word stays literal.
    """
    slots = asyncio.Semaphore(max_jobs_run or max(count_cores() // num_threads, 1))
    run_until_signal(run_array(JobArray.parse(list(words)), slots))
