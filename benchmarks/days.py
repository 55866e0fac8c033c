"""python -m benchmarks.days: error rates across recording days, for sv's systems and for the peers on the same network.

sv's rows come from its commands. Everything is trained or calibrated on the background speakers, who are in no trial.
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import kaldi_native_fbank
import numpy as np
import onnxruntime
import sherpa_onnx

from benchmarks.chapters import DATA, DEGRADED, RATE, Protocol
from sv.cli.options.front_end import read_feat_config
from sv.evaluation.bootstrap import SpeakerBootstrap, interval
from sv.evaluation.roc import Roc
from sv.io.audio import Audio
from sv.io.lists import format_rows
from sv.io.tables import read_table
from sv.io.trial_lists import load_scores, read_trials
from sv.io.trials import format_trials
from sv.studies.protocols import shuffled
from sv.system import load_system, load_ubm_system
from sv.system.enrolment import widest_split
from tests.support import write

NETWORK = f"{DATA}/networks/campplus.onnx"
BACKGROUND = f"{DATA}/speech/librispeech-background"
THREADS = f"--num-threads={os.cpu_count()}"
GMM_CONFIG = "--num-mel-bins=26 --num-ceps=19 --use-energy=false --delta-order=1 --vad=energy"  # the tutorial's
GALLERY = 20


def shell(script):
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True)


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
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(sherpa_onnx.SpeakerEmbeddingExtractorConfig(NETWORK))

    def embed(samples):
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, samples / 32768)
        stream.input_finished()
        return np.array(extractor.compute(stream))

    return embed


def unit_vectors(embed, recordings):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return {
            key: vector / np.linalg.norm(vector)
            for key, vector in zip(recordings, pool.map(embed, recordings.values()))
        }


def peer_scorer(embed, protocol):
    enrolled = unit_vectors(embed, protocol.enrolment)
    totals = {speaker: sum(enrolled[key] for key in keys) for speaker, keys in protocol.speakers.items()}
    models = {speaker: total / np.linalg.norm(total) for speaker, total in totals.items()}

    def score(tests):
        vectors = unit_vectors(embed, tests)
        return np.array([models[speaker] @ vectors[key] for speaker, key, _ in protocol.trials(tests)], np.float64)

    return score


def command_scorer(command):
    def score(tests):
        shell(f"{command} trials scores")
        return load_scores("scores", read_trials("trials"))[0]

    return score


def prepare(protocol):
    """Train and enrol every system, and return their scorers."""
    write("ark:enrol.ark", {key: Audio(samples, RATE) for key, samples in protocol.enrolment.items()})
    Path("spk2utt").write_text(format_rows({speaker: " ".join(keys) for speaker, keys in protocol.speakers.items()}))
    Path("mfcc.conf").write_text(GMM_CONFIG.replace(" ", "\n"))
    shell(f"""
        sv extract-feats --config=mfcc.conf '{BACKGROUND}' ark:- | sv train-ubm {THREADS} --num-gauss=256 ark:- ubm
        sv extract-feats --config=mfcc.conf ark:enrol.ark ark:- | sv map-adapt --spk2utt=spk2utt ubm ark:- ark:gmm.ark
        sv train-robust {THREADS} --output=robust '{BACKGROUND}'
        for system in robust campplus; do
          sv enrol-robust {THREADS} --spk2utt=spk2utt $system ark:enrol.ark ark:$system.ark
        done
    """)
    return {
        "GMM-UBM": command_scorer("sv extract-feats --config=mfcc.conf ark:tests.ark - | sv score ubm ark:gmm.ark -"),
        "robust": command_scorer(f"sv score-robust {THREADS} robust ark:robust.ark ark:tests.ark"),
        "sherpa-onnx": peer_scorer(sherpa(), protocol),
        "stock": peer_scorer(stock(), protocol),
        "campplus": command_scorer(f"sv score-robust {THREADS} campplus ark:campplus.ark ark:tests.ark"),
    }


class Column:
    """One condition's trials, with each system's scores, EER and resampled EERs in %."""

    def __init__(self, protocol, tests, scorers):
        trials = protocol.trials(tests)
        write("ark:tests.ark", {key: Audio(samples, RATE) for key, samples in tests.items()})
        Path("trials").write_text(format_trials(trials))
        numbers = {speaker: number for number, speaker in enumerate(protocol.speakers)}
        self.is_target = np.array([is_target for *_, is_target in trials])
        self.people = len(numbers)
        resamples = SpeakerBootstrap(
            np.array([numbers[speaker] for speaker, _, _ in trials]),
            np.array([numbers[protocol.data.utt2spk[key]] for _, key, _ in trials]),
            self.is_target,
            population=self.people,
        )
        scores = {name: score(tests) for name, score in scorers.items()}
        self.rocs = {name: Roc(each[self.is_target], each[~self.is_target]) for name, each in scores.items()}
        self.eers = {name: 100 * roc.eer for name, roc in self.rocs.items()}
        self.draws = {name: 100 * resamples.eers(each) for name, each in scores.items()}


def eer_row(title, columns):
    """Return the mean EERs over the columns, and then campplus's paired difference from stock."""
    eers = {name: np.mean([column.eers[name] for column in columns]) for name in columns[0].eers}
    draws = {name: np.mean([column.draws[name] for column in columns], axis=0) for name in eers}
    pairs = [(eers[name], draws[name]) for name in eers]
    pairs.append((eers["campplus"] - eers["stock"], draws["campplus"] - draws["stock"]))
    cells = ["{:.1f} [{:.1f}, {:.1f}]".format(value, *interval(each, columns[0].people)) for value, each in pairs]
    return f"| {title} | {' | '.join(cells)} |"


