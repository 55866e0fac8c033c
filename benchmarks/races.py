"""Each stage against its peers. A function gives races, at the size of the prepared folder if it takes one."""

import itertools
import warnings
from pathlib import Path

import kaldi_native_fbank as knf
import numpy as np
import pyroomacoustics as pra
from scipy.signal import oaconvolve
from sklearn.metrics import roc_curve
from sklearn.mixture import GaussianMixture

from benchmarks.harness import FRONT_END, Race, prepare, shell
from sv.cli.options.front_end import read_feat_config
from sv.evaluation.roc import Roc
from sv.frontend.cepstrum import cepstral_matrix
from sv.frontend.config import FrontendConfig
from sv.frontend.features import extract_features
from sv.frontend.filters import analysis_window, mel_filters
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats
from sv.gmm.train import accumulate_all, update
from sv.io.objects import encode, load
from sv.io.tables import read_table
from sv.room.geometry import Scene
from sv.room.reverberate import Reverberator
from sv.room.simulate import fit_walls, simulate, simulate_absorption

SCENE = Scene((6, 4, 4), (3.5, 1.9, 1.7), (0.3, 2.2, 1.5))
PLAIN = "python -m benchmarks.plain"


def values(specifier):
    return (getattr(value, "samples", getattr(value, "means", value)) for _, value in read_table(specifier))


def largest_gap(ours, theirs, relative=False):
    return max(
        abs(a - 1.0 * b).max() / (abs(1.0 * b).max() if relative else 1) for a, b in zip(ours, theirs, strict=True)
    )


def table_gap(relative=False):
    return lambda: largest_gap(values("ark:ours"), values("ark:theirs"), relative)


def exact_mfcc(samples, frame, config):
    part = samples[frame * config.shift_samples :][: config.window_samples].astype(float)
    part -= part.mean()
    spectrum = np.fft.rfft((part - 0.97 * np.append(part[0], part[:-1])) * analysis_window(config), config.fft_size)
    return cepstral_matrix(config) @ np.log(mel_filters(config) @ abs(spectrum[:-1]) ** 2)


def feature_race(name, source, options="", kaldi_source=None, target=None):
    ours = f"sv extract-feats {FRONT_END} {options} --delta-order=1 '{source}' ark:ours"
    theirs = f"compute-mfcc-feats {FRONT_END} {options} '{kaldi_source or source}' ark:- | "
    theirs += "add-deltas --delta-order=1 ark:- ark:theirs"

    def gaps():
        """Kaldi's float32 FFT strays by more than 1e-2 on frames of extreme range; there, float64 decides."""
        config = read_feat_config("case.conf").config
        for audio, own, kaldis in zip(values(source), values("ark:ours"), values("ark:theirs"), strict=True):
            strays = abs(own - kaldis).max(axis=1) > 1e-2
            yield abs(own - kaldis)[~strays].max()
            for frame in np.flatnonzero(strays):
                yield abs(own[frame, : config.num_ceps] - exact_mfcc(audio, frame, config)).max()

    Path("case.conf").write_text("\n".join(f"{FRONT_END} {options}".split()))
    return Race(name, ours, {"Kaldi": theirs}, lambda: max(gaps()), 1e-2, target, patience=2)


def features(folder):
    yield feature_race("extract-feats with deltas", f"scp:{folder}/wav.scp", target=4)
    if folder != "1h":  # a library call has no start-up, so one size tells all
        return
    waves = list(values(f"ark:{folder}/wav.ark"))
    config = FrontendConfig(dither=0)
    options = knf.MfccOptions()
    options.frame_opts.dither = 0
    floats = [wave.astype(np.float32).data for wave in waves]

    def theirs(count=None):
        for wave in floats[:count]:
            online = knf.OnlineMfcc(options)
            online.accept_waveform(16000, wave)
            online.input_finished()
            yield np.array([online.get_frame(t) for t in range(online.num_frames_ready)])

    def ours(count=None):
        return (extract_features(wave, config) for wave in waves[:count])

    peers = {"kaldi-native-fbank": lambda: sum(map(len, theirs()))}
    yield Race("MFCC, library", lambda: sum(map(len, ours())), peers, lambda: largest_gap(ours(100), theirs(100)), 1e-2)


def stats_gap():
    ours = load("ours", Stats)
    theirs = load("theirs", Stats)
    return abs(ours.sums - theirs.sums).max() / abs(theirs.sums).max()


def em_race(name, source, count=256):
    return Race(
        name,
        f"sv acc-stats ubm{count} {source} ours",
        {"Kaldi": f"gmm-global-acc-stats ubm{count} {source} theirs"},
        stats_gap,
        1e-3,
    )


