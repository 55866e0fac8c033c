"""Peak memory, growth in time, and the first run's compile time."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import harness

STREAMING = (
    "extract-feats --config=front.conf scp:{0}/wav.scp ark:ours",
    "compute-vad ark:{0}/wav.ark ark:ours",
    "add-noise --snr=10 ark:{0}/wav.ark ark:ours",
    "track-noise ark:{0}/mel.ark ark:ours",
    "spec-sub ark:{0}/mel.ark ark:ours",
    "contaminate-rir --room=6,4,4 --source=3,2,1.7 --mic=1,2.2,1.5 --t60=0.6 ark:{0}/wav.ark ark:ours",
    "normalize-feats --method=warp ark:{0}/feats.ark ark:ours",
    "train-ubm --num-gauss=256 --num-iters=3 ark:{0}/feats.ark ours",
    "acc-stats ubm256 ark:{0}/feats.ark ours",
    "map-adapt ubm64 ark:{0}/feats.ark ark:{0}/small.ark",
    "ame-adapt --feat-config=front.conf --noise=1h/noise.ark:8 ubm64 ark:{0}/small.ark our.ubm ark:ours",
    "score ubm256 ark:models256.ark ark:{0}/feats.ark {0}/trials ours",
)


def measure(command, **variables):
    """Run one of sv's commands with these variables, and return its seconds and peak megabytes."""
    # A child's peak starts from its parent's size, so a small program stands between.
    timed = ["time", "--format=%e %M", "sv", *command.split()]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"sv {command} failed")
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return seconds, kilobytes / 1024


def print_tables():
    """Print how each stage grows from one hour to ten, and what a few large jobs take."""
    print("\n## Scale\n")
    _print_growth()
    _print_large_jobs()


def _print_growth():
    folders = [harness.prepare(size) for size in ("1 h", "10 h")]
    print(
        "| Stage | First run at 1 h (s) | 1 h (s) | 10 h (s) | Growth | Peak at 10 h (MB) |\n|---|---|---|---|---|---|"
    )
    for command in STREAMING:
        measure(command.format(folders[0]))  # fills the cache
        with tempfile.TemporaryDirectory() as empty:
            first, _ = measure(command.format(folders[0]), SV_CACHE_DIR=empty)
        (small, _), (large, peak) = (measure(command.format(folder)) for folder in folders)
        print(
            f"| {command.split()[0]} | {first:.1f} | {small:.2f} | {large:.2f} | {large / small:.1f} | {peak:.0f} |",
            flush=True,
        )


def _print_large_jobs():
    rows = Path("10h/feats.scp").read_text().splitlines()
    Path("100h.scp").write_text("".join(f"{copy}{row}\n" for copy in range(10) for row in rows))
    keys = [row.split()[0] for row in rows]
    with open("big.trials", "w") as trials:
        for number, test in enumerate(keys[-1000:]):
            trials.writelines(
                f"{model} {test} {'target' if n == number else 'nontarget'}\n" for n, model in enumerate(keys[:10_000])
            )
    harness.shell("sv map-adapt ubm256 'scp:head -n 10000 10h/feats.scp |' ark:big.ark")
    speech, rate = soundfile.read("wav/0.wav", dtype="int16")
    soundfile.write("long.wav", np.resize(speech, 30 * 60 * rate), rate)
    print("\n| Large job | Seconds | Peak (MB) |\n|---|---|---|")
    for name, command in {
        "plot, a recording of 30 minutes (target: 300 MB)": "plot long.wav long.png",
        "extract-embeddings, that recording": "extract-embeddings campplus long.wav ark:ours",
        "train-ubm, 100 h, 256 Gaussians, 2 passes": "train-ubm --num-gauss=256 --num-iters=2 scp:100h.scp ours",
        "score, 10,000 models, 10 million trials": "score ubm256 ark:big.ark ark:10h/feats.ark big.trials big.scores",
        "compute-eer --trials on those": "compute-eer --trials=big.trials big.scores",
    }.items():
        print("| {} | {:.1f} | {:.0f} |".format(name, *measure(command)), flush=True)
