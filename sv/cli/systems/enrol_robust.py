import click

from sv.cli.options.audio import recording_options
from sv.cli.options.systems import front_end_option, system_argument
from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.embedding.remembered import to_entries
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
@click.option("--write-embeddings", metavar="TABLE", help="A network's vectors, for score-robust --embeddings.")
@recording_options
@front_end_option
def command(
    run: Run, system_name: str, source: str, target: str, spk2utt: str | None, audio_input: RecordingInput,
    front_end: str | None, keep_going: bool, write_embeddings: str | None,
) -> None:  # fmt: skip
    """Enrol many speakers, as a table of models.

    SYSTEM is campplus, a file from train-robust, or a network. An utterance with too little speech is left out and
    named in the summary; a speaker with too little is an error.
    """
    system, writer = load_system(system_name, front_end=front_end), run.table(target)
    if write_embeddings:
        embedding_writer = run.table(write_embeddings)
        system, vectors = system.remembering({})
    for speaker, model in enrol_table(run, system, source, audio_input, spk2utt, keep_going=keep_going):
        writer.write(speaker, model)
    if write_embeddings:
        for digest, vector in to_entries(system.signature, vectors):
            embedding_writer.write(digest, vector)
