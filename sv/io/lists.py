"""Text lists as people save them: any line end, a byte-order mark, empty rows, a header, commas or semicolons."""

import re
from collections.abc import Iterator
from io import BufferedReader

from sv import limits
from sv.errors import SvError, blame
from sv.io.inputs import open_input

_CHUNK_BYTES = 1 << 22
_COLUMN_NAMES = {
    "speaker": "spk|speaker|model|enroll?(ment)?",
    "utterance": "utt(erance)?s?|test|seg(ment)?",
    "side": "side|channel",
    "label": "label|target(_?type)?|type",
    "score": "score|llr",
    "gender": "gender|sex",
    "start": "start|begin",
    "end": "end",
    "other": "key|id|rec(o|ording)?|file|wav|audio|path|location|set|role|decision",
}


def read_chunks(stream: BufferedReader, *, promptly: bool = False) -> Iterator[bytes]:
    """Yield runs of whole lines, each ending in LF. With `promptly`, lines from a pipe do not wait for more."""
    rest, first = b"", True
    while piece := (stream.read1 if promptly else stream.read)(_CHUNK_BYTES):
        if b"\0" in piece:
            raise SvError("is not a UTF-8 text list: it is binary, or was saved as UTF-16")
        data = rest + (piece.removeprefix(b"\xef\xbb\xbf") if first else piece)
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        chunk, rest, first = data[:end], data[end:], False
        if len(rest) > limits.LINE_BYTES:
            raise SvError(f"a line is longer than the limit of {limits.LINE_BYTES} bytes")
        if chunk:
            yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk
    if rest:
        yield rest.rstrip(b"\r") + b"\n"


def decode(data: bytes) -> str:
    """Keys and paths are bytes to Kaldi, so any bytes survive the round trip."""
    return data.decode(errors="surrogateescape")


def is_blank(line: str) -> bool:
    return not line.strip(' \t,;"') or line.startswith(("# ", "#\t"))


def find_separator(line: str) -> str:
    """The comma or semicolon that separates this first row's fields, if white space does not."""
    first, *others = line.split()
    return next((mark for mark in ";," if mark in first and (not others or first[-1] == mark or '"' in first)), "")


def split_row(line: str, separator: str, most: int = 0) -> list[str]:
    """With `most`, the last field takes the rest of the line."""
    if not separator:
        fields = line.split(None, most - 1)
    else:
        import csv

        try:
            fields = next(csv.reader([line.rstrip().rstrip(separator)], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise SvError(str(error)) from None
    fields = [field.strip() for field in fields]
    return [f[1:-1] if f[:1] == '"' == f[-1:] and f.count('"') == 2 else f for f in fields] if '"' in line else fields


def column_role(name: str) -> str:
    """What a header's word says that its column holds; empty if it is no column name."""
    suffix = "([ _-]?(id|name|path))?"
    return next((role for role, names in _COLUMN_NAMES.items() if re.fullmatch(f"({names}){suffix}", name.lower())), "")


def _is_header(fields: list[str], names: list[str]) -> bool:
    found, wanted = list(map(column_role, fields)), [column_role(name.strip("[].*")) for name in names]
    if len(fields) < 2 or not all(found):
        return False
    if any(role != "other" and role in wanted and wanted.index(role) != place for place, role in enumerate(found)):
        raise SvError(f"the header says `{' '.join(fields)}`, but the columns must be `{' '.join(names).rstrip('*')}`")
    return True


def read_lines(name: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, blank ones left out."""
    with blame(name), open_input(name) as stream:
        lines = (line for chunk in read_chunks(stream, promptly=True) for line in decode(chunk).split("\n")[:-1])
        yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip() and not is_blank(line))


def read_rows(name: str, layout: str, problems: list[str] | None = None) -> Iterator[list[str]]:
    """Rows whose first field is a unique key. Faults are raised, or added to `problems`.

    `layout` names the fields, as in "utterance speaker". The last may be "[optional]", "many..." or "rest-of-line*".
    """
    names = layout.split()
    fewest = len(names) - layout.endswith("]")
    most = float("inf") if layout.endswith("...") else len(names)
    separator, keys = None, set()
    for number, line in read_lines(name):
        is_first = separator is None
        separator = find_separator(line) if separator is None else separator
        try:
            fields = split_row(line, separator, len(names) if layout.endswith("*") else 0)
            if is_first and _is_header(fields, names):
                continue
            if not fewest <= len(fields) <= most or not all(fields) or len(fields[0].split()) > 1:
                raise SvError(f"expected `{layout.rstrip('*')}`, found {line.strip()[:60]!r}")
            if fields[0] in keys:
                raise SvError(f"the key {fields[0]} appears twice")
        except SvError as error:
            if problems is None:
                raise SvError(f"{name}, line {number}: {error}") from None
            problems.append(f"{name}, line {number}: {error}")
            continue
        keys.add(fields[0])
        yield fields


def read_map(name: str, layout: str, problems: list[str] | None = None) -> dict[str, str]:
    return {key: value for key, value in read_rows(name.removeprefix("ark:").removeprefix("ark,t:"), layout, problems)}


def read_spk2utt(name: str, problems: list[str] | None = None) -> dict[str, list[str]]:
    rows = read_rows(name.removeprefix("ark:").removeprefix("ark,t:"), "speaker utterance...", problems)
    return {speaker: " ".join(utterances).split() for speaker, *utterances in rows}


def format_rows(rows: dict[str, str]) -> str:
    """In byte order, as Kaldi wants."""
    return "".join(f"{key} {rows[key]}\n" for key in sorted(rows))
