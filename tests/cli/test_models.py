import json
from pathlib import Path

import numpy as np
import pytest

from sv.gmm.model import DiagGmm
from sv.io.objects import encode, load
from tests.support import read, scores_of, write

pytestmark = pytest.mark.usefixtures("system")
SCORE = ("score", "ubm", "ark:models.ark", "ark:feats.ark", "trials")


def test_scores_follow_the_trials_and_ignore_the_rest_of_the_batch(sv, rng):
    lines = sv(*SCORE, "-").splitlines()
    assert [line.split()[:2] for line in lines] == [
        line.split()[:2] for line in Path("trials").read_text().splitlines()
    ]
    some = rng.permutation(lines)[:30].tolist()
    Path("trials").write_text("".join(line.rpartition(" ")[0] + "\n" for line in some))
    assert sv(*SCORE, "-", "--num-threads=2").splitlines() == some


def test_both_routes_to_ame_agree(sv):
    noise = np.full(23, 3e7, "f4")
    Path("noise.vec").write_bytes(encode(noise, binary=False))
    write("ark:noise.ark", dict.fromkeys(read("ark:feats.ark"), noise))
    sv(
        "ame-adapt",
        "--feat-config=mfcc.conf",
        "--noise=noise.vec",
        "--beta=0.2",
        "ubm",
        "ark:models.ark",
        "ubm2",
        "ark:models2",
    )
    shared = scores_of(sv("score", "ubm2", "ark:models2", *SCORE[3:], "-"))
    own = scores_of(
        sv(*SCORE, "-", "--compensate=ame", "--feat-config=mfcc.conf", "--noise=ark:noise.ark", "--beta=0.2")
    )
    np.testing.assert_allclose(own, shared, atol=1e-3)
    assert abs(own - scores_of(sv(*SCORE, "-"))).max() > 0.1


def test_sharded_training_is_train_ubm(sv):
    sv("train-ubm", "--num-gauss=16", "--num-iters=0", "ark:feats.ark", "0.gmm")
    Path("data/feats.scp").write_text(Path("feats.scp").read_text())
    sv("split-data", "--nj=3", "data", "split")
    for step in range(3):
        for job in "123":
            sv("acc-stats", f"{step}.gmm", f"scp:split/{job}/feats.scp", f"{job}.acc")
        sv("sum-accs", "sum", "1.acc", "2.acc", "3.acc")
        sv("update-ubm", "sum", f"{step + 1}.gmm")
    np.testing.assert_allclose(load("3.gmm", DiagGmm).means, load("ubm", DiagGmm).means, atol=1e-3)


def test_enrol_and_verify_are_map_adapt_and_score(sv, voices):
    Path("mfcc.conf").write_text(Path("mfcc.conf").read_text() + "--vad=energy\n")
    sv("enrol", "--feat-config=mfcc.conf", "--model=one.gmm", "ubm", *sorted((voices / "synth000").iterdir()))
    Path("trials").write_text("synth000 synth000-07\nsynth000 synth002-07\n")
    own, other = scores_of(sv(*SCORE, "-"))
    verify = ["verify", "--feat-config=mfcc.conf", f"--threshold={(own + other) / 2}", "--model=one.gmm", "ubm"]
    answers = [sv(*verify, voices / f"synth00{n}/07.wav").split() for n in (0, 2)]
    assert [answer[0] for answer in answers] == ["accept", "reject"]
    np.testing.assert_allclose([float(answer[1]) for answer in answers], [own, other], atol=1e-4)


def test_compute_eer_reports(sv, rng):
    sv(*SCORE, "good")
    Path("chance").write_text(
        "".join(f"{line.rpartition(' ')[0]} {rng.normal()}\n" for line in Path("good").read_text().splitlines())
    )
    good, chance = map(
        json.loads,
        sv("compute-eer", "--trials=trials", "--json", "--interval", "--det=det.pdf", "good", "chance").splitlines(),
    )
    assert float(sv("compute-eer", "--trials=trials", "chance")) == pytest.approx(chance["eer"], abs=1e-4)
    assert (good["targets"], good["nontargets"]) == (16, 240) and good["eer_high"] < chance["eer_low"]
    assert (
        chance["eer_low"] < chance["eer"] < chance["eer_high"] and 0 < chance["difference_low"] < chance["difference"]
    )
    assert Path("det.pdf").read_bytes().startswith(b"%PDF")


