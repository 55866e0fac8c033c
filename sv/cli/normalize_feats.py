import os

import click
import numpy as np

from sv.cli.parsing import options_of
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.frontend.config import NORMALIZATIONS, FrontendConfig
from sv.frontend.deltas import rasta
from sv.frontend.normalize import moments, normalize, standardize
from sv.io.lists import read_map
from sv.io.objects import Value, as_matrix, load
from sv.io.specifiers import parse_input
from sv.io.tables import read_entries


def _speaker_moments(run: Run, source: str, utt2spk: str) -> dict[str, np.ndarray]:
    """For each utterance, the moments of all its speaker's frames."""
    parsed, speakers = parse_input(source), read_map(utt2spk, "utterance speaker")
    name = str(parsed.ark or parsed.scp)
    if name == "-" or (os.path.exists(name) and not os.path.isfile(name)):
        raise SvError("--utt2spk reads the features twice, so they cannot come from a pipe")
    totals: dict[str, np.ndarray] = {}
    for key, own in run.map(lambda key, value: moments(as_matrix(value)), read_entries(source), noun="measured"):
        if key not in speakers:
            raise SvError(f"{utt2spk}: has no entry for the key {key}")
        total = totals.setdefault(speakers[key], np.zeros_like(own))
        if total.shape != own.shape:
            raise SvError(
                f"{source}, key {key}: has dimension {own.shape[1]}, but its speaker's others have {total.shape[1]}"
            )
        total += own
    return {key: totals[speaker] for key, speaker in speakers.items() if speaker in totals}


@stage("normalize-feats --method=mean-var --utt2spk=data/utt2spk scp:feats.scp ark:normalized.ark")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="OUT")
@click.option(
    "--method", type=click.Choice([*NORMALIZATIONS[1:], "rasta"], False), default="mean", help="What to remove."
)
@click.option("--utt2spk", metavar="FILE", help="Take mean and mean-var over each speaker instead of each utterance.")
@click.option("--offset", metavar="VECTOR", help="Only subtract this vector, from estimate-channel.")
@options_of(FrontendConfig, "config", only=("norm_window",))
def command(
    run: Run, source: str, target: str, method: str, utt2spk: str | None, offset: str | None, config: FrontendConfig
) -> None:
    """CMVN by utterance, speaker or sliding window; feature warping; RASTA."""
    if utt2spk and not method.startswith("mean"):
        raise SvError(f"--utt2spk goes with --method=mean or mean-var, not {method}")
    if offset and (utt2spk or method != "mean"):
        raise SvError("--offset takes the place of the mean, so it goes with no other --method or --utt2spk")
    vector = load(offset, np.ndarray).astype(np.float32) if offset else None
    writer, totals = run.table(target), _speaker_moments(run, source, utt2spk) if utt2spk else None

    def apply(key: str, value: Value) -> np.ndarray:
        if vector is not None:
            if vector.shape != as_matrix(value).shape[1:]:
                raise SvError(
                    f"the features have dimension {as_matrix(value).shape[1]}, but {offset} has {vector.size}"
                )
            return as_matrix(value) - vector
        if totals:
            return standardize(as_matrix(value), totals[key], variance=method == "mean-var")
        return rasta(as_matrix(value)) if method == "rasta" else normalize(as_matrix(value), method, config.norm_window)

    for key, features in run.map(apply, read_entries(source)):
        writer.write(key, features)
