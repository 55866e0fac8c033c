from collections import Counter

import click

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.io.audio import Audio
from sv.io.datadir import DataDir, read_data
from sv.io.objects import load


def _check_audio(run: Run, data: DataDir, problems: list[str]) -> None:
    cuts: dict[str, list[str]] = {}
    for key, segment in data.segments.items():
        cuts.setdefault(segment.recording, []).append(key)
    rates = {}
    for key, location in run.progress(data.recordings.items()):
        try:
            with blame(data.name, key):
                audio = load(location, Audio)
                rates[key] = audio.rate
                if not audio.samples.any():
                    raise SvError("the audio is silent")
        except SvError as error:
            problems.append(str(error))
            continue
        for utterance in cuts.get(key, ()):
            try:
                data.segments[utterance].cut(audio)
            except SvError as error:
                problems.append(f"segments, key {utterance}: {error}")
    for usual, _ in Counter(rates.values()).most_common(1):
        problems += [
            f"{data.name}, key {key}: is at {rate} Hz, but most are at {usual} Hz"
            for key, rate in rates.items()
            if rate != usual
        ]


@stage("validate-data data/all")
@click.argument("source", metavar="DATA")
@switch("--audio", "Decode every recording too, which runs any commands in wav.scp.", True)
def command(run: Run, source: str, audio: bool) -> None:
    """List every problem of a data directory or folder; the exit status is 1 if there is any."""
    problems: list[str] = []
    data = read_data(source, problems)
    if audio:
        _check_audio(run, data, problems)
    run.outputs.write("-", "".join(problem + "\n" for problem in problems))
    run.counts.update(utterances=len(data.utt2spk), speakers=len(data.spk2utt))
    run.notes.append(f"{len(problems) or 'no'} problems")
    run.status = int(bool(problems))
