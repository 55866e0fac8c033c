"""sv run-slurm: Kaldi's slurm.pl, for a cluster."""

import os
from pathlib import Path
from typing import Any

from sv.cli.options.runners import make_slurm, runner, sbatch_option
from sv.jobs.array import JobArray
from sv.jobs.local import run_until_signal
from sv.jobs.slurm import LEDGER_VARIABLE


@runner("run-slurm --mem 2G --sbatch=--partition=cpu JOB=1:99 log/JOB.log extract-feats split/JOB ark:JOB.ark")
@sbatch_option
def command(words: tuple[str, ...], **options: Any) -> None:
    """Run jobs as a Slurm array, and wait for them. An interrupt cancels them.

    The words |, >, <, && and ; act as in bash, with pipefail; every other word stays literal.
    """
    ledger = os.environ.get(LEDGER_VARIABLE)
    slurm = make_slurm(Path(ledger) if ledger else None, **options)
    run_until_signal(slurm.run_array(JobArray.parse(list(words))))
