from pathlib import Path

import numpy as np
import pytest
import soundfile

from sv.io.audio import Audio
from sv.io.datadir import read_data
from sv.studies.outline import outline
from sv.studies.splits import durations
from tests.support import bash, peak_kilobytes, read


def test_a_folder_with_awkward_names(sv, refused, speech):
    folder = Path("my $calls/o'neil/day 1")
    folder.mkdir(parents=True)
    soundfile.write(folder / "take.WAV", speech, 16000)
    soundfile.write(folder / "bare", speech, 16000, format="FLAC")
    (folder / "._take.WAV").write_text("metadata")
    (folder / "notes.txt").write_text("notes")
    sv("make-data", "my $calls", "data")
    assert Path("data/spk2utt").read_text() == "o'neil o'neil-day_1-bare o'neil-day_1-take\n"
    assert sv("describe", "data").count("16000 Hz, 1 ch") == 2
    assert "would be replaced" in refused("make-data", "--path-keys", "my $calls", "data")
    sv("make-data", "--path-keys", "my $calls", "paths")
    assert "o'neil/day_1/take.WAV" in read_data("paths").utt2spk
    soundfile.write(folder / "take.flac", speech, 16000)
    assert "would both have the key" in refused("make-data", "my $calls", "other")


def test_validation_lists_every_problem(speech):
    soundfile.write("a.wav", speech, 16000)
    files = {
        "wav.scp": "a a.wav\nb missing.wav\na a.wav\n",
        "segments": "u a 0 1\nv a 50 60\nw c 0 1\nx a 2 1\n",
        "utt2spk": "u s\nv s\nw t\ny t\n",
        "spk2gender": "s woman\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    done = bash("sv validate-data .")
    expected = [
        "key a appears twice",
        "key x",
        "key c: is not in wav.scp",
        "key y",
        "'woman'",
        "lacks the speaker t",
        "key v",
        "missing.wav",
    ]
    assert done.returncode == 1 and len(done.stdout.splitlines()) == len(expected)
    assert all(part in done.stdout for part in expected)


@pytest.mark.parametrize("unit", ["speaker", "utterance"])
def test_shards_are_balanced_by_duration(sv, refused, unit):
    Path("wav.scp").write_text("r r.wav\n")
    Path("segments").write_text("".join(f"u{n:02} r 0 {1 if n < 60 else 6}\n" for n in range(80)))
    Path("utt2spk").write_text("".join(f"u{n:02} s{n // 2:02}\n" for n in range(80)))
    sv("split-data", "--nj=3", f"--by={unit}", ".", "split")
    shards = [durations(read_data(f"split/{job}")) for job in "123"]
    assert [sum(shard.values()) for shard in shards] == [60, 60, 60]
    assert [key for shard in shards for key in shard] == list(read_data(".").utt2spk)
    assert "more than 2 shards" in refused("split-data", "--nj=2", ".", "split")
    assert "cannot fill" in refused("split-data", "--nj=99", f"--by={unit}", ".", "other")


def test_trials(sv, refused, voices):
    sv("split-data", "--nj=3", "--by=utterance", voices, "split")
    lines = [line.split() for line in sv("make-trials", "--same-gender", "split/1", "split/2", "-").splitlines()]
    assert all(
        int(model[-1]) % 2 == int(test[7]) % 2 and (label == "target") == test.startswith(model)
        for model, test, label in lines
    )
    assert {label for *_, label in lines} == {"target", "nontarget"}
    assert "enrolment speech too" in refused("make-trials", voices, voices, "out")


@pytest.mark.usefixtures("system")
def test_copy_describe_and_plot(sv, voices):
    sv("copy-table", "--binary=false", "ubm", "ubm.txt")
    assert Path("ubm.txt").read_text().startswith("<DiagGMM>") and "16 Gaussians, dimension 26" in sv(
        "describe", "ubm.txt"
    )
    recording = voices / "synth000/00.wav"
    sv("copy-table", "--resample=8000", "--gain=-6.0206", recording, "ark:half")
    assert read("ark:half")["00"].samples.std() == pytest.approx(soundfile.read(recording)[0].std() * 16384, rel=0.02)
    for arguments in (["feats.ark"], [recording], ["--response", recording]):
        sv("plot", *arguments, "a.png")
        assert np.frombuffer(Path("a.png").read_bytes()[16:24], ">u4").min() > 300


def test_an_outline_keeps_each_peak_where_it_is(rng):
    samples = rng.integers(-99, 99, (1_000_000, 2), "i2")
    samples[123_457, 0] = 32767
    samples[-1, 1] = -32768
    seconds, values = outline(Audio(part, 1000) for part in np.split(samples, [7, 300_000]))
    assert len(values) <= 8000 and values.max() == 32767 / 32768 and values.min() == -1
    assert seconds[values[:, 0].argmax()] == pytest.approx(123.457, abs=0.3)
    assert seconds[values[:, 1].argmin()] == pytest.approx(1000, abs=0.6)
    seconds, values = outline(iter([Audio(samples[:500, 0], 1000)]))
    assert (values.ravel() * 32768 == samples[:500, 0]).all() and (seconds == np.arange(500) / 1000).all()


def test_half_an_hour_is_plotted_in_300_megabytes(speech):
    soundfile.write("long.wav", np.resize(speech, 1800 * 16000), 16000)
    assert peak_kilobytes("sv plot long.wav long.png") < 300_000


def test_real_data_directories(real_data, monkeypatch):
    data = read_data(str(real_data / "formats/lhotse/mini_librispeech"))
    assert len(data.segments) == len(data.utt2spk) == 38 and set(data.spk2gender.values()) == {"f", "m"}
    monkeypatch.chdir(real_data / "formats/lhotse/mini_librispeech2")
    frames = {key: int(count) for key, count in map(str.split, Path("utt2num_frames").read_text().splitlines())}
    assert {key: len(value) for key, value in read("scp:feats.scp").items()} == frames


def test_interleaved_segments_decode_each_recording_once(sv, speech):
    for number in range(3):
        soundfile.write(f"{number}.wav", np.roll(speech, 999 * number), 16000)
    Path("wav.scp").write_text("".join(f"r{n} echo >>calls; cat {n}.wav |\n" for n in range(3)))
    Path("segments").write_text("".join(f"u{n:02} r{n % 3} {n / 10} {n / 10 + 0.5}\n" for n in range(12)))
    sv("copy-table", ".", "ark:out")
    assert Path("calls").read_text() == "\n" * 3
    for n, audio in enumerate(read("ark:out").values()):
        np.testing.assert_array_equal(audio.samples, np.roll(speech, 999 * (n % 3))[1600 * n :][:8000])
