"""Multi-condition copies of clean speech: synthetic noises, and a roughly known room or any room and channel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from sv import limits
from sv.augment.channels import TELEPHONE_RATE, telephone
from sv.augment.places import Place, random_band, random_colouring
from sv.compensation.levels import active_power
from sv.errors import SvError, blame, require_count, require_range
from sv.frontend.config import FrontendConfig
from sv.native.random import derive_seed
from sv.noise.mix import add_noise, noise_power
from sv.noise.rounding import LEAST_COLOURED_POWER
from sv.noise.synthetic import random_noise
from sv.room.decay import predict_t60
from sv.room.geometry import Point, Scene, check_size
from sv.room.images import render
from sv.room.reverberate import Reverberator
from sv.room.simulate import HIGH_PASS_HZ, full_duration
from sv.room.statistical import random_response

ORIGINAL = -1  # the number of the form that is no copy
_POOL = 48  # placements in a known room
_ANYWHERE_POOL = 256  # places of each kind
NOISE_SNRS = (0.0, 25.0)
ROOM_SNRS = (20.0, 45.0)
# By turns, the kinds of copy that prepare for any place, each with how many dB fainter its noise is.
_ANYWHERE = (
    ("dry", 0),
    ("room", 8),
    ("band", 40),
    ("room", 8),
    ("dry", 0),
    ("room", 8),
    ("colour", 12),
    ("band", 20),
    ("dry", 0),
)


@cache
def _pooled_place(kind: str, rate: int, seed: int, number: int) -> Place:
    """Return one of the noiseless places of a kind in _ANYWHERE."""
    generator = np.random.default_rng(derive_seed(seed, kind, number))
    if kind == "room":
        room = Reverberator(random_response(rate, generator), 0)
        return Place(rate, room, channel=random_colouring(rate, generator) if number % 2 else None)
    if kind == "band" and number % 3:  # most lines are digital, and leave nothing at all above 4 kHz
        return Place(rate, channel=partial(telephone, rate=rate, band=random_band(TELEPHONE_RATE, generator)))
    if kind == "dry":
        return Place(rate)
    return Place(rate, channel=(random_band if kind == "band" else random_colouring)(rate, generator))


@dataclass(frozen=True)
class Conditions:
    """Conditions say where the tests will be heard, so that copies of clean speech can be made to match.

    That is in a `room` of these sides in metres with a `t60` in seconds, or `anywhere`, or with neither, in noise
    alone. `rate` is in Hz. A copy's SNR is drawn between the two `snrs`, in dB; with `anywhere`, those through a room
    or a channel get a fainter noise than that.
    """

    rate: int = 16000
    room: Point = ()
    t60: float = 0.0
    snrs: tuple[float, ...] = NOISE_SNRS
    seed: int = 0
    anywhere: bool = False

    def __post_init__(self) -> None:
        require_count("the sample rate in Hz", self.rate, 8000, 48000)
        if bool(self.room) != bool(self.t60):
            raise SvError("--room and --t60 go together")
        if self.room and self.anywhere:
            raise SvError("give --room or --anywhere, not both")
        if self.room:
            check_size(self.room)
            require_range("--t60", self.t60, 0.01, limits.T60_SECONDS, "seconds")
        if len(self.snrs) != 2 or not -100 <= self.snrs[0] <= self.snrs[1] <= 200:
            raise SvError("--snrs must be a lowest and a highest SNR, from -100 to 200 dB")

    @cached_property
    def _framing(self) -> FrontendConfig:
        return FrontendConfig(sample_frequency=self.rate)

    @cached_property
    def _pool(self) -> list[Reverberator]:
        """Return random placements in the room. Its size and T60 are jittered too, as they are only roughly known."""
        generator = np.random.default_rng(derive_seed(self.seed, "room pool"))
        pool = list[Reverberator]()
        while self.room and len(pool) < _POOL:
            size = np.clip(self.room * generator.uniform(0.85, 1.15, 3), 0.1, limits.ROOM_METRES)
            source, mic = size * generator.uniform(0.15, 0.85, (2, 3))
            if np.linalg.norm(source - mic) > 0.1 * size.max():
                scene = Scene(tuple(size), tuple(source), tuple(mic), generator.uniform(0, 360))
                t60 = self.t60 * generator.uniform(0.6, 1.2)
                walls = np.full(6, np.exp(-predict_t60(scene.size, np.ones(6)) / t60))
                response = render(
                    scene, walls, self.rate, seconds=full_duration(scene, 0.7 * t60), high_pass=HIGH_PASS_HZ
                )
                pool.append(Reverberator(response, scene.direct_delay(self.rate)))
        return pool

    def copy(self, samples: np.ndarray, key: str, number: int, *, rounded: bool = False) -> np.ndarray:
        """Return one copy, which depends only on the seed, the key and the copy's number.

        `rounded` says that it will be stored in 16 bits. Its SNR is then no higher than those can hold.
        """
        seed = derive_seed(self.seed, "augment", key, number)
        generator = np.random.default_rng(seed)
        place = Place(self.rate)
        fainter_db = 0
        if self.anywhere:
            kind, fainter_db = _ANYWHERE[number % len(_ANYWHERE)]
            place = _pooled_place(kind, self.rate, self.seed, int(generator.integers(_ANYWHERE_POOL)))
        elif self._pool:
            place = Place(self.rate, self._pool[generator.integers(_POOL)])
        if place.room:
            samples = place.room(samples)
        speech_power = active_power(samples, self._framing)
        lowest_snr, highest_snr = self.snrs
        power = noise_power(speech_power, generator.uniform(lowest_snr, highest_snr) + fainter_db)
        if rounded:
            power = max(power, min(LEAST_COLOURED_POWER, noise_power(speech_power, lowest_snr)))
        with blame("the noise"):
            noisy = add_noise(samples, random_noise(number, self.rate, generator), power, seed=seed, rounded=rounded)
        return place.channel(noisy) if place.channel else noisy


@dataclass(frozen=True)
class Augmentation:
    """A system learns each recording in several forms: `copies` copies under `conditions`, and the original."""

    conditions: Conditions
    copies: int

    @property
    def numbers(self) -> range:
        """Return the forms' numbers. The ORIGINAL is left out in a room, where no test resembles it."""
        return range(0 if self.conditions.room and self.copies else ORIGINAL, self.copies)

    def form(self, samples: np.ndarray, key: str, number: int) -> np.ndarray:
        """Return the samples of one form."""
        return samples if number == ORIGINAL else self.conditions.copy(samples, key, number)

    def forms(self, samples: np.ndarray, key: str) -> Iterator[np.ndarray]:
        """Yield the samples of each form. The original is the very array that was given."""
        return (self.form(samples, key, number) for number in self.numbers)
