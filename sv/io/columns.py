"""Long lists as arrays: each field becomes a number, or the index of its word."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from sv.errors import SvError, blame
from sv.io.inputs import open_input
from sv.io.lists import column_role, decode, find_separator, is_blank, read_chunks
from sv.native.loader import Kernels

_kernels = Kernels("sv.io.kernels")
_POWERS = np.array([float(10**power) for power in range(309)])
_SAMPLE_BYTES, _TITLE_LINES = 1 << 14, 8


@dataclass
class Columns:
    words: list[str]
    fields: list[np.ndarray]


def _split(lines: list[str]) -> tuple[list[list[str]], str]:
    """The rows that are not blank, and what separates their fields beside white space."""
    filled = [line.strip() for line in lines if line.strip() and not is_blank(line)]
    marks = find_separator(filled[0]) + '"' * ('"' in filled[0][0] + filled[0][-1]) if filled else ""
    return [line.translate(dict.fromkeys(map(ord, marks), " ")).split() for line in filled], marks


def _find_header(lines: list[str]) -> tuple[list[str], int]:
    """The roles of a header's columns, and the lines up to and including it. Only a title may stand above it."""
    for number, line in enumerate(lines[:_TITLE_LINES]):
        roles = [column_role(field) for row in _split([line])[0] for field in row]
        is_header = {"speaker", "utterance"} <= set(roles) or {"score", "label"} <= set(roles)
        if is_header and all(len(row) != len(roles) for above in lines[:number] for row in _split([above])[0]):
            return roles, number + 1
    return [], 0


def read_columns(
    name: str, layout: str, wanted: tuple[str, ...], find_numeric: Callable[[list[list[str]]], int | None]
) -> Columns:
    """With a header, the columns whose roles are `wanted`, in that order; otherwise all.

    Without one, `find_numeric` sees the first rows, and gives the column of numbers, -1 for none, or None to refuse.
    """
    with blame(name), open_input(name) as stream:
        chunks = read_chunks(stream)
        first = next(chunks, b"\n")
        head = decode(first[: first.index(b"\n", min(_SAMPLE_BYTES, len(first) - 1))]).split("\n")
        roles, skipped = _find_header(head)
        sample, marks = _split(head[skipped:])
        header = len("\n".join(head[:skipped]).encode(errors="surrogateescape"))
        if not sample:
            raise SvError("the list is empty")
        width = len(roles or sample[0])
        kept = [roles.index(role) for role in wanted if role in roles] if roles else list(range(width))
        if roles and "score" in wanted:
            numeric = roles.index("score") if "score" in roles else None
        else:
            numeric = -1 if roles else find_numeric([row for row in sample if len(row) == width])
        if numeric is None or len(kept) < 2:
            raise SvError(f"expected `{layout}`, but the first row is {' '.join(sample[0])[:60]!r}")
        example = head[skipped - 1] if roles else " ".join(sample[0])
        classes = np.zeros(256, np.uint8)
        classes[list(f" \t\v\f{marks}".encode())], classes[ord("\n")] = 1, 2
        index: dict[bytes, int] = {}
        parts: list[list[np.ndarray]] = [[] for _ in kept]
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
                raise SvError(f"line {number} is {line[:80]!r}; expected {width} fields as in {example[:60]!r}{finite}")
            lines += length
            found = [
                index.setdefault(chunk[start : start + size], len(index)) for start, size in spans[: counts[1]].tolist()
            ]
            renumber = np.array(found, np.int32)
            for column, part in zip(kept, parts):
                part.append(numbers[: counts[0]] if column == numeric else renumber.take(words[column, : counts[0]]))
    return Columns([decode(word) for word in index], [np.concatenate(part) for part in parts])
