"""Format 1 of a system's file: a Kaldi archive of named arrays, whose first entry gives the version."""

from dataclasses import asdict
from io import BufferedReader, BytesIO

import numpy as np

from sv.embedding.settings import SupervectorSettings
from sv.io.bundles import Bundle
from sv.io.objects import expect
from sv.io.tables import archive_entries


def migrate(data: bytes) -> Bundle | None:
    """Return the file's content as format 2 has it, or None if the file is of a later format."""
    entries = archive_entries("the system", BufferedReader(BytesIO(data)))
    version = expect(next(entries).load(), np.ndarray)
    if version.tolist() != [1]:
        return None
    stored = {entry.key: expect(entry.load(), np.ndarray) for entry in entries}
    defaults = asdict(SupervectorSettings())
    settings = {name: type(defaults[name])(stored[name].item()) for name in defaults if name != "streams"}
    settings["streams"] = stored["streams"].astype(int).tolist()
    conditions = {
        "rate": int(stored["rate"].item()),
        "room": stored["room"].tolist(),
        "t60": stored["t60"].item(),
        "snrs": stored["snrs"].tolist(),
        "seed": int(stored["seed"].item()),
    }
    return Bundle({"supervectors": settings, "conditions": conditions, "calibration": None}, stored)
