"""Tables of vectors of one size, read in blocks, since they are too many and too short to take one at a time."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from io import BufferedReader
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np

from sv import limits
from sv.errors import SvError, blame, require_range
from sv.io.arrays import check_finite, skip_space
from sv.io.fields import FieldReader, encode_number
from sv.io.inputs import open_input
from sv.io.lines import decode
from sv.io.lists import read_rows
from sv.io.objects import describe
from sv.io.specifiers import parse_input
from sv.io.tables import Entry, TableWriter, archive_entries, script_entries

_BUFFER_BYTES = 1 << 16
_BLOCK_ROWS = 2048


class Vectors(NamedTuple):
    """These are the rows of a (count, size) float32 matrix, and the key of each."""

    keys: list[str]
    values: np.ndarray


def _header(size: int) -> bytes:
    return b"\0BFV " + struct.pack("<bi", 4, size)


def _one(entry: Entry) -> Vectors:
    with blame(entry.source, entry.key):
        value = entry.load()
        # Some programs store each vector as a matrix of one row.
        if not isinstance(value, np.ndarray) or not 0 < value.size == value.shape[-1]:
            raise SvError(f"expected a vector, found {describe(value)}")
        require_range("the vector's size", value.size, 1, limits.DIMENSION)
    with np.errstate(over="ignore"):
        return Vectors([entry.key], value.reshape(1, -1).astype(np.float32))


def _buffered_run(stream: BufferedReader, size: int) -> Vectors:
    """Take the whole binary float vectors of this size that lie next in the stream's buffer."""
    entry = re.compile(rb"([!-\xff]+) %s(.{%d})" % (re.escape(_header(size)), 4 * size), re.DOTALL)
    ahead = stream.peek()
    keys = []
    bodies = []
    at = 0
    while match := entry.match(ahead, at):
        keys.append(match[1])
        bodies.append(match[2])
        at = match.end()
    stream.read(at)
    names = decode(b" ".join(keys)).split(" ") if keys else []
    return Vectors(names, np.frombuffer(b"".join(bodies), "<f4").reshape(-1, size))


def _archive_runs(name: str) -> Iterator[Vectors]:
    with ExitStack() as stack:
        with blame(name):
            raw: Any = stack.enter_context(open_input(name))
        stream = BufferedReader(raw, _BUFFER_BYTES)
        for entry in archive_entries(name, stream):
            yield (first := _one(entry))
            yield _buffered_run(stream, first.values.size)


def _stored_run(path: str, rows: list[list[str]], size: int) -> Vectors | None:
    """Read rows `key path:offset` at once, if all are binary float vectors of this size."""
    offsets = [location[len(path) + 1 :] for _, location in rows]
    if not (os.path.isfile(path) and all(offset.isdecimal() and len(offset) < 19 for offset in offsets)):
        return None
    header = _header(size)
    length = len(header) + 4 * size
    with blame(path), open_input(path) as stream:
        entries = [os.pread(stream.fileno(), length, int(offset)) for offset in offsets]
    if not all(len(entry) == length and entry.startswith(header) for entry in entries):
        return None
    values = np.frombuffer(b"".join(entry[len(header) :] for entry in entries), "<f4")
    return Vectors([key for key, _ in rows], values.reshape(-1, size))


def _script_runs(name: str) -> Iterator[Vectors]:
    rows = read_rows(name, "key location*")
    for first in map(_one, script_entries(name, islice(rows, 1))):
        yield first
        for path, group in groupby(rows, lambda row: row[1].rpartition(":")[0]):
            while some := list(islice(group, _BLOCK_ROWS)):
                run = _stored_run(path, some, first.values.size)
                yield from [run] if run else map(_one, script_entries(name, iter(some)))


def _joined(runs: list[Vectors]) -> Vectors:
    return Vectors([key for run in runs for key in run.keys], np.concatenate([run.values for run in runs]))


def _check(specifier: str, block: Vectors, seen: set[str]) -> Vectors:
    if not np.isfinite(block.values).all():
        key = block.keys[np.isfinite(block.values).all(axis=1).argmin()]
        raise SvError(f"{specifier}, key {key}: holds NaN or infinite values")
    for key in block.keys:
        if key in seen:
            raise SvError(f"{specifier}, key {key}: the key appears twice")
        seen.add(key)
    return block


def vector_blocks(specifier: str, size: int = 0, owner: str = "") -> Iterator[Vectors]:
    """Yield a table's vectors in order, a few thousand at a time. With a `size`, that of `owner`, all must have it."""
    parsed = parse_input(specifier)
    seen: set[str] = set()
    waiting: list[Vectors] = []
    rows = 0
    for run in _script_runs(parsed.scp) if parsed.scp else _archive_runs(str(parsed.ark)):
        if not size:
            size = run.values.shape[1]
            owner = f"key {run.keys[0]}"
        if run.values.shape[1] != size:
            raise SvError(f"{specifier}, key {run.keys[0]}: has {run.values.shape[1]} values, but {owner} has {size}")
        waiting.append(run)
        rows += len(run.keys)
        if rows >= min(_BLOCK_ROWS, limits.DIMENSION // size):
            yield _check(specifier, _joined(waiting), seen)
            waiting.clear()
            rows = 0
    if rows:
        yield _check(specifier, _joined(waiting), seen)
    if not seen:
        raise SvError(f"{specifier}: the table is empty")


def read_vectors(specifier: str, size: int = 0, owner: str = "") -> Vectors:
    """Read a whole table, as vector_blocks does."""
    return _joined(list(vector_blocks(specifier, size, owner)))


def write_vectors(writer: TableWriter, vectors: Vectors) -> None:
    """Write each vector as float32."""
    with np.errstate(over="ignore"):
        values = check_finite(vectors.values.astype("<f4"), "the result holds")
    header = _header(values.shape[1])
    for key, vector in zip(vectors.keys, values):
        writer.write(key, header + vector.tobytes() if writer.binary else vector)


def read_count(stream: BufferedReader) -> np.ndarray:
    """Read the one positive integer that follows a key, as in Kaldi's num_utts.ark."""
    skip_space(stream, b" \t")
    count = FieldReader(stream).integer()
    require_range("the number of utterances", count, 1, 1 << 31)
    return np.array(count)


def write_counts(writer: TableWriter, keys: list[str], counts: np.ndarray) -> None:
    """Write what read_count reads."""
    for key, count in zip(keys, counts.tolist()):
        number = encode_number(count, writer.binary)
        writer.write(key, b"\0B" + number if writer.binary else number + b"\n")
