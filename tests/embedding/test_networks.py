import os
import pickle
import shutil
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import kaldi_native_fbank
import numpy as np
import onnx
import pytest
import soundfile

from sv.embedding import catalogue
from sv.embedding.network import NetworkExtractor, load_network
from sv.io.audio import Audio
from sv.jobs.workers import forked_map
from tests.networks import METADATA, toy_answer, write_toy
from tests.support import bash, peak_kilobytes, read, write

pytestmark = pytest.mark.usefixtures("runtime")


@pytest.fixture(autouse=True)
def recording(own_folder, speech):
    soundfile.write("a.wav", speech, 16000)


def makers_features(samples, kind):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = "hamming" if kind == "wespeaker" else "povey"
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(16000, (samples / (1 if kind == "wespeaker" else 32768)).tolist())
    features = np.array([bank.get_frame(number) for number in range(bank.num_frames_ready)])
    return features - features.mean(axis=0)


@pytest.mark.parametrize("kind", METADATA)
@pytest.mark.parametrize("gain", [1, 0.15])  # faint speech meets the log's floor, which the scale moves
def test_the_front_end_comes_from_metadata_or_the_option(sv, speech, kind, gain):
    samples = np.rint(speech * gain).astype("i2")
    write("ark:audio", {"a": Audio(samples, 16000)})
    sv("extract-embeddings", write_toy("told.onnx", METADATA[kind]), "ark:audio", "ark:told")
    sv("extract-embeddings", f"--front-end={kind}", write_toy("bare.onnx", {}, name="feats"), "ark:audio", "ark:bare")
    np.testing.assert_allclose(read("ark:told")["a"], toy_answer(makers_features(samples, kind)), atol=2e-3)
    assert Path("told").read_bytes() == Path("bare").read_bytes()


def test_very_faint_speech_keeps_its_vector(speech):
    network = load_network(write_toy("n.onnx"))
    expected = toy_answer(makers_features(speech * (100 / speech.std()), "3d-speaker"))
    np.testing.assert_allclose(network(speech / np.float32(32768)), expected, atol=2e-3)


def test_a_name_tells_the_front_end(sv, speech, monkeypatch):
    monkeypatch.setenv("SV_MODEL_DIR", ".")
    write_toy("resnet34.onnx", {})
    sv("extract-embeddings", "resnet34", "a.wav", "ark:out")
    np.testing.assert_allclose(read("ark:out")["a"], toy_answer(makers_features(speech, "wespeaker")), atol=2e-3)


@pytest.mark.parametrize(
    "settings, options, message",
    [
        ({"metadata": {}}, [], "give --front-end=3d-speaker or wespeaker"),
        ({"metadata": {"framework": "nemo"}}, ["--front-end=wespeaker"], "is a nemo network"),
        ({}, ["--front-end=wespeaker"], "gives the front end 3d-speaker"),
        ({"metadata": {"framework": "wespeaker", "normalize_samples": "1"}}, [], "normalize_samples=1"),
        ({"metadata": {"framework": "wespeaker", "feature_normalize_type": "per_feature"}}, [], "per_feature"),
        ({"metadata": {"framework": "wespeaker", "sample_rate": "fast"}}, [], "sample rate"),
        ({"shape": ("batch", 80, "frames")}, [], "takes (batch, frames, 80)"),
        ({"shape": (1, 200, 80)}, [], "the network fails on 217 frames"),
    ],
)
def test_a_network_that_would_need_a_guess_is_refused(refused, settings, options, message):
    assert message in refused("extract-embeddings", *options, write_toy("n.onnx", **settings), "a.wav", "ark:out")


def test_other_bad_input(refused, speech, monkeypatch):
    Path("cut.onnx").write_bytes(Path(write_toy("n.onnx")).read_bytes()[:-300])
    assert "cut.onnx: is not an ONNX network" in refused("extract-embeddings", "cut.onnx", "a.wav", "ark:out")
    assert "nor one of the networks campplus" in refused("extract-embeddings", "camplus", "a.wav", "ark:out")
    for samples, message in ((0 * speech, "silent"), (speech[:900], "a network needs 0.1 s")):
        write("ark:bad", {"k": Audio(samples, 16000)})
        assert message in refused("extract-embeddings", "n.onnx", "ark:bad", "ark:out")
    monkeypatch.setenv("SV_MODEL_DIR", ".")
    write_toy("campplus.onnx")
    assert "does not give campplus's known answer" in refused("extract-embeddings", "campplus", "a.wav", "ark:out")


