import re

import click

from sv.cli.options.runners import runner
from sv.errors import SvError
from sv.jobs.array import JobArray
from sv.jobs.slurm import run_array


@runner("run-slurm --mem 2G --sbatch=--partition=cpu JOB=1:99 log/JOB.log extract-feats split/JOB ark:JOB.ark")
@click.option("--sbatch", metavar="OPTION", multiple=True, help="One more option for sbatch; may be repeated.")
def command(
    words: tuple[str, ...], mem: str | None, num_threads: int, max_jobs_run: int | None, sbatch: tuple[str, ...]
) -> None:
    """Run jobs as a Slurm array, and wait for them. An interrupt cancels them.

    The words |, >, <, && and ; act as in bash, with pipefail; every other word stays literal.
    """
    # A bare number is bytes to Kaldi and megabytes to Slurm.
    if mem and not re.fullmatch(r"\d+[KMGT]", mem, re.IGNORECASE):
        raise SvError(f"--mem is {mem!r}, but needs a whole number and a unit, such as 500M or 2G")
    options = [f"--cpus-per-task={num_threads}", *([f"--mem={mem.upper()}"] if mem else []), *sbatch]
    run_array(JobArray.parse(list(words)), options, max_jobs_run)
