import io
from pathlib import Path

import numpy as np
import pytest

from sv.errors import SvError
from sv.io import lines, lists
from sv.io.rooms import read_rooms
from sv.io.trial_lists import load_scores, read_labelled_scores, read_scores, read_trials
from sv.io.trials import Trials, write_scores

SAVED_AS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "commas": lambda text: text.replace(" ", ","),
    "semicolons": lambda text: text.replace(" ", "; "),
    "quoted": lambda text: "".join('"' + line.replace(" ", '","') + '"\n' for line in text.splitlines()),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "gaps": lambda text: "\n# a note\n" + text.replace("\n", "  \n \n").rstrip(),
}


def file(text, name="list"):
    Path(name).write_bytes(text.encode())
    return name


def rows(trials):
    return [trials.name(number) for number in range(len(trials))]


@pytest.mark.parametrize("variant", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("header", [False, True])
def test_lists_as_people_save_them(variant, header):
    assert lists.read_map(file(variant("Utt_ID Speaker\n" * header + "a x\nb y\n")), "utterance speaker") == {
        "a": "x",
        "b": "y",
    }
    trials = read_trials(file(variant("model test label\n" * header + "x a Target\nx b NONTARGET\n")))
    assert rows(trials) == ["x a", "x b"] and trials.is_target.tolist() == [True, False]
    assert load_scores(file(variant("model test score\n" * header + "x b -2\nx a 1.5e1\n")), trials)[0].tolist() == [
        15,
        -2,
    ]


@pytest.mark.parametrize(
    "key, scores",
    [
        ("007 001 target\n007 002 nontarget\n", "007 001 1.5\n007 002 -2\n"),
        ("1 007 001\n0 007 002\n", "1.5 007 001\n-2 007 002\n"),
        (
            "modelid\tsegmentid\tside\ttargettype\tphone_num_match\n007\t001\ta\ttarget\tY\n007\t002\ta\tnontarget\tN\n",
            "modelid\tsegmentid\tside\tLLR\n007\t001\ta\t1.5\n007\t002\ta\t-2\n",
        ),
    ],
    ids=["kaldi", "voxceleb", "nist"],
)
def test_layouts_with_numeric_keys(key, scores):
    trials = read_trials(file(key))
    assert rows(trials) == ["007 001", "007 002"] and trials.is_target.tolist() == [True, False]
    assert load_scores(file(scores), trials)[0].tolist() == [1.5, -2]


def test_nist_sides_are_different_tests():
    assert rows(read_trials(file("m,s,A,tgt\nm,s,B,imp\n"))) == ["m s", "m s-b"]


@pytest.mark.parametrize(
    "text", ["2 target\n0 nontarget\n", "1 2.0\n-1 0.0\n", "2 1\n0 0\n", "m a 2 target\nm b 0 nontarget\n"]
)
def test_labelled_scores(text):
    assert [each.tolist() for each in read_labelled_scores(file(text))] == [[2, 0], [True, False]]


@pytest.mark.parametrize("reader, text, message", [
    (read_trials, "a b target\na b target\n", "a b appears twice"),
    (read_trials, "a b target\na c maybe\n", "'maybe'"),
    (read_trials, "a b target\n\na c\n", "line 3"),
    (read_trials, "1 a 0\n0 b 1\n", "could be the label"),
    (read_trials, "My trials for today\na b target\n", "My trials"),
    (read_trials, "\n", "empty"),
    (read_trials, "a\0 \0b\0", "UTF-16"),
    (read_scores, "a b 1\na c nan\n", "line 2"),
    (read_trials, "model segment channel label\nA u 0 target\n", "must hold a or b"),
    (read_scores, "utt score label\nu 1.5 target\n", "both a model and an utterance"),
    (read_scores, "a b 1e999\n", "line 1"),
    (read_scores, "a;b;1,5\n", "line 1"),
    (read_labelled_scores, "1 0\n0 1\n", "could be the label"),
    (lambda name: lists.read_map(name, "utterance speaker"), "a x\na y\n", "line 2: the key a appears twice"),
])  # fmt: skip
def test_faults_are_named(reader, text, message):
    with pytest.raises(SvError, match=message):
        reader(file(text))


def test_numbers_parse_as_python_does_across_chunks(rng, monkeypatch):
    monkeypatch.setattr(lines, "_CHUNK_BYTES", 1001)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-30, 30, 3000)
    words = [rng.choice(["%r", "%.3e", "%+.25f", "%G"]) % float(value) for value in values]
    scored = read_scores(file("".join(f"m{n % 7} t{n} {word}\r\n" for n, word in enumerate(words))))
    np.testing.assert_allclose(scored.scores, list(map(float, words)), rtol=1e-15)
    assert rows(scored) == [f"m{n % 7} t{n}" for n in range(3000)]


def test_scores_print_as_python_does(rng):
    scores = np.round(rng.normal(size=500) * 10.0 ** rng.integers(-4, 8, 500), 6) + 0.0
    stream = io.BytesIO()
    write_scores(stream, Trials.from_rows((f"é{n % 3}", f"t{n}", True) for n in range(500)), scores)
    assert stream.getvalue().decode() == "".join(f"é{n % 3} t{n} {score:.6f}\n" for n, score in enumerate(scores))


@pytest.mark.parametrize("name", ["tabs", "semicolons", "quoted", "windows"])
def test_rooms(name):
    Path("a.wav").touch()
    (room,) = read_rooms(
        file(SAVED_AS[name]("My rooms\nT60 File room source mic azimuth\n0.5 a.wav 6,4,3 1,1,1 2,2,2 -90\n"))
    )
    assert (room.name, room.t60, room.scene.size, room.scene.azimuth) == ("a", 0.5, (6, 4, 3), -90)


