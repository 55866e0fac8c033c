"""A network's graph as optimised for this processor, and its entry in the cache.

Optimising takes seconds, and even parsing the weights takes longer than running them on a short recording. So the
large weights stand apart from the graph, which takes them as further inputs, straight from the entry's memory.
"""

import hashlib
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sv.embedding.session import import_runtime, open_session
from sv.native import cache
from sv.native.loader import host_processor

_LENGTH_BYTES = 8
_ALIGNMENT = 64  # bytes
_SETTLED_SECONDS = 10  # a file that changed more lately could change again under the same time stamps


@dataclass(frozen=True, eq=False)
class Prepared:
    """A prepared network's `graph` is an ONNX file, whose inputs are the features and the float32 `weights` by name."""

    graph: bytes
    weights: dict[str, np.ndarray]

    def open(self) -> Any:
        """Return a session of the runtime."""
        return open_session(self.graph, "ORT_DISABLE_ALL")

    def encode(self) -> bytes:
        """Return the length of a JSON header, that header, the weights and the graph."""
        header = json.dumps({name: values.shape for name, values in self.weights.items()}).encode()
        header += b" " * (-(_LENGTH_BYTES + len(header)) % _ALIGNMENT)
        weights = (values.tobytes() for values in self.weights.values())
        return b"".join([len(header).to_bytes(_LENGTH_BYTES, "little"), header, *weights, self.graph])

    @classmethod
    def decode(cls, entry: memoryview) -> "Prepared":
        """Read what encode gave. The weights are not copied."""
        position = _LENGTH_BYTES + int.from_bytes(entry[:_LENGTH_BYTES], "little")
        weights = {}
        for name, shape in json.loads(bytes(entry[_LENGTH_BYTES:position])).items():
            weights[name] = np.ndarray(shape, np.float32, entry, position)
            position += weights[name].nbytes
        return cls(bytes(entry[position:]), weights)


def _file_digest(path: str) -> bytes:
    """Return a file's SHA-256. That is slow, so it is cached under the file's identity, as git does in its index."""
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())

        def digest() -> bytes:
            return hashlib.file_digest(file, "sha256").digest()

        if time.time() - status.st_ctime <= _SETTLED_SECONDS:
            return digest()
        name = f"digest-{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
        return bytes(cache.fetch_or_make(name, digest))


def entry_name(source: str | bytes) -> str:
    """Name the cache's entry for an ONNX file's path or bytes, this processor, the runtime, and sv's rewrites."""
    runtime = import_runtime()
    key = hashlib.sha256(hashlib.sha256(source).digest() if isinstance(source, bytes) else _file_digest(source))
    key.update(f"{host_processor()} {runtime.get_build_info()} {runtime.__version__}".encode())
    here = Path(__file__)
    for code in (here, here.with_name("session.py"), *sorted(here.with_name("rewrite").glob("*.py"))):
        key.update(code.read_bytes())
    return f"network-{key.hexdigest()[:24]}"
