"""Format 1 of a system's file: a Kaldi archive of named arrays, whose first entry gives the version."""

from dataclasses import asdict
from io import BufferedReader, BytesIO

import numpy as np

from sv.errors import SvError
from sv.io.bundles import Bundle
from sv.io.objects import expect
from sv.io.tables import archive_entries

_LONGEST_ZEROS = 32  # numbers in a row; a lost disk sector is 128
_SCALARS = ("root", "alpha", "tracker_frames", "copies", "gaussians", "shrink", "relevance", "rank")


def _check_intact(name: str, values: np.ndarray) -> None:
    """Refuse a run of zeros, which a crash or a bad disk leaves and training does not. The format has no checksum."""
    if name.endswith("axes"):
        values = values[1:] if values[1:].any() else values[:0]  # an axis that is not damped is all zeros
    elif not name.endswith(("means", "centre")):
        return
    edges = np.flatnonzero(np.diff(values.ravel() == 0, prepend=False, append=False))
    if (edges[1::2] - edges[::2] > _LONGEST_ZEROS).any():
        raise SvError(f"the system is damaged: part of {name} has been zeroed")


def migrate(data: bytes) -> Bundle | None:
    """Return the file's content as format 2 has it, or None if the file is of a later format."""
    entries = archive_entries("the system", BufferedReader(BytesIO(data)))
    version = expect(next(entries).load(), np.ndarray)
    if version.tolist() != [1]:
        return None
    from sv.embedding.settings import SupervectorSettings  # a network's start-up has no need of it

    stored = {entry.key: expect(entry.load(), np.ndarray) for entry in entries}
    for name, values in stored.items():
        _check_intact(name, values)
    defaults = asdict(SupervectorSettings())
    settings = {name: type(defaults[name])(stored[name].item()) for name in _SCALARS}
    settings["streams"] = stored["streams"].astype(int).tolist()
    conditions = {
        "rate": int(stored["rate"].item()),
        "room": stored["room"].tolist(),
        "t60": stored["t60"].item(),
        "snrs": stored["snrs"].tolist(),
        "seed": int(stored["seed"].item()),
    }
    return Bundle({"supervectors": settings, "conditions": conditions, "calibration": None}, stored)
