"""Kaldi's symmetric matrices, which are stored as the rows of their lower triangle."""

import math
import struct
from collections.abc import Iterator
from functools import cache
from io import BufferedReader

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.io.arrays import check_finite, parse_numbers, read_integer, read_line, read_token, read_values, show, skip_space

_TYPES = {b"FP": "<f4", b"DP": "<f8"}


@cache
def _places(size: int) -> np.ndarray:
    """Return, for each element of a symmetric matrix, its place in the packed triangle."""
    rows, columns = np.tril_indices(size)
    places = np.empty((size, size), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places


def unpack(triangles: np.ndarray) -> np.ndarray:
    """Turn (..., N (N + 1) / 2) triangles into (..., N, N) matrices."""
    return triangles.take(_places(math.isqrt(2 * triangles.shape[-1])), axis=-1)


def pack(matrices: np.ndarray) -> np.ndarray:
    """Turn (..., N, N) symmetric matrices into (..., N (N + 1) / 2) triangles."""
    rows, columns = np.tril_indices(matrices.shape[-1])
    return np.ascontiguousarray(matrices[..., rows, columns])


def _read_text_triangle(stream: BufferedReader) -> np.ndarray:
    if skip_space(stream) != b"[":
        raise SvError(f"expected a symmetric matrix, found {show(read_token(stream))}")
    stream.read(1)
    words: list[bytes] = []
    while line := read_line(stream):
        body, closed, _ = line.partition(b"]")
        words += body.split()
        if closed:
            return parse_numbers(words, np.float64)
    raise SvError("the data is cut short before the closing ]")


def _read_triangle(stream: BufferedReader, binary: bool) -> np.ndarray:
    if not binary:
        return _read_text_triangle(stream)
    if (token := read_token(stream)) not in _TYPES:
        raise SvError(f"expected a symmetric matrix, found {show(token)}")
    size = read_integer(stream, binary)
    require_range("a symmetric matrix's size", size, 0, limits.MODEL_DIMENSION)
    return read_values(stream, _TYPES[token], size * (size + 1) // 2)


def read_triangles(stream: BufferedReader, binary: bool, count: int, size: int) -> np.ndarray:
    """Read `count` symmetric matrices of `size` rows, as (count, size (size + 1) / 2) float64."""
    triangles = []
    for _ in range(count):
        triangles.append(_read_triangle(stream, binary))
        if len(triangles[-1]) != size * (size + 1) // 2:
            raise SvError(f"a symmetric matrix has {len(triangles[-1])} values, which are not those of {size} rows")
    return check_finite(np.array(triangles, np.float64))


def encode_triangles(triangles: np.ndarray, binary: bool) -> Iterator[bytes]:
    """Yield each row of (count, N (N + 1) / 2) float32 or float64 as a symmetric matrix."""
    check_finite(triangles, "the result holds")
    size = math.isqrt(2 * triangles.shape[1])
    is_double = triangles.dtype == np.float64
    header = (b"DP " if is_double else b"FP ") + struct.pack("<bi", 4, size)
    number = b"%.17g " if is_double else b"%.9g "
    layout = b"[\n" + b"\n".join(number * (row + 1) for row in range(size)) + b"]\n"
    for triangle in triangles:
        yield header + triangle.tobytes() if binary else layout % tuple(triangle.tolist())
