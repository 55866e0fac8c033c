import click

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.gmm.stats import Stats
from sv.io.objects import encode, load


@stage("sum-accs 0.acc 0.1.acc 0.2.acc")
@click.argument("target", metavar="SUM")
@click.argument("sources", metavar="STATS...", nargs=-1, required=True)
@switch("--binary", "Write in binary.", True)
def command(run: Run, target: str, sources: tuple[str, ...], binary: bool) -> None:
    """Add statistics files. The output comes first, as in Kaldi's gmm-global-sum-accs."""
    total = load(sources[0], Stats)
    for source in sources[1:]:
        stats = load(source, Stats)
        with blame(source):
            total += stats
    run.outputs.write(target, encode(total, binary))
    run.counts.update(files=len(sources), frames=round(total.counts.sum()))
