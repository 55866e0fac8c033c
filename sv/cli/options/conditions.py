"""Options that say in which conditions copies of speech are made."""

import functools
from collections.abc import Callable
from typing import Any

import click

from sv.augment.conditions import NOISE_SNRS, ROOM_SNRS, Conditions
from sv.cli.parsing import Numbers
from sv.cli.stage import seed_option


def _shown(numbers: tuple[float, ...]) -> str:
    return ",".join(f"{number:g}" for number in numbers)


def condition_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The command gets `conditions`."""

    @click.option("--sample-frequency", default=Conditions.rate, help="The audio's rate, Hz.")
    @click.option(
        "--room", type=Numbers(3), metavar="X,Y,Z", help="The rough size of the room that tests are heard in, metres."
    )
    @click.option("--t60", default=0.0, help="Its rough reverberation time, seconds.")
    @click.option(
        "--snrs",
        type=Numbers(2),
        metavar="LOW,HIGH",
        help=f"The copies' SNRs, dB: {_shown(NOISE_SNRS)}, or in a room {_shown(ROOM_SNRS)}.",
    )
    @seed_option
    @functools.wraps(function)
    def gather(
        *arguments: Any, sample_frequency: int, room: Any, t60: float, snrs: Any, seed: int, **values: Any
    ) -> Any:
        conditions = Conditions(sample_frequency, room or (), t60, snrs or (ROOM_SNRS if room else NOISE_SNRS), seed)
        return function(*arguments, conditions=conditions, **values)

    return gather
