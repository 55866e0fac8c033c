"""Each system's scores on the trials across days. sv's come from its commands, which work in the current folder.

A system is trained on the background speakers, who are in no trial, unless its name or docstring says otherwise.
"""

import os
import shlex
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import kaldi_native_fbank
import numpy as np
import onnxruntime
import sherpa_onnx

from benchmarks.chapters import DATA, ENROLMENT_CUTS, RATE, TEST_SECONDS
from sv.io.audio import Audio, encode_wav
from sv.io.datadir import read_data
from sv.io.trial_lists import load_scores, read_trials
from tests.support import write

NETWORK = f"{DATA}/networks/campplus.onnx"
BACKGROUND = shlex.quote(f"{DATA}/speech/librispeech-background")
THREADS = f"--num-threads={os.cpu_count()}"
GMM_CONFIG = "--num-mel-bins=26 --num-ceps=19 --use-energy=false --delta-order=1 --vad=energy"  # the tutorial's
HEARD = "robust, trained on the enrolled"
KALDI_IVECTORS = "i-vectors and PLDA"
_LOCAL_SECONDS = 4.3  # of each of the 14 outsiders: a minute in all
_OUTSIDERS_TESTS = 12


def shell(script):
    """Run a script that must succeed."""
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True)


def write_audio(name, recordings):
    """Write samples by key as an archive."""
    write(f"ark:{name}", {key: Audio(samples, RATE) for key, samples in recordings.items()})


def stock():
    """Return CAM++ as its makers run it, with none of sv's code."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(NETWORK, options)
    framing = kaldi_native_fbank.FbankOptions()
    framing.frame_opts.dither = 0
    framing.mel_opts.num_bins = 80

    def embed(samples):
        bank = kaldi_native_fbank.OnlineFbank(framing)
        bank.accept_waveform(RATE, (samples / 32768).tolist())
        features = np.array([bank.get_frame(number) for number in range(bank.num_frames_ready)])
        return session.run(None, {session.get_inputs()[0].name: (features - features.mean(axis=0))[None]})[0][0]

    return embed


def sherpa():
    """Return CAM++ as sherpa-onnx runs it."""
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(sherpa_onnx.SpeakerEmbeddingExtractorConfig(NETWORK))

    def embed(samples):
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, samples / 32768)
        stream.input_finished()
        return np.array(extractor.compute(stream))

    return embed


def unit_vectors(embed, recordings):
    """Return each recording's vector at length 1."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return {
            key: vector / np.linalg.norm(vector)
            for key, vector in zip(recordings, pool.map(embed, recordings.values()))
        }


class Peer:
    """A peer scores by the cosine of a test with the mean of a speaker's unit vectors, which `embed` makes."""

    def __init__(self, protocol, embed):
        self._speakers = protocol.speakers
        self._embed = embed()

    def enrol(self, recordings):
        """Return the (speakers, size) models."""
        vectors = unit_vectors(self._embed, recordings)
        totals = np.array([sum(vectors[key] for key in keys) for keys in self._speakers.values()])
        return totals / np.linalg.norm(totals, axis=1, keepdims=True)

    def score(self, enrolled, tests, condition):
        """Return the (enrolments, speakers, tests) scores."""
        return np.array(enrolled) @ np.array(list(unit_vectors(self._embed, tests).values())).T


class Commands:
    """This system runs as commands.

    `train` is run once. `enrol` turns enrol.ark and spk2utt into the table enrolled.ark. `score` is followed by the
    trials and the scores; it reads models.ark, tests.ark and, to adapt, locals.ark.
    """

    def __init__(self, protocol, *, train="", enrol, score):
        self._protocol = protocol
        self._enrol = enrol
        self._score = score
        self._enrolments = 0
        shell(train)

    def enrol(self, recordings):
        """Return the speakers' keys, which are new each time, and the bytes of their table."""
        self._enrolments += 1
        groups = {f"{speaker}.{self._enrolments}": keys for speaker, keys in self._protocol.speakers.items()}
        Path("spk2utt").write_text("".join(f"{name} {' '.join(keys)}\n" for name, keys in groups.items()))
        write_audio("enrol.ark", recordings)
        shell(self._enrol)
        return list(groups), Path("enrolled.ark").read_bytes()

    def score(self, enrolled, tests, condition):
        """Return the (enrolments, speakers, tests) scores."""
        Path("models.ark").write_bytes(b"".join(dict.fromkeys(table for _, table in enrolled)))
        names = [name for own, _ in enrolled for name in own]
        distinct = list(dict.fromkeys(names))
        Path("trials").write_text("".join(f"{name} {key}\n" for name in distinct for key in tests))
        write_audio("tests.ark", tests)
        write_audio("locals.ark", condition(self._protocol.outsiders_speech(_LOCAL_SECONDS, 1)))
        shell(f"{self._score} trials scores")
        scores = load_scores("scores", read_trials("trials"))[0].reshape(len(distinct), -1)
        return scores[[distinct.index(name) for name in names]].reshape(len(enrolled), -1, len(tests))


def gmm_ubm(protocol):
    """Return the tutorial's GMM-UBM."""
    Path("mfcc.conf").write_text(GMM_CONFIG.replace(" ", "\n"))
    features = "sv extract-feats --config=mfcc.conf"
    return Commands(
        protocol,
        train=f"{features} {BACKGROUND} ark:- | sv train-ubm {THREADS} --num-gauss=256 ark:- ubm",
        enrol=f"{features} ark:enrol.ark ark:- | sv map-adapt --spk2utt=spk2utt ubm ark:- ark:enrolled.ark",
        score=f"{features} ark:tests.ark - | sv score ubm ark:models.ark -",
    )


