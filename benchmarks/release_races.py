"""Today's code against release 0.1.0, which comes from the repository's history."""

import numpy as np

from benchmarks.harness import ROOT, Race, shell
from sv.io.trial_lists import read_scores
from sv.io.vectors import read_vectors

RELEASE = "c862c20"
RELEASED = 'PYTHONPATH="$PWD/released" sv'
SAME_COPIES = "--anywhere=false --calibrate=false"  # what 0.1.0 does


def prepare_release():
    shell(f'mkdir -p released; git -C "{ROOT}" archive {RELEASE} | tar -x -C released')


def supervectors():
    """Both enrol with the system that 0.1.0 trained, so their models can be compared, but for their signatures."""

    def gap():
        ours, theirs = (read_vectors(f"ark:{name}").values for name in ("ours", "theirs"))
        return abs(ours[:, -10_000:] - theirs[:, -10_000:]).max()

    prepare_release()
    shell("head -n 200 1h/wav.scp >some.scp; head -n 20 some.scp >fewest.scp")
    for threads in (1, 2):
        cores = "one core" if threads == 1 else "two cores"
        train = f"train-robust --num-threads={threads}"
        yield Race(
            f"train-robust, 200 recordings, {cores}",
            f"sv {train} {SAME_COPIES} --output=new.system scp:some.scp",
            {"0.1.0": f"{RELEASED} {train} --output=old.system scp:some.scp"},
            target=2,
            warm_up="; ".join(f"{sv} {train} --output=copy scp:fewest.scp" for sv in ("sv", RELEASED)),
            patience=5,
        )
        enrol = f"enrol-robust --num-threads={threads} old.system scp:some.scp"
        peers = {"0.1.0": f"{RELEASED} {enrol} ark:theirs"}
        yield Race(f"enrol-robust on them, {cores}", f"sv {enrol} ark:ours", peers, gap, 1e-2, target=2, patience=4)


def recipe():
    """The simulated study and the measured one, on two cores."""

    def gap():
        ours, theirs = (read_scores(f"{name}.exp/scores/t60_0.6/order_18").scores for name in ("our", "their"))
        return 1 - np.corrcoef(np.sort(ours), np.sort(theirs))[0, 1]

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