def print_identification(protocol):
    """Try ten random galleries on everybody's tests from other chapters."""
    system, everyone = load_system("campplus"), list(protocol.speakers)
    models = dict(read_table("ark:campplus.ark"))
    scores = np.array([system.score(test, map(models.get, everyone)) for test in protocol.other_chapters.values()])
    truth = np.array([everyone.index(protocol.data.utt2spk[key]) for key in protocol.other_chapters])
    named, right = [], []
    for seed in range(10):
        gallery = np.array([everyone.index(speaker) for speaker in shuffled(everyone, seed, "gallery")[:GALLERY]])
        is_named = scores[:, gallery].max(axis=1) >= system.calibration.threshold(1, GALLERY)
        is_enrolled = np.isin(truth, gallery)
        named += is_named[~is_enrolled].tolist()
        right += (is_named & (gallery[scores[:, gallery].argmax(axis=1)] == truth))[is_enrolled].tolist()
    print(
        f"\nidentify among {GALLERY}, 1% asked: {np.mean(named):.1%} of {len(named)} strangers' tests are named,",
        end=" ",
    )
    print(f"and {np.mean(right):.1%} of {len(right)} enrolled people's are named rightly.")


def print_voice_check(protocol):
    """Add to three recordings of one day a fourth: the same person's from another day, or a stranger's of their sex."""
    genders = protocol.data.spk2gender
    visitors = {protocol.data.utt2spk[key]: key for key in protocol.other_chapters}
    systems = {"campplus": load_system("campplus"), "robust": load_system("robust")}
    systems["GMM-UBM"] = load_ubm_system("ubm", read_feat_config("mfcc.conf").config, vad="energy")
    print("\n| enrol refuses | Own recording | Stranger's |\n|---|---|---|")
    for name, system in systems.items():
        fourths = {speaker: system.statistics(protocol.other_chapters[key], key) for speaker, key in visitors.items()}
        refusals = {True: [], False: []}
        for speaker, keys in protocol.speakers.items():
            three = [system.statistics(protocol.enrolment[key], key) for key in keys[:3]]
            for visitor, fourth in fourths.items():
                if genders[visitor] == genders[speaker]:
                    likeness = widest_split(system.likeness([*three, fourth]))[1]
                    refusals[visitor == speaker].append(likeness < system.lowest_likeness)
        print(f"| {name} | {' | '.join(f'{sum(each)} of {len(each)}' for each in refusals.values())} |")


@click.command()
@click.option("--work", default="exp/days")
def main(work):
    os.environ["SV_MODEL_DIR"] = os.path.dirname(NETWORK)
    os.makedirs(work, exist_ok=True)
    os.chdir(work)
    protocol = Protocol()
    scorers = prepare(protocol)
    columns = {name: Column(protocol, tests, scorers) for name, tests in protocol.columns()}
    for name in ("Same chapter", "Other chapters"):
        is_target = columns[name].is_target
        print(f"{name}: {len(protocol.speakers)} speakers, {is_target.sum()} / {(~is_target).sum()} trials")
    print(f"\n| EER, % | {' | '.join(scorers)} | campplus less stock |\n|{'---|' * (len(scorers) + 2)}")
    for name, column in columns.items():
        print(eer_row(name, [column]))
    print(eer_row("Mean of the last seven", [columns[name] for name in DEGRADED]))

    asked = [("campplus", 1), ("campplus", 0.1), ("robust", 1)]
    thresholds = [load_system(name).calibration.threshold(percent) for name, percent in asked]
    print(f"\n| Accepted / missed, % | {' | '.join(f'{name}, {percent}% asked' for name, percent in asked)} |")
    print(f"|{'---|' * (len(asked) + 1)}")
    for title, column in columns.items():
        rates = [column.rocs[name].rates(threshold) for (name, _), threshold in zip(asked, thresholds)]
        print(f"| {title} | {' | '.join(f'{100 * accepted:.2f} / {100 * missed:.1f}' for missed, accepted in rates)} |")
    print_identification(protocol)
    print_voice_check(protocol)


if __name__ == "__main__":
    main()
