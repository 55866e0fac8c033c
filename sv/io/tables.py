"""Reading and writing Kaldi tables."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from io import BufferedReader
from itertools import chain
from typing import NamedTuple

from sv.errors import SvError, blame
from sv.io.arrays import read_token, show
from sv.io.audio_files import Gather
from sv.io.inputs import files_named, note_input, open_input, seek, split_offset
from sv.io.lines import decode
from sv.io.lists import read_rows
from sv.io.objects import Value, encode, gathered, read_entry, read_file, split_range, take_range
from sv.io.outputs import Outputs
from sv.io.specifiers import parse_input, parse_output

Reader = Callable[[BufferedReader], Value]  # of the object that follows a key


class Entry(NamedTuple):
    """An entry's `stored` is its value, or the file or command that gives it, so that a worker can do the decoding.

    `source` names its table in messages. `gather`, if there is one, joins a recording's parts as they are decoded.
    """

    source: str
    key: str
    stored: Value | str
    gather: Gather | None = None

    def load(self) -> Value:
        """Return the value."""
        if isinstance(self.stored, str):
            return read_file(self.stored, self.gather)
        return gathered(self.stored, self.gather)

    def size(self) -> int:
        """Return the rough size in bytes, which is large for a command. Its files count as read from here on."""
        if isinstance(self.stored, str):
            statuses = []
            with suppress(OSError, ValueError):  # loading will name the fault
                statuses = list(map(os.stat, files_named(self.stored)))
            for status in statuses:
                note_input(status)
            return statuses[0].st_size if statuses and not self.stored.endswith("|") else 1 << 30
        return getattr(getattr(self.stored, "samples", self.stored), "nbytes", 0)


def archive_entries(name: str, stream: BufferedReader, read: Reader = read_entry) -> Iterator[Entry]:
    """Yield the entries of an open archive, and refuse a key that comes twice."""
    seen = set()
    key = None
    while True:
        with blame(name if key is None else f"{name}, after key {key}"):
            token = read_token(stream)
            if not token:
                return
            key = decode(token).removeprefix("\ufeff")
            if not key or min(token) < 32:
                raise SvError(f"expected a key, found {show(token)}; this is not a Kaldi archive")
        with blame(name, key):
            if key in seen:
                raise SvError("the key appears twice")
            value = read(stream)
        seen.add(key)
        yield Entry(name, key, value)


def _read_archive(name: str, read: Reader) -> Iterator[Entry]:
    with ExitStack() as stack:
        with blame(name):
            stream = stack.enter_context(open_input(name))
        yield from archive_entries(name, stream, read)


def script_entries(name: str, rows: Iterator[list[str]], read: Reader = read_entry) -> Iterator[Entry]:
    """Yield an entry for each row `key location`. One archive's share an open file; other files wait to be loaded."""
    with ExitStack() as stack:
        current = None
        for key, location in rows:
            place, bounds = split_range(location)
            path, offset = split_offset(place)
            if offset is None:
                yield Entry(name, key, location)
                continue
            with blame(name, key), blame(location):
                if path != current:
                    stack.close()
                    current = path
                    stream = stack.enter_context(open_input(path))
                seek(stream, offset)
                value = take_range(read(stream), bounds)
            yield Entry(name, key, value)


def not_empty(name: str, entries: Iterator[Entry]) -> Iterator[Entry]:
    """Pass entries on, but refuse an empty table, which is what a dead producer leaves."""
    first = next(entries, None)
    if first is None:
        raise SvError(f"{name}: the table is empty")
    yield first
    yield from entries


def _script_rows(name: str) -> Iterator[list[str]]:
    return read_rows(name, "key location*", promptly=True)


def read_entries(specifier: str, read: Reader = read_entry) -> Iterator[Entry]:
    """Return the entries of a table in order, without decoding the files that a script names."""
    parsed = parse_input(specifier)
    if parsed.scp:
        return not_empty(specifier, script_entries(parsed.scp, _script_rows(parsed.scp), read))
    return not_empty(specifier, _read_archive(str(parsed.ark), read))


def read_table(specifier: str, read: Reader = read_entry) -> Iterator[tuple[str, Value]]:
    """Yield the keys and values of a table, in order. For posteriors, `read` is sv.io.posteriors.read_posteriors."""
    for entry in read_entries(specifier, read):
        with blame(entry.source, entry.key):
            value = entry.load()
        yield entry.key, value


class Lookup:
    """A lookup takes each entry of a table once, in any order.

    Entries that are passed over are held in memory: an archive's whole, and a script's as their locations.
    """

    def __init__(self, specifier: str, read: Reader = read_entry) -> None:
        self._specifier = specifier
        self._read = read
        self._script = script = parse_input(specifier).scp
        if script:
            locations = (Entry(script, key, location) for key, location in _script_rows(script))
            self._entries = not_empty(specifier, locations)
        else:
            self._entries = read_entries(specifier, read)
        self._passed: dict[str, Entry] = {}

    def _fetched(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        if not self._script:
            return iter(entries)
        return script_entries(self._script, ([entry.key, str(entry.stored)] for entry in entries), self._read)

    def take(self, key: str) -> Value:
        """Return a key's value, and forget it."""
        while key not in self._passed:
            entry = next(self._entries, None)
            if entry is None:
                raise SvError(f"{self._specifier}: has no entry for the key {key}")
            self._passed[entry.key] = entry
        (entry,) = self._fetched([self._passed.pop(key)])
        with blame(entry.source, key):
            return entry.load()

    def finish(self) -> None:
        """Read to the end, where a cut or a failed command shows."""
        for _ in self._fetched(chain(self._passed.values(), self._entries)):
            pass


class TableWriter:
    """A writer fills the table that a specifier such as ark,scp:a.ark,a.scp names, as one of `outputs`."""

    def __init__(self, outputs: Outputs, specifier: str) -> None:
        self._parsed = parsed = parse_output(specifier)
        self._archive = outputs.open(str(parsed.ark), is_archive=True)
        self._script = outputs.open(parsed.scp) if parsed.scp else None
        self._offset = 0
        self.binary = parsed.binary

    def encode(self, value: Value) -> bytes:
        """Return a value's bytes, so that a worker can do the encoding."""
        return encode(value, self.binary)

    def write(self, key: str, value: Value | bytes) -> None:
        """Append an entry. `value` is an array, audio or a model, or what encode made of one."""
        if key.split() != [key]:
            raise SvError(f"the key {key!r} is empty or holds white space")
        label = key.encode(errors="surrogateescape") + b" "
        data = value if isinstance(value, bytes) else self.encode(value)
        self._archive.write(label)
        self._archive.write(data)
        if self._script:
            location = f"{self._parsed.ark}:{self._offset + len(label)}\n"
            self._script.write(label + location.encode(errors="surrogateescape"))
        self._offset += len(label) + len(data)
        if self._parsed.flush:
            self._archive.flush()
