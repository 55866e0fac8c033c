import click

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.io.datadir import read_data


@stage("make-data recordings/ data/all")
@click.argument("source", metavar="FOLDER")
@click.argument("target", metavar="DATA")
@switch("--path-keys", "Use each file's path below FOLDER as its key, as VoxCeleb's trials do.")
def command(run: Run, source: str, target: str, path_keys: bool) -> None:
    """Make a Kaldi data directory from a folder that has one folder a speaker.

    alice/day1/a.wav becomes the utterance alice-day1-a of the speaker alice. A spk2gender in FOLDER is carried over.
    """
    data = read_data(source, path_keys=path_keys)
    data.write(run.outputs, target)
    run.counts.update(utterances=len(data.utt2spk), speakers=len(data.spk2utt))
