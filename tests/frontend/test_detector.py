import numpy as np
import pytest
import soundfile

from sv.compensation.levels import active_power
from sv.corpora.voices import synthesize
from sv.frontend.config import FrontendConfig
from sv.frontend.detector import FRAME_SECONDS, speech_frames
from sv.io.audio import Audio
from sv.noise import sources
from sv.noise.mix import add_noise
from sv.system.speech import cut_pauses, find_speech
from tests import sounds

NOISES = ("restaurant", "dishes", "city", "exercise_bike")


@pytest.mark.parametrize("kind", sounds.KINDS)
def test_sounds_hold_no_speech(kind):
    for seed in range(30):
        assert find_speech(Audio(sounds.make(kind, seed, seconds=(1, 3, 12)[seed // 10]), 16000)).shortage, seed


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 48000])
def test_synthetic_voices_are_speech_at_any_rate_and_gain(rate):
    for number in range(8):
        voice = Audio(synthesize(f"s{number}", "fm"[number % 2], 0), 16000)
        seconds = find_speech(Audio(voice.resampled(rate).samples * np.float32(10.0 ** (3 - number)), rate)).seconds
        assert seconds == pytest.approx(voice.seconds - 0.5, abs=0.25)  # a quarter second of silence at each end


def test_speech_is_found_where_it_is(speech):
    hum = sounds.make(sounds.hum, 1, seconds=30).astype("f4")
    hum *= 300 / hum.std()
    hum[11 * 16000 :][: len(speech)] += speech
    times = np.flatnonzero(speech_frames(hum, 16000)) * FRAME_SECONDS
    assert (times[0], times[-1]) == pytest.approx((11.25, 10.75 + len(speech) / 16000), abs=0.2)


@pytest.mark.parametrize("count", [1, 511, 512, 960, 3000])
def test_a_scrap_is_too_little(speech, count):
    assert find_speech(Audio(speech[8000:][:count], 16000)).shortage


@pytest.mark.parametrize("name", NOISES)
def test_recorded_noise_holds_no_speech(real_data, name):
    noise = soundfile.read(real_data / f"noise/{name}.flac", dtype="int16")[0]
    for cut in (noise, *np.array_split(noise, len(noise) // 48000)):
        assert find_speech(Audio(cut, 16000)).shortage


def test_real_speech_at_0_db_is_seldom_turned_away(real_data):
    noises = [sources.recorded(soundfile.read(real_data / f"noise/{name}.flac")[0]) for name in NOISES]
    cuts = [
        soundfile.read(path, dtype="float32")[0] for path in sorted(real_data.glob("speech/librispeech/*/*/*"))[::8]
    ]
    cuts = [cut[(len(cut) - 48000) // 2 :][:48000] * 32768 for cut in cuts if len(cut) >= 48000]
    turned_away = [
        bool(
            find_speech(Audio(add_noise(cut, noise, active_power(cut, FrontendConfig()), seed=997 * n), 16000)).shortage
        )
        for n, cut in enumerate(cuts)
        for noise in (sources.white, *noises)
    ]
    assert len(turned_away) > 1000 and np.mean(turned_away) < 0.01


@pytest.mark.parametrize(
    "pattern, kept",
    [("xx.x", [(0, 400)]), ("..x...x..", [(170, 330), (570, 730)]), ("x..x", [(0, 130), (270, 400)]), ("..", [])],
)
def test_only_long_pauses_are_cut(pattern, kept):
    """A letter is a second of speech, and a dot one without, at 100 Hz."""
    frames = np.repeat([letter == "x" for letter in pattern], 50)
    left = cut_pauses(Audio(np.arange(100 * len(pattern)), 100), frames, 1.5)
    assert left.tolist() == [sample for start, end in kept for sample in range(start, end)]