def test_a_missing_or_faulty_runtime_is_one_line(refused, monkeypatch):
    monkeypatch.setattr("onnxruntime.__version__", "1.28.0")
    assert "1.28.0 gives wrong answers" in refused("extract-embeddings", write_toy("n.onnx"), "a.wav", "ark:out")
    for module, system in (("onnxruntime", "n.onnx"), ("huggingface_hub", "campplus")):
        monkeypatch.setitem(sys.modules, module, None)
        assert 'pip install ".[networks]"' in refused("extract-embeddings", system, "a.wav", "ark:out")


def test_the_runtime_keeps_no_telemetry():
    os.mkdir("home")
    script = (
        "env -u ORT_DISABLE_TELEMETRY -u XDG_CACHE_HOME -u CI HOME=$PWD/home sv extract-embeddings $1 a.wav ark:out"
    )
    assert bash(script, write_toy("n.onnx")).returncode == 0
    assert not list(Path("home").rglob("*onnxruntime*"))


def test_threads_and_shards_change_nothing_and_nothing_forks(sv, voices, monkeypatch):
    network = write_toy("n.onnx")
    sv("extract-embeddings", network, voices, "ark:whole")
    sv("split-data", "--nj=2", voices, "split")
    monkeypatch.delattr(os, "fork")
    for shard in "12":
        sv("extract-embeddings", "--num-threads=2", network, f"split/{shard}", f"ark:{shard}")
    assert Path("1").read_bytes() + Path("2").read_bytes() == Path("whole").read_bytes()


def test_a_forked_program_opens_its_own_session(speech):
    network = load_network(write_toy("n.onnx"))
    inherited = network.graph._session
    [(vector, is_own)] = forked_map(lambda _: (network(speech), network.graph._session is not inherited), [0], 1)
    assert is_own and (vector == network(speech)).all()
    assert (pickle.loads(pickle.dumps(network))(speech) == vector).all()


def test_a_long_recording_is_the_mean_of_its_minutes(speech, rng):
    minutes = [np.resize(speech, 960_000), np.zeros(960_000, "i2"), rng.integers(-999, 999, 960_000, "i2")]
    expected = np.mean([toy_answer(makers_features(minute, "3d-speaker")) for minute in minutes[::2]], axis=0)
    np.testing.assert_allclose(load_network(write_toy("n.onnx"))(np.concatenate(minutes)), expected, atol=2e-3)


def test_an_hour_of_stereo_fits_in_a_gigabyte(speech):
    with soundfile.SoundFile("hour.wav", "w", 48000, 2, "PCM_16") as file:
        minute = np.resize(speech, 48000 * 60)[:, None].repeat(2, axis=1)
        for _ in range(60):
            file.write(minute)
    peak = peak_kilobytes(f"sv extract-embeddings {write_toy('n.onnx')} hour.wav ark:out")
    os.remove("hour.wav")
    assert peak < 600_000, "CAM++ itself needs 400 MB more"


def test_campplus_gives_pytorchs_answers(campplus, speech):
    network = load_network("campplus")
    reference = np.load(campplus.with_name("campplus-reference.npz"))
    for length in (120, 200, 298, 523):
        answer = network.embed_features(reference[f"feats_{length}"])
        np.testing.assert_allclose(answer, reference[f"embedding_{length}"], atol=1e-4)
    expected = network.embed_features(makers_features(speech, "3d-speaker"))
    np.testing.assert_allclose(network(speech), expected, atol=5e-3)


@pytest.mark.parametrize("fault", [None, "a ReLU at the end", "pooling"])
def test_campplus_is_known_by_its_answer_not_its_bytes(sv, refused, campplus, monkeypatch, fault):
    model = onnx.load(campplus)
    model.ClearField("metadata_props")
    kind = "Relu" if fault == "a ReLU at the end" else "Identity"
    model.graph.node.append(onnx.helper.make_node(kind, [model.graph.output[0].name], ["renamed"]))
    model.graph.output[0].name = "renamed"
    for node in model.graph.node:
        for attribute in node.attribute:
            if fault == "pooling" and attribute.name == "pads" and node.op_type == "AveragePool":
                attribute.ints[1] = 99  # zeros are averaged in, as old runtimes do
    onnx.save(model, "campplus.onnx")
    monkeypatch.setenv("SV_MODEL_DIR", ".")
    if fault:
        assert "known answer" in refused("extract-embeddings", "campplus", "a.wav", "ark:out")
    else:
        assert "system on campplus" in sv("describe", "campplus")


