"""sv adapt-room: fitting a system to the place where it is used."""

import click

from sv.cli.options.audio import recording_options
from sv.cli.options.systems import front_end_option, system_argument
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
from sv.system.files import encode_system
from sv.system.loading import load_system
from sv.system.pieces import read_recordings
from sv.system.rooms import adapt_to_room


@stage("adapt-room campplus heard/ kitchen.system")
@system_argument
@click.argument("source", metavar="AUDIO")
@click.argument("target", metavar="SYSTEM_OUT")
@recording_options
@front_end_option
def command(
    run: Run, system_name: str, source: str, target: str, audio_input: RecordingInput, front_end: str | None
) -> None:
    """Adapt a system to a room, a noise or a channel; enrolled speakers stay valid.

    AUDIO is about a minute of unlabelled speech heard there, from several people who are not enrolled.
    """
    system = load_system(system_name, front_end=front_end)
    run.may_fork = system.may_fork
    heard = (recording.samples for recording in read_recordings(run, source, system.rate, audio_input))
    run.outputs.write(target, encode_system(adapt_to_room(system, heard, run)))
