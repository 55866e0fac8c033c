"""The front end against Kaldi's programs and kaldi-native-fbank."""

from pathlib import Path

import kaldi_native_fbank
import numpy as np

from benchmarks.gaps import arrays, largest_gap
from benchmarks.harness import FRONT_END, RATE, Race, exhaust
from sv.cli.options.front_end import read_feat_config
from sv.frontend.cepstrum import cepstral_matrix
from sv.frontend.config import FrontendConfig
from sv.frontend.features import extract_features
from sv.frontend.filters import analysis_window, mel_filters

_TOLERANCE = 1e-2
_COMPARED = 100  # recordings, in the race of library calls


def _exact_mfcc(samples, frame, config):
    """Return one frame's cepstra, computed in float64."""
    part = samples[frame * config.shift_samples :][: config.window_samples].astype(float)
    part -= part.mean()
    emphasised = part - config.preemphasis_coefficient * np.append(part[0], part[:-1])
    spectrum = np.fft.rfft(emphasised * analysis_window(config), config.fft_size)
    return cepstral_matrix(config) @ np.log(mel_filters(config) @ abs(spectrum[:-1]) ** 2)


def _gaps(source, config):
    """Yield sv's gaps from Kaldi. Kaldi's float32 FFT strays on frames of extreme range, so there float64 decides."""
    for samples, own, kaldis in zip(arrays(source), arrays("ark:ours"), arrays("ark:theirs"), strict=True):
        gaps = abs(own - kaldis).max(axis=1)
        strays = gaps > _TOLERANCE
        yield gaps[~strays].max()
        for frame in np.flatnonzero(strays):
            yield abs(own[frame, : config.num_ceps] - _exact_mfcc(samples, frame, config)).max()


def feature_race(name, source, options="", *, kaldi_source=None, target=None):
    """Return a race of MFCC with deltas. `kaldi_source` is for audio that Kaldi cannot read as `source` gives it."""
    Path("case.conf").write_text("\n".join(f"{FRONT_END} {options}".split()))
    config = read_feat_config("case.conf").config
    static = f"compute-mfcc-feats {FRONT_END} {options} '{kaldi_source or source}' ark:-"
    return Race(
        name,
        ours=f"sv extract-feats {FRONT_END} {options} --delta-order=1 '{source}' ark:ours",
        peers={"Kaldi": f"{static} | add-deltas --delta-order=1 ark:- ark:theirs"},
        difference=lambda: max(_gaps(source, config)),
        tolerance=_TOLERANCE,
        target=target,
        patience=2,
    )


def _library_race(recordings):
    config = FrontendConfig(dither=0)
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.dither = 0
    floats = [samples.astype(np.float32).data for samples in recordings]

    def ours(count=None):
        return (extract_features(samples, config) for samples in recordings[:count])

    def theirs(count=None):
        for samples in floats[:count]:
            online = kaldi_native_fbank.OnlineMfcc(options)
            online.accept_waveform(RATE, samples)
            online.input_finished()
            yield np.array([online.get_frame(frame) for frame in range(online.num_frames_ready)])

    return Race(
        "MFCC, library",
        ours=lambda: exhaust(ours()),
        peers={"kaldi-native-fbank": lambda: exhaust(theirs())},
        difference=lambda: largest_gap(ours(_COMPARED), theirs(_COMPARED)),
        tolerance=_TOLERANCE,
    )


def features(folder):
    """Yield the races of the usual front end, on a prepared folder."""
    yield feature_race("extract-feats with deltas", f"scp:{folder}/wav.scp", target=4)
    if folder == "1h":  # a library call has no start-up, so one size tells all
        yield _library_race(list(arrays(f"ark:{folder}/wav.ark")))
