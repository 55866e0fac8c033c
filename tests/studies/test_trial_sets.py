"""divide-trials: the trials that it makes, and the recordings that it finds for a user's own."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from sv.io.datadir import read_data
from sv.io.lists import read_spk2utt
from tests.support import read


def record(path, channels=1, seed=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, (800, channels)), 16000)


def trials():
    return [line.split() for line in Path("data/trials").read_text().splitlines()]


def notes():
    return Path("data/notes").read_text()


@pytest.fixture
def corpus():
    """Twelve speakers. The first four have one day; the others have seven recordings on one, and two on each of two."""
    for speaker in range(12):
        for day, count in (("mon", 7), ("tue", 2), ("wed", 2))[: 1 if speaker < 4 else 3]:
            for number in range(count):
                record(f"corpus/s{speaker}/{day}/{speaker}{day}{number}.wav")
    Path("corpus/spk2gender").write_text("".join(f"s{speaker} {'fm'[speaker % 2]}\n" for speaker in range(12)))
    return "corpus"


@pytest.mark.parametrize("as_data_directory", [False, True])
def test_made_trials_span_days_and_training_hears_nobody_in_them(sv, corpus, as_data_directory):
    if as_data_directory:
        sv("make-data", corpus, corpus := "kaldi")
        script = Path("kaldi/wav.scp")
        script.write_text("".join("{} cat {} |\n".format(*line.split()) for line in script.read_text().splitlines()))
    record("others/t1/a.wav")
    for options, training, strangers_only in (([], 3, 1), (["--train=others"], 1, 4)):
        sv("divide-trials", "--tests=3", "--nj=3", *options, corpus, "data")
        models = read_spk2utt("data/models")
        speech = read_data("data/corpus")
        heard = set(read_data("data/background").spk2utt)
        assert len(heard) == training and not heard & set(speech.spk2utt)
        assert len(models) == 8 and all(
            len(keys) == 5 and all("mon" in key for key in keys) for keys in models.values()
        )
        for model, test, label in trials():
            assert (label == "target") == (speech.utt2spk[test] == model) and not (label == "target" and "mon" in test)
            assert speech.spk2gender[model] == speech.spk2gender[speech.utt2spk[test]]
        assert len(trials()) == (8 + strangers_only) * 3 * 4 and "on other recording days" in notes()
        shards = [Path(f"data/test/{number}.trials").read_text().splitlines() for number in (1, 2, 3)]
        assert sorted(line.split() for shard in shards for line in shard) == trials()


def test_one_sitting_is_said_and_strangers_are_capped(sv):
    for speaker in range(150):
        for name in "ab":
            record(f"corpus/s{speaker}/{name}.wav")
    sv("divide-trials", "corpus", "data")
    assert len(trials()) == 113 * 101 and "one sitting" in notes() and "either sex" in notes()


def test_training_may_not_hear_the_trials(refused, corpus):
    record("others/s5/a.wav")
    assert "the speaker s5 is in --train too" in refused("divide-trials", "--train=others", corpus, "data")
    Path("links/t").mkdir(parents=True)
    Path("links/t/a.wav").hardlink_to("corpus/s5/tue/5tue0.wav")
    assert "s5-tue-5tue0 is training speech too" in refused("divide-trials", "--train=links", corpus, "data")


@pytest.mark.parametrize("form", ["s{0}/{1}/{0}{1}0.wav", "s{0}/{1}/{0}{1}0.m4a", "s{0}-{1}-{0}{1}0", "{0}{1}0"])
def test_a_list_may_name_a_recording_in_any_usual_way(sv, corpus, form):
    pairs = [(form.format(a, "mon"), form.format(b, "tue"), int(a == b)) for a in (4, 5) for b in (4, 5)]
    Path("list").write_text("".join(f"{label} {model} {test}\n" for model, test, label in pairs))
    sv("divide-trials", "--trials=list", corpus, "data")
    assert read_data("data/corpus").recordings[form.format(5, "tue")].endswith("corpus/s5/tue/5tue0.wav")
    assert [row[:2] for row in trials()] == [[model, test] for model, test, _ in pairs]
    assert "2 of 2 target trials span two recording days" in notes() and "heard none" in notes()
    assert len(read_data("data/background").spk2utt) == 10


def test_sessions_are_not_taken_for_people(sv, corpus):
    """Here s4 and s6 are one person, so the corpus's other folders could be that person's too."""
    Path("list").write_text("1 4mon0 6tue0\n1 4mon1 6tue0\n1 5mon0 7tue0\n0 4mon0 7tue0\n0 5mon0 6tue0\n")
    sv("divide-trials", "--trials=list", corpus, "data")
    assert set(read_data("data/background").utt2spk) == {"4mon0", "4mon1", "5mon0"} and "heard 2" in notes()
    record("others/t1/a.wav")
    sv("divide-trials", "--trials=list", "--train=others", corpus, "data")
    assert "cannot tell" in notes()


def test_a_test_that_enrols_under_another_name_is_counted(sv, corpus):
    Path("list").write_text("1 4mon0 s4/mon/4mon0.wav\n1 4mon1 4tue0\n0 5mon0 4tue0\n")
    sv("divide-trials", "--trials=list", corpus, "data")
    assert "1 test a recording that their model enrolled on" in notes()


def test_a_speaker_enrols_on_what_is_no_test_or_on_another_corpus(sv, corpus):
    Path("list").write_text("s4 s4-tue-4tue0 target\ns4 s5-tue-5tue0 nontarget\ns5 s4-wed-4wed0 nontarget\n")
    sv("divide-trials", "--trials=list", corpus, "data")
    assert {model: len(keys) for model, keys in read_spk2utt("data/models").items()} == {"s4": 9, "s5": 10}
    for name in ("s4/x", "s4/y", "s5/x"):
        record(f"enrol/{name}.wav")
    sv("divide-trials", "--trials=list", "--enrolment=enrol", corpus, "data")
    assert read_spk2utt("data/models") == {"s4": ["s4-x", "s4-y"], "s5": ["s5-x"]}


@pytest.mark.parametrize(
    "enrolment",
    [
        "1001 ea eb\n1002 ec-b\n",
        "modelid\tsegment\tside\n1001\tea\ta\n1001\teb\ta\n1002\tec\tb\n",
        "1001 m tel/ea.sph:A\n1001 m tel/eb.sph:A\n1002 m tel/ec.sph:B\n",
    ],
)
def test_nist_models_and_sides(sv, enrolment):
    for seed, name in enumerate(("ea", "eb", "ec", "ta")):
        record(f"corpus/audio/{name}.wav", channels=2, seed=seed)
    Path("models").write_text(enrolment)
    rows = ["1001 ta a target", "1001 ta b nontarget", "1002 ta a nontarget", "1002 ta b target"]
    Path("key").write_text("modelid segment side targettype\n" + "\n".join(rows))
    sv("divide-trials", "--trials=key", "--enrolment=models", "corpus", "data")
    assert read_spk2utt("data/models") == {"1001": ["ea", "eb"], "1002": ["ec-b"]}
    assert sorted(read_data("data/corpus").spk2utt.values()) == [["ea", "eb", "ta"], ["ec-b", "ta-b"]]
    sv("copy-table", "--channel=0", "data/test/1", "ark:tests")
    sides = np.transpose([read("ark:tests")[key].samples for key in ("ta", "ta-b")])
    assert (sides == soundfile.read("corpus/audio/ta.wav", dtype="int16")[0]).all()


@pytest.mark.parametrize(
    "listed, message",
    [
        ("s4 s4-tue-4tue0\ns5 s4-tue-4tue0", "list: the trials have no target or nontarget labels"),
        ("s4 s4-tue-4tue0 target\ns4 gone nontarget", "list: the test gone is not in corpus"),
        ("s4 s4-tue-4tue0 target\nm9 s4-tue-4tue0 nontarget", "the model m9 is no speaker or utterance"),
        ("s4 s4-tue-4tue0 target", "list: both target and nontarget trials are needed"),
        ("s4 twin target\ns5 twin nontarget", "twin could be s4-twin or s5-twin"),
    ],
)
def test_lists_that_do_not_fit(refused, corpus, listed, message):
    record("corpus/s4/twin.wav")
    record("corpus/s5/twin.wav")
    Path("list").write_text(listed)
    assert message in refused("divide-trials", "--trials=list", corpus, "data")


def test_a_recording_in_both_roles_is_in_one_shard(sv, corpus):
    names = [str(path.relative_to(corpus)) for path in sorted(Path(corpus).glob("*/tue/*"))]
    Path("list").write_text(
        "".join(f"{int(a[:3] == b[:3])} {a} {b}\n" for a in names[:12] for b in names[4:] if a != b)
    )
    assert sv("divide-trials", "--trials=list", "--nj=3", corpus).split()[::3] == ["3", "true"]
    sv("divide-trials", "--trials=list", "--nj=3", corpus, "data")
    assert sorted(key for number in "123" for key in read_data(f"data/both/{number}").utt2spk) == sorted(names)


def test_a_recording_without_a_frame_is_refused(refused, corpus):
    soundfile.write("corpus/s5/tue/5tue0.wav", np.arange(160) / 200, 16000)
    assert "key s5-tue-5tue0: it lasts only 10.0 ms" in refused("divide-trials", corpus)


def test_a_silent_segment_is_found(refused, sv, corpus):
    sv("make-data", corpus, "kaldi")
    soundfile.write("corpus/s5/tue/5tue0.wav", np.append(np.zeros(800), np.arange(99) / 99), 16000)
    Path("kaldi/segments").write_text("".join(f"{key} {key} 0 0.05\n" for key in read_data("kaldi").utt2spk))
    assert "key s5-tue-5tue0: its first channel is silent" in refused("divide-trials", "kaldi", "data")
