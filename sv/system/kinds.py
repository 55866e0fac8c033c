"""The kinds of system that are trained from nothing, and how each is stored. A network is not one of them."""

from collections.abc import Callable
from dataclasses import dataclass

from sv.embedding.ivector.extractor import IvectorExtractor
from sv.embedding.supervector import SupervectorExtractor
from sv.errors import SvError
from sv.io.bundles import Bundle
from sv.system import ivector_files, supervector_files
from sv.system.vectors import VectorSystem


@dataclass(frozen=True)
class Kind:
    """A kind of system is known by the class of its `extractor`, and in a file by having a setting named `key`.

    `name` is what `sv describe` calls it. `pack` stores the extractor, the back end and the augmentation, and `unpack`
    brings them back with the same signature. sv.system.files adds the calibration and the checksum.
    """

    name: str
    key: str
    extractor: type
    pack: Callable[[VectorSystem], Bundle]
    unpack: Callable[[Bundle], VectorSystem]


KINDS = (
    Kind("robust", "supervectors", SupervectorExtractor, supervector_files.pack, supervector_files.unpack),
    Kind("i-vector", "ivectors", IvectorExtractor, ivector_files.pack, ivector_files.unpack),
)


def kind_of_system(system: VectorSystem) -> Kind:
    """Return the kind whose extractor the system has."""
    for kind in KINDS:
        if isinstance(system.extractor, kind.extractor):
            return kind
    raise SvError(f"a system on {type(system.extractor).__name__} has no file format in sv.system.kinds.KINDS")


def kind_in_bundle(bundle: Bundle) -> Kind:
    """Return the kind of system that a file holds."""
    for kind in KINDS:
        if kind.key in bundle.settings:
            return kind
    raise SvError("the system is damaged, or of a kind that this release does not know")
