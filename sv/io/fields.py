"""Kaldi's objects whose fields come in a fixed order, and may be too large to hold twice."""

import struct
from collections.abc import Iterator
from io import BufferedReader

import numpy as np

from sv import limits
from sv.errors import SvError
from sv.io.arrays import check_finite, encode_array, parse_numbers, read_array, read_integer, read_token, show
from sv.io.inputs import read_exactly
from sv.io.packed import read_triangles

Pieces = Iterator[bytes | memoryview]


def check_size(shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse an array of a model that is past the limit."""
    if np.prod(shape, dtype=float) * itemsize > limits.MODEL_BYTES:
        raise SvError(f"an array of {' x '.join(map(str, shape))} is past the limit of {limits.MODEL_BYTES >> 30} GiB")


class FieldReader:
    """A reader takes the fields of one object in turn, in binary or text as its first bytes say."""

    def __init__(self, stream: BufferedReader) -> None:
        self.stream = stream
        self.binary = stream.peek(1)[:1] == b"\0"
        if self.binary and stream.read(2) != b"\0B":
            raise SvError("the binary marker is damaged or cut short")

    def expect(self, token: str) -> "FieldReader":
        """Pass over a token, which must be this one."""
        if (found := read_token(self.stream)) != token.encode():
            raise SvError(f"expected {token}, found {show(found)}")
        return self

    def integer(self) -> int:
        """Read a count."""
        return read_integer(self.stream, self.binary)

    def number(self) -> float:
        """Read one finite number."""
        if not self.binary:
            return float(check_finite(parse_numbers([read_token(self.stream)], np.float64))[0])
        size = read_exactly(self.stream, 1)[0]
        if size not in (4, 8):
            raise SvError(f"expected a number, found a size byte of {size}")
        return float(check_finite(read_exactly(self.stream, int(size)).view(f"<f{size}"))[0])

    def array(self, *shape: int) -> np.ndarray:
        """Read a vector or matrix as float64. If a shape is given, it must have it."""
        values = read_array(self.stream, self.binary, np.float64)
        if shape and values.shape != shape:
            raise SvError(f"the parts disagree in shape: one is {values.shape}, where {shape} is due")
        return values.astype(np.float64, copy=False)

    def matrices(self, count: int) -> np.ndarray:
        """Read `count` matrices of one shape, as (count, rows, columns)."""
        first = self.array()
        if first.ndim != 2 or not first.size:
            raise SvError(f"expected a matrix, found the shape {first.shape}")
        check_size((count, *first.shape), first.itemsize)
        stack = np.empty((count, *first.shape))
        stack[0] = first
        for matrix in stack[1:]:
            matrix[:] = self.array(*first.shape)
        return stack

    def large_matrix(self, rows: int, columns: int) -> np.ndarray:
        """Read a float32 matrix of this shape straight into its place."""
        check_size((rows, columns), 4)
        if not self.binary:
            return self.array(rows, columns).astype(np.float32)
        header = _matrix_header(rows, columns)
        matrix = np.empty((rows, columns), np.float32)
        if self.stream.read(len(header)) != header or self.stream.readinto(matrix.data) != matrix.nbytes:
            raise SvError(f"a float matrix of {rows} x {columns} is damaged or cut short")
        for row in matrix:
            check_finite(row)
        return matrix

    def triangles(self, count: int, size: int) -> np.ndarray:
        """Read `count` symmetric matrices of `size` rows, as (count, size (size + 1) / 2) float64."""
        return read_triangles(self.stream, self.binary, count, size)


def _matrix_header(rows: int, columns: int) -> bytes:
    return b"FM " + struct.pack("<bibi", 4, rows, 4, columns)


def encode_number(value: int | float, binary: bool) -> bytes:
    """Encode an int as 32 bits, or a float as a double."""
    if not binary:
        return b"%.17g " % value
    return struct.pack("<bi", 4, value) if isinstance(value, int) else struct.pack("<bd", 8, value)


def large_matrix_pieces(matrix: np.ndarray, binary: bool) -> Pieces:
    """Yield a float32 matrix, in binary without copying it."""
    if not binary:
        yield encode_array(matrix, binary)
        return
    yield _matrix_header(*matrix.shape)
    for row in matrix:
        yield check_finite(row, "the result holds").data
