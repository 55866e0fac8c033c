"""sv's own files: settings and named arrays, under a mark and a version, with a checksum.

The layout is the line `MARK  [ VERSION ]`, a line of JSON, each array in NumPy's .npy form, and the CRC-32 of all that
comes before it in the file.
"""

import json
import math
import re
import zlib
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedReader, BytesIO, RawIOBase
from typing import Any

import numpy as np

from sv.errors import SvError

MARK_BYTES = 32
_CHECKSUM_BYTES = 4
_NPY_START_BYTES = 10  # its magic string, its version and the length of its header
_CHECKSUM_OF_CHECKED = 0x2144DF1C  # the CRC-32 of any data that ends in its own
_SETTINGS_ALONE = re.compile(rb"[\w-]+  \[ \d+ \]\n[^\n]*\n.{4}", re.DOTALL)


@dataclass(frozen=True)
class Bundle:
    """A bundle is settings that JSON can hold, and named arrays."""

    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")


def has_mark(head: bytes, mark: str) -> bool:
    """Tell whether a file's first bytes, of which MARK_BYTES are enough, are those of a bundle with this mark."""
    return head.startswith(f"{mark} ".encode())


def encode_bundle(mark: str, version: int, bundle: Bundle, prefix: bytes = b"") -> bytes:
    """Return a whole file. `prefix` comes first, for programs that read only that."""
    header = json.dumps({"settings": bundle.settings, "arrays": list(bundle.arrays)})
    file = BytesIO()
    file.write(prefix + f"{mark}  [ {version} ]\n{header}\n".encode())
    for array in bundle.arrays.values():
        np.lib.format.write_array(file, array, allow_pickle=False)
    return file.getvalue() + _checksum(file.getbuffer())


@lru_cache(maxsize=64)
def _array_layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Parse a .npy header. That is slow, and all the files of a gallery have the same one."""
    file = BytesIO(header)
    np.lib.format.read_magic(file)
    return np.lib.format.read_array_header_1_0(file)


def _read_array(file: BytesIO) -> np.ndarray:
    start = file.read(_NPY_START_BYTES)
    shape, by_column, dtype = _array_layout(start + file.read(int.from_bytes(start[-2:], "little")))
    content = bytearray(file.read(math.prod(shape) * dtype.itemsize))
    return np.frombuffer(content, dtype).reshape(shape, order="F" if by_column else "C")


def decode_bundle(mark: str, version: int, data: bytes, start: int = 0) -> Bundle:
    """Read the bundle that begins at `start` of a whole file."""
    file = BytesIO(data)
    file.seek(start)
    found = re.fullmatch(rb"%s  \[ (\d{1,9}) \]\n" % mark.encode(), file.readline(100))
    if found and int(found[1]) > version:
        raise SvError(f"has format {int(found[1])}, but this release reads up to {version}; upgrade sv")
    if not found or _checksum(memoryview(data)[:-_CHECKSUM_BYTES]) != data[-_CHECKSUM_BYTES:]:
        raise SvError("is cut short or damaged: its checksum is wrong")
    try:
        header = json.loads(file.readline().decode())
        return Bundle(dict(header["settings"]), {name: _read_array(file) for name in header["arrays"]})
    except (KeyError, TypeError, ValueError, EOFError, RecursionError) as error:
        raise SvError(f"its content is damaged ({error})") from None


class Checksummed(RawIOBase):
    """This passes a stream on, so that its reader can check a bundle that follows what it has read."""

    def __init__(self, stream: BufferedReader) -> None:
        self._stream = stream
        self._checksum = 0

    def readable(self) -> bool:
        """Tell BufferedReader that the stream can be read."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer from the stream, and add its bytes to the checksum."""
        size = self._stream.readinto(buffer)
        self._checksum = zlib.crc32(memoryview(buffer)[:size], self._checksum)
        return size

    def ends_in_bundle(self, rest: bytes) -> bool:
        """Tell whether `rest`, the stream's last bytes, is a bundle of settings alone, and the whole is undamaged."""
        return bool(_SETTINGS_ALONE.fullmatch(rest)) and self._checksum == _CHECKSUM_OF_CHECKED