def test_a_name_is_downloaded_once_at_its_revision():
    content = Path(write_toy("n.onnx", {})).read_bytes()
    published = catalogue.NETWORKS["resnet34"]
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(200)
            for name, value in (("X-Repo-Commit", published.revision), ("ETag", "1"), ("Content-Length", len(content))):
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        # A timeout that the machine sets for its own hub may be more than a socket can wait.
        settings = "HF_ENDPOINT=http://127.0.0.1:$1 HF_HOME=$2 HF_HUB_ETAG_TIMEOUT=10"
        script = f"{settings} sv extract-embeddings resnet34 a.wav ark:$2.ark"
        online = bash(script, server.server_port, "cache")
        server.shutdown()
    assert online.returncode == 0, online.stderr
    assert f"/{published.repository}/resolve/{published.revision}/{published.file}" in asked
    again = bash(script.replace(" sv ", " python -X importtime -m sv "), server.server_port, "cache")
    assert again.returncode == 0 and "onnxruntime" in again.stderr and "huggingface_hub" not in again.stderr
    shutil.rmtree("cache")
    offline = bash(script, server.server_port, "cache")
    assert offline.returncode and offline.stderr.count("\n") == 1 and "set SV_MODEL_DIR" in offline.stderr


def test_the_real_hub(hub, refused, monkeypatch):
    """A small text model stands in: it arrives, opens, and is then refused for what it is."""
    served = replace(
        catalogue.NETWORKS["resnet34"],
        repository="Xenova/all-MiniLM-L6-v2",
        file="onnx/model_quantized.onnx",
        revision="751bff37182d3f1213fa05d7196b954e230abad9",
    )
    monkeypatch.setitem(catalogue.NETWORKS, "text", served)
    assert served.revision in catalogue.locate("text")
    assert "has 3 inputs" in refused("extract-embeddings", "text", "a.wav", "ark:out")


def test_a_recording_that_enrols_is_not_embedded_again_as_a_test(sv, refused, voices, monkeypatch):
    toy = write_toy("toy.onnx")
    other = write_toy("other.onnx", seed=1)
    sv("make-data", "--first=2", voices, "both")
    sv("make-data", "--first=1", voices, "enrol")
    Path("trials").write_text(
        "".join(f"synth000 {line.split()[0]}\n" for line in Path("both/utt2spk").read_text().splitlines())
    )
    sv("enrol-robust", "--write-embeddings=ark:vectors", toy, "enrol", "ark:models")
    sv("add-noise", "--snr=20", "both", "ark:noisy")
    passes = []
    embed = NetworkExtractor.embed_features
    monkeypatch.setattr(NetworkExtractor, "embed_features", lambda *arguments: passes.append(1) or embed(*arguments))
    for audio, saved in (("both", 16), ("ark:noisy", 0)):
        expected = sv("score-robust", toy, "ark:models", audio, "trials", "-")
        without = len(passes)
        assert sv("score-robust", "--embeddings=ark:vectors", toy, "ark:models", audio, "trials", "-") == expected
        assert len(passes) == 2 * without - saved
        passes.clear()
    words = ["--embeddings=ark:vectors", other, "ark:models", "both", "trials", "-"]
    assert "ark:vectors: is not a table that --write-embeddings made" in refused("score-robust", *words)


def test_keep_going_rejects_the_trials_of_a_speaker_with_too_little_speech(sv, refused, speech):
    toy = write_toy("toy.onnx")
    write("ark:audio", {"long": Audio(speech, 16000), "short": Audio(speech[:3000], 16000)})
    Path("trials").write_text("long long\nshort long\n")
    assert "key short" in refused("enrol-robust", toy, "ark:audio", "ark:models")
    sv("enrol-robust", "--keep-going", toy, "ark:audio", "ark:models")
    assert "1 speakers with too little speech" in sv.err
    said = sv("score-robust", "--decisions", "--threshold=-99", toy, "ark:models", "ark:audio", "trials", "-")
    assert said == "long long 1.000000 accept\nshort long -15.984375 reject\n"
    words = ["identify", "--threshold=0", "--models=ark:models", toy, "a.wav"]
    assert "key short: the speaker had too little speech" in refused(*words)
