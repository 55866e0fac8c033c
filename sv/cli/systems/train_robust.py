from itertools import chain, starmap

import click

from sv.augment.conditions import Conditions
from sv.cli.options.conditions import Reader, condition_options, reader_options
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.io.sources import read_source
from sv.system.files import write_system
from sv.system.train import Recording, sample_pieces, train_robust


@stage(
    "train-robust --output=noise.system data/train data/enrol",
    "train-robust --room=6,4,3 --t60=0.6 --output=room.system data/train",
)
@click.argument("sources", metavar="AUDIO...", nargs=-1, required=True)
@click.option("--output", required=True, metavar="SYSTEM", help="Where the system goes.")
@condition_options
@reader_options
def command(run: Run, sources: tuple[str, ...], output: str, conditions: Conditions, samples: Reader) -> None:
    """Train the blind system, for noise or for a room, on clean speech.

    Each AUDIO is a table, a data directory, a folder or a recording. No labels are used, so it may hold enrolment
    speech. At most 1,200 pieces of up to 8 s are sampled.
    """
    entries = chain.from_iterable(map(read_source, sources))
    recordings = starmap(Recording, run.map(lambda key, value: samples(value, conditions.rate), entries))
    writer, pieces = run.table(f"ark:{output}"), sample_pieces(recordings, conditions)
    with blame(" ".join(sources)):
        write_system(writer, train_robust(pieces, conditions, threads=run.threads))
    run.counts["pieces sampled from them"] = len(pieces)
