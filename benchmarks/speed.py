"""python -m benchmarks.speed: every stage's time as a ratio to its peers'. It prints the tables of docs/speed.md."""

import os
import platform
import re
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import click

from benchmarks import harness

BOTH = ("1 h", "10 h")
OWN = ("",)  # for a group that chooses its own inputs, and takes no folder
# Under each title, the groups of races, as MODULE.FUNCTION, and the sizes that they run at.
SECTIONS = {
    "Networks": {"network_races.decisions": OWN, "network_races.embeddings": OWN},
    "Stages": {
        "feature_races.features": BOTH,
        "gmm_races.em": BOTH,
        "gmm_races.training": ("1 h",),
        "gmm_races.adaptation": BOTH,
        "gmm_races.scoring": BOTH,
        "room_races.reverberation": ("1 h",),
        "eer_races.eer": OWN,
        "noise_races.noise": BOTH,
    },
    "Other settings": {"edge_races.untuned": ("1 h",)},
    "Rooms": {"room_races.room": OWN},
    "Two cores": {"core_races.two_cores": OWN},
    "I-vectors and back ends": {
        "vector_races.ivector_extraction": OWN,
        "vector_races.extractor_training": OWN,
        "vector_races.back_ends": OWN,
    },
    "Against release 0.1.0": {"release_races.supervectors": OWN, "release_races.recipe": OWN},
    "Start-up": {"edge_races.start_up": OWN},
    "Kernels": {"kernel_races.kernels": OWN},
}
GROUPS = [name.partition(".")[2] for section in SECTIONS.values() for name in section] + ["scale"]
PACKAGES = ("numpy", "numba", "scipy", "onnxruntime", "sherpa-onnx", "kaldi-native-fbank", "scikit-learn")


def describe_machine():
    """Return the processor and the versions, as a sentence."""
    processor = platform.machine()
    if os.path.exists("/proc/cpuinfo"):
        words = re.findall(r"model name\s*: (.*)|\b(avx2|avx512f)\b", Path("/proc/cpuinfo").read_text())
        processor = ", ".join(dict.fromkeys(map("".join, words))) or processor
    versions = ", ".join(f"{name} {version(name)}" for name in (*PACKAGES, "pyroomacoustics"))
    return f"{os.cpu_count()} cores ({processor}), Python {platform.python_version()}, {versions}."


def races_of(name, sizes):
    """Yield each size with each race of one group."""
    module, function = name.split(".")
    group = getattr(import_module(f"benchmarks.{module}"), function)
    for size in sizes:
        for race in group(harness.prepare(size)) if size else group():
            yield size, race


@click.command()
@click.argument("groups", type=click.Choice(GROUPS), nargs=-1)
@click.option("--size", "sizes", type=click.Choice(BOTH), multiple=True, default=BOTH, help="For groups with both.")
@click.option("--repeats", default=9, help="Interleaved runs of each party.")
@click.option("--patience", default=5.0, help="Seconds after which a party is not run again.")
@click.option("--work", default="exp/bench")
def main(groups, sizes, repeats, patience, work):
    """Run these GROUPS, or all without any."""
    start = time.perf_counter()
    groups = groups or GROUPS
    harness.set_up(work)
    harness.prepare_models()
    print(describe_machine())
    for title, section in SECTIONS.items():
        chosen = {name: own for name, own in section.items() if name.partition(".")[2] in groups}
        if chosen:
            print(f"\n## {title}\n\n{harness.HEADING}")
        for name, own_sizes in chosen.items():
            for size, race in races_of(name, sizes if own_sizes == BOTH else own_sizes):
                print(*race.rows(size, repeats, patience), sep="\n", flush=True)
    if "scale" in groups:
        import_module("benchmarks.scale").print_tables()
    print(f"\nThe run took {(time.perf_counter() - start) / 60:.0f} minutes.")


if __name__ == "__main__":
    main()
