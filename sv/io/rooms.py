"""rooms.tsv: measured responses and their geometry."""

import os
import re
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import PurePath

from sv import limits
from sv.errors import SvError, blame, require_range
from sv.io.lists import read_lines, split_row
from sv.room.geometry import Scene

_COLUMNS = ("file", "room", "source", "mic", "azimuth", "t60")


@dataclass(frozen=True)
class MeasuredRoom:
    file: str
    scene: Scene
    t60: float

    @property
    def name(self) -> str:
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
    room = MeasuredRoom(
        os.path.abspath(os.path.join(folder, row["file"])), Scene(size, source, mic, azimuth), *_numbers(row, "t60", 1)
    )
    require_range("t60", room.t60, 0.001, limits.T60_SECONDS, "seconds")
    if not os.path.isfile(room.file):
        raise SvError(f"there is no file {room.file}")
    return room


def read_rooms(path: str) -> list[MeasuredRoom]:
    """The header names the columns, in any order. An empty azimuth means an omnidirectional source."""
    lines, rooms = list(read_lines(path)), dict[str, MeasuredRoom]()
    # Lines above the header are a title, unless they hold a room's numbers.
    lines = list(
        dropwhile(
            lambda row: not re.search(r"\bfile\b.*\bmic\b|\bmic\b.*\bfile\b|[\d.]+(,[\d.]+){2}", row[1].lower()), lines
        )
    )
    if len(lines) < 2:
        raise SvError(f"{path}: needs the header `{' '.join(_COLUMNS)}` and at least one room")
    separator = next((mark for mark in "\t;," if mark in lines[0][1].strip()), "")
    header = [name.lower() for name in split_row(lines[0][1], separator)]
    if missing := [name for name in _COLUMNS if header.count(name) != 1]:
        raise SvError(f"{path}, line {lines[0][0]}: the header needs one column {missing[0]}")
    for number, line in lines[1:]:
        with blame(f"{path}, line {number}"):
            fields = split_row(line, separator)
            fields += [""] * (len(header) - len(fields)) * bool(separator)  # empty cells at the end
            if len(fields) != len(header):
                raise SvError(f"has {len(fields)} fields, but the header has {len(header)}")
            room = _room(dict(zip(header, fields)), os.path.dirname(path))
            if rooms.setdefault(room.name, room) is not room:
                raise SvError(f"a second response is named {room.name}")
    return list(rooms.values())
