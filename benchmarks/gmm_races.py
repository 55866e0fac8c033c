"""Training, adapting and scoring GMMs, against Kaldi's programs and scikit-learn."""

import itertools
import warnings
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture

from benchmarks.gaps import arrays
from benchmarks.harness import MODELS, Race, shell
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats
from sv.gmm.train import accumulate_all, update
from sv.io.lists import format_rows, read_map
from sv.io.objects import load

_PIECE_FRAMES = 20_000  # scikit-learn holds every frame's posteriors at once
_KALDI_TRAINING = """
    gmm-global-init-from-feats --num-threads=1 --num-gauss=256 --num-gauss-init=128 --num-iters=20 scp:train.scp theirs
    gmm-gselect --n=30 theirs scp:train.scp ark:gselect
    for pass in 1 2 3 4; do
      gmm-global-acc-stats --gselect=ark,s,cs:gselect theirs scp:train.scp acc
      gmm-global-est theirs acc theirs
    done"""


def _stats_gap():
    ours = load("ours", Stats)
    theirs = load("theirs", Stats)
    return abs(ours.sums - theirs.sums).max() / abs(theirs.sums).max()


def em_race(name, source, gaussians=256):
    """Return a race of the E step on a table of features."""
    return Race(
        name,
        ours=f"sv acc-stats ubm{gaussians} {source} ours",
        peers={"Kaldi": f"gmm-global-acc-stats ubm{gaussians} {source} theirs"},
        difference=_stats_gap,
        tolerance=1e-3,
    )


def _scikit_learn_pass(ubm, frames):
    """Return the means after scikit-learn's own E and M steps in float32, without fit's checks and second E step."""
    peer = GaussianMixture(ubm.num_gauss, covariance_type="diag")
    counts = 0
    sums = 0
    for piece in np.array_split(frames, len(frames) // _PIECE_FRAMES):
        peer.weights_ = ubm.weights
        peer.means_ = ubm.means
        peer.precisions_cholesky_ = ubm.variances**-0.5
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _, log_posteriors = peer._e_step(piece)
            peer._m_step(piece, log_posteriors)
        piece_counts = peer.weights_[:, None] * len(piece)
        counts = counts + piece_counts
        sums = sums + peer.means_ * piece_counts
    return sums / counts


def em(folder):
    """Yield the races of one EM pass, on a prepared folder."""
    yield em_race("EM pass, 256 x 30", f"ark:{folder}/feats.ark")
    if folder != "1h":
        return
    frames = np.concatenate(list(arrays(f"ark:{folder}/feats.ark")))
    ubm = load("ubm256", DiagGmm)

    def ours():
        return update(accumulate_all(ubm, frames)).means

    def theirs():
        return _scikit_learn_pass(ubm, frames)

    yield Race(
        "EM pass, library",
        ours=ours,
        peers={"scikit-learn": theirs},
        difference=lambda: abs(ours() - theirs()).max(),
        tolerance=1e-2,
    )


def _hold_out(folder):
    """Write train.scp, and return a tenth of the frames. Keys may repeat a recording, so that goes by its file."""
    files = read_map(f"{folder}/wav.scp", "key location*")
    features = read_map(f"{folder}/feats.scp", "key location*")
    held = {key: features.pop(key) for key, file in files.items() if file.endswith("7.wav")}
    Path("train.scp").write_text(format_rows(features))
    Path("held.scp").write_text(format_rows(held))
    return np.concatenate(list(arrays("scp:held.scp")))


def training(folder):
    """Yield the race of Kaldi's usual steps against the fewest passes that reach its held-out likelihood."""
    held_frames = _hold_out(folder)

    def likelihood(model_file):
        return accumulate_all(load(model_file, DiagGmm), held_frames).mean_log_likelihood

    def shortfall():
        return max(likelihood("theirs") - likelihood("ours"), 0)

    shell(_KALDI_TRAINING)
    for passes in itertools.count(1):
        ours = f"sv train-ubm --num-gauss=256 --num-iters={passes} scp:train.scp ours"
        shell(ours)
        if not shortfall():
            yield Race(f"train-ubm, {passes} passes", ours, {"Kaldi": _KALDI_TRAINING}, difference=shortfall)
            return


def adaptation(folder):
    """Yield the race of MAP adaptation. Kaldi has no such program for these models, so it only takes statistics."""
    source = f"ark:{folder}/feats.ark"
    yield Race(
        "map-adapt",
        ours=f"sv map-adapt --spk2utt={folder}/spk2utt ubm256 {source} ark:ours",
        peers={"Kaldi's statistics pass": f"gmm-global-acc-stats --update-flags=mw ubm256 {source} theirs"},
    )


def _sort_selection():
    """Copy the table `gselect` to `sorted`. Kaldi takes unsorted Gaussians whose ends are four apart for a run."""
    with open("sorted", "w") as file:
        for line in shell("copy-gselect ark:gselect ark,t:-").splitlines():
            key, rest = line.split(None, 1)
            frames = (" ".join(sorted(frame.split(), key=int)) + " ;" for frame in rest.split(";")[:-1])
            print(key, *frames, file=file)


def _score_gap(source, gaussians):
    """Return how far all but a thousandth of the first model's scores are from Kaldi's."""

    def likelihoods(model):
        table = shell(f"gmm-global-get-frame-likes --average=true --gselect=ark,s,cs:sorted {model} {source} ark,t:-")
        return np.array(table.split()[1::2], float)

    _sort_selection()
    first_model = read_map(f"models{gaussians}.scp", "key location*")["m0"]
    theirs = likelihoods(first_model) - likelihoods(f"ubm{gaussians}")
    return np.quantile(abs(np.loadtxt("ours", usecols=2)[::MODELS] - theirs), 0.999)


def score_race(name, folder, gaussians=256):
    """Return a race of scoring every utterance on every model. Kaldi takes one model at a time."""
    source = f"ark:{folder}/feats.ark"
    theirs = f"""gmm-gselect --n=5 ubm{gaussians} {source} ark:gselect
        for model in ubm{gaussians} $(cut -d' ' -f2 models{gaussians}.scp); do
          gmm-global-get-frame-likes --average=true --gselect=ark,s,cs:gselect $model {source} ark,t:-
        done >theirs"""
    return Race(
        name,
        ours=f"sv score ubm{gaussians} ark:models{gaussians}.ark {source} {folder}/trials ours",
        peers={"Kaldi": theirs},
        difference=lambda: _score_gap(source, gaussians),
        tolerance=1e-3,
    )


def scoring(folder):
    """Yield the race of scoring, on a prepared folder."""
    yield score_race(f"score, {MODELS} models, top 5", folder)
