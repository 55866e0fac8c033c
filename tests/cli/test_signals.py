from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from sv.io.audio import Audio
from tests.support import read, write


@pytest.fixture(autouse=True)
def files(own_folder, speech, rng):
    soundfile.write("a.wav", speech, 16000)
    soundfile.write("hum.flac", rng.normal(0, 0.1, 5000) * np.linspace(0.2, 1, 5000), 16000)
    Path("mfcc.conf").write_text("--use-energy=false\n--dither=0\n")


@pytest.mark.parametrize("noise", ["white", "pink", "hum.flac"])
@pytest.mark.parametrize("snr", [-5, 20])
def test_snr_is_active_speech_over_noise_whatever_the_silence(sv, noise, snr):
    tone = np.rint(2000 * np.sin(np.arange(160_000) * 0.3))
    for silence in (0, 100_000):
        clean = np.pad(tone, silence).astype("i2")
        write("ark:clean", {"a": Audio(clean, 16000)})
        sv("add-noise", f"--snr={snr}", f"--noise={noise}", "ark:clean", "ark:noisy")
        added = read("ark:noisy")["a"].samples - 1.0 * clean
        assert 10 * np.log10(np.mean(tone**2) / np.mean(added**2)) == pytest.approx(snr, abs=0.05)


def test_a_given_vad_sets_the_speech_power(sv, speech):
    frames = np.lib.stride_tricks.sliding_window_view(speech, 400)[::160]
    write("ark:vad", {"a": np.float32(np.arange(len(frames)) < 60)})
    sv("add-noise", "--snr=10", "--vad=ark:vad", "--float", "a.wav", "ark:noisy")
    assert np.mean((read("ark:noisy")["a"].samples - speech) ** 2) == pytest.approx(
        frames[:60].var(axis=1).mean() / 10, rel=1e-3
    )


def test_pink_noise_falls_3_db_an_octave(sv, speech):
    sv("add-noise", "--snr=0", "--noise=pink", "--pad=20", "--float", "a.wav", "ark:noisy")
    hertz, power = signal.welch(read("ark:noisy")["a"].samples[:320_000], 16000, nperseg=1024)
    assert np.polyfit(np.log(hertz[5:-5]), np.log(power[5:-5]), 1)[0] == pytest.approx(-1, abs=0.03)


@pytest.mark.parametrize("noise", ["white", "hum.flac"])
def test_noise_depends_on_seed_and_key_but_not_on_order_or_padding(sv, speech, noise):
    def mixed(keys, *options):
        write("ark:clean", dict.fromkeys(keys, Audio(speech, 16000)))
        sv("add-noise", "--snr=10", f"--noise={noise}", *options, "ark:clean", "ark:noisy")
        return {key: audio.samples for key, audio in read("ark:noisy").items()}

    first = mixed("ab")
    np.testing.assert_array_equal(first["a"], mixed("cba", "--num-threads=2")["a"])
    np.testing.assert_array_equal(first["a"], mixed("a", "--pad=0.5")["a"][8000:-8000])
    assert np.mean(first["a"] != first["b"]) > 0.9 and np.mean(first["a"] != mixed("a", "--seed=1")["a"]) > 0.9


def test_regions_of_a_recording_are_separate(sv, speech):
    soundfile.write("two.wav", 0.1 * np.sin(np.arange(8000) * np.repeat([np.pi / 8, np.pi / 2], 4000)), 16000)
    for region, hertz in (("0,0.5", 1000), ("0.5,1", 4000)):
        sv("add-noise", "--snr=0", "--noise=two.wav", f"--noise-region={region}", "--float", "a.wav", "ark:noisy")
        spectrum = abs(np.fft.rfft((read("ark:noisy")["a"].samples - speech)[:16000])) ** 2
        assert spectrum[hertz] > 0.999 * spectrum.sum()


@pytest.mark.parametrize("power", ["true", "false"])
def test_type_a_adds_the_spectrum_that_type_b_noise_has(sv, power):
    Path("mfcc.conf").write_text(f"--use-energy=false\n--use-power={power}\n")
    sv("add-noise", "--snr=10", "--feat-config=mfcc.conf", "--write-noise=ark:fixed", "a.wav", "ark:noisy")
    sv("extract-feats", "--config=mfcc.conf", "--output=mel", "a.wav", "ark:clean")
    fixed = read("ark:fixed")["a"]
    np.testing.assert_allclose(read("ark:noisy")["a"], read("ark:clean")["a"] + fixed, rtol=1e-6)
    sv("add-noise", "--snr=10", "--pad=30", "a.wav", "ark:padded")
    sv("extract-feats", "--config=mfcc.conf", "--output=mel", "ark:padded", "ark:mel")
    sv("spec-sub", "--pad-frames=3000", "--write-noise=ark:estimate", "ark:mel", "ark:cleaned")
    np.testing.assert_allclose(read("ark:estimate")["a"], fixed, rtol=0.08)
    assert read("ark:cleaned")["a"].shape == read("ark:clean")["a"].shape


