"""Long lists as arrays: each field becomes a number, or the index of its word."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from sv.errors import SvError, blame
from sv.io.inputs import open_input
from sv.io.layout import find_layout
from sv.io.lines import decode, is_filled, read_chunks
from sv.native.loader import Kernels

NumberFinder = Callable[[list[list[str]]], int | None]

_kernels = Kernels("sv.io.kernels")
_POWERS = np.array([float(10**power) for power in range(309)])
_SAMPLE_BYTES = 1 << 14
_HEADER_ROLES = ({"speaker", "utterance"}, {"score", "label"})  # a header names all of one set


@dataclass
class Columns:
    """A list's columns are each a (rows,) array in `fields`: of numbers, or of indices into `words`."""

    words: list[str]
    fields: list[np.ndarray]
    roles: list[str]  # from the header, if there is one


@dataclass
class _Format:
    """This is what the kernel needs to know of a list. `numeric` is the column of numbers, or -1."""

    roles: list[str]
    width: int
    numeric: int
    separators: str
    example: str
    header_bytes: int


def _find_format(chunk: bytes, expected: str, find_numeric: NumberFinder | None) -> _Format:
    head = decode(chunk[: chunk.index(b"\n", min(_SAMPLE_BYTES, len(chunk) - 1))]).split("\n")
    filled = [number for number, line in enumerate(head) if is_filled(line)]
    layout = find_layout([head[number] for number in filled], enough=_HEADER_ROLES)
    header_lines = filled[layout.skipped - 1] + 1 if layout.skipped else 0
    marks = layout.separator + '"' * layout.quoted
    to_spaces = dict.fromkeys(map(ord, marks), " ")
    rows = [head[number].translate(to_spaces).split() for number in filled[layout.skipped :]]
    if not rows:
        raise SvError("the list is empty")
    roles = layout.roles
    width = len(roles or rows[0])
    example = " ".join(layout.header or rows[0])[:60]
    numeric: int | None = -1
    if find_numeric and roles:
        numeric = roles.index("score") if "score" in roles else None
    elif find_numeric:
        numeric = find_numeric([row for row in rows if len(row) == width])
    repeated = any(roles.count(role) > 1 for role in roles if role not in ("", "other"))
    if numeric is None or width < 2 or repeated:
        raise SvError(f"expected `{expected}`, but the first row is {example!r}")
    header_bytes = len("\n".join(head[:header_lines]).encode(errors="surrogateescape"))
    return _Format(roles, width, numeric, marks, example, header_bytes)


def _bad_line(line: str, number: int, layout: _Format) -> SvError:
    expected = f"{layout.width} fields"
    if line.split() != layout.example.split():
        expected += f" as in {layout.example!r}"
    if layout.numeric >= 0:
        expected += f", field {layout.numeric + 1} a finite number"
        if re.search(r"\d,\d", line):
            expected += " with a decimal point"
    return SvError(f"line {number} is {line[:80]!r}; expected {expected}")


def _parse(chunk: bytes, layout: _Format, index: dict[bytes, int], lines_before: int) -> tuple[list[np.ndarray], int]:
    """Return the chunk's columns and its count of lines. `index` gives each new word the next number."""
    text = np.frombuffer(chunk, np.uint8)
    width = layout.width
    lines = int(np.count_nonzero(text == ord("\n")))
    classes = np.zeros(256, np.uint8)
    classes[list(f" \t\v\f{layout.separators}".encode())] = 1
    classes[ord("\n")] = 2
    capacity = min(lines, len(chunk) // (2 * width)) + 1
    table = np.zeros(2 << (capacity * width).bit_length(), np.int32)
    spans = np.empty((capacity * width, 2), np.int32)
    words = np.empty((width, capacity), np.int32)
    numbers = np.empty(capacity)
    counts = np.zeros(2, np.int64)
    bad = _kernels.split_columns(
        text=text,
        size=len(text),
        classes=classes,
        columns=width,
        numeric=layout.numeric,
        powers=_POWERS,
        table=table,
        mask=len(table) - 1,
        spans=spans,
        words=words,
        numbers=numbers,
        capacity=capacity,
        counts=counts,
    )
    if bad >= 0:
        line = decode(chunk[bad : chunk.index(b"\n", bad)])
        raise _bad_line(line, lines_before + chunk.count(b"\n", 0, bad) + 1, layout)
    rows, distinct_words = counts
    starts, sizes = spans[:distinct_words].T
    found = [chunk[start:end] for start, end in zip(starts.tolist(), (starts + sizes).tolist())]
    renumber = np.fromiter(map(index.__getitem__, found), np.int32, len(found))
    return [numbers[:rows] if n == layout.numeric else renumber.take(words[n, :rows]) for n in range(width)], lines


def read_columns(name: str, expected: str, find_numeric: NumberFinder | None) -> Columns:
    """Read a list whose rows all have as many fields. `expected` describes a row, for messages.

    `find_numeric` is given for lists of scores. Without a header, it picks their column from the first rows.
    """
    with blame(name), open_input(name) as stream:
        chunks = read_chunks(stream)
        first = next(chunks, b"\n")
        layout = _find_format(first, expected, find_numeric)
        index: dict[bytes, int] = defaultdict(count().__next__)
        parts = []
        lines = first.count(b"\n", 0, layout.header_bytes)
        for chunk in chain([first[layout.header_bytes :]], chunks):
            part, chunk_lines = _parse(chunk, layout, index, lines)
            parts.append(part)
            lines += chunk_lines
    return Columns([decode(word) for word in index], [np.concatenate(column) for column in zip(*parts)], layout.roles)
