import click

from sv.cli.stage import Run, seed_option, stage
from sv.corpora.voices import RATE, synthesize
from sv.io.audio import Audio, encode_wav
from sv.io.lists import format_rows


@stage("synth-voices --speakers=24 voices")
@click.argument("folder")
@click.option("--speakers", type=click.IntRange(1, 10_000), default=32, help="Speakers, of alternate gender.")
@click.option("--utterances", type=click.IntRange(1, 1000), default=10, help="Utterances each, of about two seconds.")
@seed_option
def command(run: Run, folder: str, speakers: int, utterances: int, seed: int) -> None:
    """Write a small corpus of synthetic voices, one folder a speaker."""
    genders = {f"synth{number:03d}": "fm"[number % 2] for number in range(speakers)}
    for speaker, gender in genders.items():
        run.outputs.folder(f"{folder}/{speaker}")
        for number in range(utterances):
            run.outputs.write(
                f"{folder}/{speaker}/{number:02d}.wav",
                encode_wav(Audio(synthesize(speaker, gender, number, seed), RATE)),
            )
    run.outputs.write(f"{folder}/spk2gender", format_rows(genders))
    run.counts["synthetic utterances"] = speakers * utterances
