"""Files and results, both ways, with Kaldi's own programs."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from sv.gmm.model import DiagGmm
from sv.io.objects import load
from tests.support import read, scores_of, write


def assert_close(ours, theirs, tolerance):
    ours = read(ours)
    theirs = read(theirs)
    assert list(ours) == list(theirs)
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], atol=tolerance)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--use-energy=false --num-mel-bins=40 --num-ceps=40 --low-freq=40 --high-freq=-200",
        "--snip-edges=false",
        "--htk-compat=true",
        "--htk-compat=true --use-energy=false",
        "--raw-energy=false --energy-floor=1e5 --window-type=hamming",
        "--window-type=blackman --blackman-coeff=0.4 --remove-dc-offset=false",
        "--window-type=sine --cepstral-lifter=0",
        "--window-type=rectangular --preemphasis-coefficient=0",
        "--round-to-power-of-two=false --window-type=hanning",
        "--vtln-warp=1.1",
        "--vtln-warp=0.9 --subtract-mean=true",
        "--sample-frequency=8000 --frame-shift=12.5",
        "--sample-frequency=22050",
    ],
)
def test_an_mfcc_conf_gives_kaldis_features(sv, kaldi, speech, options):
    rate = 8000 if "=8000" in options else 22050 if "22050" in options else 16000
    soundfile.write("a.wav", speech[3000:-5000], rate)
    Path("wav.scp").write_text("a a.wav\nb cat a.wav |\n")
    Path("mfcc.conf").write_text("\n".join(["--dither=0  # exact", *options.split()]))
    kaldi("compute-mfcc-feats", "--config=mfcc.conf", "scp:wav.scp", "ark:static")
    kaldi("add-deltas", "ark:static", "ark:theirs")
    sv("extract-feats", "--config=mfcc.conf", "--delta-order=2", "scp:wav.scp", "ark:ours")
    assert_close("ark:ours", "ark:theirs", 1e-2)


def test_real_speech_gives_kaldis_features(sv, kaldi, real_data):
    sv("copy-table", real_data / "speech/an4/fash", "ark,scp:wav.ark,wav.scp")
    kaldi("compute-mfcc-feats", "--dither=0", "scp:wav.scp", "ark:theirs")
    sv("extract-feats", "--dither=0", real_data / "speech/an4/fash", "ark:ours")
    assert_close("ark:ours", "ark:theirs", 1e-2)


def test_audio_archives_and_segments(sv, kaldi, speech):
    soundfile.write("a.wav", speech, 16000)
    sv("add-noise", "--snr=10", "a.wav", "ark,scp:noisy.ark,wav.scp")
    Path("segments").write_text("u a 0.25 1.1\nv a 1.0 -1\n")
    kaldi("extract-segments", "scp:wav.scp", "segments", "ark:theirs")
    sv("copy-table", ".", "ark:ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


@pytest.mark.usefixtures("system")
@pytest.mark.parametrize("flags", ["m", "mvw"])
def test_exact_scores_are_kaldis_likelihoods(sv, kaldi, flags):
    def likelihoods(model):
        kaldi("gmm-global-get-frame-likes", "--average=true", model, "scp:feats.scp", "ark,t:likes")
        return {line.split()[0]: float(line.split()[1]) for line in Path("likes").read_text().splitlines()}

    sv("map-adapt", f"--update-flags={flags}", "--spk2utt=data/spk2utt", "ubm", "ark:feats.ark", "ark,scp:m.ark,m.scp")
    model, place = Path("m.scp").read_text().splitlines()[3].split()
    base = likelihoods("ubm")
    own = likelihoods(place)
    Path("trials").write_text("".join(f"{model} {key}\n" for key in base))
    ours = scores_of(
        sv("score", "--top=0", f"--adapted={flags != 'm'}", "ubm", "scp:m.scp", "scp:feats.scp", "trials", "-")
    )
    np.testing.assert_allclose(ours, [own[key] - base[key] for key in base], atol=1e-3)


@pytest.mark.usefixtures("system")
@pytest.mark.parametrize("binary", ["--binary=true", "--binary=false"])
def test_statistics_and_models_interchange(sv, kaldi, binary):
    halves = ["scp:head -n 60 feats.scp |", "scp:tail -n +61 feats.scp |"]
    sv("acc-stats", binary, "ubm", halves[0], "ours.acc")
    kaldi("gmm-global-acc-stats", binary, "ubm", halves[1], "theirs.acc")
    kaldi("gmm-global-sum-accs", binary, "their.sum", "ours.acc", "theirs.acc")
    sv("sum-accs", binary, "our.sum", "ours.acc", "theirs.acc")
    kaldi("gmm-global-est", binary, "ubm", "our.sum", "their.gmm")
    sv("update-ubm", binary, "their.sum", "our.gmm")
    kaldi("gmm-global-copy", "our.gmm", "copied.gmm")
    ours = load("copied.gmm", DiagGmm)
    theirs = load("their.gmm", DiagGmm)
    for name in ("weights", "means", "variances"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=2e-3, atol=1e-4)


@pytest.mark.usefixtures("system")
@pytest.mark.parametrize("variance", [False, True])
def test_normalisation(sv, kaldi, variance):
    norm_vars = f"--norm-vars={str(variance).lower()}"
    suffix = "-var" * variance
    kaldi("apply-cmvn-sliding", "--center=true", "--cmn-window=51", norm_vars, "ark:feats.ark", "ark:theirs")
    sv("normalize-feats", f"--method=sliding{suffix}", "--norm-window=51", "ark:feats.ark", "ark:ours")
    assert_close("ark:ours", "ark:theirs", 1e-4)
    for grouping, lookup in (([], []), (["--spk2utt=ark:data/spk2utt"], ["--utt2spk=ark:data/utt2spk"])):
        kaldi("compute-cmvn-stats", *grouping, "ark:feats.ark", "ark:cmvn")
        kaldi("apply-cmvn", norm_vars, *lookup, "ark:cmvn", "ark:feats.ark", "ark:theirs")
        sv("normalize-feats", f"--method=mean{suffix}", *lookup, "ark:feats.ark", "ark:ours")
        assert_close("ark:ours", "ark:theirs", 1e-3)


def test_speech_decisions_interchange(sv, kaldi, voices):
    sv("extract-feats", voices / "synth000", "ark:all")
    kaldi("compute-vad", "--vad-energy-threshold=12", "--vad-energy-mean-scale=0", "ark:all", "ark:theirs.vad")
    sv("compute-vad", voices / "synth000", "ark:ours.vad")
    for table in ("ark:theirs.vad", "ark:ours.vad"):
        kaldi("select-voiced-frames", "ark:all", table, "ark:theirs")
        sv("extract-feats", f"--vad={table}", voices / "synth000", "ark:ours")
        assert_close("ark:ours", "ark:theirs", 0)


def test_doubles_and_the_eer(sv, kaldi, rng):
    write("ark:doubles", {"a": rng.normal(size=(3, 2))})
    kaldi("copy-feats", "ark:doubles", "ark:theirs")
    assert_close("ark:doubles", "ark:theirs", 1e-6)
    Path("scores").write_text(
        "".join(f"{rng.normal(2 * (n % 2))} {'target' if n % 2 else 'nontarget'}\n" for n in range(4000))
    )
    assert float(sv("compute-eer", "scores")) == pytest.approx(float(kaldi("compute-eer", "scores")), abs=0.1)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--num-mel-bins=80 --window-type=hamming --subtract-mean=true",
        "--use-energy=true",
        "--use-energy=true --htk-compat=true --use-power=false",
    ],
)
def test_an_fbank_conf_gives_kaldis_features(sv, kaldi, speech, options):
    soundfile.write("a.wav", np.pad(speech, (0, 2000)), 16000)  # digital silence meets the log's floor
    Path("wav.scp").write_text("a a.wav\n")
    Path("fbank.conf").write_text("\n".join(["--dither=0", *options.split()]))
    kaldi("compute-fbank-feats", "--config=fbank.conf", "scp:wav.scp", "ark:theirs")
    sv("extract-feats", "--config=fbank.conf", "--output=fbank", "scp:wav.scp", "ark:ours")
    assert_close("ark:ours", "ark:theirs", 1e-2)
