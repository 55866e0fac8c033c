import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sv.io.audio import Audio
from tests.support import bash, read, scores_of, write

pytestmark = pytest.mark.xdist_group("robust")
SCORE = ("score-robust", "system", "ark:speakers")


@pytest.fixture(scope="module")
def built(voices, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robust")
    script = """set -e; cp -r "$1" enrol; cp -r "$1" test; rm enrol/*/0[5-7].wav test/*/0[0-4].wav
        sv train-robust --output=system enrol
        sv enrol-robust system enrol ark:speakers
        sv make-trials enrol test trials
        sv add-noise --snr=5 --noise=pink --float test ark:noisy"""
    done = bash(script, voices, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(autouse=True)
def files(own_folder, built):
    shutil.copytree(built, ".", dirs_exist_ok=True)


def eer(sv, *score):
    sv(*score, "trials", "scores")
    return float(sv("compute-eer", "--trials=trials", "scores"))


def test_it_beats_clean_models_in_noise(sv):
    for source, target in (("enrol", "ark:clean"), ("ark:noisy", "ark:tests")):
        sv("extract-feats", "--vad=snr", source, target)
    sv("make-data", "enrol", "data")
    sv("train-ubm", "--num-gauss=32", "ark:clean", "ubm")
    sv("map-adapt", "--spk2utt=data/spk2utt", "ubm", "ark:clean", "ark:models")
    assert eer(sv, *SCORE, "ark:noisy") < eer(sv, "score", "ubm", "ark:models", "ark:tests") / 2


def test_a_score_ignores_the_batch_the_threads_and_the_gain(sv, rng):
    lines = sv(*SCORE, "ark:noisy", "trials", "-").splitlines()
    some = rng.permutation(lines)[:20].tolist()
    Path("few").write_text("".join(line.rpartition(" ")[0] + "\n" for line in some))
    assert sv(*SCORE, "ark:noisy", "few", "-", "--num-threads=2").splitlines() == some
    for gain in (-12, 12):
        sv("copy-table", f"--gain={gain}", "--float", "ark:noisy", "ark:moved")
        np.testing.assert_allclose(
            scores_of(sv(*SCORE, "ark:moved", "few", "-")), scores_of("\n".join(some)), atol=1e-4
        )


def test_training_ignores_order_and_threads(sv):
    sv("copy-table", "enrol", "ark,scp:wav.ark,wav.scp")
    sv("train-robust", "--output=unlabelled", "scp:wav.scp")
    assert "takes 30 labelled speakers with 5 s of speech each, and there are 0" in sv.err
    sv("train-robust", "--num-threads=2", "--output=again", "scp:tac wav.scp |")
    assert Path("again").read_bytes() == Path("unlabelled").read_bytes() != Path("system").read_bytes()


def test_adapting_removes_a_colour_and_keeps_the_models(sv):
    soundfile.write("colour.wav", np.array([1, 0, 0.6, 0, 0, 0, -0.35]), 16000, "FLOAT")
    for part in ("enrol", "test"):
        sv("contaminate-rir", "--rir=colour.wav", part, f"ark:{part}.ark")
    sv("adapt-room", "system", "ark:enrol.ark", "adapted")
    dry, wet, adapted = (
        scores_of(sv("score-robust", system, "ark:speakers", source, "trials", "-"))
        for system, source in (("system", "test"), ("system", "ark:test.ark"), ("adapted", "ark:test.ark"))
    )
    assert np.std(adapted - dry) < np.std(wet - dry) / 2


def test_bad_input(sv, refused, speech):
    models = read("ark:speakers")
    models["synth003"][0] += 1
    write("ark:foreign", models)
    assert "key synth003: the model was not enrolled" in refused(
        "score-robust", "system", "ark:foreign", "test", "trials", "out"
    )
    for samples in (0 * speech, speech[:99]):
        write("ark:bad", {"a": Audio(samples, 16000)})
        assert "key a: there is no speech" in refused("enrol-robust", "system", "ark:bad", "ark:out")
    write("ark:narrow", {"a": Audio(speech, 16000).resampled(8000)})
    assert "8000 Hz" in refused("enrol-robust", "--resample=false", "system", "ark:narrow", "ark:out")
    assert "not a system" in refused("enrol-robust", "speakers", "test", "ark:out")
    stored = Path("system").read_bytes()
    for damaged in (stored[:-5000], stored[:50_000] + bytes(4096) + stored[54_096:]):
        Path("damaged").write_bytes(damaged)
        assert "cut short or damaged" in refused("enrol-robust", "damaged", "test", "ark:out")
    Path("newer").write_bytes(stored.replace(b"[ 2 ]", b"[ 3 ]", 1))
    assert "upgrade" in refused("enrol-robust", "newer", "test", "ark:out")


def test_the_parts_work_as_stages(sv):
    Path("conf").write_text("--use-energy=false\n")
    sv("augment", "--copies=2", "--room=4,3,3", "--t60=0.3", "enrol", "ark:copies")
    sv("extract-feats", "--config=conf", "--output=mel", "ark:copies", "ark:mel")
    sv("track-noise", "ark:mel", "ark:noise")
    sv("spec-sub", "--noise=ark:noise", "ark:mel", "ark:cleaned")
    sv("compute-vad", "--method=snr", "ark:mel", "ark:vad")
    sv("extract-feats", "--config=conf", "--vad=ark:vad", "ark:cleaned", "ark:feats")
    sv("train-ubm", "--num-gauss=8", "ark:feats", "ubm")
    features = read("ark:feats")
    write("ark:shifted", {key: value + np.float32(3) for key, value in features.items()})
    sv("estimate-channel", "--feat-config=conf", "ubm", "ark:shifted", "offset")
    sv("normalize-feats", "--offset=offset", "ark:shifted", "ark:restored")
    assert len(features) == 160
    np.testing.assert_allclose(read("ark:restored")["synth000-00-copy2"], features["synth000-00-copy2"], atol=0.2)