def kaldi_ivectors(protocol):
    """Return Kaldi's voxceleb/v1 in sv's stages, trained on 3 s cuts of every speaker who is not in these trials."""
    length = TEST_SECONDS * RATE
    cuts = {}
    speakers = defaultdict(list)
    for data in (read_data(f"{DATA}/speech/librispeech-background"), protocol.data):
        for entry in data.entries():
            if (speaker := data.utt2spk[entry.key]) not in protocol.speakers:
                samples = entry.load().samples
                for start in range(0, len(samples) - length + 1, length):
                    cuts[f"{entry.key}-{start}"] = samples[start : start + length]
                    speakers[speaker].append(f"{entry.key}-{start}")
    write_audio("train.ark", cuts)
    Path("train.spk2utt").write_text("".join(f"{name} {' '.join(keys)}\n" for name, keys in speakers.items()))
    functions = f"""
        features() {{
          sv extract-feats --num-mel-bins=30 --num-ceps=24 --snip-edges=false --delta-order=2 --delta-window=3 \
            ark:$1.ark ark:raw.ark
          sv compute-vad --method=kaldi --vad-energy-threshold=5.5 ark:raw.ark ark:vad.ark
          sv normalize-feats --method=sliding --vad=ark:vad.ark ark:raw.ark ark:$1.feats
        }}
        ivectors() {{ features $1; sv extract-ivectors {THREADS} final.ie ark:$1.feats ark:$1.ivectors; }}
        reduced() {{ sv transform-vectors --transform=lda.mat --normalize-length ark:$1.ivectors ark:-; }}
    """
    return Commands(
        protocol,
        train=f"""{functions}
            features train
            sv train-ubm {THREADS} --num-gauss=256 ark:train.feats final.dubm
            sv train-full-ubm {THREADS} --remove-low-count-gaussians=false final.dubm ark:train.feats final.ubm
            sv train-extractor {THREADS} --ivector-dim=200 --num-iters=5 final.ubm ark:train.feats final.ie
            ivectors train
            sv train-transform --dim=100 --spk2utt=train.spk2utt ark:train.ivectors lda.mat
            reduced train | sv train-plda --spk2utt=train.spk2utt ark:- plda
        """,
        enrol=f"""{functions} ivectors enrol
            reduced enrol | sv transform-vectors --spk2utt=spk2utt ark:- ark:enrolled.ark""",
        score=f"""{functions} ivectors tests
            awk '!seen[$1]++ {{ print $1, {ENROLMENT_CUTS} }}' trials >counts
            reduced tests | sv score-embeddings --plda=plda --num-utts=ark:counts ark:models.ark ark:-""",
    )


def vector_system(protocol, system, *, training="", adapted=False):
    """Return one of sv's systems, which is first trained on the sources `training` if any are given."""
    adapt = f"sv adapt-room {THREADS} {system} ark:locals.ark adapted; " if adapted else ""
    return Commands(
        protocol,
        train=training and f"sv train-robust {THREADS} --output={system} {training}",
        enrol=f"sv enrol-robust {THREADS} --spk2utt=spk2utt {system} ark:enrol.ark ark:enrolled.ark",
        score=f"{adapt}sv score-robust {THREADS} {'adapted' if adapted else system} ark:models.ark ark:tests.ark",
    )


def trained_on_the_enrolled(protocol):
    """Return a robust system whose training also heard the enrolment speech."""
    genders = protocol.data.spk2gender
    for speaker, keys in protocol.speakers.items():
        os.makedirs(f"enrolled/e{speaker}", exist_ok=True)
        for key in keys:
            Path(f"enrolled/e{speaker}/{key}.wav").write_bytes(encode_wav(Audio(protocol.enrolment[key], RATE)))
    Path("enrolled/spk2gender").write_text("".join(f"e{each} {genders[each]}\n" for each in protocol.speakers))
    return vector_system(protocol, "heard.system", training=f"{BACKGROUND} enrolled")


def systems():
    """Map each system's name to a function that makes it for a protocol."""
    robust = partial(vector_system, system="robust.system", training=BACKGROUND)
    return {
        "campplus": partial(vector_system, system="campplus"),
        "campplus, adapted": partial(vector_system, system="campplus", adapted=True),
        "stock": partial(Peer, embed=stock),
        "sherpa-onnx": partial(Peer, embed=sherpa),
        "robust": robust,
        "robust, adapted": partial(robust, training="", adapted=True),  # the row above has trained it
        HEARD: trained_on_the_enrolled,
        "GMM-UBM": gmm_ubm,
        "ivector": partial(vector_system, system="ivector.system", training=f"--ivectors {BACKGROUND}"),
        KALDI_IVECTORS: kaldi_ivectors,
    }


def tests_of(name, protocol, condition):
    """Return a system's clean tests. Where training heard the enrolled, the strangers are the outsiders."""
    outsiders = protocol.outsiders_speech(condition.seconds, _OUTSIDERS_TESTS) if name == HEARD else {}
    return protocol.tests(condition.seconds) | outsiders


def score_conditions(name, system, protocol, conditions):
    """Map each condition's name to its (2, speakers, tests) scores: with clean enrolment, and with that in place."""
    clean = system.enrol(protocol.enrolment)
    scores = {}
    for condition in conditions:
        in_place = clean if condition.kind == "clean" else system.enrol(condition(protocol.enrolment))
        tests = condition(tests_of(name, protocol, condition))
        scores[condition.name] = system.score([clean, in_place], tests, condition)
    return scores
