"""sv extract-feats: the front end."""

from dataclasses import replace

import click

from sv.cli.options.front_end import front_end_options
from sv.cli.parsing import is_given
from sv.cli.stage import Run, stage
from sv.embedding.frames import DETECTORS, FrameExtractor
from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.vad import NoSpeech
from sv.io.audio_input import AudioInput
from sv.io.objects import Value
from sv.io.sources import read_source
from sv.io.specifiers import is_specifier
from sv.io.tables import Lookup


@stage("extract-feats --config=conf/mfcc.conf --delta-order=1 --vad=energy scp:wav.scp ark:feats.ark")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@front_end_options
def command(
    run: Run,
    source: str,
    target: str,
    output: str,
    vad: str,
    skip_silent: bool,
    config: FrontendConfig,
    audio_input: AudioInput,
    seed: int,
) -> None:
    """Compute MFCC, log filter banks or mel energies, from audio or from mel energies.

    IN is a table, a data directory, a folder or one recording. A config file's --vad does not apply to --output=mel, so
    that one file serves both halves of a pipeline and deltas see every frame. From mel energies, --vad=energy goes by
    their sum, which is pre-emphasised; use compute-vad on the audio for exactly the audio's frames. As in Kaldi,
    --output=fbank has an energy column only if --use-energy=true is given.
    """
    if output == "mel" and "--vad" not in click.get_current_context().meta["typed"]:
        vad = "none"
    if output == "fbank" and not is_given("use_energy"):
        config = replace(config, use_energy=False)
    if vad.lower() not in DETECTORS and vad != "-" and not is_specifier(vad):
        raise SvError(f"--vad is {vad!r}, but must be {', '.join(DETECTORS)} or a table such as ark:vad.ark")
    method = vad.lower() if vad.lower() in DETECTORS else "none"
    writer = run.table(target)
    extractor = FrameExtractor(config, audio_input, method, seed)

    def extract(key: str, value: Value, given: Value | None) -> bytes | None:
        try:
            return writer.encode(extractor(key, value, given, output))
        except NoSpeech:
            if skip_silent:
                return None
            raise SvError("no frame holds speech (--skip-silent leaves such utterances out)") from None

    for key, features in run.map(extract, read_source(source), None if vad.lower() in DETECTORS else Lookup(vad)):
        if features:
            writer.write(key, features)
        else:
            run.counts["skipped as silent"] += 1
    if run.counts["skipped as silent"] == run.counts["utterances"]:
        raise SvError(f"{source}: no utterance holds speech")
