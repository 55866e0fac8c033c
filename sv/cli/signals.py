"""Audio input and output, as the stages that handle waveforms share them."""

from dataclasses import dataclass

import numpy as np

from sv import limits
from sv.cli.parsing import switch
from sv.cli.stage import Run
from sv.errors import SvError, blame
from sv.io.audio import Audio, encode_file, to_pcm16
from sv.io.objects import Value, expect, load
from sv.io.sources import is_single_file
from sv.io.specifiers import is_specifier
from sv.options import check_options, option

float_option = switch(
    "--float",
    "Write 32-bit float, which Kaldi cannot read. In 16 bits, audio that would clip is scaled down.",
    argument="as_float",
)
resample_option = switch("--resample", "Resample the recording to the speech's rate, where they differ.")


@dataclass(frozen=True)
class AudioInput:
    channel: int = option(-1, "Channel to use, from 0; -1 expects mono.", within=(-1, limits.CHANNELS))
    allow_downsample: bool = option(False, "Resample audio that is above --sample-frequency.")
    allow_upsample: bool = option(False, "Resample audio that is below --sample-frequency.")

    def __post_init__(self) -> None:
        check_options(self)

    def mono(self, value: Value) -> Audio:
        return expect(value, Audio).mono(self.channel)

    def samples(self, value: Value, rate: float, remedy: str = "") -> np.ndarray:
        audio = self.mono(value)
        direction, allowed = ("down", self.allow_downsample) if audio.rate > rate else ("up", self.allow_upsample)
        if audio.rate != rate and not allowed:
            remedy = remedy or f"change the front end's --sample-frequency, or give it --allow-{direction}sample"
            raise SvError(f"the sample rate is {audio.rate} Hz, but {rate:g} Hz is needed; {remedy}")
        return audio.resampled(round(rate)).samples


class SideRecording:
    """A noise or a response, brought to the speech's rate on request."""

    def __init__(self, run: Run, path: str, channel: int, option: str, resample: bool) -> None:
        self._run, self._path, self._resample = run, path, resample
        audio = load(path, Audio)
        with blame(path):
            self._audio = audio.mono(channel, option)
        if audio.channels > 1:
            run.notes.append(f"took channel {channel} of {path}")

    def at(self, rate: int) -> np.ndarray:
        if rate != self._audio.rate:
            if not self._resample:
                raise SvError(
                    f"the speech is at {rate} Hz, but {self._path} is at {self._audio.rate} Hz; give --resample"
                )
            self._run.notes.append(f"resampled {self._path} from {self._audio.rate} to {rate} Hz")
        return self._audio.resampled(rate).samples


class AudioWriter:
    """Writes to a table or, for one utterance, to a plain WAV or FLAC file."""

    def __init__(self, run: Run, target: str, as_float: bool, source: str = "-") -> None:
        self._run, self._target, self._as_float = run, target, as_float
        is_table = is_specifier(target) or (target == "-" and not is_single_file(source))
        self.table, self._written = run.table(target) if is_table else None, False

    def encode(self, audio: Audio) -> tuple[bytes, bool]:
        """The part of the work that a worker can do."""
        audio, scaled = (
            (Audio(audio.samples.astype(np.float32, copy=False), audio.rate), False)
            if self._as_float
            else to_pcm16(audio)
        )
        return self.table.encode(audio) if self.table else encode_file(audio, self._target), scaled

    def write(self, key: str, encoded: tuple[bytes, bool]) -> None:
        self._run.counts["scaled down to avoid clipping"] += encoded[1]
        if self.table:
            return self.table.write(key, encoded[0])
        if self._written:
            raise SvError(
                f"{self._target}: a plain file holds one utterance; write several to ark:FILE, or with export-audio"
            )
        self._run.outputs.write(self._target, encoded[0])
        self._written = True
