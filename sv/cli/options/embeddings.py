"""The options by which one stage saves another from running a network on the same samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from sv.cli.stage import Run
from sv.embedding.remembered import from_entries, to_entries
from sv.errors import blame
from sv.io.tables import read_table
from sv.system.vectors import VectorSystem


def embedding_options(function: Any) -> Any:
    """Add the options `embeddings` and `write_embeddings`, which the command passes to `remembering`."""
    click.option(
        "--write-embeddings", metavar="TABLE", help="The vectors that a network made, by a digest of the samples."
    )(function)
    return click.option(
        "--embeddings", metavar="TABLE", help="Such a table: a recording with the very same samples takes its vector."
    )(function)


@contextmanager
def remembering(run: Run, system: VectorSystem, source: str | None, target: str | None) -> Iterator[VectorSystem]:
    """Give the system to work with. It knows the table `source`, and its new vectors then go to `target`."""
    if not (source or target):
        yield system
        return
    entries = list(read_table(source)) if source else None
    with blame(source):
        system, made = system.remembering(from_entries(system.signature, entries) if entries else {})
    writer = run.table(target) if target else None
    yield system
    if writer:
        for digest, vector in to_entries(system.signature, made):
            writer.write(digest, vector)
