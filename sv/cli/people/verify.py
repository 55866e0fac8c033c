import click

from sv.cli.options.front_end import feat_config_option, self_contained
from sv.cli.options.models import top_option
from sv.cli.parsing import Range, options_of
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.gmm.model import DiagGmm, ModelStack
from sv.gmm.score import Scorer
from sv.io.audio_input import AudioInput
from sv.io.objects import load
from sv.io.sources import read_source


@stage("verify --feat-config=mfcc.conf --threshold=0.3 --model=alice.gmm ubm.gmm caller.wav")
@click.argument("ubm_file", metavar="UBM")
@click.argument("source", metavar="AUDIO")
@click.option("--model", "model_file", metavar="FILE", required=True, help="The claimed speaker's model, from enrol.")
@click.option(
    "--threshold", type=Range(), required=True, help="The lowest score accepted; compute-eer --json gives one."
)
@feat_config_option(required=True)
@options_of(AudioInput, "audio_input")
@top_option
def command(
    run: Run,
    ubm_file: str,
    model_file: str,
    source: str,
    threshold: float,
    feat_config: str,
    audio_input: AudioInput,
    top: int,
) -> None:
    """Print `accept` or `reject`, the score and the key, for each recording.

    The exit status is 0 for either answer.
    """
    ubm, model, extract = load(ubm_file, DiagGmm), load(model_file, DiagGmm), self_contained(feat_config, audio_input)
    stack = ModelStack(ubm, 1)
    with blame(model_file):
        stack.put(0, model)
    scorer = Scorer(ubm, stack.models, top=top)
    scores = run.map(lambda key, value: scorer(extract(key, value))[0], read_source(source))
    run.outputs.write(
        "-", "".join(f"{'accept' if score >= threshold else 'reject'} {score:.6f} {key}\n" for key, score in scores)
    )
