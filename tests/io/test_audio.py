import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from sv.errors import SvError
from sv.io.audio import Audio, to_pcm16
from sv.io.objects import load

LOSSLESS = [("WAV", f) for f in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")] + [
    (container, "PCM_16") for container in ("WAVEX", "RF64", "FLAC", "NIST", "AIFF", "AU")
]
LOSSY = [("WAV", f) for f in ("PCM_U8", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM")] + [
    ("OGG", "VORBIS"),
    ("MP3", "MPEG_LAYER_III"),
]


def save(speech, container, subtype):
    soundfile.write(
        "sound", speech / 32768 if subtype in ("FLOAT", "DOUBLE") else speech, 16000, subtype, format=container
    )
    return Path("sound").read_bytes()


@pytest.mark.parametrize("container, subtype", LOSSLESS + LOSSY)
def test_containers_from_files_and_pipes_and_cut_short(speech, container, subtype):
    whole = save(speech, container, subtype)
    for name in ("sound", "cat sound |"):
        audio = load(name, Audio)
        assert audio.rate == 16000
        if (container, subtype) in LOSSLESS:
            np.testing.assert_array_equal(audio.samples, speech)
        else:
            assert np.std(audio.samples[: len(speech)] - 1.0 * speech) < 0.2 * speech.std()
    Path("sound").write_bytes(whole[: len(whole) * 3 // 4])
    for name in ("sound", "cat sound |"):
        with pytest.raises(SvError, match="truncated"):
            load(name, Audio)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_streamed_wav_has_no_length(speech, size, subtype):
    whole = save(speech[:1000], "WAV", subtype)
    Path("sound").write_bytes(whole[:4] + struct.pack("<I", size) + whole[8:40] + struct.pack("<I", size) + whole[44:])
    np.testing.assert_array_equal(load("cat sound |", Audio).samples, speech[:1000])


def test_audio_that_would_clip_is_scaled_whole():
    audio, scaled = to_pcm16(Audio(np.float32([100, -65536, 3000]), 8000))
    assert scaled and audio.samples.tolist() == pytest.approx([50, -32768, 1500], abs=4)
    audio, scaled = to_pcm16(Audio(np.float32([32767, -32768, 0.6]), 8000))
    assert not scaled and audio.samples.tolist() == [32767, -32768, 1]


def test_nan_is_refused():
    soundfile.write("a.wav", np.array([0, np.nan]), 8000, "FLOAT")
    with pytest.raises(SvError, match="NaN"):
        load("a.wav", Audio)


def test_real_samples(real_data):
    folder = real_data / "formats"
    for path in folder.glob("wav-scipy/*.wav"):
        audio = load(str(path), Audio)
        if "ulaw" not in path.name:
            rate, values = wavfile.read(path)
            scale = 1 if values.dtype.kind == "f" else 2.0 ** (8 * values.itemsize - 1)
            assert audio.rate == rate
            np.testing.assert_allclose(audio.samples / 32768, values / scale - (values.dtype.kind == "u"), atol=1e-6)
    twins = [load(str(folder / f"sphere/123_2alaw.{suffix}"), Audio).samples for suffix in ("sph", "wav")]
    np.testing.assert_array_equal(*twins)
    with pytest.raises(SvError, match="sph2pipe -f wav"):
        load(str(folder / "sphere/123_1pcle_shn.sph"), Audio)
