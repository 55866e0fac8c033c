"""sv augment: copies of speech in random conditions."""

import click

from sv.augment.conditions import Conditions
from sv.cli.options.audio import AudioWriter, Encoded, float_option, recording_options
from sv.cli.options.conditions import condition_options
from sv.cli.stage import Run, stage
from sv.io.audio import Audio
from sv.io.objects import Value, expect
from sv.io.recordings import RecordingInput
from sv.io.sources import read_source


@stage("augment --copies=4 data/train ark:- | extract-feats --vad=snr ark:- ark:feats.ark")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--copies", type=click.IntRange(1, 100), default=3, help="Copies of each utterance, keyed KEY-copy1 and so on."
)
@condition_options(anywhere=False)
@recording_options
@float_option
def command(
    run: Run, source: str, target: str, copies: int, conditions: Conditions, audio_input: RecordingInput, as_float: bool
) -> None:
    """Make multi-condition copies: random synthetic noises and, with --room, random places in it."""
    writer = AudioWriter(run, target, as_float, source)

    def make(key: str, value: Value) -> list[Encoded]:
        clean = expect(value, Audio).samples
        made = (conditions.copy(clean, key, number, rounded=not as_float) for number in range(copies))
        return [writer.encode(Audio(samples, conditions.rate)) for samples in made]

    for key, made in run.map(make, audio_input.convert(read_source(source), conditions.rate)):
        for number, encoded in enumerate(made, 1):
            writer.write(f"{key}-copy{number}", encoded)
