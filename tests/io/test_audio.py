import re
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from scipy.io import wavfile
from scipy.signal import correlate

from sv.corpora.voices import synthesize
from sv.errors import SvError
from sv.io.audio import Audio, to_pcm16
from sv.io.objects import load
from sv.io.recordings import RecordingInput
from sv.io.sources import read_source
from tests.support import bash, compress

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


def holds(audio, speech):
    """The whole speech is there, after at most a coder's delay and before at most its padding."""
    samples = audio.mono(0).resampled(16000).samples
    match = correlate(samples, speech.astype(float), "valid").max() / np.linalg.norm(speech) / np.linalg.norm(samples)
    return len(speech) <= len(samples) < len(speech) + 3000 and match > 0.95


@pytest.mark.parametrize(
    "name, codec, options",
    [
        ("phone.m4a", "aac", {"rate": 44100}),
        ("lossless.m4a", "alac", {}),
        ("browser.webm", "libopus", {"rate": 48000, "piped": True}),
        ("saved.webm", "libopus", {"rate": 48000}),
        ("raw.aac", "aac", {}),
        ("titled.mp3", "libmp3lame", {"title": "Info and Xing", "piped": True}),
    ],
)
def test_compressed_formats_from_files_pipes_and_standard_input(speech, name, codec, options):
    compress(speech, name, codec, **options)
    assert holds(load(name, Audio), speech) and holds(load(f"cat {name} |", Audio), speech)
    assert bash(f"cat {name} | sv describe -").stdout.startswith("stdin: audio, 2.")


def test_opus_has_its_recordings_rate_and_length(speech):
    soundfile.write("a.opus", speech, 16000, "OPUS", format="OGG")
    audio = load("a.opus", Audio)
    expected = 32768 * soundfile.read("a.opus")[0]
    assert audio.rate == 16000 and np.std(audio.samples - expected) < 0.1 * expected.std()


def test_a_variable_rate_mp3_with_no_length_is_read_whole(speech):
    # The first frames' rate, from which a length would be guessed, is many times that of the rest.
    samples = np.concatenate([speech[8000:], np.zeros(80_000, "i2"), speech])
    soundfile.write("a.mp3", samples, 16000, bitrate_mode="VARIABLE", compression_level=0.1)
    with av.open("a.mp3") as container:
        Path("bare.mp3").write_bytes(b"".join(map(bytes, container.demux())))
    assert soundfile.info("bare.mp3").frames < len(samples) and holds(load("bare.mp3", Audio), samples)


@pytest.mark.parametrize(
    "container, subtype", [*LOSSLESS, *LOSSY, ("W64", "PCM_16"), ("CAF", "PCM_16"), ("OGG", "OPUS")]
)
def test_joined_files_are_read_whole_or_refused(speech, container, subtype):
    Path("two").write_bytes(save(speech, container, subtype) + save(speech[::-1], container, subtype))
    for name in ("two", "cat two |"):
        try:
            assert 0 <= len(load(name, Audio).samples) - 2 * len(speech) < 4000
        except SvError as error:
            assert "join" in str(error) and container != "OGG"


@pytest.mark.parametrize(
    "name, codec, options",
    [
        ("tagged.mp3", "libmp3lame", {"title": "long " * 2000}),
        ("a.m4a", "aac", {}),
        ("index-first.m4a", "aac", {"movflags": "faststart"}),
        ("a.webm", "libopus", {}),
        ("a.w64", "pcm_s16le", {}),
        ("a.caf", "pcm_s16le", {}),
    ],
)
def test_a_cut_file_is_refused(speech, name, codec, options):
    Path(name).write_bytes(compress(speech, name, codec, **options)[:-2500])
    with pytest.raises(SvError, match=r"truncated|malformed"):
        load(name, Audio)


