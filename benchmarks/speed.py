"""python -m benchmarks.speed: every stage's time as a ratio to its peers', as a Markdown table."""

import click

from benchmarks import harness


@click.command()
@click.argument("groups", nargs=-1)
@click.option("--size", "sizes", type=click.Choice(list(harness.SIZES)), multiple=True, default=list(harness.SIZES))
@click.option("--repeats", default=5, help="Interleaved runs of each party.")
@click.option("--patience", default=15.0, help="Seconds after which a party is not run again.")
@click.option("--work", default="exp/bench")
def main(groups, sizes, repeats, patience, work):
    """GROUPS are functions of benchmarks/races.py; all without any."""
    harness.set_up(work)
    from benchmarks import races

    harness.prepare_models()
    print(
        "| Work | Size | Peer | sv (s) | Peer (s) | Ratio | Peer's runs | Difference "
        "|\n|---|---|---|---|---|---|---|---|"
    )
    for group in [getattr(races, name) for name in groups] or races.ALL:
        for size in sizes:
            for race in group(harness.prepare(size)):
                race.run(size, repeats * (3 if size == "1 utt" else 1), patience)


if __name__ == "__main__":
    main()
