"""sv withdraw-results: removing a recipe's stale results."""

import click

from sv.cli.options.runners import say
from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.jobs.work_folder import withdraw


@stage("withdraw-results --work=exp results.tsv report.html")
@click.argument("goals", metavar="GOAL...", nargs=-1, required=True)
@click.option("--work", required=True, metavar="DIR", help="The work folder.")
@switch("--dry-run", "Change nothing.")
def command(run: Run, goals: tuple[str, ...], work: str, dry_run: bool) -> None:
    """Remove the results of earlier runs, when a recipe's inputs have gone bad before any step could run."""
    if not dry_run:
        withdraw(work, goals, say)
