"""sv verify: whether each recording is of the claimed person."""

import click

from sv.cli.options.answers import json_option, print_answers
from sv.cli.options.models import top_option
from sv.cli.options.systems import system_argument, system_options, threshold_options
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
from sv.system.base import System
from sv.system.decisions import Gallery
from sv.system.speaker_files import load_speaker


@stage(
    "verify --model=people/alice.spk campplus caller.wav",
    "verify --model=alice.gmm --threshold=0.3 --feat-config=mfcc.conf ubm.gmm caller.wav",
)
@system_argument
@click.argument("sources", metavar="AUDIO...", nargs=-1, required=True)
@click.option("--model", "model_file", metavar="FILE", required=True, help="The claimed person's file, from enrol.")
@threshold_options
@json_option
@system_options(top=top_option)
def command(
    run: Run, system: System, sources: tuple[str, ...], model_file: str, false_accept: float | None,
    threshold: float | None, as_json: bool, audio_input: RecordingInput,
) -> None:  # fmt: skip
    """Say whether each recording is of the claimed person.

    A line is `accept|reject SCORE KEY`. A recording with too little speech is rejected, and a CAUSE follows. From a
    pipe, each answer is printed as its recording arrives. The exit status is 0 for either answer.
    """
    gallery = Gallery(system, {model_file: load_speaker(model_file)}, false_accept=false_accept, threshold=threshold)
    print_answers(
        run, gallery, sources, audio_input, word=lambda decision: "accept" if decision else "reject", as_json=as_json
    )