def em(folder):
    yield em_race("EM pass, 256 x 30", f"ark:{folder}/feats.ark")
    if folder != "1h":
        return
    frames = np.concatenate(list(values(f"ark:{folder}/feats.ark")))
    ubm = load("ubm256", DiagGmm)
    results = {}

    def theirs():
        """Its own E and M steps on float32, without fit's checks and its second E step; in pieces, to fit in memory."""
        peer = GaussianMixture(256, covariance_type="diag")
        counts = 0
        sums = 0
        for piece in np.array_split(frames, len(frames) // 20_000):
            peer.weights_ = ubm.weights
            peer.means_ = ubm.means
            peer.precisions_cholesky_ = ubm.variances**-0.5
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                peer._m_step(piece, peer._e_step(piece)[1])
            counts = counts + peer.weights_[:, None] * len(piece)
            sums = sums + peer.means_ * peer.weights_[:, None] * len(piece)
        results["theirs"] = sums / counts

    def ours():
        results["ours"] = update(accumulate_all(ubm, frames)).means

    yield Race(
        "EM pass, library", ours, {"scikit-learn": theirs}, lambda: abs(results["ours"] - results["theirs"]).max(), 1e-2
    )


def training(folder):
    """Kaldi's usual steps (initialise, preselect, four passes) against the fewest passes that equal it."""
    # Recordings may be repeated, so held-out speech is told by its file, not by its key.
    held = {line.split()[0] for line in Path(f"{folder}/wav.scp").read_text().splitlines() if line.endswith("7.wav")}
    rows = Path(f"{folder}/feats.scp").read_text().splitlines(keepends=True)
    for name, wanted in (("train", False), ("held", True)):
        Path(f"{name}.scp").write_text("".join(row for row in rows if (row.split()[0] in held) == wanted))
    frames = np.concatenate(list(values("scp:held.scp")))
    theirs = """
        gmm-global-init-from-feats --num-threads=1 --num-gauss=256 --num-gauss-init=128 --num-iters=20 \
          scp:train.scp theirs
        gmm-gselect --n=30 theirs scp:train.scp ark:gselect
        for pass in 1 2 3 4; do
          gmm-global-acc-stats --gselect=ark,s,cs:gselect theirs scp:train.scp acc
          gmm-global-est theirs acc theirs
        done"""

    def shortfall():
        ours, kaldis = (accumulate_all(load(name, DiagGmm), frames).mean_log_likelihood for name in ("ours", "theirs"))
        return max(kaldis - ours, 0)

    shell(theirs)
    for passes in itertools.count(1):
        shell(ours := f"sv train-ubm --num-gauss=256 --num-iters={passes} scp:train.scp ours")
        if not shortfall():
            yield Race(f"train-ubm, {passes} passes", ours, {"Kaldi": theirs}, shortfall)
            return


def adaptation(folder):
    source = f"ark:{folder}/feats.ark"
    theirs = f"gmm-global-acc-stats --update-flags=mw ubm256 {source} theirs"
    yield Race(
        "map-adapt",
        f"sv map-adapt --spk2utt={folder}/spk2utt ubm256 {source} ark:ours",
        {"Kaldi's statistics pass": theirs},
    )


def score_race(name, folder, count=256):
    source = f"ark:{folder}/feats.ark"
    theirs = f"""gmm-gselect --n=5 ubm{count} {source} ark:gselect
        for model in ubm{count} $(cut -d' ' -f2 models{count}.scp); do
          gmm-global-get-frame-likes --average=true --gselect=ark,s,cs:gselect $model {source} ark,t:-
        done >theirs"""

    def gap():
        """Kaldi takes unsorted Gaussians whose ends are four apart for a consecutive run, so this check sorts them."""
        with open("sorted", "w") as file:
            for line in shell("copy-gselect ark:gselect ark,t:-").splitlines():
                key, rest = line.split(None, 1)
                print(key, *(" ".join(sorted(row.split(), key=int)) + " ;" for row in rest.split(";")[:-1]), file=file)
        likes = "gmm-global-get-frame-likes --average=true --gselect=ark,s,cs:sorted {} " + f"{source} ark,t:-"
        models = f"ubm{count}", f"models{count}.ark:3"
        base, own = (np.array(shell(likes.format(model)).split()[1::2], float) for model in models)
        return np.quantile(abs(np.loadtxt("ours", usecols=2)[::50] - (own - base)), 0.999)

    return Race(
        name, f"sv score ubm{count} ark:models{count}.ark {source} {folder}/trials ours", {"Kaldi": theirs}, gap, 1e-3
    )


def scoring(folder):
    yield score_race("score, 50 models, top 5", folder)


def room():
    """pyroomacoustics needs an order; it gets the lowest that holds all but -60 dB of the full response's energy."""
    pra.constants.set("rir_hpf_enable", False)
    for t60 in (0.3, 0.6, 1.0):
        absorption = (1 - fit_walls(SCENE, t60, 16000)[0][0] ** 2,)

        def ours(order=None, absorption=absorption, high_pass=0):
            return simulate_absorption(SCENE, absorption, 16000, order=order, high_pass=high_pass)

        full = ours(300, high_pass=50)
        order = next(
            n
            for n in range(10, 300, 2)
            if np.sum((full - np.pad(cut := ours(n, high_pass=50), (0, len(full) - len(cut)))) ** 2)
            < 1e-6 * (full @ full)
        )

        def theirs(order=order, absorption=absorption):
            box = pra.ShoeBox(SCENE.size, fs=16000, materials=pra.Material(absorption[0]), max_order=order)
            box.add_source(SCENE.source).add_microphone(SCENE.mic).compute_rir()
            return box.rir[0][0][40:]

        def gap(order=order, ours=ours, theirs=theirs):
            return largest_gap(
                *([np.convolve(each[:4000], [1, 2, 1])] for each in (ours(order), theirs())), relative=True
            )

        yield Race(
            f"response, T60 {t60}, order {order}",
            lambda order=order, ours=ours: ours(order),
            {"pyroomacoustics": theirs},
            gap,
            1e-2,
        )
        yield Race(
            f"response, T60 {t60}, with the walls fitted",
            lambda t60=t60: simulate(SCENE, t60, 16000),
            {"pyroomacoustics": theirs},
            target=4,
        )


def reverberation(folder):
    """wav-reverberate takes one file a process, so it is also timed on the corpus joined into long files."""
    response = simulate(SCENE, 0.6, 16000)
    waves = list(values(f"ark:{folder}/wav.ark"))
    import soundfile

    soundfile.write("rir.wav", np.rint(response / abs(response).max() * 32000).astype(np.int16), 16000)
    with open("long.scp", "w") as script:
        for start in range(0, len(waves), 200):
            soundfile.write(f"long{start}.wav", np.concatenate(waves[start : start + 200]) // 4, 16000)
            script.write(f"l{start} long{start}.wav\n")
    for name, script in (("", f"{folder}/wav.scp"), (", ten-minute files", "long.scp")):
        theirs = f"""while read -r key file; do
              printf '%s ' $key
              wav-reverberate --print-args=false --shift-output=true --impulse-response=rir.wav $file -
            done <{script} >theirs"""

        def gap():
            pairs = itertools.islice(zip(values("ark:ours"), values("ark:theirs")), 50)
            return float(np.median([1 - np.corrcoef(*pair)[0, 1] for pair in pairs]))

        # The same alignment for both: Kaldi shifts to the largest peak.
        shell(f"sv contaminate-rir --rir=rir.wav scp:{script} ark:ours")
        yield Race(
            f"contaminate-rir{name}",
            f"sv contaminate-rir --rir=rir.wav scp:{script} ark:ours",
            {"Kaldi": theirs},
            gap,
            1e-3,
        )
    reverberate = Reverberator(response, 0, keep_level=False)
    floats = [wave.astype(np.float32) for wave in waves]

    def ours(count=None):
        return map(reverberate, floats[:count])

    def theirs(count=None):
        return (oaconvolve(wave, response)[: len(wave)] for wave in floats[:count])

    peers = {"oaconvolve": lambda: sum(map(len, theirs()))}
    yield Race(
        "convolution, library",
        lambda: sum(map(len, ours())),
        peers,
        lambda: largest_gap(ours(100), theirs(100), True),
        1e-4,
    )


def eer():
    for count in (1_000_000, 10_000_000):
        yield from eer_races(count)


def eer_races(count):
    rng = np.random.default_rng(0)
    labels = rng.random(count) < 0.05
    scores = np.round(rng.normal(3.0 * labels), 6)
    with open("labelled", "w") as file:
        file.writelines(
            f"{score:.6f} {'target' if label else 'nontarget'}\n"
            for score, label in zip(scores.tolist(), labels.tolist())
        )
    peers = {"Kaldi": "compute-eer labelled >theirs"}
    yield Race(
        f"compute-eer, {count:,} trials",
        "sv compute-eer labelled >ours",
        peers,
        lambda: abs(np.loadtxt("ours") - np.loadtxt("theirs")),
        100 / labels.sum() + 1e-3,
    )

    def theirs():
        false_alarm, hit, _ = roc_curve(labels, scores)
        return np.interp(0, false_alarm + hit - 1, false_alarm)

    def ours():
        return Roc(scores[labels], scores[~labels]).eer

    yield Race(f"EER, library, {count:,} trials", ours, {"scikit-learn": theirs}, lambda: abs(ours() - theirs()), 1e-9)


def noise(folder):
    def peers(stage):
        return {"plain NumPy": f"{PLAIN} {stage} {folder}"}

    yield Race("add-noise", f"sv add-noise --snr=10 ark:{folder}/wav.ark ark:ours", peers("add_noise"))
    yield Race("spec-sub", f"sv spec-sub ark:{folder}/mel.ark ark:ours", peers("spec_sub"), table_gap(True), 1e-3)
    Path("noise.vec").write_bytes(encode(100 * next(values(f"ark:{folder}/noise.ark"))))
    shell(f"sv map-adapt ubm256 ark:{folder}/feats.ark ark:{folder}/models.ark")
    ours = f"sv ame-adapt --feat-config=front.conf --noise=noise.vec ubm256 ark:{folder}/models.ark our.ubm ark:ours"
    yield Race("ame-adapt, a model an utterance", ours, peers("ame_adapt"), table_gap(), 1e-2)
    ours = f"sv score --compensate=ame --feat-config=front.conf --noise=ark:{folder}/noise.ark "
    ours += f"ubm64 ark:models64.ark ark:{folder}/feats.ark {folder}/trials ours"
    yield Race(
        "compensated score, 50 models of 64", ours, {"plain NumPy": f"{PLAIN} score {folder}"},
        lambda: np.quantile(abs(np.loadtxt("ours", usecols=2) - np.loadtxt("theirs", usecols=2)), 0.99), 1e-3,
    )  # fmt: skip


def start_up():
    prepare("1 utt")
    Path("labelled").write_text("1.5 target\n0.5 nontarget\n")
    Path("noise.vec").write_bytes(encode(next(values("ark:1utt/noise.ark"))))
    for command in (
        "extract-feats --config=front.conf --vad=energy scp:1utt/flac.scp ark:ours",
        "add-noise --snr=10 scp:1utt/wav.scp ark:ours",
        "spec-sub ark:1utt/mel.ark ark:ours",
        "contaminate-rir --room=6,4,4 --source=3,2,1.7 --mic=1,2.2,1.5 --t60=0.3 scp:1utt/wav.scp ark:ours",
        "train-ubm --num-gauss=2 ark:1utt/feats.ark ours",
        "map-adapt ubm256 ark:1utt/feats.ark ark:ours",
        "ame-adapt --feat-config=front.conf --noise=noise.vec ubm64 ark:models64.ark our.ubm ark:ours",
        "score ubm64 ark:models64.ark ark:1utt/feats.ark 1utt/trials ours",
        "compute-eer labelled",
    ):
        yield Race(command.split()[0], f"sv {command}", {"import numpy": "python -c 'import numpy'"})


def untuned(folder):
    import soundfile

    waves = np.concatenate(list(values("ark:1h/wav.ark")))
    soundfile.write("hour.wav", waves, 16000)
    Path("hour.scp").write_text("hour hour.wav\n")
    Path("short").mkdir(exist_ok=True)
    Path("short/wav.scp").write_text("hour hour.wav\n")
    Path("short/segments").write_text(
        "".join(f"s{n:05d} hour {n * 0.3:.1f} {n * 0.3 + 0.3:.1f}\n" for n in range(11_990))
    )
    shell("""sv copy-table --resample=8000 ark:1h/wav.ark ark:8k.ark; sv copy-table short ark:short.ark
        copy-feats --compress=true ark:1h/feats.ark ark:compressed.ark
        awk '{ print $1, "flac -dcs", $2, "|" }' 1h/flac.scp >piped.scp""")
    yield feature_race("extract-feats, 8 kHz", "ark:8k.ark", "--sample-frequency=8000", target=3)
    yield feature_race("extract-feats, 40 filters", "ark:1h/wav.ark", "--num-mel-bins=40 --num-ceps=40")
    yield feature_race("extract-feats, FLAC (Kaldi through flac)", "scp:1h/flac.scp", kaldi_source="scp:piped.scp")
    yield feature_race("extract-feats, from a pipe", "ark:cat 1h/wav.ark |")
    yield feature_race("extract-feats, 0.3 s files", "ark:short.ark", target=2)
    yield feature_race("extract-feats, one long file", "scp:hour.scp")
    yield em_race("EM pass, compressed archive", "ark:compressed.ark")
    for count in (64, 2048):
        yield em_race(f"EM pass, {count} Gaussians", f"ark:{folder}/feats.ark", count)
        yield score_race(f"score, {count} Gaussians", folder, count)
