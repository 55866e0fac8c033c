"""The lines of a text list, whatever their ends, and without a byte-order mark or comments."""

import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import islice

from sv import limits
from sv.errors import SvError, blame
from sv.io.inputs import open_input

_CHUNK_BYTES = 1 << 22
_COMMENT = re.compile(rb"^#[ \t].*", re.MULTILINE)
# A speaker or a recording may be called `#`. These are what follows that key in sv's lists.
_AFTER_HASH = b"|".join(
    (
        rb"#([-/]\S+)?( #[-/]\S+)*",  # utt2spk and spk2utt
        rb"[fm]",  # spk2gender
        rb"/.*/#\.\w+|\S*ark:\d+",  # scripts
        rb"(?P<test>\S+) ((non)?target|-?\d+\.\d{6}( accept| reject)?)",  # trials and scores
    )
)
_ROW_OF_HASH = re.compile(rb"^# (%s)$" % _AFTER_HASH, re.MULTILINE)
_ROWS_LOOKED_AT = 8


def _has_hash_as_key(chunk: bytes) -> bool:
    """Tell whether a list has a key called `#`.

    A line such as `# score target` is a trial only if its test is that speaker's own, or is in other trials too.
    """
    tests = (row["test"] for row in islice(_ROW_OF_HASH.finditer(chunk), _ROWS_LOOKED_AT))
    return any(not test or test.startswith(b"#") or chunk.count(b" %s " % test) > 1 for test in tests)


def _without_comments(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """End every line with LF, and empty the comments."""
    is_key = False

    def keep_if_row(line: re.Match[bytes]) -> bytes:
        return line[0] if is_key and _ROW_OF_HASH.match(line[0]) else b""

    for chunk in chunks:
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"#" in chunk:
            is_key = is_key or _has_hash_as_key(chunk)
            chunk = _COMMENT.sub(keep_if_row, chunk)
        yield chunk


def _whole_lines(stream: BufferedReader, promptly: bool) -> Iterator[bytes]:
    rest = b""
    is_first = True
    while piece := (stream.read1 if promptly else stream.read)(_CHUNK_BYTES):
        if b"\0" in piece:
            raise SvError("is not a UTF-8 text list: it is binary, or was saved as UTF-16")
        data = rest + (piece.removeprefix(b"\xef\xbb\xbf") if is_first else piece)
        is_first = False
        if not promptly and len(piece) < _CHUNK_BYTES:  # the end, so a short list is one chunk
            data += b"\n" * (not data.endswith(b"\n"))
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        chunk = data[:end]
        rest = data[end:]
        if len(rest) > limits.LINE_BYTES:
            raise SvError(f"a line is longer than the limit of {limits.LINE_BYTES} bytes")
        if chunk:
            yield chunk
    if rest:
        yield rest.rstrip(b"\r") + b"\n"


def read_chunks(stream: BufferedReader, *, promptly: bool = False) -> Iterator[bytes]:
    """Yield runs of whole lines, each ending in LF. With `promptly`, lines from a pipe do not wait for more."""
    return _without_comments(_whole_lines(stream, promptly))


def decode(data: bytes) -> str:
    """Turn a key or a path into text. They are bytes to Kaldi, so any bytes survive the round trip."""
    return data.decode(errors="surrogateescape")


def printable(text: str) -> str:
    """Replace the bytes of a name that are not UTF-8, for a page or a figure."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def is_filled(line: str) -> bool:
    """Tell a row from an empty one, which a spreadsheet saves as its separators alone."""
    return bool(line.strip().strip(' \t,;"'))


def read_line_runs(name: str, *, promptly: bool = False) -> Iterator[list[tuple[int, str]]]:
    """Yield the filled lines with their numbers, in runs as read_chunks finds them."""
    before = 0
    with blame(name), open_input(name) as stream:
        for chunk in read_chunks(stream, promptly=promptly):
            lines = decode(chunk).split("\n")[:-1]
            yield [(number, line) for number, line in enumerate(lines, before + 1) if is_filled(line)]
            before += len(lines)


def read_lines(name: str) -> list[tuple[int, str]]:
    """Return all the filled lines with their numbers."""
    return [line for run in read_line_runs(name) for line in run]
