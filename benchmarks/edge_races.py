"""Races at the edges of real use: on one utterance, and with inputs and settings that the code was not tuned for."""

from pathlib import Path

import numpy as np
import soundfile

from benchmarks.feature_races import feature_race
from benchmarks.gaps import arrays
from benchmarks.gmm_races import em_race, score_race
from benchmarks.harness import RATE, Race, prepare, shell
from sv.io.objects import encode

_SHORT_SECONDS = 0.3
_SHORT_FILES = 11_990


def start_up():
    """Yield a race of each stage on one utterance, against the least that any NumPy program takes."""
    prepare("1 utt")
    Path("labelled").write_text("1.5 target\n0.5 nontarget\n")
    Path("noise.vec").write_bytes(encode(next(arrays("ark:1utt/noise.ark"))))
    for command in (
        "extract-feats --config=front.conf --vad=energy scp:1utt/flac.scp ark:ours",
        "add-noise --snr=10 scp:1utt/wav.scp ark:ours",
        "spec-sub ark:1utt/mel.ark ark:ours",
        "contaminate-rir --room=6,4,4 --source=3,2,1.7 --mic=1,2.2,1.5 --t60=0.3 scp:1utt/wav.scp ark:ours",
        "train-ubm --num-gauss=2 ark:1utt/feats.ark ours",
        "map-adapt ubm256 ark:1utt/feats.ark ark:ours",
        "ame-adapt --feat-config=front.conf --noise=noise.vec ubm64 ark:models64.ark our.ubm ark:ours",
        "score ubm64 ark:models64.ark ark:1utt/feats.ark 1utt/trials ours",
        "compute-eer labelled",
    ):
        yield Race(command.split()[0], f"sv {command}", {"import numpy": "python -c 'import numpy'"})


def _prepare_other_forms():
    """Write the hour as one file, as short cuts, at 8 kHz and behind pipes, and its features compressed."""
    soundfile.write("hour.wav", np.concatenate(list(arrays("ark:1h/wav.ark"))), RATE)
    Path("hour.scp").write_text("hour hour.wav\n")
    Path("short").mkdir(exist_ok=True)
    Path("short/wav.scp").write_text("hour hour.wav\n")
    with open("short/segments", "w") as segments:
        for number in range(_SHORT_FILES):
            start = number * _SHORT_SECONDS
            segments.write(f"s{number:05d} hour {start:.1f} {start + _SHORT_SECONDS:.1f}\n")
    shell("""
        sv copy-table --resample=8000 ark:1h/wav.ark ark:8k.ark
        sv copy-table short ark:short.ark
        copy-feats --compress=true ark:1h/feats.ark ark:compressed.ark
        awk '{ print $1, "flac -dcs", $2, "|" }' 1h/flac.scp >piped.scp
    """)


def untuned(folder):
    """Yield the races of features, EM and scoring away from their usual settings."""
    _prepare_other_forms()
    yield feature_race("extract-feats, 8 kHz", "ark:8k.ark", "--sample-frequency=8000", target=3)
    yield feature_race("extract-feats, 40 filters", "ark:1h/wav.ark", "--num-mel-bins=40 --num-ceps=40")
    yield feature_race("extract-feats, FLAC (Kaldi through flac)", "scp:1h/flac.scp", kaldi_source="scp:piped.scp")
    yield feature_race("extract-feats, from a pipe", "ark:cat 1h/wav.ark |")
    yield feature_race("extract-feats, 0.3 s files", "ark:short.ark", target=2)
    yield feature_race("extract-feats, one long file", "scp:hour.scp")
    yield em_race("EM pass, compressed archive", "ark:compressed.ark")
    for gaussians in (64, 2048):
        yield em_race(f"EM pass, {gaussians} Gaussians", f"ark:{folder}/feats.ark", gaussians)
        yield score_race(f"score, {gaussians} Gaussians", folder, gaussians)
