import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.recipes.support import AWKWARD, made, outcome, recipe, results, table, typeset
from tests.support import bash, wait_for

SMALL = ("timit-noise", "--snrs", "10", "--systems", "AC0 AC1 AC5")


@pytest.fixture(scope="module")
def undisturbed(voices, tmp_path_factory):
    work = tmp_path_factory.mktemp("undisturbed") / "work"
    recipe(SMALL[0], voices, *SMALL[1:], work=work)
    return outcome(work)


def test_every_noise_system_with_awkward_names(voices, rng):
    shutil.copytree(voices, AWKWARD)
    soundfile.write(f"{AWKWARD}.wav", rng.normal(0, 0.1, (90_000, 2)), 44100)
    options = ["--snrs=10", "--noise", f"{AWKWARD}.wav", "--gains=12", "--alpha=1 2", "--nj=2"]
    done = recipe("timit-noise", AWKWARD, *options, work=f"{AWKWARD} work")
    os.rename(f"{AWKWARD} work", "work")
    rows = results()
    condition = f"{AWKWARD}_10dB"
    assert {system for name, system, _ in rows if name == condition} == {
        "AC1",
        "AC2",
        "AC3",
        "AC4",
        "AC5",
        "AC5_power",
        "robust",
    }
    eers = {
        system: float(row["eer"])
        for (name, system, group), row in rows.items()
        if (name, group) == ("white_10dB", "all")
    }
    assert len(eers) == 5 and eers["ACV"] < eers["ACI"] > eers["ACIII"]
    assert list(rows["clean", "AC0", "f"]) == [
        "condition",
        "system",
        "group",
        "eer",
        "eer_low",
        "eer_high",
        "min_dcf",
        "targets",
        "nontargets",
    ]
    scored = bash('sv compute-eer --trials=work/trials "$1"', f"work/scores/{condition}/AC2")
    assert scored.stdout.strip() == rows[condition, "AC2", "all"]["eer"] and "24 target" in done.stdout
    page = Path("work/report.html").read_text()
    assert "<b>" not in page and "&lt;b&gt;" in page and "another corpus" in page and "TIMIT: 42.0" in page
    assert not re.search(r'(src|href)="(?!data:)', page) and len(
        list(Path("work/figures").glob("*.pdf"))
    ) == page.count("<img")
    assert "TIMIT, male: 41.0" in page and len(list(Path("work/figures").glob("det_*.png"))) == 5
    baselines = {row["condition"]: row["other_system"] for row in table("work/differences.tsv")}
    assert baselines == {"clean": "AC0", "white_10dB": "ACI", condition: "AC1"}
    thresholds = {row["system"]: row["threshold"] for row in table("work/measures.tsv")}
    assert (
        thresholds["AC0"] == thresholds["AC5"]
        and len({thresholds[name] for name in ("AC0", "AC5_power", "robust")}) == 3
    )
    assert "TIMIT: 42.0" in typeset("work/results.tex")
    assert Path("work/conf/subtraction.conf").read_text().count("mean EER") == 2
    assert not set(Path("work/dev/trials").read_text().split()[::3]) & set(Path("work/trials").read_text().split()[::3])


def test_both_room_studies_from_a_data_directory_at_8_khz(voices, rng):
    script = """sv make-data "$1" data; mkdir audio rooms
        while read -r key path; do echo "$key cat audio/$key.wav |"; done <data/wav.scp >commands
        sv copy-table --resample=8000 data ark:- | sv export-audio ark:- audio; mv commands data/wav.scp
        sv contaminate-rir --room=5,4,3 --source=1,1,1 --mic=3,2,1 --t60=0.3 \
            --sample-frequency=48000 --write-rir="rooms/$2.wav" """
    assert bash(script, voices, AWKWARD).returncode == 0
    Path("rooms/rooms.tsv").write_text(
        f"file\troom\tsource\tmic\tazimuth\tt60\n{AWKWARD}.wav\t5,4,3\t1,1,1\t3,2,1\t20\t0.3\n"
    )
    soundfile.write("noise.wav", rng.normal(0, 0.1, 9000), 8000)
    options = [
        "--t60s=0.3",
        "--rooms=rooms/rooms.tsv",
        "--noise=noise.wav",
        "--position-errors=0.5",
        "--systems=mismatch order_4 order_full_t60_0.2 match robust",
    ]
    recipe("apasci-reverb", "data", *options)
    assert {condition for condition, *_ in results()} == {
        "clean",
        "t60_0.3",
        "t60_0.3_moved_0.5",
        AWKWARD,
        f"{AWKWARD}_moved_0.5",
    }
    assert (
        len(list(Path("work/figures").glob("room_*.png"))) == 2
        and "APASCI, its room: 4.01" in Path("work/report.html").read_text()
    )
    assert all(row["misses"] for row in table("work/measures.tsv")) and "APASCI, its room" in typeset(
        "work/results.tex"
    )
    assert not made(recipe("apasci-reverb", "data", *options))
    Path("audio/synth000-00.wav").write_bytes(Path("audio/synth000-01.wav").read_bytes())
    assert "changed" in recipe("apasci-reverb", "data", *options, "--dry-run").stdout


