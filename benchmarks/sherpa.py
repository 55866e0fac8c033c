"""What a user of sherpa-onnx would write: python benchmarks/sherpa.py enrol|verify|embed NETWORK ARGUMENT...

It imports nothing of sv's, and keeps sherpa-onnx's default of one thread.
"""

import sys

import numpy as np
import sherpa_onnx
import soundfile

_THRESHOLD = 0.5


def vector(extractor, path):
    """Return a recording's embedding."""
    samples, rate = soundfile.read(path, dtype="float32")
    stream = extractor.create_stream()
    stream.accept_waveform(rate, samples)
    stream.input_finished()
    return np.array(extractor.compute(stream))


def enrol(extractor, speaker_file, *recordings):
    """Store the mean vector of these recordings."""
    np.save(speaker_file, np.mean([vector(extractor, path) for path in recordings], axis=0))


def verify(extractor, speaker_file, recording):
    """Print whether a recording is of the stored speaker."""
    speaker = np.load(speaker_file)
    test = vector(extractor, recording)
    score = speaker @ test / np.linalg.norm(speaker) / np.linalg.norm(test)
    print("accept" if score >= _THRESHOLD else "reject", score)


def embed(extractor, wav_scp, target):
    """Store the vector of each recording in a script file."""
    with open(wav_scp) as rows, open(target, "wb") as output:
        np.save(output, [vector(extractor, row.split()[1]) for row in rows])


if __name__ == "__main__":
    action, network, *arguments = sys.argv[1:]
    opened = sherpa_onnx.SpeakerEmbeddingExtractor(sherpa_onnx.SpeakerEmbeddingExtractorConfig(network))
    {"enrol": enrol, "verify": verify, "embed": embed}[action](opened, *arguments)