def test_a_header_says_which_column_is_which():
    text = "Results of Monday\n\nlabel,score,note,test,model\ntarget,1.5,ok,a,x\nnontarget,-2,ok,b,x\n"
    assert rows(read_trials(file(text))) == rows(read_scores(file(text))) == ["x a", "x b"]
    assert [each.tolist() for each in read_labelled_scores(file(text))] == [[1.5, -2], [True, False]]
    with pytest.raises(SvError, match="columns must be `utterance speaker`"):
        lists.read_map(file("speaker utterance\nx a\n"), "utterance speaker")


@pytest.mark.parametrize("variant", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("header", ["", "model test score decision\n"])
def test_decisions_are_passed_over_and_are_never_labels(variant, header):
    name = file(variant(header + "x a 1.5 accept\nx b -2 Reject\n"))
    assert read_scores(name).scores.tolist() == [1.5, -2]
    with pytest.raises(SvError, match="no labels"):
        read_labelled_scores(name)


def test_labels_beside_decisions():
    for text in ("x a 1 accept nontarget\nx b 2 reject target\n", "x a 1 nontarget accept\nx b 2 target reject\n"):
        assert read_labelled_scores(file(text))[1].tolist() == [False, True]
    with pytest.raises(SvError, match="no labels"):
        read_labelled_scores(file("1.5 accept\n-2 reject\n"))
    assert rows(read_scores(file("1.5 x accept\n-2 x reject\n"))) == ["x accept", "x reject"]


@pytest.mark.parametrize("first", ["enrol test nontarget", "enrol test target", "enroll audio target", "model test 0"])
def test_a_first_trial_is_not_taken_for_a_header(first):
    keys = first.rpartition(" ")[0]
    for variant in SAVED_AS.values():
        other = f"x {first.split()[1]}"
        assert rows(read_trials(file(variant(f"{first}\n{other} nontarget\n")))) == [keys, other]
        assert rows(read_trials(file(variant(f"{first}\n")))) == [keys]
        assert rows(read_scores(file(variant(f"{keys} 1.5\nx a 2\n")))) == [keys, "x a"]
    assert rows(read_trials(file(f"{first}\nx a nontarget\n"))) == [keys, "x a"]
    assert rows(read_trials(file("enrol test label\nx test target\n"))) == ["x test"]
    assert rows(read_trials(file("model test\nmodel a\n"))) == ["model test", "model a"]


@pytest.mark.parametrize(
    "text",
    [
        "model ,utterance ,label\nx ,a ,target\nx ,b ,nontarget\n",
        "model test label\nx,a,target\nx,b,nontarget\n",
        "x , a , target\nx , b , nontarget\n",
        "Model ID\tSegment ID\tTarget\nx\ta\ttarget\nx\tb\tnontarget\n",
        "speaker utterance target\nx a target\nx b nontarget\n",
        "enrol,test,target\nx,a,1\nx,b,0\n",
        "enrol,test,target\nx,a,target\nx,b,nontarget\n",
        "# score target\nx a target\n# now nontarget\nx b nontarget\n",
        "# two trials\n#\tx c target\nx a target\n# Version 2\nx b nontarget\n",
    ],
)
def test_more_headers_and_comments(text):
    trials = read_trials(file(text))
    assert rows(trials) == ["x a", "x b"] and trials.is_target.tolist() == [True, False]


@pytest.mark.parametrize("text", ["utterance ,speaker\na ,x\n", "Who said what,\nutt,spk\na,x\n", "a , x\n"])
def test_maps_have_the_same_headers_and_titles(text):
    assert lists.read_map(file(text), "utterance speaker") == {"a": "x"}


def test_speechbrains_scores():
    name = file("e1 t1 1 0.5\ne1 t2 0 -1\n")
    assert rows(read_scores(name)) == ["e1 t1", "e1 t2"]
    assert [each.tolist() for each in read_labelled_scores(name)] == [[0.5, -1], [True, False]]


@pytest.mark.parametrize(
    "text",
    [
        "1001 m tabcd.sph:A\n1002 f tel/tabcd.sph:B\n",
        "1001 m tabcd:a\n1002 m tabcd:b\n",
        "1001 F tabcd A\n1002 F tabcd B\n",
        "1001 m tabcd\n1002 f tabcd-b\n",
    ],
)
def test_nists_index(text):
    trials = read_trials(file(text))
    assert rows(trials) == ["1001 tabcd", "1002 tabcd-b"] and trials.is_target is None
    assert rows(read_trials(file("x m target\nx f nontarget\n"))) == ["x m", "x f"]


@pytest.mark.parametrize("variant", SAVED_AS.values(), ids=SAVED_AS)
def test_keys_that_begin_with_their_speaker(variant):
    utt2spk = {"test-name": "test", "alice-1": "alice"}
    text = "".join(f"{key} {speaker}\n" for key, speaker in utt2spk.items())
    assert lists.read_map(file(variant(text)), "utterance speaker") == utt2spk
    assert lists.read_spk2utt(file(variant("alice alice-1 alice-2\n"))) == {"alice": ["alice-1", "alice-2"]}
    assert rows(read_trials(file(variant("alice alice-1 target\n")))) == ["alice alice-1"]


def test_a_model_called_hash_with_no_test_of_its_own():
    assert rows(read_scores(file("# threshold 0.500000\nx a 2.000000\n"))) == ["x a"]
    assert rows(read_scores(file("# a 0.500000\nx a 2.000000\n"))) == ["# a", "x a"]