def test_subtraction_is_floored(sv):
    write("ark:mel", {"a": np.float32([[10, 3], [100, 5]])})
    write("ark:noise", {"z": np.float32([0, 0]), "a": np.float32([4, 2])})
    sv("spec-sub", "--alpha=2", "--beta=0.25", "--noise=ark:noise", "ark:mel", "ark:out")
    assert read("ark:out")["a"].tolist() == [[2.5, 0.75], [92, 1.25]]
    sv("spec-sub", "--write-noise=ark:noise", "ark:mel", "ark:out")
    assert read("ark:noise")["a"].tolist() == [10, 3]


def test_mfcc_through_mel_energies_is_mfcc_from_audio(sv, refused):
    sv("extract-feats", "--config=mfcc.conf", "--output=mel", "a.wav", "ark:mel")
    for source, target in (("ark:mel", "ark:one"), ("a.wav", "ark:other")):
        sv("extract-feats", "--config", "mfcc.conf", "--DELTA_ORDER", "1", source, target)
    assert Path("one").read_bytes() == Path("other").read_bytes()
    Path("vad.conf").write_text("--vad=energy\n")
    for option, is_whole in (("--config=vad.conf", True), ("--vad=energy", False)):
        sv("extract-feats", option, "--output=mel", "a.wav", "ark:kept")
        assert (len(read("ark:kept")["a"]) == len(read("ark:mel")["a"])) == is_whole
    assert "--use-energy=false" in refused("extract-feats", "ark:mel", "ark:out")
    assert "negative" in refused("spec-sub", "ark:one", "ark:out")


def test_containers_give_the_same_features_with_dither_on(sv, speech):
    soundfile.write("a.flac", speech, 16000, "PCM_24")
    assert sv("extract-feats", "a.wav", "ark,t:-") == sv("extract-feats", "a.flac", "ark,t:-")


def test_a_written_response_reverberates_the_same(sv, speech):
    room = ["--room=6,4,4", "--source=3,2,1.7", "--mic=1,2.2,1.5", "--t60=0.3", "--azimuth=180"]
    sv("contaminate-rir", *room, "--write-rir=rir.wav", "--float", "a.wav", "ark:simulated")
    sv("contaminate-rir", "--rir=rir.wav", "--float", "a.wav", "ark:measured")
    np.testing.assert_allclose(read("ark:measured")["a"].samples, read("ark:simulated")["a"].samples, atol=0.1)
    sv(
        "contaminate-rir",
        "--rir=rir.wav",
        "--align=false",
        "--keep-length=false",
        "--keep-level=false",
        "--float",
        "a.wav",
        "wet.wav",
    )
    np.testing.assert_allclose(
        soundfile.read("wet.wav")[0], np.convolve(speech / 32768, soundfile.read("rir.wav")[0]), atol=1e-5
    )


def test_channels_rates_and_silence_need_a_choice(sv, refused, speech):
    soundfile.write("stereo.wav", np.column_stack([0 * speech, speech]), 32000)
    assert "--channel" in refused("extract-feats", "stereo.wav", "ark:out")
    assert "32000 Hz" in refused("extract-feats", "--channel=1", "stereo.wav", "ark:out")
    assert "--resample" in refused(
        "add-noise", "--snr=5", "--noise=stereo.wav", "--noise-channel=1", "a.wav", "ark:out"
    )
    assert "stereo.wav: the noise is silent" in refused(
        "add-noise", "--snr=5", "--noise=stereo.wav", "--noise-channel=0", "--resample", "a.wav", "ark:out"
    )
    silent = ["extract-feats", "--channel=0", "--allow-downsample", "--vad=energy", "stereo.wav", "ark:out"]
    assert "key stereo: no frame holds speech" in refused(*silent)
    assert "no utterance holds speech" in refused(*silent, "--skip-silent")
    sv(*silent[:-2], "--skip-silent", ".", "ark:out")
    assert "1 skipped" in sv.err


