"""Kaldi's tokens, integers, vectors and matrices, in binary and text."""

import struct
from io import BufferedReader

import numpy as np

from sv import limits
from sv.errors import SvError
from sv.io.inputs import read_exactly

# In binary, an integer is a cell of five bytes: its size, which is 4, and then its value.
INTEGER_CELL = np.dtype([("size", "u1"), ("value", "<i4")])
_QUARTILE_SHARES = np.array([np.interp(np.arange(256), [0, 64, 192, 255], row) for row in np.eye(4)], np.float32)
_PLAIN = {b"FM": ("<f4", 2), b"DM": ("<f8", 2), b"FV": ("<f4", 1), b"DV": ("<f8", 1)}


def skip_space(stream: BufferedReader, spaces: bytes = b" \t\r\n") -> bytes:
    """Return the next byte that is not one of `spaces`, and leave it unread. At the end, return no bytes."""
    while ahead := stream.peek(1):
        rest = ahead.lstrip(spaces)
        stream.read(len(ahead) - len(rest))
        if rest:
            return rest[:1]
    return b""


def read_token(stream: BufferedReader) -> bytes:
    """Read the next word and, unless it is a line end, the one space after it. At the end, return no bytes."""
    token = b""
    while ahead := stream.peek(1)[:256]:
        if not token and ahead[:1].isspace():
            stream.read(len(ahead) - len(ahead.lstrip()))
            continue
        word = b"" if ahead[:1].isspace() else ahead.split(None, 1)[0]
        token += word
        stream.read(len(word) + (ahead[len(word) : len(word) + 1] in (b" ", b"\t")))
        if len(token) > limits.KEY_BYTES:
            raise SvError(f"a key or token is longer than {limits.KEY_BYTES} bytes; this is not a Kaldi file")
        if len(word) < len(ahead):
            break
    return token


def show(token: bytes) -> str:
    """Return a token as a message should quote it."""
    return repr(token[:40])[1:] if token else "the end of the data"


def read_line(stream: BufferedReader) -> bytes:
    """Read one line with its end, unless it is past the limit."""
    line = stream.readline(limits.LINE_BYTES + 1)
    if len(line) > limits.LINE_BYTES:
        raise SvError(f"a line is longer than the limit of {limits.LINE_BYTES} bytes")
    return line


def _unpack(stream: BufferedReader, layout: str) -> tuple:
    data = stream.read(struct.calcsize(layout))
    if len(data) < struct.calcsize(layout):
        raise SvError("the data is cut short inside a header")
    return struct.unpack(layout, data)


def read_integer(stream: BufferedReader, binary: bool) -> int:
    """Read a count, which in binary has 32 bits or is an unsigned 16."""
    if binary:
        size = _unpack(stream, "b")[0]
        if size not in (4, -2):
            raise SvError(f"expected an integer, found a size byte of {size}")
        return _unpack(stream, "<i" if size == 4 else "<H")[0]
    token = read_token(stream)
    if not token.isdigit():
        raise SvError(f"expected an integer, found {show(token)}")
    return int(token)


def read_values(stream: BufferedReader, dtype: str, *shape: int) -> np.ndarray:
    """Read a vector or matrix of raw numbers."""
    if min(shape) < 0 or (len(shape) == 2 and shape[1] > limits.DIMENSION):
        raise SvError(
            f"a header claims a size of {' x '.join(map(str, shape))}; the limit is {limits.DIMENSION} columns"
        )
    size = int(dtype[-1]) * shape[0] * (shape[1] if len(shape) == 2 else 1)
    return read_exactly(stream, size).view(dtype).reshape(shape)


def _read_compressed(stream: BufferedReader, token: bytes) -> np.ndarray:
    low, span, rows, columns = _unpack(stream, "<ffii")
    if not abs(low) + abs(span) < 1e38:
        raise SvError("a compressed matrix has a range that is not finite")
    if token != b"CM":
        codes = read_values(stream, "<u2" if token == b"CM2" else "u1", rows, columns)
        return np.float32(low) + np.float32(span / np.iinfo(codes.dtype).max) * codes
    read_values(stream, "u1", 0, columns)
    quartiles = np.float32(low) + np.float32(span / 65535) * read_values(stream, "<u2", columns, 4)
    codes = read_values(stream, "u1", rows, columns).reshape(columns, rows)
    # Codes 0, 64, 192 and 255 stand for a column's quartiles, and those between are interpolated.
    levels = quartiles @ _QUARTILE_SHARES
    return levels.take(codes.T + np.arange(0, 256 * columns, 256))


