"""Whatever people call their files, sv reads back the lists that it writes, and overwrites none of theirs."""

import os
import shutil
from pathlib import Path

import click
import pytest

from sv.cli.main import STAGES
from sv.cli.main import sv as group
from sv.io.datadir import read_data
from sv.io.trial_lists import read_scores, read_trials
from sv.studies.results import Row, format_results, read_results
from tests.support import read

LATIN_1 = os.fsdecode(b"Ren\xe9")
AWKWARD = ["Ann,", "Ann;", "#", '"Bob"', "a,b", ",", "speaker", "enrol", "model", "0", "m", LATIN_1]


@pytest.mark.parametrize("others", [[], ["zoe"]], ids=["alone", "with another"])
@pytest.mark.parametrize("name", AWKWARD, ids=ascii)
def test_a_speakers_name_survives_every_list(sv, voices, trained, name, others):
    speakers = [name, *others]
    for number, speaker in enumerate(speakers):
        shutil.copytree(voices / f"synth00{number}", f"corpus/{speaker}")
    Path("corpus/spk2gender").write_bytes(os.fsencode("".join(f"{speaker} f\n" for speaker in speakers)))
    sv("make-data", "--first=1", "corpus", "enrol")
    sv("make-data", "--skip=6", "corpus", "test")
    assert read_data("enrol").spk2utt == {speaker: [f"{speaker}-00"] for speaker in speakers}
    assert read_data("test").spk2gender == dict.fromkeys(speakers, "f")
    sv("make-trials", "enrol", "test", "trials")
    for part in ("enrol", "test"):
        sv("extract-feats", f"--config={trained}/mfcc.conf", part, f"ark,scp:{part}.ark,{part}.scp")
    sv("map-adapt", "--spk2utt=enrol/spk2utt", trained / "ubm", "scp:enrol.scp", "ark:models.ark")
    sv("score", trained / "ubm", "ark:models.ark", "scp:test.scp", "trials", "scores")
    for listed in (read_trials("trials"), read_scores("scores")):
        assert sorted(listed.models) == sorted(speakers) and len(listed) == 2 * len(speakers) ** 2


@pytest.mark.parametrize("others", [[], ["zoe"]], ids=["alone", "with another"])
@pytest.mark.parametrize("name", ["test", "audio", "file", "key", "#", "a,", '"a"', LATIN_1], ids=ascii)
def test_a_recordings_name_survives_every_list(sv, voices, name, others):
    os.mkdir("corpus")
    for stem in (name, *others):
        shutil.copy(voices / "synth000/00.wav", f"corpus/{stem}.wav")
    sv("make-data", "corpus", "data")
    assert read_data("data").utt2spk == {key: key for key in (name, *others)}
    sv("add-noise", "--snr=9", "data", "ark:noisy.ark")
    assert sorted(read("ark:noisy.ark")) == sorted([name, *others])
    sv("plot", f"--key={name}", "ark:noisy.ark", "picture.svg")


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", " =x", '"=x', "'=x", "# x", "'plain", "white_-5dB"])
def test_a_name_in_the_results_stays_text(name):
    rows = [Row(name, name, "all", 1.0, 0.5, 2.0, 0.1, 10, 20)]
    Path("results.tsv").write_text(format_results(rows))
    assert read_results("results.tsv") == rows
    assert all(cell.strip()[0] not in '=+-@"' for cell in format_results(rows).split("\n")[1].split("\t"))


@pytest.mark.parametrize("stage", [name for name in STAGES if not name.startswith(("run-", "recipe"))])
def test_the_command_line_wins_over_the_config(stage):
    command = group.get_command(None, stage)
    for option in (each for each in command.params if each.type is click.BOOL):
        for value in (True, False):
            Path("config").write_text(f"{option.opts[0]}={not value}\n")
            context = click.Context(command, resilient_parsing=False)
            with pytest.MonkeyPatch.context() as patch:
                for each in command.params:
                    patch.setattr(each, "required", False)
                command.parse_args(context, [f"{option.opts[0]}={value}", "--config=config"])
            assert context.params[option.name] is value


def test_synthetic_voices_stay_out_of_a_users_corpus(sv, refused, voices):
    for _ in range(2):
        sv("synth-voices", "--speakers=2", "--utterances=1", "synthetic")
    shutil.copytree(voices / "synth000", "corpus/alice")
    assert "alice/00.wav" in refused("synth-voices", "--speakers=2", "corpus")
    os.mkdir("lists")
    Path("lists/spk2gender").write_text("alice f\n")
    assert "spk2gender" in refused("synth-voices", "--speakers=2", "lists")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_enrolment_speech_is_no_test_under_another_name(sv, refused, voices, link):
    shutil.copytree(voices / "synth000", "enrol/alice")
    shutil.copytree(voices / "synth001", "test/alice")
    sv("make-trials", "enrol", "test", "trials")
    link(os.path.abspath("enrol/alice/03.wav"), "test/alice/again.wav")
    assert "the test alice-again is enrolment speech too, as alice-03" in refused("make-trials", "enrol", "test", "out")


def test_nor_is_it_as_a_segment_or_through_a_command(sv, refused):
    Path("call.sph").touch()
    os.symlink("call.sph", "link.sph")

    def data(folder, location, segment=""):
        os.makedirs(folder, exist_ok=True)
        Path(folder, "wav.scp").write_text(f"{folder} {location}\n")
        Path(folder, "segments").write_text(f"{folder}-1 {folder} {segment or '0 -1'}\n")

    data("one", "call.sph", "0 10")
    for segment, is_shared in (("9.8 20", False), ("2 4", True), ("", True)):
        data("two", "./link.sph", segment)
        (refused if is_shared else sv)("make-trials", "one", "two", "trials")
    data("one", "sph2pipe -c 1 call.sph |")
    for channel in (1, 2):
        data("two", f"sph2pipe -c {channel} link.sph |")
        (refused if channel == 1 else sv)("make-trials", "one", "two", "trials")
    data("two", "link.sph")
    for folders in (("one", "two"), ("two", "one")):
        refused("make-trials", *folders, "trials")


def test_a_slip_replaces_no_recording_or_config(sv, refused, voices):
    shutil.copytree(voices / "synth000", "corpus")
    assert "01.wav: is a recording" in refused("extract-feats", "corpus/00.wav", "ark:corpus/01.wav")
    sv("add-noise", "--snr=9", "corpus/00.wav", "corpus/01.wav")
    Path("config").write_text("--dither=0\n")
    assert "both an input and an output" in refused("extract-feats", "--config=config", "corpus", "ark:config")


def test_no_speaker_is_merged_or_lost(sv, refused, voices):
    shutil.copytree(voices / "synth000", "corpus/#")
    sv("make-data", "--path-keys", "corpus", "data")
    assert len(read_data("data").spk2utt["#"]) == 8
    os.symlink("/unmounted/bob", "corpus/bob")
    assert "bob: is a link to nothing" in refused("make-data", "corpus", "out")
    os.remove("corpus/bob")
    for number, speaker in enumerate(("a b", "a_b")):
        os.mkdir(f"corpus/{speaker}")
        shutil.copy(voices / "synth000/00.wav", f"corpus/{speaker}/{number}.wav")
    assert "would both be the speaker a_b" in refused("make-data", "corpus", "out")
