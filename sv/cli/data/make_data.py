"""sv make-data: a Kaldi data directory from a folder of speakers."""

from pathlib import Path

import click

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.io.datadir import read_data
from sv.io.lines import decode


@stage("make-data recordings/ data/all", "make-data --first=5 data/all data/enrol")
@click.argument("source", metavar="FOLDER")
@click.argument("target", metavar="DATA")
@switch("--path-keys", "Use each file's path below FOLDER as its key, as VoxCeleb's trials do.")
@click.option(
    "--skip", type=click.IntRange(0), default=0, help="Leave out this many of each speaker's first utterances."
)
@click.option("--first", type=click.IntRange(1), help="Keep at most this many of the rest.")
def command(run: Run, source: str, target: str, path_keys: bool, skip: int, first: int | None) -> None:
    """Make a Kaldi data directory from a folder that has one folder a speaker, or from part of another.

    alice/day1/a.wav becomes the utterance alice-day1-a of the speaker alice. A spk2gender in FOLDER is carried over.
    """
    whole = read_data(source, path_keys=path_keys)
    data = whole.subset(key for keys in whole.spk2utt.values() for key in keys[skip:][:first])
    if not data.utt2spk:
        raise SvError(f"{source}: no speaker has more than {skip} utterances")
    for name, text in data.files().items():
        path = Path(target, name)
        if path.exists() and decode(path.read_bytes()) != text:
            raise SvError(
                f"{path}: exists, and would be {'replaced' if text else 'deleted'}; remove it, or give another folder"
            )
    data.write(run.outputs, target)
    run.counts.update(utterances=len(data.utt2spk), speakers=len(data.spk2utt))
    if len(whole.spk2utt) == len(whole.utt2spk) > 1:
        run.notes.append("each recording is its own speaker; to group them, use one subfolder a speaker")
    run.counts["other utterances left out"] = len(whole.utt2spk) - len(data.utt2spk)
