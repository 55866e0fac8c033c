"""python -m benchmarks.accuracy: the robust systems against the papers', on both corpora and three seeds.

It runs the recipes, then pools their scores. An interval resamples each corpus's speakers once for all systems,
conditions and seeds, so it is paired and does not count the seeds as independent data.
"""

import os
import shutil
import subprocess
import sys
from functools import cache

import click
import numpy as np

from sv.evaluation.bootstrap import SpeakerBootstrap, interval
from sv.evaluation.roc import Roc
from sv.io.datadir import read_data
from sv.io.trial_lists import load_scores, read_trials

DATA = os.path.abspath(os.environ.get("SV_TEST_DATA", ""))
CORPORA = ("an4", "speechocean")
NOISES = ("restaurant", "dishes", "city", "exercise_bike")
ROOMS = [f"dechorate_mic{number}" for number in ("05", "10", "15", "20")]
ERRORS = ("1.1:1.3", "0.9:0.7")
MOVES = ("0.1", "0.3", "1")


def run_recipes(corpus, seed):
    """Make every score file for one corpus and seed. Runs of one study share a work folder, and so their models."""

    def run(recipe, study, *options):
        where = [f"--corpus={DATA}/speech/{corpus}", f"--work={corpus}-{seed}-{study}", f"--seed={seed}"]
        words = [sys.executable, "-m", "sv", "recipe", recipe, *where, *options]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)

    noise = {name: f"--noise={DATA}/noise/{name}.flac" for name in NOISES}
    run("timit-noise", "noise", "--systems=AC0 AC3 AC5 AC5_power VTS robust")
    run("timit-noise", "noise", "--snrs=5 15", "--systems=AC5 AC5_power VTS robust", *noise.values())
    run("timit-noise", "noise", "--snrs=10", "--systems=robust", "--gains=-12 12")
    open_set = ["--open-set", "--snrs=5 15", "--systems=AC0 AC5_power robust"]
    run("timit-noise", "open", *open_set, "--noise=white", noise["restaurant"])

    rooms = ["--t60s=", f"--rooms={DATA}/rooms/rooms.tsv", "--systems=mismatch order_18 match robust robust_unadapted"]
    mistakes = [f"--room-errors={' '.join(ERRORS)}", f"--position-errors={' '.join(MOVES)}"]
    run("apasci-reverb", "room", *rooms, *mistakes, noise["exercise_bike"])
    # The run without noise writes over these scores.
    shutil.copytree(f"{corpus}-{seed}-room/scores", f"{corpus}-{seed}-room/noisy-scores", dirs_exist_ok=True)
    run("apasci-reverb", "room", *rooms)


@cache
def trial_list(work):
    """Return a work folder's trials, and resamples of its corpus's speakers."""
    trials = read_trials(f"{work}/trials")
    data = read_data(f"{work}/data/corpus")
    number = {speaker: index for index, speaker in enumerate(data.spk2utt)}
    models = np.array([number[key] for key in trials.models])
    tests = np.array([number[data.utt2spk[key]] for key in trials.tests])
    return trials, SpeakerBootstrap(
        models[trials.model_index], tests[trials.test_index], trials.is_target, population=len(number)
    )


@cache
def eers(work, path):
    """Return a score file's EER in percent, followed by its draws."""
    trials, bootstrap = trial_list(work)
    scores = load_scores(f"{work}/{path}", trials)[0]
    return 100 * np.append(Roc.of_trials(scores, trials.is_target).eer, bootstrap.eers(scores))


def compare(title, study, seeds, ours, *baselines):
    """Print one row. Each side lists score files to average, and the better baseline in each condition counts."""
    cells = []
    by_corpus = {}
    for corpus in CORPORA:
        table = np.array(
            [
                [np.mean([eers(f"{corpus}-{seed}-{study}", path) for seed in seeds], axis=0) for path in side]
                for side in (ours, *baselines)
            ]
        )
        best = table[1:][table[1:, :, 0].argmin(axis=0), np.arange(len(ours))]
        by_corpus[corpus] = table[0].mean(axis=0), best.mean(axis=0)
        cells.append("{:.2f} / {:.2f}".format(*(side[0] for side in by_corpus[corpus])))
    speakers = sum(trial_list(f"{corpus}-0-{study}")[1].target_speakers for corpus in CORPORA)
    own, base = np.mean(list(by_corpus.values()), axis=0)
    spread = [
        "{:.2f} [{:.2f}, {:.2f}]".format(values[0], *interval(values[1:], speakers))
        for values in (own, base, own / base)
    ]
    print(f"| {title} | {' | '.join(cells + spread)} |")


