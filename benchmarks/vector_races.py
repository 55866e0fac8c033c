"""I-vectors and their back end against Kaldi's programs."""

import os
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness import Race, shell
from sv.backend.plda import Plda
from sv.embedding.ivector.stats import IvectorStats
from sv.io.outputs import Outputs
from sv.io.tables import TableWriter, read_table
from sv.io.trial_lists import read_scores
from sv.io.vectors import read_vectors
from sv.kaldi_files import load_model

SHORT_UTTERANCES = 256
LONG_UTTERANCES = 256
FEW_UTTERANCES = 64
LONG_FRAMES = 12_000


def write(specifier, entries):
    """Write pairs of a key and a value as a table."""
    with Outputs() as outputs:
        writer = TableWriter(outputs, specifier)
        for key, value in entries:
            writer.write(key, value)


def prepare_extractors():
    """Make extractors of 60 x 400 by two passes on the hour, and posteriors for short and for long utterances."""
    if os.path.exists("ivectors/ready"):
        return
    shell(f"""
        mkdir -p ivectors
        sv extract-feats --num-ceps=20 --delta-order=2 --normalize=sliding ark:1h/wav.ark \
          ark,scp:ivectors/all,ivectors/all.scp
        head -n {SHORT_UTTERANCES} ivectors/all.scp | sv copy-table scp:- ark:ivectors/short
    """)
    frames = np.concatenate([features for _, features in read_table("ark:ivectors/all")])
    starts = np.linspace(0, len(frames) - LONG_FRAMES, LONG_UTTERANCES, dtype=int)
    write("ark:ivectors/long", ((f"l{start:07}", frames[start:][:LONG_FRAMES]) for start in starts))
    write("ark:ivectors/few-long", islice(read_table("ark:ivectors/long"), FEW_UTTERANCES))
    shell("""cd ivectors
        for count in 512 2048; do
          sv train-ubm --num-threads=2 --num-gauss=$count --num-iters=2 ark:all $count.dubm
          sv train-full-ubm --num-threads=2 --num-iters=1 --subsample=1 --remove-low-count-gaussians=false \
            $count.dubm ark:all $count.ubm
          sv train-extractor --num-threads=2 --num-iters=2 --gaussian-min-count=10 $count.ubm ark:all $count.ie
          for set in short long few-long; do sv compute-posteriors $count.ubm ark:$set ark:$set.$count; done
        done
        touch ready
    """)


def vector_gap():
    """Return the largest difference between the parties' vectors."""
    return abs(read_vectors("ark:ours").values - read_vectors("ark:theirs").values).max()


def objective_gap():
    """Return the difference between the objectives of the parties' statistics."""
    ours, theirs = (load_model(name, IvectorStats).mean_objective for name in ("ours", "theirs"))
    return abs(ours - theirs)


def inputs(count, length):
    """Return the arguments of sv's stages and of Kaldi's, for one extractor and one set of utterances."""
    both = f"ivectors/{count}.ie ark:ivectors/{length}"
    return f"--posteriors=ark:ivectors/{length}.{count} {both}", f"{both} ark,s,cs:ivectors/{length}.{count}"


def ivector_extraction():
    """Yield the races of extraction."""
    prepare_extractors()
    for count in (512, 2048):
        for length in ("short", "long", "few-long"):
            ours, theirs = inputs(count, length)
            # Kaldi's diagnostic, which its recipes leave on, would make it two or three times as slow.
            peers = {"Kaldi": f"ivector-extract --compute-objf-change=false {theirs} ark:theirs"}
            yield Race(
                f"extract-ivectors, {count}, {length}", f"sv extract-ivectors {ours} ark:ours", peers, vector_gap, 1e-3
            )


