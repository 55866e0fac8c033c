"""sv's own files: settings and named arrays, under a mark and a version, with a checksum.

The layout is the line `MARK  [ VERSION ]`, a line of JSON, each array in NumPy's .npy form, and the CRC-32 of all that
comes before it in the file.
"""

import json
import re
import zlib
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np

from sv.errors import SvError

_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class Bundle:
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES, "little")


def encode_bundle(mark: str, version: int, bundle: Bundle, prefix: bytes = b"") -> bytes:
    """Return a whole file. `prefix` comes first, for programs that read only that."""
    header = json.dumps({"settings": bundle.settings, "arrays": list(bundle.arrays)})
    file = BytesIO()
    file.write(prefix + f"{mark}  [ {version} ]\n{header}\n".encode())
    for array in bundle.arrays.values():
        np.lib.format.write_array(file, array, allow_pickle=False)
    return file.getvalue() + _checksum(file.getbuffer())


def decode_bundle(mark: str, version: int, data: bytes, start: int = 0) -> Bundle:
    """Read the bundle that begins at `start` of a whole file."""
    file = BytesIO(data)
    file.seek(start)
    found = re.fullmatch(rb"%s  \[ (\d{1,9}) \]\n" % mark.encode(), file.readline(100))
    if found and int(found[1]) > version:
        raise SvError(f"has format {int(found[1])}, but this release reads up to {version}; upgrade sv")
    if not found or _checksum(memoryview(data)[:-_CHECKSUM_BYTES]) != data[-_CHECKSUM_BYTES:]:
        raise SvError("is cut short or damaged: its checksum is wrong")
    header = json.loads(file.readline())
    return Bundle(header["settings"], {name: np.lib.format.read_array(file) for name in header["arrays"]})
