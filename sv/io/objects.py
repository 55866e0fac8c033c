"""Any one object of an archive or file, known by its content."""

import re
from io import BufferedReader
from typing import Any, TypeVar

import numpy as np

from sv import limits
from sv.errors import SvError, blame
from sv.gmm.full import FullGmm
from sv.gmm.full_stats import FullStats
from sv.gmm.model import DiagGmm
from sv.gmm.posteriors import Posteriors
from sv.gmm.stats import Stats
from sv.io.arrays import encode_array, read_array, skip_space
from sv.io.audio import Audio, encode_wav
from sv.io.audio_files import Gather, is_audio, join, read_audio, read_audio_entry
from sv.io.bundles import Checksummed
from sv.io.inputs import open_input, split_offset
from sv.io.models import encode_full_gmm, encode_gmm, encode_stats, read_model
from sv.io.posteriors import encode_posteriors
from sv.io.specifiers import is_specifier

Value = np.ndarray | Audio | DiagGmm | FullGmm | Stats | FullStats | Posteriors
Kind = TypeVar("Kind", np.ndarray, Audio, DiagGmm, FullGmm, Stats, FullStats, Posteriors)

MORE_DATA = "has more data after its first object: it is damaged, or files were joined (sum-accs adds statistics)"
NAMES = {
    np.ndarray: "a vector or matrix",
    Audio: "audio",
    DiagGmm: "a DiagGmm",
    FullGmm: "a FullGmm",
    Stats: "GMM statistics",
    FullStats: "a FullGmm's statistics",
    Posteriors: "posteriors",
}
_RANGE = re.compile(r"(.+)\[(?:(\d{1,10}):(\d{1,10})|:)?(?:,(?:(\d{1,10}):(\d{1,10})|:))?\]", re.ASCII)
_ROW_SLACK = 3  # Kaldi lets a range overrun by this much, for rounding in segments


def is_object(head: bytes) -> bool:
    """Tell from its first bytes whether a file holds a Kaldi vector, matrix or model."""
    return bool(re.match(rb"\0B|\0\Z|[ \t\[<\d]", head)) and not is_audio(head)


def read_entry(stream: BufferedReader) -> Value:
    """Read the object that follows a key."""
    first = skip_space(stream, b" \t")
    if first == b"R":
        return read_audio_entry(stream)
    binary = first == b"\0"
    if binary:
        if stream.read(2) != b"\0B":
            raise SvError("the binary marker is damaged or cut short")
        first = stream.peek(1)[:1]
    if not first:
        raise SvError("the data is cut short before its object")
    return read_model(stream, binary) if first == b"<" else read_array(stream, binary)


def split_range(name: str) -> tuple[str, tuple[str | None, ...]]:
    """Split a name from the bounds of a range at its end, which are for take_range."""
    match = _RANGE.fullmatch(name) if name.endswith("]") else None
    return (match[1], match.groups()[1:]) if match else (name, ())


def take_range(value: Value, bounds: tuple[str | None, ...]) -> Value:
    """Apply Kaldi's `[first:last,first:last]` to an array. Both ends are included."""
    if not bounds:
        return value
    array = expect(value, np.ndarray)
    for axis, (first, last) in enumerate((bounds[:2], bounds[2:])):
        if first and last:
            size = array.shape[axis] if axis < array.ndim else 0
            if not int(first) <= int(last) < size + (0 if axis else _ROW_SLACK) or int(first) >= size:
                raise SvError(f"the range {first}:{last} does not fit {size} {'columns' if axis else 'rows'}")
            array = array.take(np.arange(int(first), min(int(last) + 1, size)), axis)
    return array


def gathered(value: Value, gather: Gather | None) -> Value:
    """Pass a recording that is already in memory through `gather`, if there is one."""
    return gather(iter([expect(value, Audio)])) if gather else value


