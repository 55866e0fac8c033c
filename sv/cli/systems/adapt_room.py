import click

from sv.cli.options.conditions import Reader, reader_options
from sv.cli.stage import Run, stage
from sv.io.sources import read_source
from sv.system.files import read_system, write_system
from sv.system.vectors import adapt_to_room


@stage("adapt-room room.system heard/ kitchen.system")
@click.argument("system_file", metavar="SYSTEM")
@click.argument("source", metavar="AUDIO")
@click.argument("target", metavar="SYSTEM_OUT")
@reader_options
def command(run: Run, system_file: str, source: str, target: str, samples: Reader) -> None:
    """Fit the blind system to a room's colour; enrolled models stay valid.

    AUDIO is about a minute of unlabelled speech heard in the room, from several people.
    """
    system = read_system(system_file)
    heard = run.map(lambda key, value: samples(value, system.rate), read_source(source))
    write_system(run.table(f"ark:{target}"), adapt_to_room(system, (recording for _, recording in heard)))
