"""rooms.tsv: measured responses and their geometry."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePath

from sv import limits
from sv.errors import SvError, blame, require_range
from sv.io.layout import find_layout
from sv.io.lines import read_lines
from sv.room.geometry import Scene

_COLUMNS = ("file", "room", "source", "mic", "azimuth", "t60")


@dataclass(frozen=True)
class MeasuredRoom:
    """A measured room is a response's absolute path, where it was measured, and its T60 in seconds."""

    file: str
    scene: Scene
    t60: float

    @property
    def name(self) -> str:
        """Return the stem of the response's file."""
        return PurePath(self.file).stem


def _numbers(row: dict[str, str], column: str, count: int) -> tuple[float, ...]:
    try:
        if len(values := tuple(map(float, re.split(r"\s*,\s*", row[column])))) == count:
            return values
    except ValueError:
        pass
    raise SvError(
        f"{column} is {row[column]!r}, not "
        f"{'three numbers as X,Y,Z' if count == 3 else 'a number with a decimal point'}"
    )


def _room(row: dict[str, str], folder: str) -> MeasuredRoom:
    size, source, mic = (_numbers(row, column, 3) for column in ("room", "source", "mic"))
    azimuth = None if row["azimuth"] in ("", "-") else _numbers(row, "azimuth", 1)[0]
    scene = Scene(size, source, mic, azimuth)
    (t60,) = _numbers(row, "t60", 1)
    room = MeasuredRoom(os.path.abspath(os.path.join(folder, row["file"])), scene, t60)
    require_range("t60", room.t60, 0.001, limits.T60_SECONDS, "seconds")
    if not os.path.isfile(room.file):
        raise SvError(f"there is no file {room.file}")
    return room


def read_rooms(path: str) -> list[MeasuredRoom]:
    """Read rooms.tsv, whose header names the columns in any order. An empty azimuth is an omnidirectional source."""
    lines = read_lines(path)
    with blame(path):
        layout = find_layout([line for _, line in lines], enough=[{"file", "mic"}])
    if not 0 < layout.skipped < len(lines):
        raise SvError(f"{path}: needs the header `{' '.join(_COLUMNS)}` and at least one room")
    header = [name.lower() for name in layout.header]
    if missing := [name for name in _COLUMNS if header.count(name) != 1]:
        raise SvError(f"{path}, line {lines[layout.skipped - 1][0]}: the header needs one column {missing[0]}")
    rooms: dict[str, MeasuredRoom] = {}
    for number, line in lines[layout.skipped :]:
        with blame(f"{path}, line {number}"):
            fields = layout.split(line)
            if layout.separator:  # empty cells at the end
                fields += [""] * (len(header) - len(fields))
            if len(fields) != len(header):
                raise SvError(f"has {len(fields)} fields, but the header has {len(header)}")
            room = _room(dict(zip(header, fields)), os.path.dirname(path))
            if rooms.setdefault(room.name, room) is not room:
                raise SvError(f"a second response is named {room.name}")
    return list(rooms.values())
