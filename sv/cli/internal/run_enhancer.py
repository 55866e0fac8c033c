"""sv run-enhancer: a user's denoiser, as a step of a recipe."""

import click

from sv.cli.options.programs import program_options
from sv.cli.stage import Run, stage
from sv.io.audio import Audio, to_pcm16
from sv.io.objects import Value, expect
from sv.io.sources import read_source
from sv.io.wav_folders import FolderWriter
from sv.studies.outside import Program, run_enhancer


@stage("run-enhancer --command='sv spec-sub' ark:noisy.ark cleaned/")
@click.argument("source", metavar="IN")
@click.argument("folder")
@program_options("enhancer")
def command(run: Run, source: str, folder: str, program: Program) -> None:
    """Run an outside enhancer as COMMAND IN_FOLDER OUT_FOLDER, and keep its audio in FOLDER, with a wav.scp."""
    writer = FolderWriter(run.outputs, folder)

    def in_16_bits(key: str, value: Value) -> Audio:
        audio, _ = to_pcm16(expect(value, Audio))
        return audio

    utterances = run.map(in_16_bits, read_source(source))
    for key, audio in run_enhancer(program, utterances, folder):
        writer.write(key, audio)
    writer.write_script()
