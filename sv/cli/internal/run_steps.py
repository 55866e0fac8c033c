"""sv run-steps: running a recipe's plan."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

import click

from sv import limits
from sv.cli.options.runners import parse_slurm, say
from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.io.inputs import open_input
from sv.jobs.driver import Driver
from sv.jobs.launch import Runner
from sv.jobs.local import run_until_signal
from sv.jobs.plan import SCRATCH, Plan, parse_steps
from sv.jobs.work_folder import LEDGER, lock_work_folder


def _runner(cmd: str) -> Runner:
    """Return the runner that --cmd names. A program's paths are made to hold from the work folder."""
    try:
        words = shlex.split(cmd)
    except ValueError as error:
        raise SvError(str(error)) from None
    if not words or words == ["local"]:
        return None
    for name in (["slurm"], ["run-slurm"], ["sv", "run-slurm"]):
        if words[: len(name)] == name:  # in this process, so that all steps share one poll
            return parse_slurm(words[len(name) :], LEDGER)
    program = shutil.which("run-local" if words[0] == "local" else words[0])
    if not program:
        raise SvError(f"{words[0]} is not a program; give local, slurm or the path of a runner")
    return [os.path.abspath(program), *(os.path.abspath(word) if os.path.isfile(word) else word for word in words[1:])]


@stage("run-steps --work=exp --nj=4 --cmd=slurm plan results.tsv")
@click.argument("plan_file", metavar="PLAN")
@click.argument("goals", metavar="GOAL...", nargs=-1, required=True)
@click.option("--work", required=True, metavar="DIR", help="The work folder.")
@click.option("--nj", type=click.IntRange(1, limits.JOBS), default=1, help="Shards.")
@click.option("--cmd", default="local", help="local, slurm or any runner with Kaldi's convention, and its options.")
@click.option("--max-jobs-run", type=click.IntRange(1), help="Most local jobs, or queued steps, at once.")
@click.option("--show", metavar="FILE", help="A goal to print at the end.")
@switch("--dry-run", "Say what would run and why, and change nothing.")
@switch("--clean", "Afterwards, delete the large intermediate files.")
def command(
    run: Run,
    plan_file: str,
    goals: tuple[str, ...],
    work: str,
    nj: int,
    cmd: str,
    max_jobs_run: int | None,
    show: str | None,
    dry_run: bool,
    clean: bool,
) -> None:
    """Run those steps of a recipe's plan that the goals need and that are out of date."""
    with blame(plan_file), open_input(plan_file) as stream:
        declared = parse_steps(stream.read())
    plan = Plan(declared, nj)
    with blame("--cmd"):
        runner = _runner(cmd)
    base = os.getcwd()

    def report(line: str) -> None:
        if dry_run:
            printed.write(os.fsencode(f"{line}\n"))
        else:
            say(line)

    printed = run.outputs.open("-")
    with tempfile.TemporaryDirectory() as empty:
        if not dry_run:
            os.makedirs(work, exist_ok=True)
        os.chdir(work if os.path.isdir(work) else empty)
        lock = None if dry_run else lock_work_folder(plan.top_level, say)
        driver = Driver(plan, list(goals), base, runner, lock, report)
        run_until_signal(driver.run(max_jobs_run))
    if clean and not dry_run and os.path.isdir(SCRATCH):
        shutil.rmtree(SCRATCH)
    if show and not dry_run:
        printed.write(Path(show).read_bytes())
    run.notes.append(f"{driver.ran} jobs {'would run' if dry_run else 'ran'}, {driver.skipped} were up to date")
