"""sv update-ubm: the M step of a diagonal UBM."""

import click

from sv.cli.parsing import options_of, switch
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.gmm.stats import Stats
from sv.gmm.train import UpdateOptions, update
from sv.io.objects import encode, load


@stage("update-ubm 0.acc 1.gmm")
@click.argument("source", metavar="STATS")
@click.argument("target", metavar="UBM")
@options_of(UpdateOptions, "options")
@switch("--binary", "Write the model in binary.", True)
def command(run: Run, source: str, target: str, options: UpdateOptions, binary: bool) -> None:
    """Run the M step, which makes a new UBM from summed statistics."""
    stats = load(source, Stats)
    with blame(source):
        run.outputs.write(target, encode(update(stats, options), binary))
    run.counts.update(
        {"Gaussians": len(stats.counts), "replaced as empty": int((stats.counts < options.min_count).sum())}
    )
