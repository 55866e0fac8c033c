"""sv enrol-robust: a table of speakers, with any system on vectors."""

import click

from sv.cli.options.audio import recording_options
from sv.cli.options.embeddings import embedding_options, remembering
from sv.cli.options.systems import front_end_option, system_argument
from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
from sv.system.loading import load_system
from sv.system.tables import enrol_table


@stage("enrol-robust campplus data/enrol ark:speakers.ark")
@system_argument
@click.argument("source", metavar="AUDIO")
@click.argument("target", metavar="MODELS")
@click.option(
    "--spk2utt",
    metavar="FILE",
    help="Each speaker's utterances; otherwise a folder's own speakers, or one model an utterance.",
)
@switch("--keep-going", "Give a speaker with too little speech a model that accepts nobody, and count them.")
@embedding_options
@recording_options
@front_end_option
def command(
    run: Run, system_name: str, source: str, target: str, spk2utt: str | None, audio_input: RecordingInput,
    front_end: str | None, keep_going: bool, embeddings: str | None, write_embeddings: str | None,
) -> None:  # fmt: skip
    """Enrol many speakers, as a table of models.

    SYSTEM is campplus, a file from train-robust, or a network. An utterance with too little speech is left out and
    named in the summary; a speaker with too little is an error.
    """
    system = load_system(system_name, front_end=front_end)
    writer = run.table(target)
    with remembering(run, system, embeddings, write_embeddings) as system:
        for speaker, model in enrol_table(run, system, source, audio_input, spk2utt, keep_going=keep_going):
            writer.write(speaker, model)