def test_a_hole_in_an_ogg_file_is_refused(speech):
    data = bytearray(save(np.tile(speech, 5), "OGG", "VORBIS"))
    data[len(data) // 2 : len(data) // 2 + 100] = bytes(100)
    Path("sound").write_bytes(data)
    with pytest.raises(SvError, match="damaged"):
        load("sound", Audio)


@pytest.mark.parametrize("container, subtype", [("FLAC", "PCM_16"), ("WAV", "PCM_16"), ("MP3", "MPEG_LAYER_III")])
@pytest.mark.parametrize(
    "tag",
    [b"TAG" + b"title".ljust(125), b"APETAGEX" + bytes(range(200)) + b"APETAGEX" + bytes(24)],
    ids=["ID3v1", "APE"],
)
def test_a_tag_at_the_end_changes_nothing(speech, container, subtype, tag):
    Path("tagged").write_bytes(save(speech, container, subtype) + tag)
    np.testing.assert_array_equal(load("tagged", Audio).samples, load("sound", Audio).samples)


def wav(samples, *, stated=None, riff=None, before=b"", after=b"", slot=2, bits=16):
    body = struct.pack("<4s4sIHHIIHH", b"WAVE", b"fmt ", 16, 1, 1, 16000, 16000 * slot, slot, bits) + before
    body += b"data" + struct.pack("<I", samples.nbytes if stated is None else stated) + samples.tobytes() + after
    Path("sound").write_bytes(b"RIFF" + struct.pack("<I", riff or len(body)) + body)


@pytest.mark.parametrize(
    "layout",
    [
        {"before": b"note\3\0\0\0abc"},
        {"before": b"note\3\0\0\0abc\0"},
        {"after": b"LIST\x65\0\0\0" + b"x" * 101 + b"id3 \x64\0\0\0" + b"y" * 100},
        {"riff": 0xFFFFFFFF, "stated": 1000},
    ],
    ids=["unpadded", "padded", "notes after", "to the end"],
)
def test_wav_layouts_that_kaldi_reads(speech, layout):
    wav(speech, **layout)
    np.testing.assert_array_equal(load("sound", Audio).samples, speech)


@pytest.mark.parametrize("error", [-2304, 2304])
def test_a_size_that_sox_estimated_is_put_right_in_a_pipe_only(speech, error):
    wav(speech, stated=speech.nbytes + error, riff=36 + speech.nbytes + error)
    np.testing.assert_array_equal(load("cat sound |", Audio).samples, speech)
    with pytest.raises(SvError, match=r"truncated|damaged"):
        load("sound", Audio)


def test_24_bits_in_wider_slots_are_refused(speech):
    wav(speech.astype("i4") << 8, slot=4, bits=24)
    with pytest.raises(SvError, match="slots of 4 bytes"):
        load("sound", Audio)


def test_a_playlist_opens_nothing(speech):
    compress(speech, "a.mp3", "libmp3lame")
    Path("list.m4a").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\na.mp3\n#EXT-X-ENDLIST\n")
    with pytest.raises(SvError, match="not readable"):
        load("list.m4a", Audio)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_long_recording_is_the_same_in_parts(monkeypatch, speech, subtype):
    soundfile.write("a.wav", np.column_stack([speech, speech // 2]) / 32768, 44100, subtype)
    whole = load("a.wav", Audio)
    monkeypatch.setattr("sv.io.audio_files._WHOLE_BYTES", 1000)
    monkeypatch.setattr("sv.io.decoders.BLOCK_SAMPLES", 5001)
    np.testing.assert_array_equal(load("a.wav", Audio).samples, whole.samples)
    np.testing.assert_allclose(heard("a.wav").samples, whole.mono(0).resampled(16000).samples, atol=0.01)


def heard(name, **options):
    return next(RecordingInput(**options).convert(read_source(name), 16000)).load()


def test_channels_that_are_alike_need_no_choice(speech, rng):
    delayed = np.roll(speech, 5) * -0.5 + rng.normal(0, 30, len(speech))
    other = np.resize(synthesize("b", "m", 0), len(speech))
    for second in (speech, delayed):
        soundfile.write("a.wav", np.column_stack([speech, second.astype("i2")]), 16000)
        np.testing.assert_array_equal(heard("a.wav").samples, speech)
    for second in (other, other + speech // 4, 0 * speech):
        soundfile.write("a.wav", np.column_stack([speech, second]), 16000)
        with pytest.raises(SvError, match="channels differ; choose one with --channel"):
            heard("a.wav")
        np.testing.assert_array_equal(heard("a.wav", channel=1).samples, second)


def test_real_faults(real_data):
    folder = real_data / "formats/faults"
    for name in ("vbr-no-header.mp3", "id3v1.flac", "titled.mp3", "phone.m4a", "browser.webm"):
        assert holds(load(str(folder / name), Audio), load(str(folder / "source.wav"), Audio).samples), name
    assert load(str(folder / "chained.ogg"), Audio).seconds == pytest.approx(8, abs=0.05)
    for name in ("joined.mp3", "cut.w64", "s24-in-32.wav"):
        with pytest.raises(SvError):
            load(str(folder / name), Audio)


def test_a_title_that_is_not_utf8(speech):
    Path("a.m4a").write_bytes(compress(speech, "a.m4a", "aac", title="Andre").replace(b"Andre", b"Andr\xe9"))
    assert holds(load("a.m4a", Audio), speech)


@pytest.mark.parametrize("first, second", [("flac", "wav"), ("wav", "mp3"), ("m4a", "m4a"), ("webm", "webm")])
def test_other_joined_files_are_never_read_short(speech, first, second):
    codecs = {"flac": "flac", "wav": "pcm_s16le", "mp3": "libmp3lame", "m4a": "aac", "webm": "libopus"}
    Path("two").write_bytes(b"".join(compress(speech, f"a.{kind}", codecs[kind]) for kind in (first, second)))
    try:
        assert len(load("two", Audio).samples) >= 2 * len(speech)
    except SvError as error:
        assert re.search("join|damaged", str(error))


@pytest.mark.parametrize(
    "name, codec, options", [("a.webm", "libopus", {}), ("a.m4a", "aac", {"movflags": "faststart"})]
)
def test_a_zeroed_stretch_is_refused(speech, name, codec, options):
    data = compress(np.tile(speech, 8), name, codec, **options)
    start = len(data) // 3 if codec == "libopus" else len(data) - 4096
    Path(name).write_bytes(data[:start] + bytes(4096) + data[start + 4096 :])
    with pytest.raises(SvError, match="damaged"):
        load(name, Audio)


def test_joined_streamed_wavs_are_refused(speech):
    streamed = bytearray(save(speech, "WAV", "PCM_16"))
    streamed[4:8] = streamed[40:44] = b"\xff" * 4
    Path("two").write_bytes(2 * streamed)
    with pytest.raises(SvError, match="join"):
        load("two", Audio)
