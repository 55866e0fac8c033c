"""CAM++ in sv against the same file in a script on sherpa-onnx."""

import os
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import ROOT, Race, shell
from benchmarks.vector_races import write
from sv.io.sources import read_source
from sv.io.vectors import read_vectors
from sv.system import load_speaker, save_speaker
from sv.system.base import Speaker

PEOPLE = 10_000
RECORDINGS = 80


def sherpa(action, arguments):
    """Return the command that runs the peer's script."""
    return f'python "{ROOT}/benchmarks/sherpa.py" {action} "$SV_MODEL_DIR/campplus.onnx" {arguments}'


def prepare_recordings():
    """Make recordings of 1.5 to 7 s, as days/N.wav. The first three are one person's, and last 7 s."""
    os.makedirs("days", exist_ok=True)
    entries = list(read_source(f"{os.environ['SV_TEST_DATA']}/speech/librispeech"))
    chosen = entries[:3] + entries[3 :: len(entries) // RECORDINGS][: RECORDINGS - 3]
    seconds = [7] * 3 + list(np.random.default_rng(0).uniform(1.5, 7, RECORDINGS - 3))
    for number, (entry, length) in enumerate(zip(chosen, seconds, strict=True)):
        audio = entry.load()
        soundfile.write(f"days/{number}.wav", np.int16(audio.samples[: int(length * audio.rate)]), audio.rate)
    Path("days.scp").write_text("".join(f"d{number} days/{number}.wav\n" for number in range(RECORDINGS)))


def prepare_gallery():
    """Make alice.spk, and the folder and table of her and others, whose weights are hers in a random order."""
    shell(f"""
        sv enrol --model=alice.spk campplus days/0.wav days/1.wav
        {sherpa("enrol", "alice.npy days/0.wav days/1.wav")}
    """)
    generator = np.random.default_rng(0)
    models = {"alice": load_speaker("alice.spk").model}
    for number in range(1, PEOPLE):
        signature, weights, traits = np.split(models["alice"], [3, 3 + 192])
        models[f"p{number}"] = np.concatenate([signature, generator.permutation(weights), traits])
    for name, model in models.items():
        save_speaker(f"people/{name}.spk", Speaker(model, 10.0))
    write("ark:people.ark", models.items())


def decisions():
    """Yield the races of verify and identify."""
    prepare_recordings()
    prepare_gallery()
    verify = "sv verify --model=alice.spk campplus days/2.wav"

    def first_words(expected):
        return lambda: [Path(name).read_text().split()[0] for name in ("ours", "theirs")] != expected

    peers = {"sherpa-onnx": sherpa("verify", "alice.npy days/2.wav >theirs")}
    yield Race("verify, 7 s", f"{verify} >ours", peers, first_words(["accept", "accept"]), target=3, patience=4)
    for name, gallery in (("an archive", "ark:people.ark"), ("a folder", "people")):
        ours = f"sv identify --models={gallery} campplus days/2.wav >ours"
        peers = {"sv's verify": f"{verify} >theirs"}
        work = f"identify among {PEOPLE:,} in {name}"
        yield Race(work, ours, peers, first_words(["alice", "accept"]), target=0.5, patience=4)


def embeddings():
    """Yield the races of extraction. The front ends differ, so only the mean cosine shows that the network is one."""

    def gap():
        ours = read_vectors("ark:ours").values
        theirs = np.load("theirs")
        return 1 - np.mean((ours * theirs).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1))

    prepare_recordings()
    for name, table in (("LibriSpeech", "days.scp"), ("the other corpora", "head.scp")):
        shell(f"head -n {RECORDINGS * 3 // 2} 1h/wav.scp >head.scp")
        ours = f"sv extract-embeddings campplus scp:{table} ark:ours"
        peers = {"sherpa-onnx": sherpa("embed", f"{table} theirs")}
        yield Race(f"extract-embeddings, six minutes of {name}", ours, peers, gap, 0.25, target=1.3, patience=5)
