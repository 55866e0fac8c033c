"""sv validate-data: a corpus's faults, all at once."""

import click

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.io.datadir import read_data
from sv.studies.validation import check_audio


@stage("validate-data data/all")
@click.argument("source", metavar="DATA")
@switch("--audio", "Decode every recording too, which runs any commands in wav.scp.", True)
def command(run: Run, source: str, audio: bool) -> None:
    """List every problem of a data directory or folder; the exit status is 1 if there is any."""
    problems: list[str] = []
    data = read_data(source, problems)
    if audio:
        check_audio(run, data, problems)
    run.outputs.write("-", "".join(problem + "\n" for problem in problems))
    run.counts.update(utterances=len(data.utt2spk), speakers=len(data.spk2utt))
    run.notes.append(f"{len(problems) or 'no'} problems")
    run.status = int(bool(problems))
