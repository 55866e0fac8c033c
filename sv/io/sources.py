"""Where a stage's utterances come from: a table, a data directory, a folder, or one recording."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from sv.errors import blame
from sv.io.audio_files import is_audio, read_audio
from sv.io.folders import as_key
from sv.io.inputs import is_pipe, open_input
from sv.io.specifiers import is_specifier, parse_input
from sv.io.tables import Entry, archive_entries, not_empty, read_entries


def _read_stdin() -> Iterator[Entry]:
    with open_input("-") as stream:
        if is_audio(stream.peek(1)):
            with blame("-"):
                recording = read_audio(stream)
            yield Entry("-", "stdin", recording)
        else:
            yield from archive_entries("-", stream)


def is_single_file(source: str) -> bool:
    """Tell whether a source is one file or command, and no table or folder."""
    return not (is_specifier(source) or source == "-" or os.path.isdir(source))


def is_stream(source: str) -> bool:
    """Tell whether a source's utterances arrive over time."""
    if not is_specifier(source):
        return is_pipe(source)
    parsed = parse_input(source)
    return is_pipe(str(parsed.ark or parsed.scp))


def read_source(source: str) -> Iterator[Entry]:
    """Return the entries of a table, a data directory, a folder, one file, or `-`."""
    if source == "-":
        return not_empty("-", _read_stdin())
    if is_specifier(source):
        return read_entries(source)
    if os.path.isdir(source):
        from sv.io.datadir import read_data

        return read_data(source).entries()
    return iter([file_entry(source)])


def read_sources(sources: Sequence[str]) -> Iterator[Entry]:
    """Yield each source's entries in turn. Files that share a stem have their paths as keys."""
    stems = Counter(file_entry(source).key for source in sources if is_single_file(source))
    for source in sources:
        if is_single_file(source) and stems[file_entry(source).key] > 1:
            yield Entry("", as_key(source), source)
        else:
            yield from read_source(source)


def file_entry(name: str) -> Entry:
    """Make an entry of one file or command."""
    return Entry("", "pipe" if name.rstrip().endswith("|") else as_key(PurePath(name).stem), name)


def read_any(source: str) -> Iterator[Entry]:
    """Do as read_source does, but take a file named .ark or .scp without a prefix, for the tools that only look."""
    suffix = PurePath(source).suffix[1:]
    return read_source(f"{suffix}:{source}" if suffix in ("ark", "scp") and not is_specifier(source) else source)
