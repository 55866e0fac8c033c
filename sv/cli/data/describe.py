"""sv describe: a line about any file or entry."""

from typing import Any

import click
import numpy as np

from sv.cli.stage import Run, stage
from sv.io.objects import Value, describe
from sv.io.sources import read_any
from sv.system.description import describe_file


def _line(key: str, value: Value) -> str:
    values: Any = getattr(value, "samples", value)
    has_numbers = isinstance(values, np.ndarray) and values.size
    spread = f", from {values.min():.6g} to {values.max():.6g}" if has_numbers else ""
    return f"{key}: {describe(value)}{spread}\n"


@stage("describe ubm.gmm", "describe scp:feats.scp")
@click.argument("source", metavar="IN")
def command(run: Run, source: str) -> None:
    """Print one line about each entry of a table or folder, or about a model, system, speaker or recording."""
    stream = run.outputs.open("-")
    if description := describe_file(source):
        stream.write(f"{description}\n".encode(errors="surrogateescape"))
        return
    for _, line in run.map(_line, read_any(source), noun="entries"):
        stream.write(line.encode(errors="surrogateescape"))
