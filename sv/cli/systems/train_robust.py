"""sv train-robust: a system of the user's own."""

from dataclasses import replace
from itertools import chain

import click

from sv.augment.conditions import Conditions
from sv.cli.options.audio import recording_options
from sv.cli.options.conditions import condition_options
from sv.cli.options.systems import front_end_option
from sv.cli.parsing import refuse_options, switch
from sv.cli.stage import Run, stage
from sv.embedding.network import load_network
from sv.errors import blame
from sv.io.recordings import RecordingInput
from sv.system.files import encode_system
from sv.system.pieces import read_recordings, sample_pieces
from sv.system.rehearsal import FEWEST_SPEAKERS, SPEAKER_SECONDS, known_speakers
from sv.system.train import train_on_network, train_robust
from sv.system.train_ivectors import train_on_ivectors


@stage(
    "train-robust --output=noise.system data/train data/enrol",
    "train-robust --room=6,4,3 --t60=0.6 --output=room.system data/train",
    "train-robust --network=campplus --output=ours.system data/train",
)
@click.argument("sources", metavar="AUDIO...", nargs=-1, required=True)
@click.option("--output", required=True, metavar="SYSTEM", help="Where the system goes.")
@click.option("--network", metavar="NAME_OR_FILE", help="Build on this network, and only calibrate it.")
@front_end_option
@switch("--ivectors", "Build on i-vectors, instead of supervectors.")
@switch("--calibrate", "Fit thresholds for --false-accept, which about doubles the time of training.", True)
@condition_options(anywhere=True)
@recording_options
def command(
    run: Run, sources: tuple[str, ...], output: str, network: str | None, front_end: str | None,
    ivectors: bool, calibrate: bool, conditions: Conditions, audio_input: RecordingInput,
) -> None:  # fmt: skip
    """Train a system of your own, on supervectors, i-vectors or a network.

    Each AUDIO is a table, a data directory, a folder or a recording, and may hold enrolment speech. At most 1,200
    pieces of up to 8 s are sampled. Folders and data directories tell their speakers. With 30 or more, the system
    learns how strangers score in any place, and gets thresholds for --false-accept.
    """
    if network:
        refuse_options(
            ["sample_frequency", "anywhere", "room", "t60", "snrs", "calibrate", "ivectors"], "with --network"
        )
    else:
        refuse_options(["front_end"], "without --network")
    extractor = load_network(network, front_end) if network else None
    if extractor:
        run.may_fork = extractor.may_fork
        conditions = replace(conditions, rate=extractor.rate)
    stream = run.outputs.open(output)
    recordings = chain.from_iterable(read_recordings(run, each, conditions.rate, audio_input) for each in sources)
    pieces = sample_pieces(recordings, conditions)
    with blame(" ".join(sources)):
        if extractor:
            system = train_on_network(pieces, extractor, seed=conditions.seed, threads=run.threads)
        else:
            train = train_on_ivectors if ivectors else train_robust
            system = train(pieces, conditions, threads=run.threads, with_thresholds=calibrate)
    stream.write(encode_system(system))
    run.counts["pieces sampled from them"] = len(pieces)
    if system.calibration:
        run.notes.append(f"calibrated on {system.calibration.speakers} speakers")
    elif calibrate:
        run.notes.append(
            f"not calibrated, which takes {FEWEST_SPEAKERS} labelled speakers with {SPEAKER_SECONDS} s of speech each, "
            f"and there are {len(known_speakers(pieces, conditions.rate))}: decisions need --threshold"
        )