def test_reruns_do_only_what_changed(voices, undisturbed):
    shutil.copytree(voices, "corpus")
    recipe(SMALL[0], "corpus", *SMALL[1:], "--nj=3")
    assert outcome("work") == undisturbed
    more = [*SMALL[1:], "--nj=3", "--snrs=10 20"]
    assert not [path for path in made(recipe(SMALL[0], "corpus", *more)) if "10dB" in path or "models" in path]
    test = Path("work/data/f/test/2/wav.scp").read_text().split()[1]
    soundfile.write(test, np.roll(soundfile.read(test, dtype="int16")[0], 77), 16000)
    again = [path for path in made(recipe(SMALL[0], "corpus", *more)) if path.startswith(("tmp", "models"))]
    assert again and all(path.startswith("tmp/f/") and path.endswith(".2") and "enrol" not in path for path in again)
    for _ in range(2):
        assert not made(recipe(SMALL[0], "corpus", *more, "--clean")) and not os.path.exists("work/tmp")


@pytest.mark.parametrize("seed", range(int(os.environ.get("SV_TEST_KILLS", 3))))
def test_a_killed_run_ends_as_an_undisturbed_one(voices, undisturbed, seed):
    """The moment is a seeded number of jobs in. Odd seeds kill the jobs too; even ones leave them running."""
    jobs = random.Random(seed).randrange(1, 39)  # the run has 39
    words = ["sv", "recipe", SMALL[0], "--corpus", voices, "--work=work", *SMALL[1:]]
    first = subprocess.Popen(words, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    wait_for(lambda: len(list(Path("work/log").glob("*"))) >= jobs)
    first.send_signal(signal.SIGSTOP)
    if seed % 2:
        bash("for job in $(pgrep -P $1); do pkill -KILL -s $job; done", first.pid)
    first.kill()
    assert first.wait() == -signal.SIGKILL
    recipe(SMALL[0], voices, *SMALL[1:])
    assert outcome("work") == undisturbed and not list(Path("work").rglob("*.sv-tmp"))


@pytest.mark.xdist_group("slurm")
def test_slurm_gives_the_local_results(voices, undisturbed, slurm):
    recipe(SMALL[0], voices, *SMALL[1:], "--nj=2", "--cmd=slurm --mem 500M", work=AWKWARD, env=slurm)
    assert outcome(AWKWARD) == undisturbed


def test_a_copied_recipe_with_a_runner_like_kaldis(voices, undisturbed):
    """As Kaldi's do, this runner joins its words into one line, has no pipefail, and passes on nothing but PATH."""
    Path("runner").write_text(
        "#!/bin/bash\nrange=${1#JOB=} log=$2; shift 2; line=$*\n"
        'for n in $(seq "${range%:*}" "${range#*:}"); do env -i PATH="$PATH" SV_CACHE_DIR="$SV_CACHE_DIR" '
        'bash -c "${line//JOB/$n}" &>"${log//JOB/$n}" || exit; done\n'
    )
    os.chmod("runner", 0o755)
    done = bash(
        'sv recipe --copy-to mine timit-noise && mine/run.sh --corpus "$@" --work work --cmd ./runner --max-jobs-run 2',
        voices,
        *SMALL[1:],
    )
    assert done.returncode == 0 and outcome("work") == undisturbed


@pytest.mark.parametrize(
    "options, message",
    [
        (["--snrs", "ten"], "ten is not a number"),
        (["--systems", "AC9"], "no system AC9"),
        (["--noise", "gone.wav"], "no gone.wav"),
        (["--bogus", "1"], "no option --bogus"),
        (["--snrs", "500"], "500 is not from -100 to 200 dB"),
        (["--open-set=yes"], "--open-set is yes, not true or false"),
        (["--baseline", "AC9"], "--baseline: AC9 is none of the systems"),
    ],
)
def test_bad_options(voices, options, message):
    done = bash('sv recipe timit-noise --work work --corpus "$@"', voices, *options)
    assert done.returncode and message in done.stderr and done.stderr.count("\n") == 1 and not os.listdir()


def eers_in(condition, work="work"):
    rows = results(work).values()
    return {row["system"]: float(row["eer"]) for row in rows if (row["condition"], row["group"]) == (condition, "all")}


def test_the_findings_in_noise_on_real_speech(real_data):
    recipe("timit-noise", real_data / "speech/an4", "--snrs=10", "--systems=ACI ACII ACV AC1 AC2 AC5 robust")
    eer = eers_in("white_10dB")
    assert eer["ACV"] < eer["ACII"] < eer["ACI"]
    assert eer["AC5"] < eer["AC2"] < eer["AC1"]
    assert eer["robust"] < eer["AC5"] / 2


def test_the_findings_in_a_room_on_real_speech(real_data):
    recipe("apasci-reverb", real_data / "speech/an4", "--t60s=0.6", "--systems=mismatch order_18 match robust")
    eer = eers_in("t60_0.6")
    gap = eer["mismatch"] - eer["match"]
    assert eer["mismatch"] - eer["order_18"] >= 0.6 * gap > 0
    assert eer["mismatch"] - eer["robust"] >= 0.8 * gap


def test_a_fault_in_the_corpus_leaves_no_old_results(voices):
    shutil.copytree(voices, "corpus")
    recipe("timit-noise", "corpus", "--systems=AC0")
    Path("corpus/spk2gender").write_text("synth000 x\n")
    for options, is_kept in ((["--snrs=ten"], True), (["--seed=1O"], True), (["--dry-run"], True), ([], False)):
        done = bash('sv recipe timit-noise --corpus corpus --work work --systems=AC0 "$@"', *options)
        assert done.returncode == 1 and done.stderr.count("\n") == 1
        assert {os.path.exists(f"work/{name}") for name in ("results.tsv", "results.txt", "report.html")} == {is_kept}


def test_a_copied_recipes_rate_holds_and_latin_1_names_reach_the_report(voices):
    name = os.fsdecode(b"=caf\xe9")
    shutil.copytree(voices, name)
    shutil.copy(voices / "synth000/00.wav", f"{name}.wav")
    script = """sv recipe --copy-to mine timit-noise; echo --sample_frequency=8000 >>mine/conf/mfcc.conf
        mine/run.sh --corpus "$1" --work work --snrs=10 --systems=AC1 --noise "$1.wav" "$2" &>said"""
    for option in ("--dry-run", "--seed=0"):
        assert bash(script, name, option).returncode == 0, Path("said").read_text(errors="replace")
    assert "8000 Hz" in bash("sv describe ark:work/tmp/f/test/wav.1").stdout
    assert b"\n'=caf\xe9_10dB\tAC1" in Path("work/results.tsv").read_bytes()
    assert "=caf\ufffd" in Path("work/report.html").read_text()


@pytest.mark.parametrize(
    "name, options, message",
    [
        ("timit-noise", "--noise a/hum.wav --noise b/hum.wav", "a/hum.wav and --noise b/hum.wav would both be"),
        ("timit-noise", "--noise silent.wav", "silent.wav: the noise is silent"),
        ("timit-noise", "--noise half.wav", "half.wav, in its second half: the noise is silent"),
        ("timit-noise", "--noise empty", "empty: holds no audio files"),
        ("apasci-reverb", "--t60s 0.005", "--t60s: "),
        ("apasci-reverb", "--corpus faulty", "key synth003-02: its first channel is silent"),
        ("robustness", "--corpus faulty --systems gmm", "is silent"),
        ("robustness", "--noise a/hum.wav --noise b/hum.wav", "would both be the condition hum_5dB"),
        ("robustness", "--noise mixed", "mixed/deep/silent.wav: the noise is silent"),
        ("robustness", "--rirs mixed", "mixed/deep/silent.wav: the response is silent"),
        ("robustness", "--rirs clean.wav", "the clean speech and --rirs"),
        ("robustness", "--noise white --snrs=", "--noise needs at least one of --snrs"),
        ("robustness", "--channels gsm", "gsm is not telephone"),
        ("robustness", "--channels 3400-300", "the band 3400-300 must rise"),
        ("robustness", "--durations 0", "--durations: 0 is not from"),
        ("robustness", "--snrs 5 --together", "--together needs two of these"),
        ("robustness", "--durations 1 --enrol-in-place", "--enrol-in-place needs a noise"),
        ("robustness", "--systems gnn", "--systems: gnn: is not a file, nor one of the networks"),
        ("robustness", "--systems=", "there is no system to run"),
        ("robustness", "--system mine=half.wav", "half.wav: is a recording"),
        ("robustness", "--scorer true", "--scorer: true is not NAME=COMMAND"),
        ("robustness", "--scorer gmm=true", "there are two systems called gmm"),
        ("robustness", "--scorer a/b=true", "the name a/b must"),
        ("robustness", "--enhancer x=./gone", "./gone is not a program"),
        ("robustness", "--enrolment a", "--enrolment has no effect without --trials"),
        ("robustness", "--trials all.trials", "gmm must be trained on 20 recordings or more, but only 0"),
    ],
)
def test_bad_inputs_are_refused_before_any_job(voices, rng, name, options, message):
    noise = rng.normal(0, 0.1, 8000)
    files = {"a/hum": noise, "b/hum": noise, "clean": noise, "mixed/a": noise, "half": np.append(noise, 0 * noise)}
    for path, samples in (files | {"silent": 0 * noise, "mixed/deep/silent": 0 * noise}).items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(f"{path}.wav", samples, 16000)
    os.mkdir("empty")
    shutil.copytree(voices, "faulty")
    shutil.copy("silent.wav", "faulty/synth003/02.wav")
    names = [str(path.relative_to(voices)) for path in sorted(voices.glob("*/*"))]
    Path("all.trials").write_text("".join(f"{int(a[:8] == b[:8])} {a} {b}\n" for a, b in zip(names, names[1:] + names)))
    own = ["--systems=gmm"] * (name == "robustness")
    done = bash('sv recipe "$@"', name, "--work=work", f"--corpus={voices}", *own, *options.split())
    assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1, done.stderr
    assert not os.path.exists("work")