def read_only_object(stream: BufferedReader) -> Value:
    """Read a file's one object. Only the settings that enrol puts after a DiagGmm may follow it."""
    checksummed = Checksummed(stream)
    reader: Any = BufferedReader(checksummed)
    value = read_entry(reader)
    rest = reader.read(limits.LINE_BYTES)
    if rest.strip() and not checksummed.ends_in_bundle(rest):
        raise SvError(MORE_DATA)
    return value


def read_file(name: str, gather: Gather | None = None) -> Value:
    """Read the object in a file, a pipe, or at an offset. With `gather` it must be audio, whose parts that joins."""
    location, bounds = split_range(name)
    with blame(name), open_input(location) as stream:
        if split_offset(location)[1] is not None:
            value = read_entry(stream)
        elif is_object(stream.peek(1)):
            value = read_only_object(stream)
        else:
            return take_range(read_audio(stream, gather or join), bounds)
        return gathered(take_range(value, bounds), gather)


def load(name: str, kind: type[Kind]) -> Kind:
    """Read a file or a pipe that must hold one object of this kind, such as Audio or DiagGmm, but not posteriors."""
    if is_specifier(name):
        raise SvError(f"{name}: is a table, but one file that holds {NAMES[kind]} is needed here")
    if kind is Audio or split_range(name)[1]:
        value = read_file(name)
    else:
        with blame(name), open_input(name) as stream:
            value = read_only_object(stream) if split_offset(name)[1] is None else read_entry(stream)
    with blame(name):
        return expect(value, kind)


def describe(value: Value) -> str:
    """Return a few words on a value's kind and size."""
    if isinstance(value, Audio):
        sample_type = "16-bit" if value.samples.dtype == np.int16 else "float"
        return f"audio, {value.seconds:.3f} s, {value.rate} Hz, {value.channels} ch, {sample_type}"
    if isinstance(value, DiagGmm | FullGmm):
        return f"{type(value).__name__}, {value.num_gauss} Gaussians, dimension {value.dim}"
    if isinstance(value, Posteriors):
        return f"posteriors, {len(value.lengths)} frames"
    if isinstance(value, Stats | FullStats):
        count, dim = value.sums.shape
        kind = "statistics" if isinstance(value, Stats) else "full-covariance statistics"
        return f"{kind}, {count} Gaussians, dimension {dim}, {value.counts.sum():.0f} frames"
    return f"{'matrix' if value.ndim == 2 else 'vector'}, {' x '.join(map(str, value.shape))}, {value.dtype}"


def expect(value: Value, kind: type[Kind]) -> Kind:
    """Return the value, unless it is of another kind."""
    if not isinstance(value, kind):
        raise SvError(f"expected {NAMES[kind]}, found {describe(value)}")
    return value


def as_matrix(value: Value) -> np.ndarray:
    """Return a value as float32 (frames, dim), unless it is no such matrix."""
    if not isinstance(value, np.ndarray) or value.ndim != 2 or not value.size:
        raise SvError(f"expected a matrix with at least one frame, found {describe(value)}")
    return value.astype(np.float32, copy=False)


def as_mel(value: Value) -> np.ndarray:
    """Return a value as float32 (frames, bins), unless it cannot be linear mel energies."""
    mel = as_matrix(value)
    if mel.min() < 0:
        raise SvError("has negative values, so it is not linear mel energies (see extract-feats --output=mel)")
    return mel


def encode(value: Value, binary: bool = True) -> bytes:
    """Return a value as a file or an archive holds it, with the binary marker."""
    if isinstance(value, Audio):
        if not binary:
            raise SvError("audio has no text form; leave out the t of ark,t")
        return encode_wav(value)
    if isinstance(value, np.ndarray):
        body = encode_array(value, binary)
    elif isinstance(value, DiagGmm):
        body = encode_gmm(value, binary)
    elif isinstance(value, FullGmm):
        body = encode_full_gmm(value, binary)
    elif isinstance(value, Posteriors):
        body = encode_posteriors(value, binary)
    else:
        body = encode_stats(value, binary)
    return b"\0B" + body if binary else body
