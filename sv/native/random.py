"""Random draws that depend on (seed, stage, key) alone, never on file order or job count."""

import hashlib

import numpy as np

from sv.errors import require_count
from sv.native.loader import Kernels, round_up

_kernels = Kernels("sv.native.signal_kernels")


def derive_seed(*parts: object) -> int:
    """Return a 62-bit seed for these parts, which is the same on every machine and in every process."""
    text = "\0".join(map(str, parts)).encode(errors="surrogateescape")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little") >> 2


def gaussian(seed: int, count: int, first: int = 0) -> np.ndarray:
    """Return `count` standard normal float32 values, from position `first` of the seed's stream."""
    require_count("the number of samples", count, 0, 1 << 40)
    skipped = first % 32
    values = np.empty(round_up(skipped + count, 32), np.float32)
    _kernels.gaussian(seed, first - skipped, len(values), values)
    return values[skipped : skipped + count]
