"""Simulating rooms against pyroomacoustics, and reverberating speech against Kaldi and SciPy."""

from itertools import islice

import numpy as np
import pyroomacoustics
import soundfile
from scipy.signal import oaconvolve

from benchmarks.gaps import arrays, largest_gap
from benchmarks.harness import RATE, Race, exhaust
from sv.room.geometry import Scene
from sv.room.reverberate import Reverberator
from sv.room.simulate import fit_walls, simulate, simulate_absorption

SCENE = Scene(size=(6, 4, 4), source=(3.5, 1.9, 1.7), mic=(0.3, 2.2, 1.5))
_HIGHEST_ORDER = 300
_PEERS_DELAY = 40  # samples, which pyroomacoustics puts before every response
_JOINED_RECORDINGS = 200  # make about ten minutes
_COMPARED = 100  # recordings, in the race of library calls


def _sufficient_order(absorption):
    """Return the lowest even order that holds all but -60 dB of the full response's energy."""
    full = simulate_absorption(SCENE, (absorption,), RATE, order=_HIGHEST_ORDER)
    for order in range(10, _HIGHEST_ORDER, 2):
        cut = simulate_absorption(SCENE, (absorption,), RATE, order=order)
        missing = full - np.pad(cut, (0, len(full) - len(cut)))
        if np.sum(missing**2) < 1e-6 * (full @ full):
            return order
    return _HIGHEST_ORDER


def _smoothed_start(response):
    """Return a quarter of a second without the highest frequencies, where the two simulators' sincs differ."""
    return np.convolve(response[: RATE // 4], [1, 2, 1])


def _response_races(t60):
    """Yield the races for one T60. pyroomacoustics needs the walls and an order, and is given both."""
    absorption = 1 - fit_walls(SCENE, t60, RATE).reflection[0] ** 2
    order = _sufficient_order(absorption)

    def ours():
        return simulate_absorption(SCENE, (absorption,), RATE, order=order, high_pass=0)

    def theirs():
        walls = pyroomacoustics.Material(absorption)
        box = pyroomacoustics.ShoeBox(SCENE.size, fs=RATE, materials=walls, max_order=order)
        box.add_source(SCENE.source).add_microphone(SCENE.mic).compute_rir()
        [[response]] = box.rir
        return response[_PEERS_DELAY:]

    peers = {"pyroomacoustics": theirs}
    yield Race(
        f"response, T60 {t60}, order {order}",
        ours=ours,
        peers=peers,
        difference=lambda: largest_gap([_smoothed_start(ours())], [_smoothed_start(theirs())], relative=True),
        tolerance=1e-2,
    )
    yield Race(f"response, T60 {t60}, with the walls fitted", lambda: simulate(SCENE, t60, RATE), peers, target=4)


def room():
    """Yield the races of the image method."""
    pyroomacoustics.constants.set("rir_hpf_enable", False)
    for t60 in (0.3, 0.6, 1.0):
        yield from _response_races(t60)


def _waveform_gap():
    """Return 1 less the median correlation of the first recordings, since the two programs scale them differently."""
    pairs = islice(zip(arrays("ark:ours"), arrays("ark:theirs")), 50)
    return float(np.median([1 - np.corrcoef(*pair)[0, 1] for pair in pairs]))


def _program_race(name, script):
    theirs = f"""while read -r key file; do
          printf '%s ' $key
          wav-reverberate --print-args=false --shift-output=true --impulse-response=rir.wav $file -
        done <{script} >theirs"""
    ours = f"sv contaminate-rir --rir=rir.wav scp:{script} ark:ours"
    return Race(name, ours, {"Kaldi": theirs}, difference=_waveform_gap, tolerance=1e-3)


def _library_race(recordings, response):
    reverberate = Reverberator(response, 0, keep_level=False)
    floats = [samples.astype(np.float32) for samples in recordings]

    def ours(count=None):
        return map(reverberate, floats[:count])

    def theirs(count=None):
        return (oaconvolve(samples, response)[: len(samples)] for samples in floats[:count])

    return Race(
        "convolution, library",
        ours=lambda: exhaust(ours()),
        peers={"oaconvolve": lambda: exhaust(theirs())},
        difference=lambda: largest_gap(ours(_COMPARED), theirs(_COMPARED), relative=True),
        tolerance=1e-4,
    )


def reverberation(folder):
    """Yield the races of convolution. wav-reverberate takes one file a process, so it also gets long files."""
    response = simulate(SCENE, 0.6, RATE)
    recordings = list(arrays(f"ark:{folder}/wav.ark"))
    soundfile.write("rir.wav", np.rint(response / abs(response).max() * 32000).astype(np.int16), RATE)
    with open("long.scp", "w") as script:
        for start in range(0, len(recordings), _JOINED_RECORDINGS):
            joined = np.concatenate(recordings[start : start + _JOINED_RECORDINGS])
            soundfile.write(f"long{start}.wav", joined // 4, RATE)
            script.write(f"l{start} long{start}.wav\n")
    yield _program_race("contaminate-rir", f"{folder}/wav.scp")
    yield _program_race("contaminate-rir, ten-minute files", "long.scp")
    yield _library_race(recordings, response)
