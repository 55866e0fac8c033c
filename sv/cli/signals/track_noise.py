"""sv track-noise: a running estimate of the noise."""

import click

from sv.cli.stage import Run, stage
from sv.io.objects import as_mel
from sv.io.tables import read_entries
from sv.noise.estimate import TRACKER_FRAMES, track_noise


@stage("track-noise ark:mel.ark ark:- | spec-sub --noise=ark:- ark:mel.ark ark:cleaned.ark")
@click.argument("source", metavar="MEL")
@click.argument("target", metavar="NOISE")
@click.option(
    "--window",
    type=click.IntRange(3, 10_000),
    default=TRACKER_FRAMES,
    help="Frames; a shorter one follows faster, but needs more pauses.",
)
def command(run: Run, source: str, target: str, window: int) -> None:
    """Estimate the noise in each frame of linear mel energies, following it as it changes.

    The estimate is the mean of the quietest 15% of a window that is centred on the frame.
    """
    writer = run.table(target)
    for key, noise in run.map(lambda key, value: track_noise(as_mel(value), window), read_entries(source)):
        writer.write(key, noise)
