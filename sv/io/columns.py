"""Long lists as arrays: each field becomes a number, or the index of its word."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from sv.errors import SvError, blame
from sv.io.inputs import open_input
from sv.io.lists import decode, find_separator, is_blank, is_header, read_chunks
from sv.native.loader import Kernels

_kernels = Kernels("sv.io.kernels")
_POWERS = np.array([float(10**power) for power in range(309)])
_SAMPLE_BYTES = 1 << 14


@dataclass
class Columns:
    words: list[str]
    fields: list[np.ndarray]


def _sample(chunk: bytes) -> tuple[list[list[str]], str, int]:
    """The first rows, their separators beside white space, and the length in bytes of any header."""
    lines = decode(chunk[: chunk.index(b"\n", min(_SAMPLE_BYTES, len(chunk) - 1))]).split("\n")
    filled = [line for line in lines if line.strip() and not is_blank(line)]
    if not filled:
        return [], "", 0
    marks = find_separator(filled[0]) + '"' * (filled[0].lstrip()[0] == '"' or filled[0].rstrip()[-1] == '"')
    rows = [line.translate(dict.fromkeys(map(ord, marks), " ")).split() for line in filled]
    if not is_header(rows[0]):
        return rows, marks, 0
    return rows[1:], marks, len("\n".join(lines[: lines.index(filled[0]) + 1]).encode(errors="surrogateescape"))


def read_columns(name: str, layout: str, find_numeric: Callable[[list[list[str]]], int | None]) -> Columns:
    """`find_numeric` sees the first rows, and gives the column of numbers, -1 for none, or None to refuse them."""
    with blame(name), open_input(name) as stream:
        chunks = read_chunks(stream)
        first = next(chunks, b"\n")
        sample, marks, header = _sample(first)
        if not sample:
            raise SvError("the list is empty")
        width, numeric = len(sample[0]), find_numeric([row for row in sample if len(row) == len(sample[0])])
        if numeric is None:
            raise SvError(f"expected `{layout}`, but the first row is {' '.join(sample[0])[:60]!r}")
        classes = np.zeros(256, np.uint8)
        classes[list(f" \t\v\f{marks}".encode())], classes[ord("\n")] = 1, 2
        index: dict[bytes, int] = {}
        parts: list[list[np.ndarray]] = [[] for _ in range(width)]
        lines = first.count(b"\n", 0, header)
        for chunk in chain([first[header:]], chunks):
            text = np.frombuffer(chunk, np.uint8)
            length = int(np.count_nonzero(text == ord("\n")))
            capacity = min(length, len(chunk) // (2 * width)) + 1
            table, spans = (
                np.zeros(2 << (capacity * width).bit_length(), np.int32),
                np.empty((capacity * width, 2), np.int32),
            )
            words, numbers, counts = np.empty((width, capacity), np.int32), np.empty(capacity), np.zeros(2, np.int64)
            bad = _kernels.split_columns(
                text,
                len(text),
                classes,
                width,
                numeric,
                _POWERS,
                table,
                len(table) - 1,
                spans,
                words,
                numbers,
                capacity,
                counts,
            )
            if bad >= 0:
                line, number = decode(chunk[bad : chunk.index(b"\n", bad)]), lines + chunk.count(b"\n", 0, bad) + 1
                finite = f", field {numeric + 1} a finite number" if numeric >= 0 else ""
                raise SvError(
                    f"line {number} is {line[:80]!r}; expected {width} fields as in "
                    f"{' '.join(sample[0])[:60]!r}{finite}"
                )
            lines += length
            found = [
                index.setdefault(chunk[start : start + size], len(index)) for start, size in spans[: counts[1]].tolist()
            ]
            renumber = np.array(found, np.int32)
            for column, part in enumerate(parts):
                part.append(numbers[: counts[0]] if column == numeric else renumber.take(words[column, : counts[0]]))
    return Columns([decode(word) for word in index], [np.concatenate(part) for part in parts])
