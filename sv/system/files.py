"""A trained system's file. docs/formats.md describes it."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from sv.augment.conditions import Augmentation, Conditions
from sv.backend.calibration import Calibration
from sv.backend.cosine import Cosine, DampedCosine, WhitenedCosine
from sv.backend.strangers import Strangers
from sv.backend.transforms import Damping
from sv.embedding.catalogue import locate
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.recordings import IvectorExtractor
from sv.embedding.network import NetworkExtractor, same_fingerprint
from sv.embedding.settings import IvectorSettings, Stream, SupervectorSettings
from sv.embedding.supervector import Background, SupervectorExtractor
from sv.errors import SvError, blame, check_vector, require_range
from sv.frontend.acoustics import TRAITS, TraitReader
from sv.gmm.full import FullGmm
from sv.gmm.model import DiagGmm
from sv.io.bundles import Bundle, decode_bundle, encode_bundle
from sv.io.outputs import Outputs
from sv.system import version1
from sv.system.vectors import Locals, VectorSystem, sign

MARK = "sv-robust-system"
VERSION = 2


def _pack_supervectors(system: VectorSystem, extractor: SupervectorExtractor) -> Bundle:
    assert isinstance(system.backend, DampedCosine) and system.augmentation
    offsets = getattr(system.room_extractor, "offsets", None)
    arrays: dict[str, np.ndarray] = {}
    for number, (background, damping) in enumerate(zip(extractor.backgrounds, system.backend.parts)):
        stream = {
            **{name: getattr(background.ubm, name) for name in ("weights", "means", "variances")},
            **asdict(damping),
            "whiteners": background.whiteners,
            "offset": offsets[number] if offsets else np.zeros(background.ubm.dim, np.float32),
        }
        arrays |= {f"{number}.{name}": values for name, values in stream.items()}
    if system.backend.cohort is not None:
        arrays["cohort"] = system.backend.cohort
    settings = {"supervectors": asdict(extractor.settings), "conditions": asdict(system.augmentation.conditions)}
    return Bundle(settings, arrays)


def _with_tuples(settings: dict[str, Any]) -> dict[str, Any]:
    """JSON gives tuples back as lists."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in settings.items()}


def _check_stream(background: Background, damping: Damping) -> None:
    """Refuse numbers that no training gives."""
    background.ubm.check_values()
    if not np.diagonal(background.whiteners, axis1=1, axis2=2).min() > 0:
        raise SvError("a whitener is singular")
    if not np.einsum("rs,rs->r", damping.axes, damping.axes).max(initial=0) < 1.001:
        raise SvError("a damping axis is longer than 1")
    if not np.linalg.norm(damping.centre) < 1.001:
        raise SvError("the centre of unit vectors is longer than 1")


