"""Options for making and scoring speakers' GMMs."""

import click

from sv.cli.parsing import Range, switch
from sv.gmm.adapt import RELEVANCE

spk2utt_option = click.option(
    "--spk2utt", metavar="FILE", help="Each speaker's utterances; otherwise each utterance gets a model."
)
relevance_option = click.option("--relevance", type=Range(0), default=RELEVANCE, help="The prior's weight, in frames.")
top_option = click.option(
    "--top", type=click.IntRange(0), default=5, help="The UBM's best Gaussians to use in each frame; 0 for all."
)
any_parent_option = switch("--any-parent", "Also take models that were adapted from an adapted copy of UBM.")
