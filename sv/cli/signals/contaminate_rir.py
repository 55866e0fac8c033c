from functools import lru_cache
from typing import Any

import click
import numpy as np

from sv import limits
from sv.cli.options.audio import AudioWriter, float_option, resample_option
from sv.cli.parsing import Numbers, Range, options_of, refuse_options, switch
from sv.cli.stage import Run, seed_option, stage
from sv.errors import SvError, blame
from sv.io.audio import FULL_SCALE, Audio, encode_file
from sv.io.audio_input import AudioInput
from sv.io.objects import Value
from sv.io.side_recordings import SideRecordings
from sv.io.sources import read_source
from sv.native.random import derive_seed
from sv.room.geometry import Radiation, Scene, displace
from sv.room.reverberate import Reverberator, find_direct_path
from sv.room.simulate import HIGH_PASS_HZ, simulate, simulate_absorption

_GEOMETRY = ("room", "source", "mic", "t60", "absorption", "walls", "order", "azimuth", "position_error")
_HELD_RESPONSES = 64


def _scene(values: dict[str, Any], radiation: Radiation, seed: int) -> Scene:
    if not all(values[name] for name in ("room", "source", "mic")) or (values["t60"] is None) == (
        values["absorption"] is None
    ):
        raise SvError("give --rir, or --room, --source and --mic with one of --t60 and --absorption")
    if values["walls"] and values["absorption"]:
        raise SvError("--walls goes with --t60; --absorption takes six values itself")
    scene = Scene(values["room"], values["source"], values["mic"], values["azimuth"], radiation)
    return (
        displace(scene, values["position_error"], derive_seed(seed, "contaminate-rir"))
        if values["position_error"]
        else scene
    )


@stage(
    "contaminate-rir --room=6,4,4 --source=3.5,2,1.7 --mic=0.1,2,1.6 --t60=0.6 --order=8 scp:wav.scp ark:wet.ark",
    "contaminate-rir --rir=measured.wav --resample dry.wav wet.wav",
)
@click.argument("speech", metavar="[IN", required=False)
@click.argument("target", metavar="OUT]", required=False)
@click.option("--rir", metavar="AUDIO|FOLDER", help="A measured response. Each utterance draws one of a folder's.")
@click.option("--rir-channel", type=click.IntRange(-1), default=-1, help="Its channel; -1 expects mono.")
@resample_option
@click.option("--room", type=Numbers(3), metavar="X,Y,Z", help="The room's sides, metres.")
@click.option("--source", type=Numbers(3), metavar="X,Y,Z", help="The talker's position, metres.")
@click.option("--mic", type=Numbers(3), metavar="X,Y,Z", help="The microphone's position, metres.")
@click.option(
    "--t60", type=float, help="The reverberation time that the full response measures, seconds; 0 is anechoic."
)
@click.option(
    "--walls", type=Numbers(6), help="With --t60: relative loss in dB of the walls x=0, x=X, y=0, y=Y, floor, ceiling."
)
@click.option(
    "--absorption", type=Numbers(1, 6), help="Instead of --t60: the energy that all walls absorb, or each, 0 to 1."
)
@click.option("--order", type=int, help="Most reflections in a path; the response is full without it.")
@click.option(
    "--azimuth", type=float, help="Where the talker faces, degrees from +x toward +y; omnidirectional without it."
)
@options_of(Radiation, "radiation")
@click.option(
    "--position-error",
    type=Range(0),
    help="Move the source and the microphone this far, each in a seeded direction, metres.",
)
@click.option("--high-pass", type=Range(0), default=HIGH_PASS_HZ, help="Cut-off for the reflections, Hz; 0 for none.")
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
    run: Run, speech: str | None, target: str | None, rir: str | None, write_rir: str | None,
    radiation: Radiation, audio_input: AudioInput, **values: Any,
) -> None:  # fmt: skip
    """Reverberate speech with a measured response, or one made by the image method."""
    if not target and (speech or not write_rir):
        raise SvError("give IN and OUT, or --write-rir alone")
    if rir:
        refuse_options([*_GEOMETRY, *vars(radiation), "high_pass"], "with --rir, which is a whole response")
    elif values["azimuth"] is None:
        refuse_options([name for name in vars(radiation) if name.startswith("pattern")], "without --azimuth")
    place = (
        SideRecordings(rir, values["rir_channel"], "--rir-channel", values["resample"], run.notes)
        if rir
        else _scene(values, radiation, values["seed"])
    )
    if write_rir and isinstance(place, SideRecordings) and len(place.paths) > 1:
        raise SvError(f"--write-rir writes one response, but {rir} holds {len(place.paths)}")
    rates: set[int] = set()

    def choose(key: str) -> str:
        return place.draw(derive_seed(values["seed"], "response", key)) if isinstance(place, SideRecordings) else ""

    @lru_cache(_HELD_RESPONSES)
    def response(path: str, rate: int) -> tuple[np.ndarray, int]:
        if isinstance(place, SideRecordings):
            samples = place.samples(path, rate) / np.float32(FULL_SCALE)
            with blame(path):
                return samples, find_direct_path(samples, rate)
        shared = {"order": values["order"], "high_pass": values["high_pass"]}
        if values["absorption"]:
            return simulate_absorption(place, values["absorption"], rate, **shared), place.direct_delay(rate)
        return simulate(place, values["t60"], rate, walls=values["walls"], **shared), place.direct_delay(rate)

    @lru_cache(_HELD_RESPONSES)
    def reverberator(path: str, rate: int) -> Reverberator:
        options = {name: values[name] for name in ("align", "keep_length", "keep_level")}
        return Reverberator(*response(path, rate), **options)

    if speech and target:
        writer = AudioWriter(run, target, values["as_float"], speech)

        def reverberate(key: str, value: Value) -> tuple[tuple[bytes, bool], int]:
            audio = audio_input.mono(value)
            wet = Audio(reverberator(choose(key), audio.rate)(audio.samples), audio.rate)
            return writer.encode(wet, None if values["keep_level"] else audio), audio.rate

        for key, (encoded, rate) in run.map(reverberate, read_source(speech)):
            writer.write(key, encoded)
            rates.add(rate)
    if write_rir:
        rate, *others = rates or [values["sample_frequency"]]
        if others:
            raise SvError("--write-rir writes one response, but the speech has several sample rates")
        taps, _ = response(choose(""), rate)
        run.outputs.write(write_rir, encode_file(Audio(taps * np.float32(FULL_SCALE), rate), write_rir))
        run.notes.append(f"a response of {len(taps) / rate:.3f} s")
