"""python -m fitting.ready_made SPEECH: fit campplus's thresholds, and write sv/system/ready_made.json.

SPEECH is LibriSpeech speakers who are in no trial, one folder each, with a spk2gender.
"""

import json
import os
from dataclasses import asdict

import click

from sv.augment.conditions import Conditions
from sv.embedding.network import load_network
from sv.io.recordings import RecordingInput
from sv.jobs.batch import Batch
from sv.system.loading import READY_MADE
from sv.system.pieces import read_recordings, sample_pieces
from sv.system.train import train_on_network

CREDIT = (
    "Fitted on speakers of LibriSpeech train-clean-100 (Panayotov, Chen, Povey and Khudanpur, ICASSP 2015; CC BY 4.0), "
    "with CAM++ from 3D-Speaker (Wang and others, Interspeech 2023; Apache-2.0)."
)


@click.command()
@click.argument("speech_folder")
def main(speech_folder):
    network = load_network("campplus")
    pieces = sample_pieces(read_recordings(Batch(), speech_folder, network.rate, RecordingInput()), Conditions())
    system = train_on_network(pieces, network, threads=os.cpu_count())
    shipped = {"campplus": {"credit": CREDIT, "calibration": asdict(system.calibration)}}
    READY_MADE.write_text(json.dumps(shipped, indent=2) + "\n")


if __name__ == "__main__":
    main()
