from urllib.parse import quote

import click

from sv.cli.stage import Run, stage
from sv.io.audio import Audio, encode_file, to_pcm16
from sv.io.objects import expect
from sv.io.sources import read_source


@stage("export-audio ark:noisy.ark listen/")
@click.argument("source", metavar="IN")
@click.argument("folder")
@click.option("--format", "suffix", type=click.Choice(["wav", "flac"], False), default="wav", help="Both are 16-bit.")
def command(run: Run, source: str, folder: str, suffix: str) -> None:
    """Write each utterance as FOLDER/KEY.wav.

    A slash, a percent sign or a leading dot in a key is percent-encoded, so every file lies directly in FOLDER.
    """
    run.outputs.folder(folder)
    for key, (audio, scaled) in run.map(lambda key, value: to_pcm16(expect(value, Audio)), read_source(source)):
        name = "".join(quote(c, "") if c in "/%\\" else c for c in key)
        path = f"{folder}/{'%2E' + name[1:] if name[0] == '.' else name}.{suffix}"
        run.outputs.write(path, encode_file(audio, path))
        run.counts["scaled down to avoid clipping"] += scaled
