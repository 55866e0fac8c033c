import click
import numpy as np

from sv.cli.parsing import options_of
from sv.cli.stage import Run, stage
from sv.io.objects import Value, as_mel, expect
from sv.io.tables import Lookup, read_entries
from sv.noise.estimate import quietest_noise, split_padding
from sv.noise.subtract import Subtraction, subtract


@stage("spec-sub --write-noise=ark:noise.ark ark:mel.ark ark:- | extract-feats --use-energy=false ark:- ark:feats.ark")
@click.argument("source", metavar="MEL")
@click.argument("target", metavar="OUT")
@options_of(Subtraction, "subtraction")
@click.option("--noise", metavar="TABLE", help="Each utterance's noise: a mel vector, or a matrix from track-noise.")
@click.option(
    "--pad-frames",
    type=click.IntRange(0),
    default=0,
    help="Frames of noise alone at each end (100 for add-noise --pad=1): estimate from them, and remove them.",
)
@click.option("--write-noise", metavar="TABLE", help="The noise that was subtracted.")
def command(
    run: Run,
    source: str,
    target: str,
    subtraction: Subtraction,
    noise: str | None,
    pad_frames: int,
    write_noise: str | None,
) -> None:
    """Subtract noise from linear mel energies: max(Y - alpha N, beta Y).

    Without --noise or --pad-frames, N is the mean of the quietest 15% of the frames.
    """
    writer, noise_writer = run.table(target), run.table(write_noise) if write_noise else None

    def clean(key: str, value: Value, given: Value | None) -> tuple[np.ndarray, np.ndarray]:
        mel, estimate = split_padding(as_mel(value), pad_frames) if pad_frames else (as_mel(value), None)
        if given is not None:
            estimate = expect(given, np.ndarray)
        estimate = quietest_noise(mel) if estimate is None else estimate
        return subtract(mel, estimate, subtraction), estimate

    for key, (cleaned, estimate) in run.map(clean, read_entries(source), Lookup(noise) if noise else None):
        writer.write(key, cleaned)
        if noise_writer:
            noise_writer.write(key, estimate)
