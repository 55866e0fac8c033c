"""sv contaminate-rir: speech as it sounds in a measured or a simulated room."""

import click
import numpy as np

from sv import limits
from sv.augment.responses import Contaminator, MeasuredResponses, Responses
from sv.cli.options.audio import AudioWriter, Encoded, float_option, resample_option
from sv.cli.options.rooms import RoomChoice, room_options
from sv.cli.parsing import options_of, switch
from sv.cli.stage import Run, seed_option, stage
from sv.errors import SvError
from sv.io.audio import FULL_SCALE, Audio, encode_file
from sv.io.audio_input import AudioInput
from sv.io.objects import Value
from sv.io.side_recordings import SideRecordings
from sv.io.sources import read_source


def _write_response(run: Run, target: str, contaminator: Contaminator, rates: set[int]) -> None:
    rate, *others = rates
    if others:
        raise SvError("--write-rir writes one response, but the speech has several sample rates")
    taps = contaminator.response("", rate).taps
    run.outputs.write(target, encode_file(Audio(taps * np.float32(FULL_SCALE), rate), target))
    run.notes.append(f"a response of {len(taps) / rate:.3f} s")


@stage(
    "contaminate-rir --room=6,4,4 --source=3.5,2,1.7 --mic=0.1,2,1.6 --t60=0.6 --order=8 scp:wav.scp ark:wet.ark",
    "contaminate-rir --rir=measured.wav --resample dry.wav wet.wav",
)
@click.argument("speech", metavar="[IN", required=False)
@click.argument("target", metavar="OUT]", required=False)
@click.option("--rir", metavar="AUDIO|FOLDER", help="A measured response. Each utterance draws one of a folder's.")
@click.option("--rir-channel", type=click.IntRange(-1), default=-1, help="Its channel; -1 expects mono.")
@resample_option(default=False, working_rate="the speech's rate")
@room_options
@switch("--align", "Remove the direct path's delay.", True)
@switch("--keep-length", "Cut the output to the input's length.", True)
@switch("--keep-level", "Scale the output to the input's power.", True)
@click.option("--write-rir", metavar="FILE", help="The response, as float WAV; IN and OUT may then be left out.")
@click.option(
    "--sample-frequency",
    type=click.IntRange(1000, limits.SAMPLE_RATE),
    default=16000,
    help="Its rate when there is no IN, Hz.",
)
@float_option
@options_of(AudioInput, "audio_input", only=("channel",))
@seed_option
def command(
    run: Run, speech: str | None, target: str | None, rir: str | None, rir_channel: int, resample: bool,
    simulated: RoomChoice, align: bool, keep_length: bool, keep_level: bool, write_rir: str | None,
    sample_frequency: int, as_float: bool, audio_input: AudioInput, seed: int,
) -> None:  # fmt: skip
    """Reverberate speech with a measured response, or one made by the image method."""
    if not target and (speech or not write_rir):
        raise SvError("give IN and OUT, or --write-rir alone")
    responses: Responses
    if rir:
        simulated.refuse("with --rir, which is a whole response")
        recordings = SideRecordings(rir, rir_channel, "--rir-channel", resample, run.notes)
        if write_rir and len(recordings.paths) > 1:
            raise SvError(f"--write-rir writes one response, but {rir} holds {len(recordings.paths)}")
        responses = MeasuredResponses(recordings, seed)
    else:
        responses = simulated.response(seed)
    contaminator = Contaminator(responses, align=align, keep_length=keep_length, keep_level=keep_level)

    rates: set[int] = set()
    if speech and target:
        writer = AudioWriter(run, target, as_float, speech)

        def reverberate(key: str, value: Value) -> tuple[Encoded, int]:
            dry = audio_input.mono(value)
            return writer.encode(contaminator(key, dry), original=None if keep_level else dry), dry.rate

        for key, (encoded, rate) in run.map(reverberate, read_source(speech)):
            writer.write(key, encoded)
            rates.add(rate)
    if write_rir:
        _write_response(run, write_rir, contaminator, rates or {sample_frequency})
