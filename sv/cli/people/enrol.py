"""sv enrol: one person's file from their recordings."""

import os
from itertools import chain

import click

from sv.cli.options.models import relevance_option
from sv.cli.options.systems import system_argument, system_options
from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
from sv.io.sources import read_source
from sv.system.base import System
from sv.system.enrolment import enrol
from sv.system.speaker_files import save_speaker


@stage(
    "enrol --model=people/alice.spk campplus alice1.m4a alice2.wav",
    "enrol --model=alice.gmm --feat-config=mfcc.conf ubm.gmm alice1.wav alice2.wav",
)
@system_argument
@click.argument("sources", metavar="AUDIO...", nargs=-1, required=True)
@click.option("--model", "target", metavar="FILE", required=True, help="Where the person's file goes.")
@switch("--check-voices", "Refuse recordings that are clearly of different people.", True)
@system_options(relevance=relevance_option)
def command(
    run: Run, system: System, sources: tuple[str, ...], target: str, check_voices: bool,
    audio_input: RecordingInput,
) -> None:  # fmt: skip
    """Make one person's file from a few recordings of them.

    SYSTEM is campplus, a file from train-robust, a network, or a UBM with --feat-config. One second of speech is the
    least; ten or more, from several days, work much better.
    """
    entries = chain.from_iterable(map(read_source, sources))
    speaker = enrol(system, entries, check_voices=check_voices, audio_input=audio_input, batch=run)
    save_speaker(target, speaker, run.outputs)
    run.notes.append(f"{speaker.speech_seconds:.1f} s of speech")
    if os.path.isfile(target):
        run.notes.append(f"replaced {target}")
