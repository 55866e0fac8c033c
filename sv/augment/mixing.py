"""Adding one noise at one SNR to the utterances of a table, in the first paper's two ways."""

from functools import cache, lru_cache

import numpy as np

from sv.compensation.levels import active_power, unit_spectrum
from sv.errors import blame
from sv.frontend.config import FrontendConfig
from sv.frontend.spectrum import mel_energies
from sv.io.audio import Audio
from sv.io.side_recordings import HELD_RECORDINGS, SideRecordings
from sv.native.random import derive_seed
from sv.noise import sources
from sv.noise.mix import add_noise, noise_power, scale_spectrum

_framing = cache(FrontendConfig)


class Mixer:
    """Each utterance's noise is one of `recordings`, between the fractions `region`, or else `name`: white or pink.

    `speech` marks an utterance's speech frames. Where it is None, they are found by energy.
    """

    def __init__(
        self, name: str, recordings: SideRecordings | None, *, region: tuple[float, float], snr_db: float, seed: int
    ) -> None:
        self._name = name
        self._recordings = recordings
        self._region = region
        self._snr_db = snr_db
        self._seed = seed
        self._source = lru_cache(HELD_RECORDINGS)(self._make_source)
        self._shape = cache(self._measure_shape)

    def _choose(self, key: str) -> str:
        return self._recordings.draw(derive_seed(self._seed, "noise file", key)) if self._recordings else self._name

    def _make_source(self, name: str, rate: int) -> sources.NoiseSource:
        if not self._recordings:
            return sources.white if name == "white" else sources.pink(rate)
        samples = self._recordings.samples(name, rate)
        with blame(name):
            return sources.recorded(samples, self._region)

    def _measure_shape(self, name: str, config: FrontendConfig) -> np.ndarray:
        return unit_spectrum(self._source(name, round(config.sample_frequency)), config)

    def add_to_waveform(
        self, key: str, audio: Audio, speech: np.ndarray | None, pad_seconds: float = 0.0, *, rounded: bool = False
    ) -> Audio:
        """Return mono audio with the noise added (type B), and with noise alone for `pad_seconds` at each end.

        `rounded` says that the result will be stored in 16 bits.
        """
        name = self._choose(key)
        source = self._source(name, audio.rate)
        power = noise_power(active_power(audio.samples, _framing(audio.rate), speech), self._snr_db)
        seed = derive_seed(self._seed, "add-noise", key)
        pad = round(pad_seconds * audio.rate)
        with blame(f"the noise {name}"):
            mixed = add_noise(audio.samples, source, power, seed=seed, pad=pad, rounded=rounded)
        return Audio(mixed, audio.rate)

    def add_to_spectrum(
        self, key: str, samples: np.ndarray, speech: np.ndarray | None, config: FrontendConfig
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (frames, bins) mel energies with the noise's mean spectrum added (type A), and that spectrum."""
        power = noise_power(active_power(samples, config, speech), self._snr_db)
        spectrum = scale_spectrum(self._shape(self._choose(key), config), power, use_power=config.use_power)
        mel, _ = mel_energies(samples, config, seed=derive_seed(self._seed, "extract-feats", key))
        return mel + spectrum, spectrum
