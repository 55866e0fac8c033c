"""The lines of a text list, whatever their ends, and without a byte-order mark or comments."""

import re
from collections.abc import Iterator
from io import BufferedReader

from sv import limits
from sv.errors import SvError, blame
from sv.io.inputs import open_input

_CHUNK_BYTES = 1 << 22
# A speaker or a recording may be called `#`. What follows that key in sv's lists makes the line a row, not a comment.
_ROWS_OF_HASH = (
    rb"#([-/]\S+)?( #[-/]\S+)*",  # utt2spk and spk2utt
    rb"[fm]",  # spk2gender
    rb"/.*/#\.\w+|\S*ark:\d+",  # scripts
    rb"(?![-+.\d]+ )\S+ (non)?target",  # trials
    rb"\S+ -?\d+\.\d{6}( accept| reject)?",  # scores
)
_COMMENT = re.compile(rb"^#[ \t](?!(%s)$).*" % b"|".join(_ROWS_OF_HASH), re.MULTILINE)


def _tidy(chunk: bytes) -> bytes:
    """End every line with LF, and empty the comments."""
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _COMMENT.sub(b"", chunk) if b"#" in chunk else chunk


def read_chunks(stream: BufferedReader, *, promptly: bool = False) -> Iterator[bytes]:
    """Yield runs of whole lines, each ending in LF. With `promptly`, lines from a pipe do not wait for more."""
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
        chunk, rest = data[:end], data[end:]
        if len(rest) > limits.LINE_BYTES:
            raise SvError(f"a line is longer than the limit of {limits.LINE_BYTES} bytes")
        if chunk:
            yield _tidy(chunk)
    if rest:
        yield _tidy(rest.rstrip(b"\r") + b"\n")


def decode(data: bytes) -> str:
    """Keys and paths are bytes to Kaldi, so any bytes survive the round trip."""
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
