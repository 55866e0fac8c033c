"""sv identify: who, if anyone, speaks in each recording."""

import click

from sv.cli.options.answers import json_option, print_answers
from sv.cli.options.models import top_option
from sv.cli.options.systems import system_argument, system_options, threshold_options
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
from sv.system.base import System
from sv.system.decisions import Gallery
from sv.system.speaker_files import UNKNOWN, load_speakers


@stage("identify --models=people campplus visitors/", "identify --models=ark:people.ark campplus caller.wav")
@system_argument
@click.argument("sources", metavar="AUDIO...", nargs=-1, required=True)
@click.option(
    "--models",
    "people",
    metavar="GALLERY",
    required=True,
    help="A folder of files from enrol, as NAME.spk, or a table from enrol-robust.",
)
@threshold_options
@json_option
@system_options(top=top_option)
def command(
    run: Run, system: System, sources: tuple[str, ...], people: str, false_accept: float | None,
    threshold: float | None, as_json: bool, audio_input: RecordingInput,
) -> None:  # fmt: skip
    """Say which enrolled person, if any, speaks in each recording.

    A line is `NAME|unknown SCORE KEY`, with the best person's score. A recording with too little speech is unknown,
    and a CAUSE follows. --false-accept counts the strangers who are taken for anyone in GALLERY. From a pipe, each
    answer is printed as its recording arrives.
    """
    speakers = load_speakers(people, system)
    gallery = Gallery(system, speakers, false_accept=false_accept, threshold=threshold, checked=True)
    print_answers(run, gallery, sources, audio_input, word=lambda decision: decision.name or UNKNOWN, as_json=as_json)
