"""A robust system's file: a Kaldi archive of named arrays, whose first entry gives the format's version."""

import os
from dataclasses import astuple

import numpy as np

from sv.augment.conditions import Conditions
from sv.compensation.robust.design import Design, Stream
from sv.compensation.robust.system import RobustSystem, StreamModel
from sv.errors import SvError, blame
from sv.gmm.model import DiagGmm
from sv.gmm.supervectors import Spread
from sv.io.inputs import open_input
from sv.io.objects import expect
from sv.io.tables import TableWriter, archive_entries

VERSION = 1
_MARK = "sv-robust-system"
_SETTINGS = {name: type(value) for name, value in vars(Design()).items() if name != "streams"}


def write_system(writer: TableWriter, system: RobustSystem) -> None:
    rate, room, t60, snrs, seed = astuple(system.conditions)
    numbers = {
        _MARK: [VERSION],
        "rate": [rate],
        "room": room,
        "t60": [t60],
        "snrs": snrs,
        "seed": [seed],
        "streams": system.design.streams,
    }
    for name, values in (numbers | {name: [getattr(system.design, name)] for name in _SETTINGS}).items():
        writer.write(name, np.array(values, np.float64))
    for number, stream in enumerate(system.streams):
        arrays = {
            **vars(stream.spread),
            "offset": stream.offset,
            "whiteners": stream.whiteners.reshape(-1, stream.ubm.dim),
        }
        for name, values in (
            arrays | {name: getattr(stream.ubm, name) for name in ("weights", "means", "variances")}
        ).items():
            writer.write(f"{number}.{name}", values)


def _stream(arrays: dict[str, np.ndarray], number: int, count: int, dim: int) -> StreamModel:
    def shaped(name: str, *shape: int) -> np.ndarray:
        return arrays[f"{number}.{name}"].astype(np.float32, copy=False).reshape(shape)

    ubm = DiagGmm(shaped("weights", count), shaped("means", count, dim), shaped("variances", count, dim))
    spread = Spread(shaped("centre", count * dim), shaped("axes", -1, count * dim))
    return StreamModel(ubm, shaped("whiteners", count, dim, dim), spread, shaped("offset", dim))


def read_system(name: str) -> RobustSystem:
    with blame(name), open_input(name) as file:
        if not file.peek(1).startswith(_MARK.encode()):
            raise SvError("is not a system from train-robust")
        entries = archive_entries("the system", file)
        if (version := expect(next(entries).load(), np.ndarray).tolist()) != [VERSION]:
            raise SvError(f"has format {version}, but this release reads {VERSION}; upgrade sv")
        arrays = {entry.key: expect(entry.load(), np.ndarray) for entry in entries}
        try:
            shapes = tuple(Stream(*map(int, row)) for row in arrays["streams"])
            design = Design(shapes, **{name: kind(arrays[name].item()) for name, kind in _SETTINGS.items()})
            room, snrs = (tuple(arrays[name].tolist()) for name in ("room", "snrs"))
            conditions = Conditions(
                int(arrays["rate"].item()), room, arrays["t60"].item(), snrs, int(arrays["seed"].item())
            )
            streams = [
                _stream(arrays, n, design.gaussians, shape.cepstra + shape.deltas) for n, shape in enumerate(shapes)
            ]
            return RobustSystem(design, conditions, streams)
        except (KeyError, ValueError, TypeError) as error:
            raise SvError(f"the system is cut short or damaged ({error})") from None


def is_system(name: str) -> bool:
    if not os.path.isfile(name):
        return False
    with open(name, "rb") as file:
        return file.read(len(_MARK)) == _MARK.encode()
