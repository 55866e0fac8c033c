"""sv extract-embeddings: recordings as a system's vectors."""

import click

from sv.cli.options.audio import recording_options
from sv.cli.options.systems import front_end_option, system_argument
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
from sv.system.loading import load_system
from sv.system.tables import embed_table


@stage("extract-embeddings campplus data/test ark,scp:vectors.ark,vectors.scp")
@system_argument
@click.argument("source", metavar="AUDIO")
@click.argument("target", metavar="VECTORS")
@recording_options
@front_end_option
def command(
    run: Run, system_name: str, source: str, target: str, audio_input: RecordingInput, front_end: str | None
) -> None:
    """Write each recording's vector, before any back end, as a table of Kaldi vectors.

    SYSTEM is campplus, a file from train-robust, or a network's name or ONNX file. The whole recording is used, whether
    or not it holds speech.
    """
    system = load_system(system_name, front_end=front_end)
    writer = run.table(target)
    for key, vector in embed_table(run, system, source, audio_input):
        writer.write(key, vector)