def extractor_training():
    """Yield the races of training. Kaldi's update takes minutes and grows with the Gaussians, so it has only 512."""
    prepare_extractors()
    for count, length in ((2048, "short"), (512, "long"), (512, "short")):
        ours, theirs = inputs(count, length)
        peers = {"Kaldi": f"ivector-extractor-acc-stats {theirs} theirs"}
        yield Race(f"Extractor's E step, {count}, {length}", f"sv acc-stats {ours} ours", peers, objective_gap, 1e-4)
    shell("mv ours our.acc; mv theirs their.acc")

    def gap_after():
        for name in ("ours", "theirs"):
            shell(f"mv {name} new.ie; sv acc-stats {ours.replace('ivectors/512.ie', 'new.ie')} {name}")
        return objective_gap()

    peers = {"Kaldi": "ivector-extractor-est --num-threads=1 ivectors/512.ie their.acc theirs"}
    yield Race("Extractor's M step, 512", "sv update-model ivectors/512.ie our.acc ours", peers, gap_after, 1e-3)


def prepare_vectors():
    """Make Gaussian vectors of 200 values at length 1, of 5,000 speakers with 5 to 35 each, and a million trials."""
    if os.path.exists("vectors/ready"):
        return
    os.makedirs("vectors", exist_ok=True)
    generator = np.random.default_rng(0)
    speakers = np.repeat(np.arange(5000), generator.integers(5, 36, 5000))
    points = generator.normal(size=(5000, 200)) * np.geomspace(2, 0.2, 200)
    values = (points[speakers] + generator.normal(size=(len(speakers), 200))) @ generator.normal(size=(200, 200))
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    keys = np.array([f"id{speaker:05}-{number:06}" for number, speaker in enumerate(speakers)])
    write("ark,scp:vectors/all,vectors/all.scp", zip(keys, values.astype("f4")))
    groups = np.split(keys, np.flatnonzero(np.diff(speakers)) + 1)
    Path("vectors/spk2utt").write_text("".join(f"{own[0][:7]} {' '.join(own)}\n" for own in groups))
    for name, models, tests in (("dense", 1000, 1000), ("sparse", 5000, 20_000)):
        write(f"ark:vectors/{name}.models", zip(keys[:models], values.astype("f4")))
        write(f"ark:vectors/{name}.tests", zip(keys[-tests:], values[-tests:].astype("f4")))
        pairs = np.divmod(np.sort(generator.choice(models * tests, 1_000_000, replace=False)), tests)
        rows = zip(keys[pairs[0]].tolist(), keys[-tests:][pairs[1]].tolist())
        Path(f"vectors/{name}").write_text("".join(f"{model} {test}\n" for model, test in rows))
    shell("sv train-plda --spk2utt=vectors/spk2utt ark:vectors/all vectors/plda; touch vectors/ready")


def score_gap():
    """Return the largest difference between the parties' scores."""
    return abs(read_scores("ours").scores - read_scores("theirs").scores).max()


def psi_gap():
    """Return the largest difference between the variances of the parties' PLDA models."""
    return abs(load_model("ours", Plda).psi - load_model("theirs", Plda).psi).max()


def back_ends():
    """Yield the races of scoring and of training PLDA."""
    prepare_vectors()
    for name in ("dense", "sparse"):
        tables = f"ark:vectors/{name}.models ark:vectors/{name}.tests"
        trials = f"vectors/{name}"
        ours = f"sv score-embeddings {tables} {trials} ours"
        peers = {"Kaldi": f"ivector-plda-scoring vectors/plda {tables} {trials} theirs"}
        yield Race(f"PLDA scoring, {name}", f"{ours} --plda=vectors/plda", peers, score_gap, 1e-3)
        peers = {"Kaldi": f"ivector-compute-dot-products {trials} {tables} theirs"}
        yield Race(f"Cosine scoring, {name}", ours, peers, score_gap, 1e-3)
    for table in ("ark:vectors/all", "scp:vectors/all.scp"):
        ours = f"sv train-plda --spk2utt=vectors/spk2utt {table} ours"
        peers = {"Kaldi": f"ivector-compute-plda ark:vectors/spk2utt {table[:3]},s,cs{table[3:]} theirs"}
        yield Race(f"PLDA training, {table[:3]}", ours, peers, psi_gap, 1e-3)
