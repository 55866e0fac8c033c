"""Options that say in which conditions copies of speech are made."""

import functools
from collections.abc import Callable
from typing import Any

import click

from sv.augment.conditions import NOISE_SNRS, ROOM_SNRS, Conditions
from sv.cli.parsing import Decorator, Numbers, is_given, switch
from sv.cli.stage import seed_option
from sv.options import join_numbers


def condition_options(*, anywhere: bool) -> Decorator:
    """Add the options that make `conditions`. `anywhere` is that option's default where no room is given."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @click.option("--sample-frequency", default=Conditions.rate, help="The audio's rate, Hz.")
        @switch(
            "--anywhere",
            "Without --room: of every nine copies, pass six through random rooms, microphones and telephone bands, "
            "with fainter noise.",
            anywhere,
        )
        @click.option(
            "--room",
            type=Numbers(3),
            metavar="X,Y,Z",
            help="The rough size of the room that tests are heard in, metres.",
        )
        @click.option("--t60", default=0.0, help="Its rough reverberation time, seconds.")
        @click.option(
            "--snrs",
            type=Numbers(2),
            metavar="LOW,HIGH",
            help=f"The copies' SNRs, dB: {join_numbers(NOISE_SNRS)}, or in a room {join_numbers(ROOM_SNRS)}.",
        )
        @seed_option
        @functools.wraps(function)
        def gather(
            *arguments: Any, sample_frequency: int, anywhere: bool, room: Any, t60: float, snrs: Any, seed: int,
            **values: Any,
        ) -> Any:  # fmt: skip
            snrs = snrs or (ROOM_SNRS if room else NOISE_SNRS)
            anywhere = anywhere and (not room or is_given("anywhere"))
            conditions = Conditions(sample_frequency, room or (), t60, snrs, seed, anywhere)
            return function(*arguments, conditions=conditions, **values)

        return gather

    return decorate
