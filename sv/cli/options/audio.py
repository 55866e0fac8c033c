"""The options of the stages that read or write waveforms, and their output."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sv.cli.parsing import Decorator, options_of, switch
from sv.cli.stage import Run
from sv.errors import SvError
from sv.io.audio import Audio, check_not_faded, encode_file, to_pcm16
from sv.io.recordings import RecordingInput
from sv.io.sources import is_single_file
from sv.io.specifiers import is_specifier

float_option = switch(
    "--float",
    "Write 32-bit float, which Kaldi cannot read. In 16 bits, audio that would clip is scaled down.",
    argument="as_float",
)


def resample_option(*, default: bool, working_rate: str) -> Decorator:
    """Add --resample, which lets a stage bring other audio to the rate that it works at."""
    return switch("--resample", f"Resample audio that is not at {working_rate}; otherwise refuse it.", default)


class Encoded(NamedTuple):
    """These are an entry's bytes, and whether its audio had to be scaled down so as not to clip."""

    data: bytes
    was_scaled: bool = False


class AudioWriter:
    """This writes audio to a table or, for one utterance, to a plain WAV or FLAC file."""

    def __init__(self, run: Run, target: str, as_float: bool, source: str = "-") -> None:
        self._run = run
        self._target = target
        self._as_float = as_float
        is_table = is_specifier(target) or (target == "-" and not is_single_file(source))
        self.table = run.table(target) if is_table else None
        self._written = False

    def encode(self, audio: Audio, original: Audio | None = None) -> Encoded:
        """Do the part of the work that a worker can. Give the `original` where the stage may have made it fainter."""
        if self._as_float:
            audio = Audio(audio.samples.astype(np.float32, copy=False), audio.rate)
            scaled = False
        else:
            if original:
                check_not_faded(audio, original)
            audio, scaled = to_pcm16(audio)
        return Encoded(self.table.encode(audio) if self.table else encode_file(audio, self._target), scaled)

    def write(self, key: str, encoded: Encoded) -> None:
        """Write what encode gave."""
        self._run.counts["scaled down to avoid clipping"] += encoded.was_scaled
        if self.table:
            return self.table.write(key, encoded.data)
        if self._written:
            raise SvError(
                f"{self._target}: a plain file holds one utterance; write several to ark:FILE, or with export-audio"
            )
        self._run.outputs.write(self._target, encoded.data)
        self._written = True


def recording_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add --channel and --resample. The command gets `audio_input`, a RecordingInput."""

    @options_of(RecordingInput, "audio_input", only=("channel",))
    @resample_option(default=True, working_rate="the working rate")
    @functools.wraps(function)
    def gather(*arguments: Any, audio_input: RecordingInput, resample: bool, **values: Any) -> Any:
        return function(*arguments, audio_input=RecordingInput(audio_input.channel, resample, resample), **values)

    return gather
