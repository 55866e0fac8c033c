"""python -m benchmarks.speech: how often sounds pass for speech, and how often speech is turned away.

Of these recordings, the detector was trained on restaurant alone. Every system makes this same check first.
"""

import numpy as np

from benchmarks.chapters import DATA, RATE, TEST_SECONDS, Condition, Protocol
from sv.corpora.voices import synthesize
from sv.io.audio import Audio
from sv.io.objects import load
from sv.io.sources import read_source
from sv.system.speech import find_speech
from tests import sounds

NOISES = ("restaurant", "dishes", "city", "exercise_bike")


def row(name, recordings, is_speech):
    """Print one line of the table."""
    wrong = [bool(find_speech(Audio(samples, RATE)).shortage) == is_speech for samples in recordings]
    print(f"| {name} | {sum(wrong)} of {len(wrong)} |")


def main():
    """Print the speech check's errors."""
    print("| Sound | Taken for speech |\n|---|---|")
    for kind in sounds.KINDS:
        row(kind.__name__, (sounds.make(kind, seed, (1, 3, 10, 30)[seed % 4]) for seed in range(1000, 1200)), False)
    length = TEST_SECONDS * RATE
    for name in NOISES:
        noise = load(f"{DATA}/noise/{name}.flac", Audio).samples
        row(f"{name}, 3 s cuts", np.lib.stride_tricks.sliding_window_view(noise, length)[::RATE], False)
        row(f"{name}, whole", [noise], False)

    print("\n| Speech | Turned away |\n|---|---|")
    tests = Protocol().tests()
    conditions = {f"{name} 0 dB": Condition("noise", name, 0) for name in ("white", *NOISES)}
    conditions["mic10 + bike 0 dB"] = Condition("room", "exercise_bike", 0, "rooms/dechorate_mic10")
    conditions |= {"clean": Condition("clean"), "telephone": Condition("telephone", codec="mu-law")}
    for name, condition in conditions.items():
        row(f"LibriSpeech, 3 s, {name}", condition(tests).values(), True)
    for corpus in ("an4", "speechocean"):
        row(corpus, (entry.load().samples for entry in read_source(f"{DATA}/speech/{corpus}")), True)
    row("synth-voices", (synthesize(f"synth{n // 10:03d}", "fm"[n // 10 % 2], n % 10) for n in range(320)), True)


if __name__ == "__main__":
    main()
