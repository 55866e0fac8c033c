"""The stages that make the robustness recipe's conditions, and its enhancer."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from sv.io.audio import Audio
from tests.support import read, write


def tone(hertz, rate=16000):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate)


def test_each_utterance_draws_one_noise_of_a_folder(sv, refused):
    os.makedirs("musan/music/jazz")
    Path("musan/music/ANNOTATIONS").write_text("not audio")
    soundfile.write("musan/music/jazz/a.wav", 0.1 * tone(1000), 16000)
    soundfile.write("musan/b.flac", 0.5 * tone(3000, 44100), 44100)
    clean = (3000 * tone(200)).astype("i2")
    keys = [f"u{number}" for number in range(12)]
    for name, order in (("forward", keys), ("backward", keys[::-1])):
        write("ark:clean", dict.fromkeys(order, Audio(clean, 16000)))
        sv("add-noise", "--snr=10", "--noise=musan", "--resample", "ark:clean", f"ark:{name}")
    added = {key: audio.samples - 1.0 * clean for key, audio in read("ark:forward").items()}
    assert {int(np.abs(np.fft.rfft(noise)).argmax()) for noise in added.values()} == {1000, 3000}
    assert [20 * np.log10(clean.std() / noise.std()) for noise in added.values()] == pytest.approx([10] * 12, abs=0.05)
    assert all((audio.samples - 1.0 * clean == added[key]).all() for key, audio in read("ark:backward").items())
    soundfile.write("musan/b.flac", np.zeros(99), 16000)
    assert "musan/b.flac: the noise is silent" in refused(
        "add-noise", "--snr=10", "--noise=musan", "ark:clean", "ark:x"
    )


def test_each_utterance_draws_one_response_of_a_folder(sv, refused):
    os.mkdir("rooms")
    for delay in (40, 90):
        soundfile.write(f"rooms/{delay}.wav", np.bincount([0, delay], [0.9, 0.5]), 16000)
    write("ark:clicks", {f"u{number}": Audio(np.eye(1, 200, dtype="i2")[0] * 9999, 16000) for number in range(12)})
    sv("contaminate-rir", "--rir=rooms", "ark:clicks", "ark:wet")
    assert {1 + int(audio.samples[1:].argmax()) for audio in read("ark:wet").values()} == {40, 90}
    assert "rooms holds 2" in refused("contaminate-rir", "--rir=rooms", "--write-rir=one.wav")


@pytest.mark.parametrize("options, low, high", [([], 300, 3400), (["--band=600,2000", "--codec=none"], 600, 2000)])
def test_a_telephone_line_passes_its_band(sv, rng, options, low, high):
    noise = rng.normal(0, 2000, 160_001).astype("i2")
    write("ark:wide", {"a": Audio(noise, 16000)})
    sv("telephone", *options, "ark:wide", "ark:line")
    line = read("ark:line")["a"]
    assert (line.rate, len(line.samples)) == (16000, len(noise))
    hertz, power = signal.welch(np.stack([noise, line.samples]), 16000, nperseg=1600)
    gains = np.interp([low / 2, low, 1200, high, 5000], hertz, 10 * np.log10(power[1] / power[0]))
    assert gains[1:4] == pytest.approx([-3, 0, -3], abs=1) and max(gains[0], gains[4]) < -30


def test_an_impossible_band(refused):
    assert "--band: the band is 300 to 7000 Hz" in refused("telephone", "--band=300,7000", "a.wav", "b.wav")


def test_a_duration_keeps_the_loudest_stretch(sv):
    loud = (3000 * tone(200)).astype("i2")
    write("ark:whole", {"long": Audio(np.pad(loud, (20_000, 9000)), 16000), "short": Audio(loud[:999], 16000)})
    sv("copy-table", "--duration=1", "ark:whole", "ark:cut")
    cut = read("ark:cut")
    assert len(cut["long"].samples) == 16000 and cut["long"].samples.std() == pytest.approx(loud.std(), rel=1e-3)
    assert len(cut["short"].samples) == 999


def test_subtraction_on_waveforms(sv, refused, rng):
    clean = np.pad(0.2 * tone(440), 8001)
    noisy = clean + rng.normal(0, 0.02, len(clean))
    os.makedirs("in/deep")
    soundfile.write("in/a.b.wav", noisy, 16000)
    soundfile.write("in/deep/stereo.flac", np.transpose([noisy, 0 * noisy]), 16000)
    soundfile.write("in/tiny.wav", noisy[:3], 16000)
    sv("spec-sub", "--alpha=0", "in", "same")
    for name in ("a.b.wav", "tiny.wav"):
        assert (soundfile.read(f"same/{name}")[0] == soundfile.read(f"in/{name}")[0]).all()
    sv("spec-sub", "in", "out")
    cleaned = soundfile.read("out/a.b.wav")[0]
    stereo = soundfile.read("out/deep/stereo.wav")[0]
    assert np.std(cleaned - clean) < 0.45 * np.std(noisy - clean)
    assert np.abs(stereo[:, 0] - cleaned).max() < 1e-3 and not stereo[:, 1].any()
    sv("spec-sub", "--alpha=100", "--beta=0.5", "in", "floor")
    assert soundfile.read("floor/a.b.wav")[0][:7000] == pytest.approx(noisy[:7000] / 2, abs=1e-4)
    assert "both an input and an output" in refused("spec-sub", "same", "same")
