"""sv export-audio: a table of audio as plain files."""

import click

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.io.audio import Audio, to_pcm16
from sv.io.objects import expect
from sv.io.sources import read_source
from sv.io.wav_folders import FolderWriter


@stage("export-audio ark:noisy.ark listen/")
@click.argument("source", metavar="IN")
@click.argument("folder")
@click.option("--format", "suffix", type=click.Choice(["wav", "flac"], False), default="wav", help="Both are 16-bit.")
@switch("--scp", "Also write FOLDER/wav.scp, with absolute paths.")
def command(run: Run, source: str, folder: str, suffix: str, scp: bool) -> None:
    """Write each utterance as FOLDER/KEY.wav.

    A slash, a percent sign or a leading dot in a key is percent-encoded, so every file lies directly in FOLDER.
    """
    writer = FolderWriter(run.outputs, folder, suffix)
    for key, (audio, scaled) in run.map(lambda key, value: to_pcm16(expect(value, Audio)), read_source(source)):
        writer.write(key, audio)
        run.counts["scaled down to avoid clipping"] += scaled
    if scp:
        writer.write_script()
