"""sv copy-table: converting tables, models and audio from one form to another."""

import click
import numpy as np

from sv import limits
from sv.cli.options.audio import AudioWriter, Encoded, float_option
from sv.cli.parsing import Range, refuse_options, switch
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.io.audio import Audio
from sv.io.objects import Value, encode, expect
from sv.io.sources import read_source
from sv.io.specifiers import is_specifier
from sv.kaldi_files import is_model_file, load_model, model_pieces


@stage("copy-table ark:feats.ark ark,t:-", "copy-table --channel=0 --resample=16000 data/all ark,scp:wav.ark,wav.scp")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option("--channel", type=click.IntRange(0), help="Audio: keep this channel, from 0.")
@click.option(
    "--resample",
    type=click.IntRange(1000, limits.SAMPLE_RATE),
    metavar="HZ",
    help="Resample audio that is not at this rate.",
)
@click.option("--gain", type=Range(-120, 120), default=0.0, help="Audio: dB.")
@click.option("--duration", type=Range(0.01), help="Audio: keep the loudest stretch of this many seconds.")
@float_option
@switch("--binary", "Write a single matrix, vector or model in binary.", True)
def command(
    run: Run,
    source: str,
    target: str,
    channel: int | None,
    resample: int | None,
    gain: float,
    duration: float | None,
    as_float: bool,
    binary: bool,
) -> None:
    """Copy any table, or one object, between archives, scripts, text and binary."""
    if is_model_file(source):
        refuse_options(["channel", "resample", "gain", "duration", "as_float"], "on a model")
        if is_specifier(target):
            raise SvError(f"{source}: is a model that no table can hold; name a file as the output")
        run.outputs.open(target).writelines(model_pieces(load_model(source), binary))
        return
    writer = AudioWriter(run, target, as_float, source)

    def convert(key: str, value: Value) -> tuple[Encoded, bool]:
        """Return the entry as the writer takes it, and whether it was resampled."""
        if not isinstance(value, Audio) and channel is None and not (resample or gain or duration or as_float):
            if not binary and is_specifier(target):
                raise SvError("--binary is for a single object; a table is made text by ark,t:")
            return Encoded(writer.table.encode(value) if writer.table else encode(value, binary)), False
        given = expect(value, Audio)
        audio = (given if channel is None else given.mono(channel)).resampled(resample or given.rate)
        audio = audio.loudest(duration) if duration else audio
        scaled = Audio(audio.samples * np.float32(10 ** (gain / 20)), audio.rate) if gain else audio
        return writer.encode(scaled, audio if gain < 0 else None), audio.rate != given.rate

    for key, (encoded, resampled) in run.map(convert, read_source(source), noun="entries"):
        writer.write(key, encoded)
        run.counts[f"resampled to {resample} Hz"] += resampled