@pytest.mark.parametrize("noise, snr", [("white", 20), ("white", 35), ("white", 50), ("pink", 25), ("hum.flac", 20)])
def test_the_snr_of_faint_speech_survives_16_bits(sv, noise, snr):
    tone = np.rint(30 * np.sin(np.arange(160_000) * 0.3))
    write("ark:clean", {"a": Audio(tone.astype("i2"), 16000)})
    sv("add-noise", f"--snr={snr}", f"--noise={noise}", "--pad=0.5", "ark:clean", "ark:noisy")
    noisy = read("ark:noisy")["a"].samples
    assert noisy.dtype == np.int16 and noisy[:8000].any()
    assert 10 * np.log10(np.mean(tone**2) / np.mean((noisy[8000:-8000] - tone) ** 2)) == pytest.approx(snr, abs=0.05)


def test_what_16_bits_would_lose_is_refused(sv, refused, speech):
    soundfile.write("faint.wav", speech // 100, 16000)
    soundfile.write("rir.wav", [1e-4, 0, 1e-5], 16000, "FLOAT")
    for words in (
        ["add-noise", "--snr=50", "--noise=pink", "faint.wav"],
        ["add-noise", "--snr=150", "a.wav"],
        ["augment", "--snrs=50,60", "faint.wav"],
        ["copy-table", "--gain=-70", "a.wav"],
        ["contaminate-rir", "--rir=rir.wav", "--keep-level=false", "a.wav"],
    ):
        assert "16 bits lose; give --float" in refused(*words, "ark:out")
        sv(*words, "--float", "ark:kept")
    sv("augment", "--snrs=10,90", "--copies=9", "faint.wav", "ark:out")
    assert all(np.std(copy.samples - speech // 100) > 0.99 for copy in read("ark:out").values())


@pytest.mark.parametrize("hiss", [0, 2e-5])
def test_a_silent_stretch_of_noise_is_drawn_again(sv, rng, speech, hiss):
    recording = rng.normal(0, hiss, 100 * 16000)
    recording[-160_000:] += 0.1 * np.sin(np.arange(160_000) * np.pi / 8)
    soundfile.write("gaps.wav", recording, 16000)
    write("ark:clean", {f"u{number}": Audio(speech, 16000) for number in range(20)})
    sv("add-noise", "--snr=0", "--noise=gaps.wav", "--float", "ark:clean", "ark:noisy")
    for noisy in read("ark:noisy").values():
        hertz, power = signal.periodogram(noisy.samples - speech, 16000)
        assert power[abs(hertz - 1000) < 200].sum() > 0.9 * power.sum()
    sv(
        "add-noise", "--snr=0", "--noise=gaps.wav", "--feat-config=mfcc.conf", "--write-noise=ark:fixed", "a.wav",
        "ark:mel",
    )  # fmt: skip
    assert read("ark:fixed")["a"].max() > 1000 * np.median(read("ark:fixed")["a"])


@pytest.mark.parametrize("room", ["--rir=hum.flac", "--room=6,4,4 --source=3,2,1.7 --mic=1,2.2,1.5 --t60=0.5"])
def test_a_dc_offset_changes_nothing_else_in_a_room(sv, speech, room):
    write("ark:dry", {"plain": Audio(speech // 8, 16000), "offset": Audio(speech // 8 + 3000, 16000)})
    sv("contaminate-rir", *room.split(), "--float", "ark:dry", "ark:wet")
    wet = read("ark:wet")
    np.testing.assert_allclose(wet["offset"].samples - 3000, wet["plain"].samples, atol=0.01)
    assert wet["offset"].samples.std() == pytest.approx((speech // 8).std(), rel=0.001)


@pytest.mark.parametrize("stage", [["extract-feats"], ["add-noise", "--snr=5"]])
def test_speech_decisions_are_0_or_1(refused, speech, stage):
    write("ark:vad", {"a": np.resize(np.float32([0.01, 0.99]), (len(speech) - 240) // 160)})
    assert "key a: the speech decisions hold 0.01" in refused(*stage, "--vad=ark:vad", "a.wav", "ark:out")


def test_the_energy_detector_needs_no_spectrum(sv, speech, monkeypatch):
    write("ark:a", {"k": Audio(speech, 16000)})
    sv("extract-feats", "--vad=energy", "ark:a", "ark:kept")
    monkeypatch.delattr("sv.embedding.frames.mel_energies")
    sv("compute-vad", "ark:a", "ark:vad")
    assert read("ark:vad")["k"].sum() == len(read("ark:kept")["k"])
