"""sv tabulate: a recipe's results.tsv."""

import click

from sv.cli.stage import Run, seed_option, stage
from sv.errors import SvError
from sv.io.datadir import read_data
from sv.io.trial_lists import read_trials
from sv.studies.results import evaluate, format_results, readable_table


@stage("tabulate --data=data/all --write-table=results.txt trials scores/*/* results.tsv")
@click.argument("trial_file", metavar="TRIALS")
@click.argument("sources", metavar="SCORES...", nargs=-1, required=True)
@click.argument("target", metavar="RESULTS")
@click.option("--data", required=True, metavar="DIR", help="The data directory that gives the speakers and genders.")
@click.option("--write-table", metavar="FILE", help="The same figures, laid out for reading.")
@seed_option
def command(
    run: Run, trial_file: str, sources: tuple[str, ...], target: str, data: str, write_table: str | None, seed: int
) -> None:
    """Write a results.tsv from score files whose paths end in CONDITION/SYSTEM."""
    if target != "-" and not target.endswith(".tsv"):
        raise SvError(f"{target}: the last argument is the output, and must end in .tsv")
    rows = list(evaluate(read_trials(trial_file), read_data(data), list(sources), seed))
    run.outputs.write(target, format_results(rows))
    if write_table:
        run.outputs.write(write_table, readable_table(rows))
    run.counts["rows"] = len(rows)
