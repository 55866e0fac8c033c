"""A trained system's file. docs/formats.md describes it."""

import os
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from sv.backend.calibration import Calibration
from sv.backend.cosine import Cosine
from sv.backend.strangers import Strangers
from sv.embedding.catalogue import locate
from sv.embedding.network import NetworkExtractor, same_fingerprint
from sv.errors import SvError, blame, check_vector, require_range
from sv.frontend.acoustics import TRAITS, TraitReader
from sv.io.bundles import Bundle, decode_bundle, encode_bundle, has_mark
from sv.io.outputs import Outputs
from sv.system import version1
from sv.system.stored_values import directions, finite_array, with_tuples
from sv.system.vectors import Bystanders, VectorSystem

MARK = "sv-robust-system"
VERSION = 2


def is_system(head: bytes) -> bool:
    """Tell whether a file that begins with these bytes is a trained system, of any format."""
    return has_mark(head, MARK)


def _pack_network(system: VectorSystem, network: NetworkExtractor) -> Bundle:
    arrays = {"signature": system.signature, "fingerprint": network.fingerprint}
    if not network.name:  # nothing else could bring it back
        source = network.graph.source
        content = Path(source).read_bytes() if isinstance(source, str) else source
        arrays["onnx"] = np.frombuffer(content, np.uint8)
    if isinstance(system.backend, Cosine) and system.backend.ignored is not None:
        arrays["ignored"] = system.backend.ignored
    return Bundle({"network": network.name, "front_end": network.front_end, "credit": system.credit}, arrays)


def _open_network(bundle: Bundle) -> NetworkExtractor:
    name = bundle.settings["network"]
    with blame(f"its network {name or ''}".strip()):
        source = locate(name) if name else bundle.arrays["onnx"].tobytes()
        network = NetworkExtractor(source, bundle.settings["front_end"], name)
        if not same_fingerprint(network.fingerprint, bundle.arrays["fingerprint"]):
            raise SvError("does not answer as it did in training: it is another network, or the runtime is faulty")
    return network


def _unpack_network(bundle: Bundle, network: NetworkExtractor) -> VectorSystem:
    check_vector("its signature", bundle.arrays["signature"])
    ignored = directions(bundle, "ignored", network.size)
    signature = bundle.arrays["signature"].astype(np.float32)
    return VectorSystem(network, Cosine(ignored), signature, credit=bundle.settings.get("credit"))


def _pack_decisions(system: VectorSystem, bundle: Bundle) -> None:
    """Add to a bundle what turns the back end's scores into decisions."""
    bundle.settings["calibration"] = system.calibration and asdict(system.calibration)
    if system.strangers:
        arrays = asdict(system.strangers)
        bundle.arrays.update({f"reader.{name}": values for name, values in arrays.pop("reader").items()})
        bundle.arrays.update({f"strangers.{name}": values for name, values in arrays.items()})
    if bystanders := system.bystanders:
        bundle.settings["trust"] = bystanders.trust
        bundle.arrays.update({"locals.vector": bystanders.vector, "locals.traits": bystanders.traits})


def _unpack_decisions(system: VectorSystem, bundle: Bundle) -> VectorSystem:
    def group(prefix: str) -> dict[str, np.ndarray]:
        return {
            name.removeprefix(prefix): finite_array(bundle, name) for name in bundle.arrays if name.startswith(prefix)
        }

    if stored := bundle.settings["calibration"]:
        system = replace(system, calibration=Calibration(**with_tuples(stored)))
    if arrays := group("strangers."):
        system = replace(system, strangers=Strangers(TraitReader(**group("reader.")), **arrays))
    if arrays := group("locals."):
        require_range("its trust in the room's speakers", bundle.settings["trust"], 0, 1)
        vector = arrays["vector"].reshape(system.extractor.size)
        traits = arrays["traits"].reshape(TRAITS if system.strangers else 0)
        system = replace(system, bystanders=Bystanders(vector, traits, bundle.settings["trust"]))
    return system


def encode_system(system: VectorSystem) -> bytes:
    """Return a system's file, unless the system would come back from it as another."""
    if isinstance(system.extractor, NetworkExtractor):
        bundle = _pack_network(system, system.extractor)
        restored = _unpack_network(bundle, system.extractor)
    else:
        from sv.system.kinds import kind_of_system

        kind = kind_of_system(system)
        bundle = kind.pack(system)
        restored = kind.unpack(bundle)
    if type(restored.backend) is not type(system.backend):
        raise SvError(f"the file of this kind of system cannot hold the back end {type(system.backend).__name__}")
    if not same_fingerprint(restored.signature, system.signature):
        raise SvError("the system would come back from its file with another signature, and refuse its own speakers")
    _pack_decisions(system, bundle)
    return encode_bundle(MARK, VERSION, bundle)


def decode_system(data: bytes, network: NetworkExtractor | None = None) -> VectorSystem:
    """Read a system's file of any format. `network` is the one that it names, if that is open already."""
    try:
        bundle = version1.migrate(data) or decode_bundle(MARK, VERSION, data)
        if "network" in bundle.settings:
            return _unpack_decisions(_unpack_network(bundle, network or _open_network(bundle)), bundle)
        from sv.system.kinds import kind_in_bundle  # it imports most of sv, which would slow a network's start

        return _unpack_decisions(kind_in_bundle(bundle).unpack(bundle), bundle)
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError, StopIteration) as error:
        raise SvError(f"the system is cut short or damaged ({error})") from None


def save_system(path: str | os.PathLike[str], system: VectorSystem) -> None:
    """Write a system's file, whole or not at all."""
    with Outputs() as outputs:
        outputs.write(os.fspath(path), encode_system(system))
