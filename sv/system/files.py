"""A robust system's file: a Kaldi archive of named arrays, whose first entry gives the format's version."""

import os
from dataclasses import astuple, replace

import numpy as np

from sv.augment.conditions import Augmentation, Conditions
from sv.backend.cosine import DampedCosine
from sv.backend.transforms import Damping
from sv.embedding.settings import Stream, SupervectorSettings
from sv.embedding.supervector import Background, SupervectorExtractor
from sv.errors import SvError, blame
from sv.gmm.model import DiagGmm
from sv.io.inputs import open_input
from sv.io.objects import expect
from sv.io.tables import TableWriter, archive_entries
from sv.system.vectors import VectorSystem, sign

VERSION = 1
_MARK = "sv-robust-system"
_SETTINGS = {name: type(value) for name, value in vars(SupervectorSettings()).items() if name != "streams"}


def write_system(writer: TableWriter, system: VectorSystem) -> None:
    extractor, offsets = system.extractor, getattr(system.room_extractor, "offsets", None)
    assert isinstance(extractor, SupervectorExtractor) and isinstance(system.backend, DampedCosine)
    assert system.augmentation
    rate, room, t60, snrs, seed = astuple(system.augmentation.conditions)
    numbers = {
        _MARK: [VERSION],
        "rate": [rate],
        "room": room,
        "t60": [t60],
        "snrs": snrs,
        "seed": [seed],
        "streams": extractor.settings.streams,
    }
    for name, values in (numbers | {name: [getattr(extractor.settings, name)] for name in _SETTINGS}).items():
        writer.write(name, np.array(values, np.float64))
    for number, stream in enumerate(extractor.backgrounds):
        arrays = {
            **vars(system.backend.parts[number]),
            "offset": offsets[number] if offsets else np.zeros(stream.ubm.dim, np.float32),
            "whiteners": stream.whiteners.reshape(-1, stream.ubm.dim),
        }
        for name, values in (
            arrays | {name: getattr(stream.ubm, name) for name in ("weights", "means", "variances")}
        ).items():
            writer.write(f"{number}.{name}", values)


def _assemble(arrays: dict[str, np.ndarray], settings: SupervectorSettings, conditions: Conditions) -> VectorSystem:
    def shaped(stream: int, name: str, *shape: int) -> np.ndarray:
        return arrays[f"{stream}.{name}"].astype(np.float32, copy=False).reshape(shape)

    backgrounds, dampings, offsets = [], [], []
    count = settings.gaussians
    for number, stream in enumerate(settings.streams):
        dim = stream.cepstra + stream.deltas
        means, variances = (shaped(number, name, count, dim) for name in ("means", "variances"))
        ubm = DiagGmm(shaped(number, "weights", count), means, variances)
        backgrounds.append(Background(ubm, shaped(number, "whiteners", count, dim, dim)))
        dampings.append(Damping(shaped(number, "centre", count * dim), shaped(number, "axes", -1, count * dim)))
        offsets.append(shaped(number, "offset", dim))
    extractor = SupervectorExtractor(settings, conditions.rate, backgrounds)
    return VectorSystem(
        extractor,
        DampedCosine(dampings),
        sign(*(damping.centre for damping in dampings)),
        Augmentation(conditions, settings.copies),
        replace(extractor, offsets=offsets) if any(offset.any() for offset in offsets) else None,
    )


def read_system(name: str) -> VectorSystem:
    with blame(name), open_input(name) as file:
        if not file.peek(1).startswith(_MARK.encode()):
            raise SvError("is not a system from train-robust")
        entries = archive_entries("the system", file)
        if (version := expect(next(entries).load(), np.ndarray).tolist()) != [VERSION]:
            raise SvError(f"has format {version}, but this release reads {VERSION}; upgrade sv")
        arrays = {entry.key: expect(entry.load(), np.ndarray) for entry in entries}
        try:
            shapes = tuple(Stream(*map(int, row)) for row in arrays["streams"])
            design = SupervectorSettings(
                shapes, **{name: kind(arrays[name].item()) for name, kind in _SETTINGS.items()}
            )
            room, snrs = (tuple(arrays[name].tolist()) for name in ("room", "snrs"))
            conditions = Conditions(
                int(arrays["rate"].item()), room, arrays["t60"].item(), snrs, int(arrays["seed"].item())
            )
            return _assemble(arrays, design, conditions)
        except (KeyError, ValueError, TypeError) as error:
            raise SvError(f"the system is cut short or damaged ({error})") from None


def is_system(name: str) -> bool:
    if not os.path.isfile(name):
        return False
    with open(name, "rb") as file:
        return file.read(len(_MARK)) == _MARK.encode()