def test_compute_eer_at_a_false_accept_rate(sv, refused):
    Path("plain").write_text("".join(f"{n}e-6 nontarget\n{n + 50}e-6 target\n" for n in range(100)))
    _, threshold, misses = map(float, sv("compute-eer", "--false-accept=2", "plain").split())
    assert threshold == pytest.approx(97.5e-6) and misses == 48
    assert "plain: 100 nontarget trials are too few" in refused("compute-eer", "--false-accept=0.5", "plain")
    sv(*SCORE, "good")
    command = ["compute-eer", "--trials=trials", "--false-accept=10", "--interval", "good"]
    row = json.loads(sv(*command, "--json"))
    names = [name + end for name in ("eer", "threshold", "misses") for end in ("", "_low", "_high")]
    assert list(map(float, sv(*command).split())) == pytest.approx([row[name] for name in names], abs=1e-4)
    assert row["threshold_low"] < row["threshold"] < row["threshold_high"] and row["threshold"] != row["eer_threshold"]


def test_cohort_normalisation(sv, refused):
    Path("s").write_text("m t 5\n")
    Path("z").write_text("m c1 1\nm c2 3\nm c3 -50\n")
    Path("t").write_text("c1 t 0\nc2 t 4\nc3 t -9\n")
    normalized = [
        scores_of(sv("normalize-scores", "--top=2", *sides, "s", "-"))[0]
        for sides in (["--z-norm=z"], ["--t-norm=t"], ["--z-norm=z", "--t-norm=t"])
    ]
    assert normalized == [3, 1.5, 2.25]
    assert scores_of(sv("normalize-scores", "--t-norm=t", "s", "-"))[0] == pytest.approx(
        (5 + 5 / 3) / np.std([0, 4, -9]), abs=1e-5
    )
    assert "which is a model" in refused("normalize-scores", "--t-norm=s", "s", "out")


def test_calibration_lowers_cllr(sv):
    sv(*SCORE, "raw")
    sv("calibrate", "--output=weights", "trials", "raw", "raw")
    sv("fuse-scores", "--weights=weights", "--output=fused", "raw", "raw")
    raw, fused = map(json.loads, sv("compute-eer", "--json", "--trials=trials", "raw", "fused").splitlines())
    assert raw["min_cllr"] <= fused["cllr"] < raw["cllr"] and fused["eer"] == raw["eer"]
    np.testing.assert_allclose(scores_of(sv("fuse-scores", "raw", "raw")), 2 * scores_of(Path("raw").read_text()))


@pytest.mark.parametrize(
    "line, message",
    [("nobody synth000-00", "the model nobody is not in"), ("synth000 nothing", "the utterance nothing is not in")],
)
def test_unknown_keys(refused, line, message):
    Path("trials").write_text(f"synth000 synth000-00\n{line}\n")
    assert message in refused(*SCORE, "out")


def test_mismatched_inputs(sv, refused):
    sv("train-ubm", "--num-gauss=16", "--num-iters=0", "ark:feats.ark", "other")
    assert "another UBM" in refused("score", "other", *SCORE[2:], "out")
    write("ark:narrow", {"a": np.ones((50, 3), "f4")})
    assert "key a: the features have dimension 3, but the model has 26" in refused(
        "map-adapt", "ubm", "ark:narrow", "ark:out"
    )
    assert "dimension 3" in refused("train-ubm", "--num-gauss=2", "ark:cat feats.ark narrow |", "out")
    assert "is not in" in refused(
        "map-adapt", "--spk2utt=data/spk2utt", "ubm", "scp:head -n 20 feats.scp |", "ark,scp:out,out.scp"
    )
    Path("nan").write_text("a [\n 1 nan ]\n")
    assert "nan, key a: holds NaN" in refused("train-ubm", "--num-gauss=1", "ark:nan", "out")
    Path("scores").write_text("synth000 synth000-00 1\n")
    assert "no score for the trial" in refused("compute-eer", "--trials=trials", "scores")


def test_the_score_for_no_speech_is_no_measurement(sv):
    sv(*SCORE, "raw")
    Path("floored").write_text(Path("raw").read_text() + "synth000 hum -15.984375\n")
    Path("more").write_text(Path("trials").read_text() + "synth000 hum target\n")
    assert sv("calibrate", "more", "floored") == sv("calibrate", "trials", "raw")
    assert scores_of(sv("fuse-scores", "floored", "floored"))[-1] == -15.984375
    Path("s").write_text("m t 5\nm hum -15.984375\n")
    Path("z").write_text("m c1 1\nm c2 3\nm c3 -15.984375\n")
    Path("t").write_text("c1 t 0\nc2 t 4\nc1 hum -15.984375\nc2 hum -15.984375\n")
    assert scores_of(sv("normalize-scores", "--z-norm=z", "--t-norm=t", "s", "-")).tolist() == [2.25, -15.984375]
