import os

import click

from sv.cli.options.conditions import Reader, reader_options
from sv.cli.stage import Run, stage
from sv.io.datadir import read_data
from sv.io.sources import read_source
from sv.jobs.speakers import sum_by_speaker
from sv.system.files import read_system


@stage("enrol-robust noise.system data/enrol ark:speakers.ark")
@click.argument("system_file", metavar="SYSTEM")
@click.argument("source", metavar="AUDIO")
@click.argument("target", metavar="MODELS")
@click.option(
    "--spk2utt",
    metavar="FILE",
    help="Each speaker's utterances; otherwise a folder's own speakers, or one model an utterance.",
)
@reader_options
def command(run: Run, system_file: str, source: str, target: str, spk2utt: str | None, samples: Reader) -> None:
    """Make speakers' models for the blind system, from clean speech."""
    system, writer = read_system(system_file), run.table(target)
    groups = spk2utt or (read_data(source).spk2utt if os.path.isdir(source) else None)
    totals = sum_by_speaker(
        run,
        source,
        read_source(source),
        groups,
        lambda key, value: system.statistics(samples(value, system.rate), key),
    )
    for speaker, statistics in totals:
        writer.write(speaker, system.model(statistics))