def parse_numbers(words: list[bytes], dtype: type) -> np.ndarray:
    """Return words as a vector."""
    try:
        with np.errstate(over="ignore"):
            return np.array(words, dtype)
    except (ValueError, OverflowError):
        found = show(b" ".join(words[:4]))
        raise SvError(
            f"expected numbers or one Kaldi object, found {found}; a table needs ark: or scp: before its name"
        ) from None


def _read_text(stream: BufferedReader, dtype: type) -> np.ndarray:
    line = read_line(stream)
    if not line.lstrip().startswith(b"["):
        if not line.endswith(b"\n"):
            raise SvError("the data is cut short, or is not a Kaldi object")
        return parse_numbers(line.split(), np.int32)
    line = line.lstrip()[1:]
    rows = list[np.ndarray]()
    is_vector = b"]" in line
    while True:
        body, closed, rest = line.partition(b"]")
        if words := body.split():
            rows.append(parse_numbers(words, dtype))
            if len(words) != len(rows[0]):
                raise SvError(f"row {len(rows)} has {len(words)} values, but row 1 has {len(rows[0])}")
        if rest.strip():
            raise SvError(f"found {show(rest.strip())} after the closing ]")
        if closed:
            return np.array(rows, dtype).ravel() if is_vector or not rows else np.array(rows)
        if not (line := read_line(stream)):
            raise SvError("the data is cut short before the closing ]")


def check_finite(values: np.ndarray, subject: str = "holds") -> np.ndarray:
    """Return the values, unless one is NaN or infinite."""
    if np.count_nonzero(np.isfinite(values)) < values.size:  # half the time of .all(), on a small array
        raise SvError(f"{subject} NaN or infinite values")
    return values


def read_array(stream: BufferedReader, binary: bool, text_dtype: type = np.float32) -> np.ndarray:
    """Read a finite vector or matrix of any of Kaldi's kinds.

    Text becomes `text_dtype`, or int32 if it has no brackets.
    """
    if not binary:
        values = _read_text(stream, text_dtype)
    elif stream.peek(1)[:1] == b"\4":
        cells = read_values(stream, "u1", read_integer(stream, True), INTEGER_CELL.itemsize)
        values = cells.ravel().view(INTEGER_CELL)["value"].copy()
    elif (token := read_token(stream)) in _PLAIN:
        dtype, axes = _PLAIN[token]
        header = _unpack(stream, "<bibi" if axes == 2 else "<bi")
        if header[0] != 4 or header[-2] != 4:
            raise SvError("a matrix header is damaged")
        values = read_values(stream, dtype, *header[1::2])
    elif token in (b"CM", b"CM2", b"CM3"):
        values = _read_compressed(stream, token)
    else:
        raise SvError(f"expected a vector or matrix, found {show(token)}")
    return check_finite(values)


def _encode_integers(values: np.ndarray, binary: bool) -> bytes:
    if not binary:
        return " ".join(map(str, values.tolist())).encode() + b"\n"
    cells = np.empty(1 + len(values), INTEGER_CELL)
    cells["size"] = 4
    cells["value"] = np.append(len(values), values)
    return cells.tobytes()


def encode_array(values: np.ndarray, binary: bool = True) -> bytes:
    """Encode a finite vector or matrix without the binary marker. float64 stays double, and integers become int32."""
    check_finite(values, "the result holds")
    if values.dtype.kind == "i":
        return _encode_integers(values, binary)
    double = values.dtype == np.float64
    if binary:
        sizes = (
            struct.pack("<bibi", 4, len(values), 4, values.shape[1])
            if values.ndim == 2
            else struct.pack("<bi", 4, len(values))
        )
        token = (b"D" if double else b"F") + (b"M " if values.ndim == 2 else b"V ")
        return b"".join((token, sizes, np.ascontiguousarray(values, "<f8" if double else "<f4").data))
    row = (b"%.17g " if double else b"%.9g ") * values.shape[-1]
    layout = b" [" + (b"\n  " + row) * len(values) if values.ndim == 2 else b" [ " + row
    return layout % tuple(values.ravel().tolist()) + b"]\n"
