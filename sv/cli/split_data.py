import os

import click

from sv import limits
from sv.cli.stage import Run, stage
from sv.corpora.splits import durations, split
from sv.io.datadir import read_data
from sv.io.lists import format_rows, read_map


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
    tables = {
        name: read_map(f"{source}/{name}", "key location*")
        for name in ("feats.scp", "vad.scp")
        if os.path.exists(f"{source}/{name}")
    }
    for number, shard in enumerate(split(data, nj, durations(data), by_speaker=by == "speaker"), 1):
        shard.write(run.outputs, f"{target}/{number}")
        for name, rows in tables.items():
            run.outputs.write(
                f"{target}/{number}/{name}", format_rows({key: rows[key] for key in shard.utt2spk if key in rows})
            )
    run.counts.update(utterances=len(data.utt2spk), shards=nj)
