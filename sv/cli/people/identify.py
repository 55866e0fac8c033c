import click

from sv.cli.options.answers import json_option, print_answers
from sv.cli.options.models import top_option
from sv.cli.options.systems import front_end_option, open_system, system_argument, threshold_options, ubm_config_option
from sv.cli.parsing import options_of
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
from sv.system.decisions import Gallery
from sv.system.speaker_files import UNKNOWN, load_speakers


@stage("identify --models=people campplus visitors/")
@system_argument
@click.argument("sources", metavar="AUDIO...", nargs=-1, required=True)
@click.option("--models", "folder", metavar="FOLDER", required=True, help="People's files from enrol, as NAME.spk.")
@threshold_options
@json_option
@options_of(RecordingInput, "audio_input")
@front_end_option
@ubm_config_option
@top_option
def command(
    run: Run, system_name: str, sources: tuple[str, ...], folder: str, false_accept: float | None,
    threshold: float | None, as_json: bool, audio_input: RecordingInput, front_end: str | None,
    feat_config: str | None, top: int,
) -> None:  # fmt: skip
    """Say which enrolled person, if any, speaks in each recording.

    A line is `NAME|unknown SCORE KEY`, with the best person's score. A recording with too little speech is unknown,
    and a CAUSE follows. --false-accept counts the strangers who are taken for anyone in FOLDER. From a pipe, each
    answer is printed as its recording arrives.
    """
    system, audio_input = open_system(system_name, front_end, feat_config, audio_input, top=top)
    gallery = Gallery(system, load_speakers(folder, system), false_accept=false_accept, threshold=threshold)
    print_answers(run, gallery, sources, audio_input, word=lambda decision: decision.name or UNKNOWN, as_json=as_json)
