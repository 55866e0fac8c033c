"""python -m benchmarks.accuracy: the robust systems against the papers', on both corpora and several seeds.

It runs the recipes, then pools their scores. An interval resamples each corpus's speakers once for all systems,
conditions and seeds, so it is paired and does not count the seeds as independent data.
"""

import os
import shutil
import subprocess
import sys
from functools import cache, partial
from itertools import product

import click
import numpy as np

from sv.evaluation.bootstrap import SpeakerBootstrap, interval
from sv.evaluation.roc import Roc
from sv.io.datadir import read_data
from sv.io.trial_lists import load_scores, read_trials

DATA = os.path.abspath(os.environ.get("SV_TEST_DATA", ""))
CORPORA = ("an4", "speechocean")
HELD_OUT_NOISES = ("city", "exercise_bike")  # no setting was chosen with these as a test's noise
NOISES = ("restaurant", "dishes", *HELD_OUT_NOISES)
ROOMS = [f"dechorate_mic{number}" for number in ("05", "10", "15", "20")]
HELD_OUT_ROOMS = ["dechorate_mic05", "dechorate_mic15"]
ERRORS = ("1.1:1.3", "0.9:0.7")  # factors by which the room's size and T60 are given wrongly
MOVES = ("0.1", "0.3", "1")  # metres by which the positions are given wrongly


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
    """Return a work folder's trials."""
    return read_trials(f"{work}/trials")


@cache
def resamples(work):
    """Return the resamples of a work folder's speakers, which are the same for every study of its corpus."""
    trials = trial_list(work)
    data = read_data(f"{work}/data/corpus")
    number = {speaker: index for index, speaker in enumerate(data.spk2utt)}
    models = np.array([number[key] for key in trials.models])
    tests = np.array([number[data.utt2spk[key]] for key in trials.tests])
    return SpeakerBootstrap(
        models[trials.model_index], tests[trials.test_index], trials.is_target, population=len(number)
    )


@cache
def eers(work, path):
    """Return a score file's EER in percent, followed by its draws."""
    trials = trial_list(work)
    scores, _ = load_scores(f"{work}/{path}", trials)
    return 100 * np.append(Roc.of_trials(scores, trials.is_target).eer, resamples(work).eers(scores))


def files(conditions, system, folder="scores"):
    """Return the paths, within a work folder, of a system's scores in these conditions."""
    return [f"{folder}/{condition}/{system}" for condition in conditions]


def compare(study, seeds, title, ours, *baselines):
    """Print one row. Each side lists score files to average, and the better baseline in each condition counts."""

    def mean_eers(corpus, paths):
        """Return (conditions, 1 + draws) EERs, averaged over the seeds."""
        return np.mean([[eers(f"{corpus}-{seed}-{study}", path) for path in paths] for seed in seeds], axis=0)

    cells = []
    by_corpus = []
    for corpus in CORPORA:
        own = mean_eers(corpus, ours).mean(axis=0)
        rivals = np.array([mean_eers(corpus, paths) for paths in baselines])
        best = rivals[:, :, 0].argmin(axis=0)
        baseline = rivals[best, np.arange(len(ours))].mean(axis=0)
        by_corpus.append([own, baseline])
        cells.append(f"{own[0]:.2f} / {baseline[0]:.2f}")

    speakers = sum(resamples(f"{corpus}-0-{study}").target_speakers for corpus in CORPORA)
    own, baseline = np.mean(by_corpus, axis=0)
    for figure in (own, baseline, own / baseline):
        low, high = interval(figure[1:], speakers)
        cells.append(f"{figure[0]:.2f} [{low:.2f}, {high:.2f}]")
    print(f"| {title} | {' | '.join(cells)} |")


def report_noise(seeds):
    """Print the rows for the first paper's study."""
    row = partial(compare, "noise", seeds)
    white = [f"white_{snr}dB" for snr in (5, 10, 15, 20, 25)]
    recorded = [f"{name}_{snr}dB" for name in NOISES for snr in (5, 15)]
    groups = {
        "White, 5 to 25 dB": white,
        "Four noises, 5 and 15 dB": recorded,
        "Held-out noises alone": [f"{name}_{snr}dB" for name in HELD_OUT_NOISES for snr in (5, 15)],
    }
    for title, conditions in groups.items():
        enhanced = [files(conditions, "AC5"), files(conditions, "AC5_power")]
        for system in ("robust", "VTS"):
            row(f"{title}: {system} / AME", files(conditions, system), *enhanced)
    row("White, 5 to 25 dB: robust / AC3", files(white, "robust"), files(white, "AC3"))
    row("Clean: robust / AC0", files(["clean"], "robust"), files(["clean"], "AC0"))

    unmoved = ["clean", "clean", "white_10dB", "white_10dB"]
    moved = [f"{condition}_gain_{gain}" for condition, gain in zip(unmoved, (-12, 12, -12, 12))]
    row("Gain moved 12 dB: robust / unmoved", files(moved, "robust"), files(unmoved, "robust"))


def report_open_set(seeds):
    """Print the rows whose impostors no system has heard."""
    row = partial(compare, "open", seeds)
    row("Open set, clean: robust / AC0", files(["clean"], "robust"), files(["clean"], "AC0"))
    for noise in ("white", "restaurant"):
        conditions = [f"{noise}_5dB", f"{noise}_15dB"]
        title = f"Open set, {noise}, 5 and 15 dB: robust / AC5_power"
        row(title, files(conditions, "robust"), files(conditions, "AC5_power"))


def report_rooms(seeds):
    """Print the rows for the second paper's study, in the measured rooms."""
    row = partial(compare, "room", seeds)
    noisy = partial(files, folder="noisy-scores")
    pairs = [("robust", "order_18"), ("robust", "match"), ("robust_unadapted", "order_18"), ("order_18", "mismatch")]
    for title, scores in (("Rooms with noise", noisy), ("Rooms, no added noise", files)):
        for system, baseline in pairs:
            row(f"{title}: {system} / {baseline}", scores(ROOMS, system), scores(ROOMS, baseline))
    row("Held-out rooms alone: robust / order_18", noisy(HELD_OUT_ROOMS, "robust"), noisy(HELD_OUT_ROOMS, "order_18"))

    for error in ERRORS:
        size, t60 = error.split(":")
        wrong = [f"{room}_size_{size}_t60_{t60}" for room in ROOMS]
        row(f"Size x{size}, T60 x{t60}: robust / right", noisy(wrong, "robust"), noisy(ROOMS, "robust"))
    for move in MOVES:
        wrong = [f"{room}_moved_{move}" for room in ROOMS]
        row(f"Positions off by {move} m: order_18 / right", noisy(wrong, "order_18"), noisy(ROOMS, "order_18"))


def report(seeds):
    """Print the table, and the trial counts behind it."""
    print("| Test: system / baseline | AN4 | speechocean | System, pooled | Baseline, pooled | Ratio |")
    print("|---|---|---|---|---|---|")
    report_noise(seeds)
    report_open_set(seeds)
    report_rooms(seeds)
    for corpus, study, seed in product(CORPORA, ("noise", "open", "room"), seeds):
        work = f"{corpus}-{seed}-{study}"
        labels = trial_list(work).is_target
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
