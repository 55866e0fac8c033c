"""The robustness recipe on a job of VoxCeleb1-O's size: its time against the network's alone, its memory and its disk.

python -m benchmarks.size WORK [--recordings N] [--seconds S] [--format flac] [RECIPE OPTION...]

The corpus is the LibriSpeech speech in SV_TEST_DATA, repeated, so the error rates mean nothing.
"""

import argparse
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile

from sv.embedding.network import load_network
from sv.io.audio import Audio, to_pcm16
from sv.io.objects import load
from sv.jobs.local import count_cores

DATA = Path(os.environ.get("SV_TEST_DATA", "."))
RECORDINGS = 4874
TRIALS = 37720
CONDITIONS = [
    "--noise=white",
    f"--noise={DATA / 'noise'}",
    "--snrs=5 15",
    f"--rirs={DATA / 'responses'}",
    "--t60s=0.3 0.6",
    "--channels=telephone g726",
]
_CHUNK = 250  # recordings whose features are held at once


def make_corpus(folder, count, seconds, suffix):
    """Write speaker/chapter/N files. Each repeat starts a little later, so that no two have the same samples."""
    originals = sorted((DATA / "speech/librispeech").glob("*/*/*.opus"))
    originals = [originals[number] for number in np.random.default_rng(0).permutation(len(originals))]
    for number, original in enumerate(islice(cycle(originals), count)):
        path = folder / original.parent.relative_to(original.parents[2]) / f"{number:05}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        audio, _ = to_pcm16(load(str(original), Audio))
        samples = audio.samples[80 * (number // len(originals)) :]
        coding = {"format": "OGG", "subtype": "OPUS"} if suffix == "opus" else {}
        soundfile.write(path, samples[: seconds * 16000], 16000, **coding)


def make_trials(names, count):
    """Return VoxCeleb's kind of list, with half targets. Every recording is on both sides, which is the worst case."""
    generator = np.random.default_rng(0)
    speakers = np.array([name.partition("/")[0] for name in names])
    pairs = set()
    for number in cycle(range(len(names))):
        is_same = speakers == speakers[number]
        for pool in (np.flatnonzero(is_same), np.flatnonzero(~is_same)):
            if (other := generator.choice(pool)) != number:
                pairs |= {(number, other), (other, number)}
            if len(pairs) >= count:
                return "".join(f"{int(speakers[a] == speakers[b])} {names[a]} {names[b]}\n" for a, b in sorted(pairs))


def time_passes(paths):
    """Return the seconds that all cores take to run the network once on each recording's ready features."""
    network = load_network("campplus")
    seconds = 0.0
    with ThreadPoolExecutor(count_cores()) as pool:
        for start in range(0, len(paths), _CHUNK):
            features = [network.features(load(str(path), Audio).samples) for path in paths[start : start + _CHUNK]]
            began = time.perf_counter()
            list(pool.map(network.embed_features, features))
            seconds += time.perf_counter() - began
    return seconds


def disk_bytes(folder):
    """Return a folder's size. Files come and go while du counts them, so its complaints are expected."""
    printed = subprocess.run(["du", "-sB1", folder], capture_output=True, text=True).stdout
    return int(printed.split()[0]) if printed else 0


def family(process):
    """Return the /proc folders of a process and of all below it."""
    folders = [Path(f"/proc/{process}")]
    with suppress(OSError):
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            for child in children.read_text().split():
                folders += family(child)
    return folders


def memory_bytes(folder):
    """Return a process's resident memory. Shared pages count once for each process."""
    with suppress(OSError):
        return int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def nameless_bytes(folder):
    """Return the size of a process's temporary files that have no name, which du cannot see."""
    with suppress(OSError):
        return sum(status.st_size for status in map(os.stat, (folder / "fd").iterdir()) if not status.st_nlink)
    return 0


def watch(words, work):
    """Run a recipe, and return its seconds and its peaks of memory and of disk, sampled every second."""
    began = time.perf_counter()
    memory = disk = 0
    # Whatever a job puts in TMPDIR is scratch too.
    scratch = work / "scratch"
    scratch.mkdir(parents=True, exist_ok=True)
    with subprocess.Popen([*words, "--work", work], env=os.environ | {"TMPDIR": str(scratch)}) as recipe:
        while recipe.poll() is None:
            processes = family(recipe.pid)
            memory = max(memory, sum(map(memory_bytes, processes)))
            disk = max(disk, disk_bytes(work) + sum(map(nameless_bytes, processes)))
            with suppress(subprocess.TimeoutExpired):
                recipe.wait(1)
    if recipe.returncode:
        raise SystemExit("the recipe failed")
    return time.perf_counter() - began, memory, disk


def main():
    """Run the recipe at full size, and print its time, memory and disk."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("work", type=Path, help="a folder for the corpus, which is kept, and for a new run")
    parser.add_argument("--recordings", type=int, default=RECORDINGS)
    parser.add_argument("--seconds", type=int, default=7, help="cut each recording to this length")
    parser.add_argument("--format", choices=["wav", "flac", "opus"], default="wav")
    arguments, options = parser.parse_known_args()
    corpus = arguments.work.absolute() / f"{arguments.recordings}x{arguments.seconds}s-{arguments.format}"
    if not corpus.exists():
        make_corpus(corpus, arguments.recordings, arguments.seconds, arguments.format)
    paths = sorted(corpus.glob("*/*/*"))
    trials = corpus.with_suffix(".trials")
    trials.write_text(make_trials([str(path.relative_to(corpus)) for path in paths], TRIALS * len(paths) // RECORDINGS))
    work = corpus.parent / time.strftime("run-%H%M%S")
    words = ["sv", "recipe", "robustness", "--corpus", corpus, "--trials", trials, "--systems", "campplus"]
    # The passes are timed half before and half after, since a shared machine's speed drifts.
    passes = 0 if options else time_passes(paths[::2])
    seconds, memory, disk = watch([*words, *CONDITIONS, *options], work)
    size = disk_bytes(corpus)
    print(f"{len(paths)} recordings, {size / 1e6:.0f} MB, on {count_cores()} cores: {seconds:.0f} s")
    print(f"Peak memory {memory / 1e6:.0f} MB; peak disk {disk / 1e6:.0f} MB, {disk / size:.2f} times the corpus")
    if passes:
        passes = (passes + time_passes(paths[1::2])) * len(os.listdir(work / "scores"))
        print(f"The network's passes alone take {passes:.0f} s, and the recipe {seconds / passes:.2f} times that")


if __name__ == "__main__":
    main()
