"""sv estimate-channel: a channel's colour, from unlabelled speech."""

import click
import numpy as np

from sv.cli.options.front_end import feat_config_option, read_feat_config
from sv.cli.stage import Run, stage
from sv.compensation.channel import estimate_offset
from sv.compensation.domains import check_model
from sv.errors import blame
from sv.gmm.model import DiagGmm
from sv.io.objects import as_matrix, encode, load
from sv.io.tables import read_entries


@stage(
    "estimate-channel --feat-config=conf/mfcc.conf ubm.gmm ark:heard.ark room.vec",
    "normalize-feats --offset=room.vec ark:tests.ark ark:corrected.ark",
)
@click.argument("ubm_file", metavar="UBM")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="VECTOR")
@feat_config_option(required=True)
def command(run: Run, ubm_file: str, source: str, target: str, feat_config: str) -> None:
    """Estimate a channel's or room's colour, as the cepstral offset that best fits the UBM.

    FEATS is about a minute of unlabelled speech from several people; it is held in memory.
    """
    ubm = load(ubm_file, DiagGmm)
    config = read_feat_config(feat_config).config
    with blame(feat_config):
        check_model(config, ubm.dim)
    frames = [
        each for _, each in run.map(lambda key, value: ubm.check_features(as_matrix(value)), read_entries(source))
    ]
    run.outputs.write(target, encode(estimate_offset(ubm, np.concatenate(frames), config.static_dim), binary=False))
