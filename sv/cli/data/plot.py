import click
import numpy as np

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.io.audio import FULL_SCALE, Audio
from sv.io.objects import expect
from sv.io.sources import read_any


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
        value = entry.load()
        if isinstance(value, Audio) or response:
            audio = expect(value, Audio)
            draw = figures.response_figure if response else figures.waveform_figure
            figure = draw((audio.mono(0) if response else audio).samples / FULL_SCALE, audio.rate, entry.key)
        elif expect(value, np.ndarray).size:
            figure = figures.array_figure(expect(value, np.ndarray), entry.key)
        else:
            raise SvError("is empty")
    run.outputs.write(target, figures.render(figure, target))
    run.notes.append(f"drew {entry.key}")