def report(seeds):
    """Print the table, and the trial counts behind it."""

    def files(conditions, system, folder="scores"):
        return [f"{folder}/{condition}/{system}" for condition in conditions]

    print(
        "| Test: system / baseline | AN4 | speechocean | System, pooled | Baseline, pooled | Ratio "
        "|\n|---|---|---|---|---|---|"
    )
    white = [f"white_{snr}dB" for snr in (5, 10, 15, 20, 25)]
    real = [f"{name}_{snr}dB" for name in NOISES for snr in (5, 15)]
    for title, conditions in (
        ("White, 5 to 25 dB", white),
        ("Four noises, 5 and 15 dB", real),
        ("Held-out noises alone", real[4:]),
    ):
        for system in ("robust", "VTS"):
            compare(
                f"{title}: {system} / AME",
                "noise",
                seeds,
                *(files(conditions, name) for name in (system, "AC5", "AC5_power")),
            )
    compare("White, 5 to 25 dB: robust / AC3", "noise", seeds, files(white, "robust"), files(white, "AC3"))
    compare("Clean: robust / AC0", "noise", seeds, ["scores/clean/robust"], ["scores/clean/AC0"])
    compare("Open set, clean: robust / AC0", "open", seeds, ["scores/clean/robust"], ["scores/clean/AC0"])
    for title, conditions in (("white", white[:3:2]), ("restaurant", real[:2])):
        compare(
            f"Open set, {title}, 5 and 15 dB: robust / AC5_power",
            "open",
            seeds,
            files(conditions, "robust"),
            files(conditions, "AC5_power"),
        )
    moved = [(f"{condition}_gain_{gain}", condition) for condition in ("clean", "white_10dB") for gain in (-12, 12)]
    compare("Gain moved 12 dB: robust / unmoved", "noise", seeds, *(files(side, "robust") for side in zip(*moved)))
    for title, folder in (("Rooms with noise", "noisy-scores"), ("Rooms, no added noise", "scores")):
        for system, baseline in (
            ("robust", "order_18"),
            ("robust", "match"),
            ("robust_unadapted", "order_18"),
            ("order_18", "mismatch"),
        ):
            compare(
                f"{title}: {system} / {baseline}",
                "room",
                seeds,
                files(ROOMS, system, folder),
                files(ROOMS, baseline, folder),
            )
    compare(
        "Held-out rooms alone: robust / order_18",
        "room",
        seeds,
        *(files(ROOMS[::2], name, "noisy-scores") for name in ("robust", "order_18")),
    )
    changes = [
        ("Size x{}, T60 x{}".format(*error.split(":")), "_size_{}_t60_{}".format(*error.split(":")), "robust")
        for error in ERRORS
    ]
    for title, suffix, system in changes + [
        (f"Positions off by {move} m", f"_moved_{move}", "order_18") for move in MOVES
    ]:
        compare(
            f"{title}: {system} / right",
            "room",
            seeds,
            *(files([room + end for room in ROOMS], system, "noisy-scores") for end in (suffix, "")),
        )
    for work in (
        f"{corpus}-{seed}-{study}" for corpus in CORPORA for study in ("noise", "open", "room") for seed in seeds
    ):
        labels = trial_list(work)[0].is_target
        print(f"{work}: {labels.sum()} target and {(~labels).sum()} nontarget trials")


@click.command()
@click.option("--work", default="exp/accuracy")
@click.option("--seeds", default=3)
@click.option("--report-only", is_flag=True, help="Use the scores that are there.")
def main(work, seeds, report_only):
    """Run the recipes, and print the comparison."""
    os.makedirs(work, exist_ok=True)
    os.chdir(work)
    for seed in range(0 if report_only else seeds):
        for corpus in CORPORA:
            run_recipes(corpus, seed)
    report(range(seeds))


if __name__ == "__main__":
    main()
