"""python -m benchmarks.ablation [VARIANT...]: the robust system with one part changed at a time.

By default it uses the development data alone: speechocean, with white, restaurant and dishes noise, or the rooms mic10
and mic20.
"""

import os
from dataclasses import replace
from multiprocessing import Pool

from sv.system.rooms import adapt_to_room

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import click
import numpy as np

from sv.augment.conditions import ROOM_SNRS, Conditions
from sv.augment.places import Place
from sv.embedding.settings import SupervectorSettings
from sv.evaluation.roc import Roc
from sv.io.audio import Audio
from sv.io.datadir import read_data
from sv.io.objects import load
from sv.io.rooms import read_rooms
from sv.native.random import derive_seed
from sv.noise import sources
from sv.room.reverberate import Reverberator, find_direct_path
from sv.studies import protocols
from sv.system.pieces import Recording, sample_pieces
from sv.system.train import train_robust

DATA = os.environ.get("SV_TEST_DATA", "")
SHIPPED = SupervectorSettings()
UNSEEN = "no enrolment speech in training"
VARIANTS = {
    "as shipped": SHIPPED,
    "no multi-condition copies": replace(SHIPPED, copies=0),
    "no damping": replace(SHIPPED, rank=1),
    "26-filter stream alone": replace(SHIPPED, streams=SHIPPED.streams[:1]),
    "no 64-filter stream": replace(SHIPPED, streams=SHIPPED.streams[::2]),
    "no low-band stream": replace(SHIPPED, streams=SHIPPED.streams[:2]),
    "log in place of the root": replace(SHIPPED, root=0.0),
    "no subtraction": replace(SHIPPED, alpha=0.0),
    "one noise estimate a recording": replace(SHIPPED, tracker_frames=10_000),
    "diagonal covariances": replace(SHIPPED, shrink=1e9),
    UNSEEN: SHIPPED,
}


def noisy(samples, noise, snr, key):
    """Return the samples with a noise at `snr` dB, from an offset that the key chooses."""
    return Place(16000, noise=noise, snr=snr)(samples, derive_seed(key))


def recorded(name):
    """Return one of the test data's noises as a source."""
    return sources.recorded(load(f"{DATA}/noise/{name}.flac", Audio).samples)


def prepare(data, audio, training, enrolment, conditions, settings):
    """Train a system on the keys `training`, and return it with each speaker's model from the keys `enrolment`."""
    pieces = sample_pieces((Recording(key, audio[key]) for key in training), conditions)
    system = train_robust(pieces, conditions, settings)
    groups = data.subset(enrolment).spk2utt
    return system, {
        speaker: system.model(sum(system.statistics(audio[key], key) for key in keys))
        for speaker, keys in groups.items()
    }


def eer(system, models, trials, tests):
    """Return the EER in percent on these trials, given each test's samples."""
    scores = {key: dict(zip(models, system.score(samples, models.values()))) for key, samples in tests.items()}
    values = np.array([scores[test][model] for model, test, _ in trials])
    labels = np.array([label for *_, label in trials])
    return 100 * Roc.of_trials(values, labels).eer


def in_noise(data, audio, name, settings, seed):
    """Return a variant's EERs on clean speech, in white noise and in recorded noise."""
    protocol = protocols.noise_protocol(data, seed)
    enrolment, tests = (protocol.sets[f"f/{role}"] + protocol.sets[f"m/{role}"] for role in ("enrol", "test"))
    training = protocol.sets["background"] + ([] if name == UNSEEN else enrolment)
    system, models = prepare(data, audio, training, enrolment, Conditions(seed=seed), settings)
    trials = protocol.trials["f"] + protocol.trials["m"]

    def mean_eer(*noises):
        return np.mean(
            [
                eer(system, models, trials, {key: noisy(audio[key], noise, snr, key) for key in tests})
                for noise in noises
                for snr in (5, 15)
            ]
        )

    return (
        eer(system, models, trials, {key: audio[key] for key in tests}),
        mean_eer(sources.white),
        mean_eer(recorded("restaurant"), recorded("dishes")),
    )


def in_rooms(data, audio, name, settings, seed):
    """Return a variant's mean EERs in two measured rooms, adapted and not."""
    protocol = protocols.reverb_protocol(data, seed)
    rooms = read_rooms(f"{DATA}/rooms/rooms.tsv")[1::2]
    dishes = recorded("dishes")
    minute = protocols.room_sample(
        data.subset(protocol.sets["all/train"]), {key: len(each) / 16000 for key, each in audio.items()}, seed
    ).utt2spk
    conditions = Conditions(16000, rooms[0].scene.size, rooms[0].t60, ROOM_SNRS, seed)
    system, models = prepare(
        data,
        audio,
        sorted(set(protocol.sets["all/train"]) - set(minute)),
        protocol.sets["all/enrol"],
        conditions,
        settings,
    )
    results = []
    for room in rooms:
        response = load(room.file, Audio).resampled(16000).samples
        reverberate = Reverberator(response, find_direct_path(response, 16000))
        tests, heard = (
            {key: noisy(reverberate(audio[key]), dishes, 30, key) for key in keys}
            for keys in (protocol.sets["all/test"], minute)
        )
        adapted = adapt_to_room(system, heard.values())
        results.append([eer(each, models, protocol.trials["all"], tests) for each in (adapted, system)])
    return np.mean(results, axis=0)


def run(name, seed, corpus):
    """Return one seed's row of the table for a variant."""
    data = read_data(f"{DATA}/speech/{corpus}")
    audio = {entry.key: entry.load().samples for entry in data.entries()}
    return [value for study in (in_noise, in_rooms) for value in study(data, audio, name, VARIANTS[name], seed)]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(VARIANTS)))
@click.option("--seeds", default=2)
@click.option("--corpus", default="speechocean")
def main(names, seeds, corpus):
    """Print the table for these VARIANTS, or for all."""
    print("| Variant | Clean | White | Recorded noise | Room, adapted | Room, unadapted |\n|---|---|---|---|---|---|")
    names = names or list(VARIANTS)
    with Pool() as pool:
        jobs = [[pool.apply_async(run, (name, seed, corpus)) for seed in range(seeds)] for name in names]
        for name, runs in zip(names, jobs):
            means = np.mean([job.get() for job in runs], axis=0)
            print(f"| {name} | " + " | ".join(f"{value:.2f}" for value in means) + " |", flush=True)


if __name__ == "__main__":
    main()
