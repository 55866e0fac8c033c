"""sv synth-voices: a corpus to try the toolkit on."""

import os
from pathlib import Path

import click

from sv.cli.stage import Run, seed_option, stage
from sv.corpora.voices import RATE, synthesize
from sv.errors import SvError
from sv.io.audio import Audio, encode_wav
from sv.io.folders import find_recordings
from sv.io.lists import format_rows


def _refuse_other_files(folder: str, genders: dict[str, str], names: list[str]) -> None:
    """Refuse a folder in which synthetic voices would replace a user's files, or be mixed in with real people."""
    if not os.path.isdir(folder):
        return
    own = {f"{speaker}/{name}" for speaker in genders for name in names}
    others = [str(path) for path in find_recordings(folder) if str(path) not in own]
    others += ["wav.scp"] * os.path.exists(f"{folder}/wav.scp")
    listing = Path(folder, "spk2gender")
    if listing.exists() and not format_rows(genders).encode().startswith(listing.read_bytes()):
        others.append("spk2gender")
    if others:
        raise SvError(f"{folder}: already holds another corpus's {others[0]}; give a new folder")


@stage("synth-voices --speakers=24 voices")
@click.argument("folder")
@click.option("--speakers", type=click.IntRange(1, 10_000), default=32, help="Speakers, of alternate gender.")
@click.option("--utterances", type=click.IntRange(1, 1000), default=10, help="Utterances each, of about two seconds.")
@seed_option
def command(run: Run, folder: str, speakers: int, utterances: int, seed: int) -> None:
    """Write a small corpus of synthetic voices, one folder a speaker."""
    genders = {f"synth{number:03d}": "fm"[number % 2] for number in range(speakers)}
    names = [f"{number:02d}.wav" for number in range(utterances)]
    _refuse_other_files(folder, genders, names)
    for speaker, gender in genders.items():
        run.outputs.folder(f"{folder}/{speaker}")
        for number, name in enumerate(names):
            voice = Audio(synthesize(speaker, gender, number, seed), RATE)
            run.outputs.write(f"{folder}/{speaker}/{name}", encode_wav(voice))
    run.outputs.write(f"{folder}/spk2gender", format_rows(genders))
    run.counts["synthetic utterances"] = speakers * utterances
