"""The front end's options, on the command line and in its config file."""

from collections.abc import Callable
from typing import Any

import click

from sv.cli.parsing import Decorator, KaldiCommand, options_of, switch, with_options
from sv.cli.stage import seed_option
from sv.embedding.frames import FrameExtractor
from sv.errors import blame
from sv.frontend.config import FrontendConfig
from sv.io.audio_input import AudioInput


def front_end_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of extract-feats, which are all that its config file may hold."""
    options = (
        click.option(
            "--output",
            type=click.Choice(["mfcc", "fbank", "mel"], False),
            default="mfcc",
            help="Cepstra, log mel energies, or linear ones.",
        ),
        click.option(
            "--vad",
            default="none",
            metavar="none|energy|snr|TABLE",
            help="Keep speech frames only: as compute-vad finds them, or as a table of 0/1 vectors marks them.",
        ),
        switch("--skip-silent", "Leave out and count utterances with no speech, instead of failing."),
        options_of(FrontendConfig, "config"),
        options_of(AudioInput, "audio_input"),
        seed_option,
    )
    return with_options(function, options)


def feat_config_option(required: bool = False) -> Decorator:
    """Add --feat-config, whose value is for read_feat_config."""
    return click.option(
        "--feat-config", metavar="FILE", required=required, help="The config file given to extract-feats."
    )


def read_feat_config(path: str | None, **defaults: object) -> FrameExtractor:
    """Return the front end that a config file describes. `defaults` hold where it is silent."""

    @click.command("extract-feats", KaldiCommand)
    @front_end_options
    def parser(
        config: FrontendConfig, audio_input: AudioInput, vad: str, seed: int, **others: object
    ) -> FrameExtractor:
        return FrameExtractor(config, audio_input, vad.lower(), seed)

    context = parser.make_context(parser.name, [f"--config={path}"] if path else [], default_map=defaults)
    with blame(path):
        return parser.invoke(context)