def _with_streams(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {"streams": tuple(Stream(*row) for row in settings["streams"])}


def _finite(bundle: Bundle, name: str, dtype: type = np.float32) -> np.ndarray:
    values: np.ndarray = bundle.arrays[name].astype(dtype, copy=False)
    if not np.isfinite(values).all():
        raise SvError(f"{name} holds NaN or infinite values")
    return values


def _directions(bundle: Bundle, name: str, size: int) -> np.ndarray | None:
    """Return a (count, size) array that only some back ends have."""
    return _finite(bundle, name).reshape(-1, size) if name in bundle.arrays else None


def _unpack_supervectors(bundle: Bundle) -> VectorSystem:
    def shaped(stream: int, name: str, *shape: int) -> np.ndarray:
        return _finite(bundle, f"{stream}.{name}").reshape(shape)

    settings = SupervectorSettings(**_with_streams(bundle.settings["supervectors"]))
    conditions = Conditions(**_with_tuples(bundle.settings["conditions"]))
    backgrounds, dampings, offsets = [], [], []
    count = settings.gaussians
    for number, stream in enumerate(settings.streams):
        dim = stream.cepstra + stream.deltas
        means, variances = (shaped(number, name, count, dim) for name in ("means", "variances"))
        ubm = DiagGmm(shaped(number, "weights", count), means, variances)
        backgrounds.append(Background(ubm, shaped(number, "whiteners", count, dim, dim)))
        dampings.append(Damping(shaped(number, "centre", count * dim), shaped(number, "axes", -1, count * dim)))
        offsets.append(shaped(number, "offset", dim))
        with blame(f"the system is damaged in stream {number}"):
            _check_stream(backgrounds[-1], dampings[-1])
    extractor = SupervectorExtractor(settings, conditions.rate, backgrounds)
    _ = extractor.streams  # settings that make no front end are this file's fault, not the first recording's
    return VectorSystem(
        extractor,
        DampedCosine(dampings, _directions(bundle, "cohort", extractor.size)),
        signature=sign(*(damping.centre for damping in dampings)),
        augmentation=Augmentation(conditions, settings.copies),
        room_extractor=replace(extractor, offsets=offsets) if any(offset.any() for offset in offsets) else None,
    )


def _pack_ivectors(system: VectorSystem, extractor: IvectorExtractor) -> Bundle:
    """The extractor's weights and precisions are its UBM's."""
    model = extractor.model
    assert isinstance(system.backend, WhitenedCosine) and system.augmentation and model.ubm
    settings = {
        "ivectors": asdict(extractor.settings),
        "prior_offset": model.prior_offset,
        "conditions": asdict(system.augmentation.conditions),
    }
    arrays = asdict(model.ubm) | {"projections": model.projections, "whitening": system.backend.whitening}
    return Bundle(settings, arrays)


def _unpack_ivectors(bundle: Bundle) -> VectorSystem:
    settings = IvectorSettings(**_with_streams(bundle.settings["ivectors"]))
    conditions = Conditions(**_with_tuples(bundle.settings["conditions"]))
    (stream,) = settings.streams
    ubm = FullGmm(*(_finite(bundle, name, np.float64) for name in ("weights", "means", "precisions")))
    projections = _finite(bundle, "projections").reshape(
        settings.gaussians, stream.cepstra + stream.deltas, settings.rank
    )
    model = IvectorModel(projections, ubm.precisions, ubm.weights, float(bundle.settings["prior_offset"]), ubm)
    extractor = IvectorExtractor(settings, conditions.rate, model)
    _ = extractor.streams, model.factors  # faults in these are this file's, not the first recording's
    backend = WhitenedCosine(whitening=_finite(bundle, "whitening").reshape(settings.rank, settings.rank + 1))
    return VectorSystem(extractor, backend, sign(backend.whitening), Augmentation(conditions, settings.copies))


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
    ignored = _directions(bundle, "ignored", network.size)
    signature = bundle.arrays["signature"].astype(np.float32)
    return VectorSystem(network, Cosine(ignored), signature, credit=bundle.settings.get("credit"))


def _pack_decisions(system: VectorSystem, bundle: Bundle) -> None:
    """Add to a bundle what turns the back end's scores into decisions."""
    bundle.settings["calibration"] = system.calibration and asdict(system.calibration)
    if system.strangers:
        arrays = asdict(system.strangers)
        bundle.arrays.update({f"reader.{name}": values for name, values in arrays.pop("reader").items()})
        bundle.arrays.update({f"strangers.{name}": values for name, values in arrays.items()})
    if local := system.room_locals:
        bundle.settings["trust"] = local.trust
        bundle.arrays.update({"locals.vector": local.vector, "locals.traits": local.traits})


def _unpack_decisions(system: VectorSystem, bundle: Bundle) -> VectorSystem:
    def group(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): _finite(bundle, name) for name in bundle.arrays if name.startswith(prefix)}

    if stored := bundle.settings["calibration"]:
        system = replace(system, calibration=Calibration(**_with_tuples(stored)))
    if arrays := group("strangers."):
        system = replace(system, strangers=Strangers(TraitReader(**group("reader.")), **arrays))
    if arrays := group("locals."):
        require_range("its trust in the room's speakers", bundle.settings["trust"], 0, 1)
        vector = arrays["vector"].reshape(system.extractor.size)
        traits = arrays["traits"].reshape(TRAITS if system.strangers else 0)
        system = replace(system, room_locals=Locals(vector, traits, bundle.settings["trust"]))
    return system


def encode_system(system: VectorSystem) -> bytes:
    """Return a system's file."""
    extractor = system.extractor
    if isinstance(extractor, NetworkExtractor):
        bundle = _pack_network(system, extractor)
    elif isinstance(extractor, IvectorExtractor):
        bundle = _pack_ivectors(system, extractor)
    else:
        assert isinstance(extractor, SupervectorExtractor)
        bundle = _pack_supervectors(system, extractor)
    _pack_decisions(system, bundle)
    return encode_bundle(MARK, VERSION, bundle)


def decode_system(data: bytes, network: NetworkExtractor | None = None) -> VectorSystem:
    """Read a system's file of any format. `network` is the one that it names, if that is open already."""
    try:
        bundle = version1.migrate(data) or decode_bundle(MARK, VERSION, data)
        if "network" in bundle.settings:
            return _unpack_decisions(_unpack_network(bundle, network or _open_network(bundle)), bundle)
        unpack = _unpack_ivectors if "ivectors" in bundle.settings else _unpack_supervectors
        return _unpack_decisions(unpack(bundle), bundle)
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError, StopIteration) as error:
        raise SvError(f"the system is cut short or damaged ({error})") from None


def save_system(path: str | os.PathLike[str], system: VectorSystem) -> None:
    """Write a system's file, whole or not at all."""
    with Outputs() as outputs:
        outputs.write(os.fspath(path), encode_system(system))
