"""enrol, verify and identify, with each kind of system."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sv.errors import SvError
from sv.gmm.model import DiagGmm
from sv.io.audio import Audio, encode_wav
from sv.io.objects import load
from sv.system import enrol, identify, load_speaker, load_speakers, load_system, save_speaker, verify
from tests import sounds
from tests.networks import write_toy
from tests.support import bash, read, scores_of, write

pytestmark = pytest.mark.xdist_group("people")
SYSTEMS = {"ubm": ["--feat-config=mfcc.conf", "ubm"], "supervectors": ["system"], "network": ["toy.onnx"]}
ALICE = [f"voices/synth000/0{number}.wav" for number in range(3)]
BOB = [f"voices/synth001/0{number}.wav" for number in range(3)]
LENIENT = 20  # percent; synthetic voices are too alike for supervectors to accept their owners at 1%
CALLERS = ["voices/synth000/03.wav", "voices/synth001/03.wav", "voices/synth002/03.wav"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    script = """set -e
        sv synth-voices --speakers=3 --utterances=4 voices
        sv synth-voices --seed=1 --speakers=32 --utterances=4 others
        printf -- '--use-energy=false\\n--vad=energy\\n' >mfcc.conf
        sv extract-feats --config=mfcc.conf others ark:feats
        sv train-ubm --num-gauss=16 ark:feats ubm
        sv train-robust --anywhere=false --output=system others"""
    done = bash(script, cwd=folder)
    assert done.returncode == 0, done.stderr
    write_toy(folder / "toy.onnx")
    return folder


@pytest.fixture(autouse=True)
def files(own_folder, built):
    for path in built.iterdir():
        os.symlink(path, path.name)


@pytest.fixture(params=SYSTEMS)
def any_system(request, sv):
    """The words that name a system, with which alice and bob are enrolled."""
    if request.param == "network":
        request.getfixturevalue("runtime")
    sv("enrol", "--model=people/alice.spk", *SYSTEMS[request.param], *ALICE)
    sv("enrol", "--model=people/bob.spk", *SYSTEMS[request.param], *BOB)
    return SYSTEMS[request.param]


def answers(text):
    return [json.loads(line) for line in text.splitlines()]


def test_verify_and_identify_agree(sv, any_system):
    def scores(name):
        text = sv("verify", "--json", "--threshold=0", f"--model=people/{name}.spk", *any_system, *CALLERS)
        return [answer["score"] for answer in answers(text)]

    alice = scores("alice")
    bob = scores("bob")
    assert alice[0] > bob[0] and bob[1] > alice[1]
    threshold = (alice[0] + max(alice[1:])) / 2
    lines = sv("verify", f"--threshold={threshold}", "--model=people/alice.spk", *any_system, *CALLERS).splitlines()
    assert lines == [
        f"{word} {score:.6f} {key}" for word, score, key in zip(("accept", "reject", "reject"), alice, CALLERS)
    ]
    names = ("alice", "bob" if bob[1] >= threshold else "unknown", "unknown")
    lines = sv("identify", f"--threshold={threshold}", "--models=people", "--num-threads=2", *any_system, *CALLERS)
    assert lines.splitlines() == [
        f"{name} {score:.6f} {key}" for name, score, key in zip(names, np.maximum(alice, bob), CALLERS)
    ]


def test_nothing_without_speech_is_accepted_or_enrolled(sv, refused, any_system, speech):
    clips = {kind.__name__: sounds.make(kind, 4) for kind in sounds.KINDS} | {"zeros": 0 * speech, "scrap": speech[:9]}
    write("ark:tests", {key: Audio(samples, 16000) for key, samples in (clips | {"voice": speech}).items()})
    expected = [f" -15.984375 {key} no-speech" for key in clips]
    *lines, last = sv("verify", "--threshold=-1e9", "--model=people/bob.spk", *any_system, "ark:tests").splitlines()
    assert lines == ["reject" + line for line in expected] and last.startswith("accept")
    lines = sv("identify", "--threshold=-1e9", "--models=people", *any_system, "ark:tests").splitlines()
    assert lines[:-1] == ["unknown" + line for line in expected]
    soundfile.write("empty.wav", speech[:0], 44100)
    answer = sv("verify", "--threshold=-1e9", "--model=people/bob.spk", *any_system, "empty.wav")
    assert answer == "reject -15.984375 empty no-speech\n"
    soundfile.write("hum.wav", clips["hum"], 16000)
    assert "hum.wav: holds no speech" in refused("enrol", "--model=new/x.spk", *any_system, *ALICE, "hum.wav")
    soundfile.write("word.wav", speech[:14000], 16000)
    assert "needs at least 1 s" in refused("enrol", "--model=x.spk", *any_system, "word.wav")


def test_a_shared_hum_around_the_speech_does_not_pass_for_the_voice(sv, any_system):
    hum = sounds.make(sounds.hum, 2, seconds=20).astype(float)
    for name, paths in (("alice", ALICE), ("bob", CALLERS[1:2])):
        parts = [load(path, Audio).samples for path in paths] + [hum * 1500 / hum.std()]
        soundfile.write(f"{name}.wav", np.concatenate(parts).astype("i2"), 16000)
    sv("enrol", "--model=hummed.spk", *any_system, "alice.wav")
    lines = sv("verify", "--threshold=0", "--model=hummed.spk", *any_system, "bob.wav", CALLERS[0]).splitlines()
    assert float(lines[0].split()[1]) < float(lines[1].split()[1])


def test_slips_that_would_spoil_a_file_or_a_system(refused, speech):
    soundfile.write("first.wav", speech, 16000)
    assert "first.wav: is a recording" in refused("enrol", "--model", "first.wav", "system", *ALICE)
    assert "is a trained system" in refused("enrol", "--model=system", "system", *ALICE)
    assert "hidden name" in refused("enrol", "--model=people/.x.spk", "system", *ALICE)
    soundfile.write("hum.wav", sounds.make(sounds.hum, 2), 16000)
    assert "holds speech" in refused("adapt-room", "system", "hum.wav", "adapted")


def test_a_programs_own_samples_are_checked(speech):
    system = load_system("system")
    speaker = enrol(system, [Audio(speech, 16000)])
    assert verify(system, speaker, Audio(Audio(speech, 16000).resampled(48000).samples[:, None] / 32768.0, 48000))
    for samples, message in ((speech[None], "shape"), (np.append(speech, np.nan), "NaN")):
        with pytest.raises(SvError, match=message):
            verify(system, speaker, Audio(samples, 16000))


def test_recordings_as_people_have_them(sv, refused, any_system):
    audio = load(CALLERS[0], Audio)
    other = load(CALLERS[1], Audio)
    fast = audio.resampled(44100).samples / 32768
    soundfile.write("stereo.wav", np.column_stack([fast, 0.8 * fast]), 44100, "FLOAT")
    soundfile.write("call.wav", np.column_stack([np.resize(other.samples, len(audio.samples)), audio.samples]), 16000)
    command = ["verify", "--threshold=0", "--model=people/alice.spk", *any_system]
    plain, stereo = (float(line.split()[1]) for line in sv(*command, CALLERS[0], "stereo.wav").splitlines())
    assert stereo == pytest.approx(plain, rel=0.1)
    assert "--channel=0 to 1" in refused(*command, CALLERS[0], "call.wav")
    assert float(sv(*command, "--channel=1", "call.wav").split()[1]) == pytest.approx(plain, rel=0.01)


@pytest.mark.parametrize("source", ["ark:-", "scp:-"])
def test_a_pipe_is_answered_as_it_arrives(any_system, source):
    command = ["timeout", "60", "sv", "identify", "--num-threads=2", "--threshold=-9", "--models=people", *any_system]
    with subprocess.Popen([*command, source], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        for name, path in zip((b"alice", b"bob"), CALLERS):
            child.stdin.write(
                name + b" " + (encode_wav(load(path, Audio)) if "ark" in source else f"{path}\n".encode())
            )
            child.stdin.flush()
            assert child.stdout.readline().split()[::2] == [name, name]
    assert child.returncode == 0


def test_another_system_refuses_a_speaker(sv, refused, any_system, runtime):
    sv("train-ubm", "--num-gauss=16", "--num-iters=1", "ark:feats", "ubm2")
    sv("train-robust", "--network=toy.onnx", "--output=trained", "others")
    stored = Path(__file__).parents[1] / "system/stored/robust-1-noise.system"
    others = [["--feat-config=mfcc.conf", "ubm2"], [write_toy("toy2.onnx", seed=1)], ["trained"], [stored]]
    for other in [each for each in SYSTEMS.values() if each != any_system] + others:
        for command in (["verify", "--model=people/alice.spk"], ["identify", "--models=people"]):
            assert "people/alice.spk: the model was" in refused(*command, "--threshold=0", *other, CALLERS[0])


def test_a_damaged_or_misplaced_speaker(refused, any_system):
    stored = Path("people/alice.spk").read_bytes()
    for damaged in (stored[:-9], stored[:150] + bytes([stored[150] ^ 1]) + stored[151:], stored + stored):
        Path("damaged.spk").write_bytes(damaged)
        assert "damaged" in refused("verify", "--threshold=0", "--model=damaged.spk", *any_system, CALLERS[0])
    swapped = [f"--model={any_system[-1]}", *any_system[:-1], "people/alice.spk"]
    assert "is a speaker's file, not a system" in refused("verify", "--threshold=0", *swapped, CALLERS[0])


@pytest.mark.parametrize("system", ["ubm", "supervectors"])
def test_different_people_are_refused(sv, refused, system):
    command = ["enrol", "--model=x.spk", *SYSTEMS[system], *ALICE[:2], BOB[0], ALICE[2]]
    assert f"error: {BOB[0]}: sounds like a different person from the other 3" in refused(*command)
    sv(*command, "--check-voices=false")
    assert "4 recordings" in sv.err and 6 < load_speaker("x.spk").speech_seconds < 9


def test_a_gmms_file_knows_its_front_end_and_is_still_a_diag_gmm(sv, refused, kaldi):
    sv("enrol", "--model=alice.gmm", *SYSTEMS["ubm"], *ALICE)
    Path("other.conf").write_text("--use-energy=false\n--num-mel-bins=30\n--vad=energy\n")
    command = ["verify", "--threshold=0", "--model=alice.gmm", "--feat-config=other.conf", "ubm", CALLERS[0]]
    assert "enrolled with --num-mel-bins=23" in refused(*command)
    assert "DiagGmm, 16 Gaussians" in sv("describe", "alice.gmm")
    sv("copy-table", "alice.gmm", "bare.gmm")
    for name in ("alice.gmm", "bare.gmm"):
        kaldi("gmm-global-copy", name, "copy.gmm")
        np.testing.assert_allclose(load("copy.gmm", DiagGmm).means, load_speaker("alice.gmm").model.means, rtol=1e-5)


def test_a_gallery_holds_only_distinct_speakers(sv, refused):
    command = ["identify", f"--false-accept={LENIENT}", "--models=people", "system", CALLERS[0]]
    os.mkdir("people")
    Path("people/.DS_Store").write_text("hidden")
    assert "holds no speakers" in refused(*command)
    sv("enrol", "--model=people/Mary Ann.spk", "system", *ALICE)
    assert sv(*command).startswith("Mary_Ann ")
    for name, message in (("unknown.spk", "taken by strangers"), ("Mary Ann.old", "taken by")):
        shutil.copy("people/Mary Ann.spk", f"people/{name}")
        assert message in refused(*command)
        os.remove(f"people/{name}")
    os.rename("people/Mary Ann.spk", "people/x; touch y |")
    assert sv(*command).startswith("x;_touch_y_| ") and not os.path.exists("y")
    Path("people/notes.txt").write_text("to do")
    assert "notes.txt: is not a speaker's file" in refused(*command)


def test_a_gallery_may_be_a_table(sv, refused, any_system):
    def identify(gallery):
        return ["identify", "--threshold=0", f"--models={gallery}", *any_system, *CALLERS]

    models = {name: speaker.model for name, speaker in load_speakers("people").items()}
    write("ark,scp:people.ark,people.scp", models)
    assert sv(*identify("ark:people.ark")) == sv(*identify("scp:people.scp")) == sv(*identify("people"))
    write("ark:taken", models | {"unknown": models["bob"]})
    assert "key unknown: the name unknown is taken" in refused(*identify("ark:taken"))
    write("ark:mixed", models | {"eve": np.ones(7, "f4")})
    assert "ark:mixed, key eve: " in refused(*identify("ark:mixed"))
    assert "nor a table such as ark:" in refused(*identify("people.ark"))


def test_thresholds_follow_the_rate_and_the_gallery(sv, refused):
    def threshold(*words):
        return answers(sv(*words, "--json", "system", CALLERS[0]))[0]["threshold"]

    sv("enrol", "--model=people/alice.spk", "system", *ALICE)
    sv("enrol", "--model=people/bob.spk", "system", *BOB)
    claim = ["verify", "--model=people/alice.spk"]
    assert threshold(*claim, "--false-accept=10") < threshold(*claim) == threshold(*claim, "--false-accept=1")
    assert threshold("identify", "--models=people") == pytest.approx(
        threshold(*claim, f"--false-accept={100 - 100 * 0.99**0.5}"), abs=1e-5
    )
    assert "not both" in refused(*claim, "--false-accept=1", "--threshold=0", "system", CALLERS[0])
    sv("enrol", "--model=alice.gmm", *SYSTEMS["ubm"], *ALICE)
    assert "give --threshold" in refused("verify", "--model=alice.gmm", *SYSTEMS["ubm"], CALLERS[0])


def test_tables_give_verifys_decisions(sv):
    audio = {f"t{number}": load(path, Audio) for number, path in enumerate(CALLERS)}
    write("ark:tests", audio | {"hum": Audio(sounds.make(sounds.hum, 1), 16000)})
    write("ark:enrol", {Path(path).stem: load(path, Audio) for path in ALICE} | {"hum": read("ark:tests")["hum"]})
    Path("spk2utt").write_text("alice 00 hum 01 02\n")
    Path("trials").write_text("alice t0 target\nalice t1 nontarget\nalice t2 nontarget\nalice hum nontarget\n")
    sv("enrol-robust", "--spk2utt=spk2utt", "system", "ark:enrol", "ark:models")
    assert "1 left out for too little speech (hum)" in sv.err
    sv("enrol", "--model=alice.spk", "system", *ALICE)
    rate = f"--false-accept={LENIENT}"
    expected = [line.split() for line in sv("verify", rate, "--model=alice.spk", "system", "ark:tests").splitlines()]
    sv("score-robust", "--decisions", rate, "system", "ark:models", "ark:tests", "trials", "scores")
    assert Path("scores").read_text() == "".join(f"alice {key} {score} {word}\n" for word, score, key, *_ in expected)
    assert [row[0] for row in expected] == ["accept", "reject", "reject", "reject"]
    assert float(sv("compute-eer", "--trials=trials", "scores")) == 0
    forced = sv("score-robust", "--decisions", "--threshold=-1e9", "system", "ark:models", "ark:tests", "trials", "-")
    assert [line.split()[3] for line in forced.splitlines()] == ["accept", "accept", "accept", "reject"]


def test_a_system_on_a_network_carries_the_network(sv, refused, runtime):
    sv(
        "train-robust",
        f"--network={write_toy('own.onnx', {}, seed=2)}",
        "--front-end=wespeaker",
        "--output=s",
        "others",
    )
    sv("extract-embeddings", "--front-end=wespeaker", "own.onnx", "voices", "ark:bare")
    os.remove("own.onnx")
    sv("extract-embeddings", "s", "voices", "ark:vectors")
    assert Path("bare").read_bytes() == Path("vectors").read_bytes()
    vectors = {key: vector / np.linalg.norm(vector) for key, vector in read("ark:vectors").items()}
    mean = sum(vector for key, vector in vectors.items() if key.startswith("synth000"))
    Path("trials").write_text("synth000 synth002-01\n")
    sv("enrol-robust", "s", "voices", "ark:models")
    score = scores_of(sv("score-robust", "--decisions", "s", "ark:models", "voices", "trials", "-"))[0]
    system = load_system("s")
    cosine = vectors["synth002-01"] @ mean / np.linalg.norm(mean)
    traits = (read("ark:models")["synth000"][-6:], system.traits(load("voices/synth002/01.wav", Audio).samples))
    assert score == pytest.approx(system.strangers.normalise(cosine, *traits), abs=1e-3)
    assert "no effect with --network" in refused(
        "train-robust", "--network=toy.onnx", "--snrs=0,9", "--output=t", "voices"
    )


def test_the_python_calls_are_the_commands(sv):
    system = load_system("system")
    save_speaker(Path("people/alice.spk"), enrol(system, map(Path, ALICE)))
    [printed] = answers(sv("verify", "--json", "--model=people/alice.spk", "system", CALLERS[0]))
    decision = verify(system, load_speaker("people/alice.spk"), load(CALLERS[0], Audio), false_accept=LENIENT)
    assert decision and decision.score == pytest.approx(printed["score"], abs=1e-6)
    assert [identify(system, load_speakers("people"), path, false_accept=LENIENT).name for path in CALLERS] == [
        "alice",
        None,
        None,
    ]
    assert not verify(system, load_speaker("people/alice.spk"), CALLERS[1], false_accept=LENIENT)


def test_real_people_on_other_days(sv, refused, campplus, real_data):
    speakers = [path for path in sorted(real_data.glob("speech/librispeech/*/")) if len(list(path.glob("*/"))) > 1][:12]
    os.mkdir("visitors")
    for number, speaker in enumerate(speakers):
        first, second = (sorted(day.iterdir(), key=os.path.getsize)[-3:] for day in sorted(speaker.glob("*/"))[:2])
        shutil.copy(second[-1], f"visitors/{speaker.name}.opus")
        if number < 6:
            sv("enrol", f"--model=people/{speaker.name}.spk", "campplus", *first)
    found = answers(sv("identify", "--json", "--models=people", "campplus", "visitors"))
    enrolled = [speaker.name for speaker in speakers[:6]]
    assert sum(each["decision"] == (each["key"] if each["key"] in enrolled else "unknown") for each in found) >= 11
    odd = f"visitors/{enrolled[0]}.opus"
    assert f"error: {odd}: sounds like" in refused("enrol", "--model=x.spk", "campplus", first[0], odd, first[1])
    formats = real_data / "formats/faults"
    sv("enrol", "--model=x.spk", "campplus", formats / "phone.m4a")
    assert sv("verify", "--model=x.spk", campplus, formats / "browser.webm").startswith("accept")
