"""sv plot: a picture of one entry."""

import click
import numpy as np

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.io.audio import FULL_SCALE, Audio
from sv.io.audio_files import audio_parts, is_audio
from sv.io.inputs import file_head, open_input
from sv.io.objects import Value, expect
from sv.io.sources import read_any
from sv.io.tables import Entry
from sv.studies.outline import Outline, outline


def _load_outlined(entry: Entry) -> Value | Outline:
    """Load an entry, and a recording as its outline. A long recording's file is never held whole."""
    if isinstance(entry.stored, str) and is_audio(file_head(entry.stored, 16)):
        with blame(entry.stored), open_input(entry.stored) as stream:
            return outline(audio_parts(stream))
    value = entry.load()
    return outline(iter([value])) if isinstance(value, Audio) else value


@stage("plot --key=alice-a ark:feats.ark feats.png", "plot --response rir.wav rir.pdf")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="PICTURE")
@click.option("--key", help="The entry to draw; the first without it.")
@switch("--response", "The audio is a room response: draw its decay too.")
def command(run: Run, source: str, target: str, key: str | None, response: bool) -> None:
    """Draw features, a vector, a waveform or a room response, as .png, .pdf or .svg."""
    from sv.studies import figures

    entry = next((entry for entry in read_any(source) if key in (None, entry.key)), None)
    if entry is None:
        raise SvError(f"{source}: has no entry for the key {key}")
    with blame(source, entry.key):
        if response:
            audio = expect(entry.load(), Audio).mono(0)
            figure = figures.response_figure(audio.samples / FULL_SCALE, audio.rate, entry.key)
        elif isinstance(value := _load_outlined(entry), Outline):
            figure = figures.waveform_figure(value, entry.key)
        elif expect(value, np.ndarray).size:
            figure = figures.array_figure(expect(value, np.ndarray), entry.key)
        else:
            raise SvError("is empty")
    run.outputs.write(target, figures.render(figure, target))
    run.notes.append(f"drew {entry.key}")
