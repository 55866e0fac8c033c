"""Options of the stages that take a SYSTEM, and that decide."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from sv.cli.options.front_end import read_feat_config
from sv.cli.parsing import Decorator, Range, is_given, options_of, refuse_options, with_options
from sv.embedding.network import FRONT_ENDS
from sv.io.recordings import RecordingInput
from sv.system.base import System
from sv.system.decisions import FALSE_ACCEPT_PERCENT
from sv.system.loading import load_system, load_ubm_system

system_argument = click.argument("system_name", metavar="SYSTEM")
front_end_option = click.option(
    "--front-end",
    type=click.Choice(list(FRONT_ENDS), case_sensitive=False),
    help="For an ONNX file with no metadata: whose network it is.",
)
_ubm_config_option = click.option(
    "--feat-config", metavar="FILE", help="For a UBM as the SYSTEM: the config file that extract-feats was given."
)


def threshold_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `false_accept` and `threshold`, each None unless given.

    If one is typed and the other is in a config file, the typed one wins.
    """

    @functools.wraps(command)
    def function(*arguments: Any, **values: Any) -> Any:
        typed = click.get_current_context().meta["typed"] & {"--threshold", "--false-accept"}
        if len(typed) == 1:
            values["false_accept" if "--threshold" in typed else "threshold"] = None
        return command(*arguments, **values)

    click.option("--threshold", type=Range(), metavar="SCORE", help="Instead: the lowest score accepted.")(function)
    return click.option(
        "--false-accept",
        type=Range(1e-9, 99.9),
        metavar="PERCENT",
        help=f"The share of strangers of the same sex who are accepted; {FALSE_ACCEPT_PERCENT:g} without it.",
    )(function)


def _open_system(
    name: str, front_end: str | None, feat_config: str | None, audio_input: RecordingInput, **ubm_options: Any
) -> tuple[System, RecordingInput]:
    """Return any SYSTEM, a UBM included, and how it takes audio. A UBM's config file has a say in that."""
    if not feat_config:
        refuse_options(ubm_options, "without a UBM and --feat-config")
        return load_system(name, front_end=front_end), audio_input
    refuse_options(["front_end"], "with --feat-config")
    frames = read_feat_config(feat_config, allow_downsample=True, allow_upsample=True)
    unset = {name: value for name, value in vars(frames.audio_input).items() if not is_given(name)}
    audio_input = replace(audio_input, **unset)
    system = load_ubm_system(name, frames.config, vad=frames.vad, seed=frames.seed)
    return replace(system, **ubm_options), audio_input


def system_options(**ubm_options: Decorator) -> Decorator:
    """Open the command's SYSTEM argument. The command gets `system`, and the `audio_input` that goes with it.

    `ubm_options` are the options that only a UBM takes, each under the name of the UbmSystem field that it sets.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def function(
            *arguments: Any, system_name: str, front_end: str | None, feat_config: str | None,
            audio_input: RecordingInput, **values: Any,
        ) -> Any:  # fmt: skip
            ubm_values = {name: values.pop(name) for name in ubm_options}
            system, audio_input = _open_system(system_name, front_end, feat_config, audio_input, **ubm_values)
            return command(*arguments, system=system, audio_input=audio_input, **values)

        options = [options_of(RecordingInput, "audio_input"), front_end_option, _ubm_config_option]
        return with_options(function, [*options, *ubm_options.values()])

    return decorate
