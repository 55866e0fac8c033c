"""Outside scorers and enhancers, well behaved and not."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sv.io.audio import Audio
from sv.studies import outside
from tests.support import read, write


@pytest.fixture
def audio(sv, speech):
    table = {key: Audio(speech[number:], 16000) for number, key in enumerate(["a/1.wav", "a.b", "-c"])}
    write("ark:audio", table)
    sv("export-audio", "--scp", "ark:audio", "wav")
    return table


def score_words(command):
    Path("trials").write_text("m a.b target\nm -c nontarget\nn a.b nontarget\n")
    Path("models").write_text("m a/1.wav\nn a/1.wav -c\n")
    folders = ["--enrol=wav", "--test=wav", "--spk2utt=models"]
    return ["run-scorer", "--name=mine", f"--command=f() {{ {command}; }}; f", *folders, "trials", "scores"]


def test_a_scorer_gets_valid_kaldi_directories_and_keeps_its_digits(sv, audio):
    command = """sv validate-data "$1" && sv validate-data "$2" && awk '{ print $0, NR * 1e-12 }' "$3" | tac >"$4" """
    sv(*score_words(command))
    assert Path("scores").read_text() == "m a.b 1e-12\nm -c 2e-12\nn a.b 3e-12\n"


@pytest.mark.parametrize(
    "command, message",
    [
        ("false | cat", "the scorer mine failed with status 1"),
        ("true", "the scorer mine wrote no scores"),
        ('echo m a.b 1 >"$4"', "the scorer mine: has no score for the trial m -c (2 missing in all)"),
        ('sed "s/$/ nan/" "$3" >"$4"', "a finite number"),
    ],
)
def test_a_faulty_scorer_is_named(refused, audio, command, message):
    assert message in refused(*score_words(command))


def test_an_enhancer_works_in_batches_and_may_change_the_format(sv, audio, monkeypatch):
    monkeypatch.setattr(outside, "_BATCH_BYTES", 3 * len(audio["a.b"].samples))
    convert = 'sv copy-table --resample=48000 --gain=-6.0206 "$file" "$2/$(basename "$file" .wav).flac"'
    sv(
        "run-enhancer",
        f'--command=f() {{ ls "$1" | wc -l >>calls; for file in "$1"/*; do {convert}; done; }}; f',
        "ark:audio",
        "out",
    )
    assert Path("calls").read_text().split() == ["2", "1"] and len(os.listdir("out")) == 4
    for key, enhanced in read("scp:out/wav.scp").items():
        original = audio[key].samples
        assert enhanced.rate == 16000 and np.std(enhanced.samples - original / 2) < 0.02 * original.std()


@pytest.mark.parametrize(
    "command, message",
    [
        ('cp "$1"/a.b.wav "$2"', "the enhancer mine left out a%2F1.wav.wav (2 of 3 files are missing)"),
        ('cp "$1"/* "$2"; cp nan.wav "$2"/a.b.wav', "the enhancer mine, key a.b: "),
        ('cp "$1"/* "$2"; cp zero.wav "$2"/a.b.wav', "the enhancer mine, key a.b: nothing but silence"),
    ],
)
def test_a_faulty_enhancer_is_named(refused, audio, command, message):
    soundfile.write("nan.wav", [np.nan], 16000, "FLOAT")
    soundfile.write("zero.wav", np.zeros(999), 16000)
    assert message in refused("run-enhancer", "--name=mine", f"--command=f() {{ {command}; }}; f", "ark:audio", "out")


@pytest.mark.parametrize(
    "command",
    [
        "sh 'my dir/run' --model=my\\ dir/model",
        "cd 'my dir' && A=1 sh run model",
        """sh -c 'sh "my dir/run" my*/model'""",
    ],
)
def test_the_files_behind_a_command(command):
    os.mkdir("my dir")
    for name in ("run", "model", "other"):
        Path("my dir", name).touch()
    files = outside.Program("it", command, os.getcwd()).files()
    assert sorted(Path(path).name for path in files if "my dir" in path) == ["model", "run"]
