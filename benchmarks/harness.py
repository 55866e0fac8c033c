"""Timing, and the inputs that the benchmarks share."""

import itertools
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SIZES = {"1 utt": 0.0, "1 h": 1.0, "10 h": 10.0}
RATE = 16000  # Hz
MODELS = 50  # speakers that each utterance is scored on
FRONT_END = "--dither=0 --use-energy=false --num-ceps=15"
HEADING = "| Work | Peer | sv (s) | Ratio | Runs |\n|---|---|---|---|---|"

Party = str | Callable[[], object]  # a shell command, timed as a whole process, or a library call


def set_up(work: str) -> None:
    """Give every party one thread, and the BLAS kernels that it would pick itself. Call this before importing NumPy."""
    os.environ.update(
        dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "PRA_NUM_THREADS"), "1")
    )
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    kaldi = os.path.abspath(os.environ.get("KALDI_BIN") or ROOT / ".kaldi/bin")
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), kaldi, os.environ["PATH"]])
    os.environ["PYTHONPATH"] = str(ROOT)
    if not shutil.which("gmm-gselect"):
        sys.exit("the benchmarks need Kaldi: run `make kaldi`, or set KALDI_BIN")
    if not (shutil.which("flac") and shutil.which("time")):
        sys.exit("the benchmarks need the programs flac and GNU time")
    if not os.path.isdir(os.environ.get("SV_TEST_DATA", "")):
        sys.exit("set SV_TEST_DATA to a folder of speech/ and networks/, as docs/results.md lists them")
    os.environ["SV_TEST_DATA"] = os.path.abspath(os.environ["SV_TEST_DATA"])
    os.environ["SV_MODEL_DIR"] = os.path.abspath(
        os.environ.get("SV_MODEL_DIR") or f"{os.environ['SV_TEST_DATA']}/networks"
    )
    os.makedirs(work, exist_ok=True)
    os.chdir(work)


def shell(command: str) -> str:
    """Run a script and return what it prints, or end the benchmark if it fails."""
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command}\n{done.stderr[-2000:]}")
    return done.stdout


def exhaust(results: Iterator[object]) -> None:
    """Compute each result of a library's party, and keep none."""
    deque(results, maxlen=0)


def cross(models: str, tests: str, trials: str) -> None:
    """Write the trials of every key of the list `models` against every key of the list `tests`."""
    shell(f"awk 'NR == FNR {{ keys[$1]; next }} {{ for (key in keys) print key, $1 }}' {models} {tests} >{trials}")


def seconds(party: Party) -> float:
    """Run a party once, and return how long it took."""
    # Each party starts with no old output, so that none pays for freeing one, or for holding two.
    for name in ("ours", "theirs", "copy") if isinstance(party, str) else ():
        if re.search(rf"[ :>]{name}\b", party):
            Path(name).unlink(missing_ok=True)
    start = time.perf_counter()
    shell(party) if isinstance(party, str) else party()
    return time.perf_counter() - start


@dataclass
class Race:
    """A race times one piece of work in sv and in its peers.

    `difference` runs afterwards, and gives how far their results are apart, which may be at most `tolerance`. `target`
    is the ratio that is aimed at, against the first peer. `warm_up` fills the caches; without it, `ours` does.
    """

    work: str
    ours: Party
    peers: dict[str, Party]
    difference: Callable[[], float] | None = None
    tolerance: float = 0.0
    target: float | None = None
    warm_up: Party | None = None
    patience: float = 1.0  # as a multiple of the usual

    def _time(self, repeats: int, patience: float) -> dict[str, list[float]]:
        """Run the parties by turns. One stops repeating once it has used `patience` seconds."""
        seconds(self.warm_up or self.ours)
        parties = {"sv": self.ours} | self.peers
        times = {name: [] for name in parties}
        for _, name in itertools.product(range(repeats), parties):
            if sum(times[name]) < patience * self.patience:
                times[name].append(seconds(parties[name]))
        return times

    def rows(self, size: str, repeats: int, patience: float) -> Iterator[str]:
        """Run the race, and yield a row under HEADING for each peer."""
        times = self._time(repeats, patience)
        gap = self.difference() if self.difference else None
        if gap is not None and not gap <= self.tolerance:
            sys.exit(f"{self.work}: the results differ by {gap:g}, more than {self.tolerance:g}")
        ours = statistics.median(times["sv"])
        for number, name in enumerate(self.peers):
            ratio = statistics.median(times[name]) / ours
            verdict = ""
            if self.target and not number:
                verdict = f"; met {self.target:g}" if ratio >= self.target else f"; **missed {self.target:g}**"
            work = f"{self.work}, {size}" if size else self.work
            runs = f"{len(times['sv'])}, {len(times[name])}"
            yield f"| {work} | {name} | {ours:.3g} | {ratio:.2f}{verdict} | {runs} |"


def prepare(size: str) -> str:
    """Return a folder with this much real speech in every form needed, repeated under new keys if need be."""
    import soundfile

    folder = size.replace(" ", "")
    if os.path.exists(f"{folder}/ready"):
        return folder
    recordings = sorted(Path(os.environ["SV_TEST_DATA"], "speech").rglob("*.flac"), key=lambda path: path.stem[::-1])
    os.makedirs("wav", exist_ok=True)
    os.makedirs(folder, exist_ok=True)
    wavs = {}
    flacs = {}
    hours = 0.0
    for number, path in enumerate(itertools.cycle(recordings)):
        wav = Path(f"wav/{number % len(recordings)}.wav")
        if not wav.exists():
            soundfile.write(wav, *soundfile.read(path, dtype="int16"))
        wavs[f"u{number:06d}"] = wav
        flacs[f"u{number:06d}"] = path
        hours += soundfile.info(wav).duration / 3600
        if hours >= SIZES[size]:
            break
    for name, files in (("wav", wavs), ("flac", flacs)):
        Path(f"{folder}/{name}.scp").write_text("".join(f"{key} {file}\n" for key, file in files.items()))
    keys = list(wavs)
    speakers = [keys[start : start + 20] for start in range(0, len(keys), 20)]
    Path(f"{folder}/spk2utt").write_text("".join(f"s{own[0]} {' '.join(own)}\n" for own in speakers))
    Path(f"{folder}/trials").write_text("".join(f"m{model} {key}\n" for key in keys for model in range(MODELS)))
    Path("front.conf").write_text(f"{FRONT_END} --delta-order=1".replace(" ", "\n"))
    shell(f"""
        sv copy-table scp:{folder}/wav.scp ark:{folder}/wav.ark
        sv extract-feats --config=front.conf ark:{folder}/wav.ark ark,scp:{folder}/feats.ark,{folder}/feats.scp
        sv extract-feats --config=front.conf --output=mel ark:{folder}/wav.ark ark:{folder}/mel.ark
        sv spec-sub --write-noise=ark:{folder}/noise.ark ark:{folder}/mel.ark ark:/dev/null
        touch {folder}/ready
    """)
    return folder


def prepare_models() -> None:
    """Make UBMs of 64, 256 and 2,048 Gaussians, and MODELS speakers for each."""
    folder = prepare("1 h")
    for count in (64, 256, 2048):
        if not os.path.exists(f"models{count}.scp"):
            shell(f"""
                sv train-ubm --num-gauss={count} --num-iters=3 ark:{folder}/feats.ark ubm{count}
                head -n {MODELS} {folder}/spk2utt | awk '{{ $1 = "m" NR - 1; print }}' >spk2utt
                sv map-adapt --spk2utt=spk2utt ubm{count} ark:{folder}/feats.ark \
                    ark,scp:models{count}.ark,models{count}.scp
            """)
