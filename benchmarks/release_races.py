"""Today's code against release 0.1.0, which comes from the repository's history."""

from functools import partial

import numpy as np

from benchmarks.harness import ROOT, Race, cross, shell
from sv.io.trial_lists import load_scores, read_trials

RELEASE = "c862c20"
RELEASED = 'PYTHONPATH="$PWD/released" sv'
SAME_COPIES = "--anywhere=false --calibrate=false"  # what 0.1.0 does


def prepare_release():
    """Unpack the release into the folder `released`."""
    shell(f'mkdir -p released; git -C "{ROOT}" archive {RELEASE} | tar -x -C released')


def score_gap(ours, theirs, trials):
    """Return 1 less the correlation of two files' scores, trial by trial."""
    listed = read_trials(trials)
    return 1 - np.corrcoef(load_scores(ours, listed)[0], load_scores(theirs, listed)[0])[0, 1]


def supervectors():
    """Yield the races of training and enrolling.

    Both parties enrol with the system that 0.1.0 trained. Systems and models are compared by the scores that they give.
    """

    def models_gap(our_system):
        shell(f"""
            sv score-robust {our_system} ark:ours scp:fewest.scp some.trials our.scores
            sv score-robust old.system ark:theirs scp:fewest.scp some.trials their.scores
        """)
        return score_gap("our.scores", "their.scores", "some.trials")

    def systems_gap():
        shell("sv enrol-robust new.system scp:other.scp ark:ours; sv enrol-robust old.system scp:other.scp ark:theirs")
        return models_gap("new.system")

    prepare_release()
    shell("head -n 200 1h/wav.scp >some.scp; head -n 20 some.scp >fewest.scp; tail -n 20 some.scp >other.scp")
    cross("other.scp", "fewest.scp", "some.trials")
    warm_up = "; ".join(
        f"{sv} train-robust --output=small scp:fewest.scp; {sv} enrol-robust small scp:fewest.scp ark:copy"
        for sv in ("sv", RELEASED)
    )
    for threads in (1, 2):
        cores = "one core" if threads == 1 else "two cores"
        train = f"train-robust --num-threads={threads}"
        yield Race(
            f"train-robust, 200 recordings, {cores}",
            f"sv {train} {SAME_COPIES} --output=new.system scp:some.scp",
            {"0.1.0": f"{RELEASED} {train} --output=old.system scp:some.scp"},
            systems_gap,
            1e-2,
            target=2,
            warm_up=warm_up,
            patience=5,
        )
        enrol = f"enrol-robust --num-threads={threads} old.system scp:some.scp"
        peers = {"0.1.0": f"{RELEASED} {enrol} ark:theirs"}
        gap = partial(models_gap, "old.system")
        yield Race(f"enrol-robust on them, {cores}", f"sv {enrol} ark:ours", peers, gap, 1e-3, target=2, patience=4)


def recipe():
    """Yield the race of the simulated study and the measured one, on two cores."""

    def gap():
        scores = (f"{name}.exp/scores/t60_0.6/order_18" for name in ("our", "their"))
        return score_gap(*scores, "our.exp/trials")

    def run(sv, folder, options):
        corpus = '"$SV_TEST_DATA/speech/an4"'
        return f"rm -rf {folder}; {sv} recipe apasci-reverb --corpus {corpus} --work {folder} {options}"

    prepare_release()
    brief = "--t60s 0.2 --systems mismatch"
    warm_up = f"{run('sv', 'our.exp', brief)}; {run(RELEASED, 'their.exp', brief)}"
    rooms = '--rooms "$SV_TEST_DATA/rooms/rooms.tsv" --noise "$SV_TEST_DATA/noise/exercise_bike.flac"'
    peers = {"0.1.0": run(RELEASED, "their.exp", rooms)}
    yield Race(
        "apasci-reverb on AN4, two cores", run("sv", "our.exp", rooms), peers, gap, 1e-2, target=2, warm_up=warm_up
    )
