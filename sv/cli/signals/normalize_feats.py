"""sv normalize-feats: taking a channel's effect out of features."""

import click
import numpy as np

from sv.cli.parsing import options_of
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.frontend.config import NORMALIZATIONS, FrontendConfig
from sv.frontend.deltas import rasta
from sv.frontend.normalize import normalize, standardize
from sv.frontend.vad import check_speech
from sv.io.objects import Value, as_matrix, expect, load
from sv.io.tables import Lookup, read_entries
from sv.jobs.speakers import speaker_moments


@stage("normalize-feats --method=mean-var --utt2spk=data/utt2spk scp:feats.scp ark:normalized.ark")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="OUT")
@click.option(
    "--method", type=click.Choice([*NORMALIZATIONS[1:], "rasta"], False), default="mean", help="What to remove."
)
@click.option("--utt2spk", metavar="FILE", help="Take mean and mean-var over each speaker instead of each utterance.")
@click.option("--offset", metavar="VECTOR", help="Only subtract this vector, from estimate-channel.")
@click.option("--vad", metavar="TABLE", help="Afterwards keep only the frames that these 0/1 vectors mark.")
@options_of(FrontendConfig, "config", only=("norm_window",))
def command(
    run: Run, source: str, target: str, method: str, utt2spk: str | None, offset: str | None, vad: str | None,
    config: FrontendConfig,
) -> None:  # fmt: skip
    """Apply CMVN by utterance, speaker or sliding window, feature warping, or RASTA."""
    if utt2spk and not method.startswith("mean"):
        raise SvError(f"--utt2spk goes with --method=mean or mean-var, not {method}")
    if offset and (utt2spk or method != "mean"):
        raise SvError("--offset takes the place of the mean, so it goes with no other --method or --utt2spk")
    vector = load(offset, np.ndarray).astype(np.float32) if offset else None
    writer = run.table(target)
    totals = speaker_moments(run, source, utt2spk) if utt2spk else None

    def apply(key: str, features: np.ndarray) -> np.ndarray:
        if vector is not None:
            if vector.shape != features.shape[1:]:
                raise SvError(f"the features have dimension {features.shape[1]}, but {offset} has {vector.size}")
            return features - vector
        if totals:
            return standardize(features, totals[key], variance=method == "mean-var")
        return rasta(features) if method == "rasta" else normalize(features, method, config.norm_window)

    def apply_and_select(key: str, value: Value, speech: Value | None) -> np.ndarray:
        features = apply(key, as_matrix(value))
        return features if speech is None else features[check_speech(expect(speech, np.ndarray), len(features))]

    for key, features in run.map(apply_and_select, read_entries(source), Lookup(vad) if vad else None):
        writer.write(key, features)
