"""A few bytes kept in the last bits of an array's numbers.

Kaldi's models and statistics have no spare field, and other programs parse them. So what sv records about them goes
where it moves no number by more than rounding does, and the file keeps its format. A checksum tells a tag from chance.
"""

import zlib

import numpy as np

from sv.gmm.lineage import FINGERPRINT_BYTES

_CHECKSUM_BYTES = 4
_MOST_BITS = {4: 7, 8: 22}  # of one number, by its size in bytes
_SMALLEST = 2.0**-100  # a zero must stay one


def _sealed(tag: bytes, context: np.ndarray) -> bytes:
    return tag + zlib.crc32(np.ascontiguousarray(context).data, zlib.crc32(tag)).to_bytes(_CHECKSUM_BYTES, "little")


def _room(values: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    """Return the places of the numbers that hold `size` bytes, and the bits in each, which are 0 if too few can."""
    places = np.flatnonzero(abs(values) >= _SMALLEST)[: 8 * size]
    width = -(-8 * size // max(len(places), 1))
    return places, width if width <= _MOST_BITS[values.itemsize] else 0


def _as_integers(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1).view(f"i{values.itemsize}")


def add_tag(values: np.ndarray, tag: bytes, context: np.ndarray) -> np.ndarray:
    """Return a copy of float values with the tag in them, if they are enough. An edit of `context` voids the tag."""
    sealed = _sealed(tag, context)
    tagged = values.copy()
    places, width = _room(tagged, len(sealed))
    if width:
        bits = np.unpackbits(np.frombuffer(sealed, np.uint8), count=len(places) * width).reshape(-1, width)
        integers = _as_integers(tagged)
        integers[places] = (integers[places] >> width << width) + bits @ (1 << np.arange(width))
    return tagged


def read_tag(values: np.ndarray, size: int, context: np.ndarray) -> bytes:
    """Return the tag of `size` bytes that the values hold, or no bytes."""
    places, width = _room(values, size + _CHECKSUM_BYTES)
    bits = _as_integers(values)[places, None] >> np.arange(width) & 1
    found = np.packbits(bits).tobytes()[: size + _CHECKSUM_BYTES]
    return found[:size] if found == _sealed(found[:size], context) else b""


def add_origin(values: np.ndarray, counts: np.ndarray, model: bytes, summings: int) -> np.ndarray:
    """Tag statistics with their model's fingerprint, if it is known, and with how often they have been summed."""
    tag = (model or bytes(FINGERPRINT_BYTES)) + bytes([2 * min(summings, 127) + bool(model)])
    return add_tag(values, tag, counts)


def read_origin(values: np.ndarray, counts: np.ndarray) -> tuple[bytes, int]:
    """Return the fingerprint and the summings that add_origin recorded, or else no bytes and 0."""
    tag = read_tag(values, FINGERPRINT_BYTES + 1, counts) or bytes(FINGERPRINT_BYTES + 1)
    summings, knows_model = divmod(tag[-1], 2)
    return tag[:-1] if knows_model else b"", summings
