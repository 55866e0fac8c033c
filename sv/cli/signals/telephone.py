"""sv telephone: speech as it sounds on a telephone line."""

import click

from sv.augment.channels import CODECS, TELEPHONE_BAND, line_filter, telephone
from sv.cli.options.audio import AudioWriter, Encoded, float_option
from sv.cli.parsing import Numbers, options_of
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.io.audio import Audio
from sv.io.audio_input import AudioInput
from sv.io.objects import Value
from sv.io.sources import read_source
from sv.options import join_numbers


@stage("telephone data/test ark:phone.ark", "telephone --codec=g726 --band=200,3400 wide.wav narrow.wav")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--band",
    type=Numbers(2),
    default=join_numbers(TELEPHONE_BAND),
    metavar="LOW,HIGH",
    help="Where the line's gain is 3 dB down, from 0 to 4000 Hz.",
)
@click.option(
    "--codec",
    type=click.Choice([*CODECS, "none"], case_sensitive=False),
    default="mu-law",
    help="In kbit/s: " + ", ".join(f"{name} {bits / 1000:g}" for name, (*_, bits) in CODECS.items()) + ".",
)
@float_option
@options_of(AudioInput, "audio_input", only=("channel",))
def command(
    run: Run, source: str, target: str, band: tuple[float, float], codec: str, as_float: bool, audio_input: AudioInput
) -> None:
    """Pass speech through a telephone line: 8 kHz, a band and a codec.

    The output keeps the input's rate and length.
    """
    with blame("--band"):
        line = line_filter(*band)
    writer = AudioWriter(run, target, as_float, source)

    def transmit(key: str, value: Value) -> Encoded:
        audio = audio_input.mono(value)
        heard = telephone(audio.samples, audio.rate, None if codec == "none" else codec, line)
        return writer.encode(Audio(heard, audio.rate))

    for key, encoded in run.map(transmit, read_source(source)):
        writer.write(key, encoded)
