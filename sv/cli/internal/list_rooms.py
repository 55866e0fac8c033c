"""sv list-rooms: a rooms.tsv, as lines that bash can read."""

import click

from sv.cli.stage import Run, stage
from sv.io.rooms import read_rooms
from sv.options import join_numbers


@stage("list-rooms rooms.tsv")
@click.argument("source", metavar="ROOMS")
def command(run: Run, source: str) -> None:
    """Check a rooms.tsv, and print each room's name, room, source, mic, azimuth, t60 and file, separated by tabs."""
    lines = []
    for room in read_rooms(source):
        scene = room.scene
        points = map(join_numbers, (scene.size, scene.source, scene.mic))
        azimuth = "-" if scene.azimuth is None else f"{scene.azimuth:g}"
        lines.append("\t".join([room.name, *points, azimuth, f"{room.t60:g}", room.file]))
    run.outputs.write("-", "".join(line + "\n" for line in lines))
