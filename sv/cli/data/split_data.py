"""sv split-data: shards of a data directory, for jobs."""

import os

import click

from sv import limits
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.io.datadir import read_data
from sv.io.lists import format_rows, read_map
from sv.studies.splits import durations, split

_TABLES = ("feats.scp", "vad.scp")


@stage("split-data --nj=8 data/all data/all/split8")
@click.argument("source", metavar="DATA")
@click.argument("target", metavar="FOLDER")
@click.option("--nj", type=click.IntRange(1, limits.JOBS), required=True, help="Shards.")
@click.option("--by", type=click.Choice(["speaker", "utterance"]), default="speaker", help="What stays in one shard.")
def command(run: Run, source: str, target: str, nj: int, by: str) -> None:
    """Split a data directory into FOLDER/1 to FOLDER/N, balanced by duration.

    A feats.scp and a vad.scp are split with it.
    """
    data = read_data(source)
    if os.path.exists(f"{target}/{nj + 1}"):
        raise SvError(f"{target}: holds a split into more than {nj} shards; remove it, or give another folder")
    tables = {
        name: read_map(f"{source}/{name}", "key location*") for name in _TABLES if os.path.exists(f"{source}/{name}")
    }
    for name, rows in tables.items():
        if odd := rows.keys() ^ data.utt2spk.keys():
            raise SvError(f"{source}/{name}, key {min(odd)}: is in only one of {name} and the utterances")
    for number, shard in enumerate(split(data, nj, durations(data), by_speaker=by == "speaker"), 1):
        shard.write(run.outputs, f"{target}/{number}")
        for name in _TABLES:
            if name in tables:
                run.outputs.write(
                    f"{target}/{number}/{name}", format_rows({key: tables[name][key] for key in shard.utt2spk})
                )
            else:
                run.outputs.remove(f"{target}/{number}/{name}")
    run.counts.update(utterances=len(data.utt2spk), shards=nj)
