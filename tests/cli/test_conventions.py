"""What every stage promises: help, start-up, pipes, and outputs that are whole or absent."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sv.cli.main import STAGES
from sv.io.audio import Audio
from tests.support import ROOT, bash, read, wait_for, write


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_has_an_example_and_a_bare_name(sv, stage):
    assert stage in sv(stage, "--help").partition("Example:")[2]
    assert stage == "recipe" or (ROOT / "bin" / stage).read_text() == f'#!/bin/sh\nexec sv {stage} "$@"\n'


@pytest.mark.usefixtures("system")
@pytest.mark.parametrize(
    "command",
    [
        "extract-feats --vad=energy data ark:out",
        "add-noise --snr=5 data ark:out",
        "score ubm ark:models.ark ark:feats.ark trials out",
    ],
)
def test_short_stages_import_nothing_heavy(command):
    subprocess.run(["sv", *command.split()], check=True)
    log = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sv", *command.split()], capture_output=True, text=True
    ).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in imported and not imported & {"numba", "scipy", "matplotlib", "tqdm", "soundfile", "av"}


def test_help_leads_with_people_and_loads_no_network():
    done = bash("python -X importtime -m sv --help")
    assert re.findall(r"^  ([a-z-]+)  ", done.stdout, re.MULTILINE)[1:4] == ["enrol", "verify", "identify"]
    assert "make-protocol" not in done.stdout
    # The help imports every listed stage.
    assert "sv.embedding.network" in done.stderr and not re.search("onnxruntime|huggingface", done.stderr)


def test_a_pipeline_of_bare_names(voices):
    script = "PATH=$1/bin:$PATH; set -o pipefail; "
    script += 'add-noise --snr=9 - - <"$2" | extract-feats --output=mel - - | spec-sub - ark,t:-'
    done = bash(script, ROOT, voices / "synth000/00.wav")
    assert done.returncode == 0 and done.stdout.startswith("stdin  [\n") and done.stderr.count("\n") == 3


def test_a_failure_upstream_fails_the_stage_downstream(voices):
    Path("wav.scp").write_text("".join(f"u{n} {voices}/synth000/00.wav\n" for n in range(40)) + "z missing.wav\n")
    done = bash("sv extract-feats scp:wav.scp ark:- | sv copy-table ark:- ark:out")
    assert done.returncode and "missing.wav" in done.stderr and os.listdir() == ["wav.scp"]


def test_a_closed_pipe_is_quiet(voices):
    done = bash('sv extract-feats "$1" ark,t:- | head -n 1; echo "${PIPESTATUS[0]}"', voices)
    assert done.stdout.split()[-1] == "141" and not done.stderr


def test_a_full_disk(voices, refused):
    assert "/dev/full: cannot be written: No space left" in refused("extract-feats", voices, "ark:/dev/full")
    done = bash('ulimit -f 100; sv extract-feats "$1" ark,scp:out,out.scp', voices)
    assert done.returncode == 1 and "out: cannot be written" in done.stderr and not os.listdir()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_nothing(number):
    child = subprocess.Popen(
        ["sv", "copy-table", "ark:-", "ark:out"],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    wait_for(lambda: (os.listdir() and "read" in Path(f"/proc/{child.pid}/wchan").read_text()) or None)
    child.send_signal(number)
    assert child.wait() == 128 + number and not os.listdir()


@pytest.mark.parametrize(
    "source, target", [("ark:a", "ark:./a"), ("scp:b", "ark:a"), ("scp:b", "ark,scp:c,b"), ("ark:cat a |", "ark:a")]
)
def test_an_output_never_replaces_an_input(refused, source, target):
    write("ark,scp:a,b", {"k": np.ones((2, 2), "f4")})
    assert "both an input and an output" in refused("normalize-feats", source, target)


def test_keys_never_leave_the_folder_or_reach_a_shell(sv, speech):
    keys = ["../up", "/abs", "..", "$(touch${IFS}x)", "a|"]
    write("ark:a", dict.fromkeys(keys, Audio(speech, 16000)))
    sv("export-audio", "ark:a", "out")
    assert sorted(os.listdir()) == ["a", "out"] and len(os.listdir("out")) == 5
    sv("copy-table", "out", "ark:b")
    assert all((audio.samples == speech).all() for audio in read("ark:b").values())


@pytest.mark.parametrize(
    "text, message",
    [
        ("--vtln-map=ark:x", "Kaldi's option --vtln-map"),
        ("--num-cepz=3", "--num-cepz"),
        ("\nnum-ceps 3", "line 2"),
        ("--dither=lots", "line 1: --dither"),
    ],
)
def test_bad_config_lines(refused, text, message):
    Path("conf").write_text(text)
    assert message in refused("extract-feats", "--config=conf", "a.wav", "ark:out")


def test_the_command_line_beats_a_config_from_windows(sv, voices):
    Path("conf").write_bytes(b"\xef\xbb\xbf# note\r\n--NUM_CEPS = 5\r\n\r\n--delta-order\t1\r\n--use-energy=FALSE\r\n")
    sv("extract-feats", "--num-ceps=7", "--config=conf", voices / "synth000/00.wav", "ark:out")
    assert read("ark:out")["00"].shape[1] == 14


def test_a_source_outside_the_room(refused):
    assert "source at 7,1,1 is outside" in refused(
        "contaminate-rir", "--room=6,4,4", "--source=7,1,1", "--mic=1,1,1", "--t60=1", "a", "ark:b"
    )


def test_version_and_completion(sv):
    assert sv("--version").startswith("sv 0.")
    done = bash('_SV_COMPLETE=bash_complete COMP_WORDS="sv score --comp" COMP_CWORD=2 sv')
    assert done.stdout.split() == ["plain,--compensate"]


def test_workers_give_the_same_bytes_and_report_faults(sv, refused, voices):
    sv("make-data", voices, "data")
    for threads in (1, 3):
        sv("extract-feats", f"--num-threads={threads}", "data", f"ark:{threads}")
    assert Path("1").read_bytes() == Path("3").read_bytes()
    for location, message in (("gone.wav", "key z: gone.wav"), ("kill -KILL $PPID |", "worker process was killed")):
        Path("wav.scp").write_text(Path("data/wav.scp").read_text() + f"z {location}\n")
        assert message in refused("extract-feats", "--num-threads=2", "scp:wav.scp", "ark:out")


def test_a_misspelt_stage(refused):
    assert "did you mean enrol?" in refused("enroll", "campplus")
