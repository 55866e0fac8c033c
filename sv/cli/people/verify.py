import click

from sv.cli.options.answers import json_option, print_answers
from sv.cli.options.models import top_option
from sv.cli.options.systems import front_end_option, open_system, system_argument, threshold_options, ubm_config_option
from sv.cli.parsing import options_of
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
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
@options_of(RecordingInput, "audio_input")
@front_end_option
@ubm_config_option
@top_option
def command(
    run: Run, system_name: str, sources: tuple[str, ...], model_file: str, false_accept: float | None,
    threshold: float | None, as_json: bool, audio_input: RecordingInput, front_end: str | None,
    feat_config: str | None, top: int,
) -> None:  # fmt: skip
    """Say whether each recording is of the claimed person.

    A line is `accept|reject SCORE KEY`. A recording with too little speech is rejected, and a CAUSE follows. From a
    pipe, each answer is printed as its recording arrives. The exit status is 0 for either answer.
    """
    system, audio_input = open_system(system_name, front_end, feat_config, audio_input, top=top)
    gallery = Gallery(system, {model_file: load_speaker(model_file)}, false_accept=false_accept, threshold=threshold)
    print_answers(
        run, gallery, sources, audio_input, word=lambda decision: "accept" if decision else "reject", as_json=as_json
    )
