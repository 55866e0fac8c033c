"""sv spec-sub: spectral subtraction."""

import os

import click
import numpy as np

from sv.cli.parsing import options_of, refuse_options
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.io.audio import Audio, encode_wav, to_pcm16
from sv.io.folders import location, name_recordings
from sv.io.objects import Value, as_mel, expect
from sv.io.specifiers import is_specifier
from sv.io.tables import Entry, Lookup, read_entries
from sv.noise.estimate import quietest_noise, split_padding
from sv.noise.subtract import Subtraction, subtract
from sv.noise.waveform import subtract_from_waveform


def _clean_folder(run: Run, source: str, target: str, subtraction: Subtraction) -> None:
    """Write each recording below `source` to the same place below `target`, as 16-bit WAV."""
    if is_specifier(target) or target == "-":
        raise SvError(f"{source}: is a folder of recordings, so OUT must be a folder too")
    paths = name_recordings(source, path_keys=True)

    def clean(key: str, value: Value) -> tuple[Audio, bool]:
        audio = expect(value, Audio)
        channels = [audio.mono(number).samples for number in range(audio.channels)]
        cleaned = np.transpose([subtract_from_waveform(each, audio.rate, subtraction) for each in channels])
        return to_pcm16(Audio(np.ascontiguousarray(cleaned).reshape(audio.samples.shape), audio.rate))

    entries = (Entry(source, key, location(source, path)) for key, path in paths.items())
    for key, (audio, scaled) in run.map(clean, entries):
        path = target / paths[key].with_suffix(".wav")
        run.outputs.folder(str(path.parent))
        run.outputs.write(str(path), encode_wav(audio))
        run.counts["scaled down to avoid clipping"] += scaled


@stage(
    "spec-sub --write-noise=ark:noise.ark ark:mel.ark ark:- | extract-feats --use-energy=false ark:- ark:feats.ark",
    "spec-sub noisy/ cleaned/",
)
@click.argument("source", metavar="MEL|FOLDER")
@click.argument("target", metavar="OUT")
@options_of(Subtraction, "subtraction")
@click.option("--noise", metavar="TABLE", help="Each utterance's noise: a mel vector, or a matrix from track-noise.")
@click.option(
    "--pad-frames",
    type=click.IntRange(0),
    default=0,
    help="Frames of noise alone at each end (100 for add-noise --pad=1): estimate from them, and remove them.",
)
@click.option("--write-noise", metavar="TABLE", help="The noise that was subtracted.")
def command(
    run: Run,
    source: str,
    target: str,
    subtraction: Subtraction,
    noise: str | None,
    pad_frames: int,
    write_noise: str | None,
) -> None:
    """Subtract noise from linear mel energies, or from a folder's recordings: max(Y - alpha N, beta Y).

    Without --noise or --pad-frames, N is the mean of the quietest 15% of the frames. For a folder, Y is the magnitude
    spectrum of 32 ms frames, and OUT is a folder that gets a WAV file for each recording.
    """
    if os.path.isdir(source):
        refuse_options(["noise", "pad_frames", "write_noise"], "on a folder of recordings")
        return _clean_folder(run, source, target, subtraction)
    writer = run.table(target)
    noise_writer = run.table(write_noise) if write_noise else None

    def clean(key: str, value: Value, given: Value | None) -> tuple[np.ndarray, np.ndarray]:
        mel = as_mel(value)
        if pad_frames:
            mel, estimate = split_padding(mel, pad_frames)
        if given is not None:
            estimate = expect(given, np.ndarray)
        elif not pad_frames:
            estimate = quietest_noise(mel)
        return subtract(mel, estimate, subtraction), estimate

    for key, (cleaned, estimate) in run.map(clean, read_entries(source), Lookup(noise) if noise else None):
        writer.write(key, cleaned)
        if noise_writer:
            noise_writer.write(key, estimate)
