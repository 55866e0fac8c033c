"""Any of Kaldi's models and statistics in a file of its own, known by its content."""

from collections.abc import Callable
from io import BufferedReader
from typing import Any, NamedTuple, TypeVar

from sv.backend.plda import Plda
from sv.backend.plda_file import plda_pieces, read_plda
from sv.embedding.ivector.files import extractor_pieces, extractor_stats_pieces, read_extractor, read_extractor_stats
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import IvectorStats
from sv.errors import SvError, blame
from sv.io import objects
from sv.io.arrays import skip_space
from sv.io.fields import FieldReader, Pieces
from sv.io.inputs import file_head, open_input, split_offset
from sv.io.specifiers import is_specifier

Model = objects.Value | Plda | IvectorModel | IvectorStats
Kind = TypeVar("Kind")

_HEAD_BYTES = 32


class _Format(NamedTuple):
    token: bytes
    name: str
    read: Callable[[FieldReader], Model]
    pieces: Callable[[Any, bool], Pieces]


# Those that are never entries of a table, and that sv.io therefore need not know.
_FORMATS: dict[type, _Format] = {
    Plda: _Format(b"<Plda>", "a Plda", read_plda, plda_pieces),
    IvectorModel: _Format(b"<IvectorExtractor>", "an IvectorExtractor", read_extractor, extractor_pieces),
    IvectorStats: _Format(
        b"<IvectorExtractorStats>", "an extractor's statistics", read_extractor_stats, extractor_stats_pieces
    ),
}


def _format_of(head: bytes) -> _Format | None:
    start = head[:_HEAD_BYTES].removeprefix(b"\0B").lstrip()
    return next((each for each in _FORMATS.values() if start.startswith(each.token)), None)


def is_model_file(name: str) -> bool:
    """Tell whether an ordinary file holds a Plda, an extractor or an extractor's statistics."""
    return _format_of(file_head(name, _HEAD_BYTES)) is not None


def read_model_file(stream: BufferedReader) -> Model:
    """Read a file's one object."""
    if not (found := _format_of(stream.peek(_HEAD_BYTES))):
        return objects.read_only_object(stream)
    model = found.read(FieldReader(stream))
    if skip_space(stream):
        raise SvError(objects.MORE_DATA)
    return model


def describe_model(model: Model) -> str:
    """Return a few words on its kind and size."""
    if isinstance(model, Plda):
        return f"Plda, dimension {model.dim}"
    if isinstance(model, IvectorModel):
        size = f"{model.num_gauss} Gaussians, dimension {model.dim}, i-vectors of {model.rank}"
        return f"IvectorExtractor, {size}, {'with' if model.ubm else 'without'} its UBM"
    if isinstance(model, IvectorStats):
        fit = f"objective {model.mean_objective:.6f} a frame"
        return f"an extractor's statistics, {model.utterances:.0f} utterances, {fit}"
    return objects.describe(model)


def load_model(name: str, *kinds: type[Kind]) -> Kind:
    """Read a file or a pipe that must hold one of these kinds, or with none any."""
    names = objects.NAMES | {kind: each.name for kind, each in _FORMATS.items()}
    wanted = " or ".join(names[kind] for kind in kinds)
    with blame(name):
        if is_specifier(name):
            raise SvError(f"is a table, but one file that holds {wanted} is needed here")
        with open_input(name) as stream:
            model: Any = read_model_file(stream) if split_offset(name)[1] is None else objects.read_entry(stream)
        if kinds and not isinstance(model, kinds):
            raise SvError(f"expected {wanted}, found {describe_model(model)}")
    return model


def model_pieces(model: Model, binary: bool = True) -> Pieces:
    """Yield a whole file, in pieces for `writelines`."""
    if not isinstance(model, Plda | IvectorModel | IvectorStats):
        yield objects.encode(model, binary)
        return
    yield b"\0B" * binary
    yield from _FORMATS[type(model)].pieces(model, binary)
