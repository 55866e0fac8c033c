"""sv ame-adapt: acoustic model enhancement for one known noise."""

from dataclasses import replace

import click
import numpy as np

from sv.cli.options.front_end import feat_config_option, read_feat_config
from sv.cli.options.models import any_parent_option
from sv.cli.parsing import options_of
from sv.cli.stage import Run, stage
from sv.compensation.ame import enhance
from sv.errors import blame
from sv.gmm.model import DiagGmm
from sv.gmm.stack import ModelCheck
from sv.io.objects import Value, encode, expect, load
from sv.io.tables import read_entries
from sv.noise.subtract import Subtraction


@stage("ame-adapt --feat-config=conf/mfcc.conf --noise=noise.vec ubm.gmm ark:models.ark ubm_ame.gmm ark:models_ame.ark")
@click.argument("ubm_file", metavar="UBM")
@click.argument("source", metavar="MODELS")
@click.argument("ubm_target", metavar="UBM_OUT")
@click.argument("target", metavar="MODELS_OUT")
@feat_config_option(required=True)
@click.option("--noise", metavar="VECTOR", required=True, help="The noise's linear mel energies, as one Kaldi vector.")
@any_parent_option
@options_of(Subtraction, "subtraction")
def command(
    run: Run,
    ubm_file: str,
    source: str,
    ubm_target: str,
    target: str,
    feat_config: str,
    noise: str,
    any_parent: bool,
    subtraction: Subtraction,
) -> None:
    """Enhance clean models for one noise and the spectral subtraction that the tests get."""
    config = read_feat_config(feat_config).config
    spectrum = load(noise, np.ndarray)
    ubm = load(ubm_file, DiagGmm)
    with blame(f"{ubm_file} with {feat_config} and {noise}"):
        enhanced = enhance(ubm, spectrum, config, subtraction)
    run.outputs.write(ubm_target, encode(enhanced))
    writer = run.table(target)
    check = ModelCheck(ubm, adapted=True, any_parent=any_parent)

    def enhance_model(key: str, value: Value) -> bytes:
        model = expect(value, DiagGmm)
        check(model)
        return writer.encode(replace(enhance(model, spectrum, config, subtraction), parent=enhanced.fingerprint))

    for key, encoded in run.map(enhance_model, read_entries(source), noun="models"):
        writer.write(key, encoded)
