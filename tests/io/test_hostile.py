"""Damaged and oversized input ends in an SvError: no traceback, hang or huge allocation."""

import struct
from contextlib import suppress
from pathlib import Path

import kaldi_native_io as peer
import numpy as np
import pytest

from sv.errors import SvError
from sv.gmm.stats import accumulate
from sv.io.audio import Audio
from sv.io.datadir import read_data
from sv.io.specifiers import parse_input, parse_output
from sv.io.trial_lists import read_labelled_scores, read_scores, read_trials
from tests.support import bash, random_gmm, read, write

pytestmark = pytest.mark.filterwarnings("error")


def mutations(rng, data, count):
    pieces = [
        b"\xff\xff\xff\x7f",
        b"\0",
        b" ",
        b"\n",
        b"[",
        b"]",
        b"-",
        b"9" * 30,
        b",",
        b":",
        b'"',
        b"\xc3",
        b"1e99",
        b"\x1c",
    ]
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(len(changed) + 1)
            piece = pieces[rng.integers(len(pieces))] if rng.random() < 0.6 else rng.bytes(1)
            changed[at : at + rng.choice([0, len(piece), len(piece), 6])] = piece
        yield bytes(changed)


def survives(reader, rng, data, count=1500, path="fuzzed"):
    refusals = 0
    for changed in mutations(rng, data, count):
        Path(path).write_bytes(changed)
        refusals += 1
        with suppress(SvError):
            reader(path)
            refusals -= 1
    assert refusals


@pytest.mark.parametrize("form", ["ark", "ark,t"])
@pytest.mark.parametrize("kind", ["arrays", "model", "stats"])
def test_fuzzed_archives(rng, form, kind):
    gmm = random_gmm(rng, 2, 2)
    matrix = np.ones((2, 2), "f4")
    tables = {
        "arrays": {"a": matrix, "b": np.ones(2), "c": np.int32([1, 2])},
        "model": {"a": gmm},
        "stats": {"a": accumulate(gmm, matrix)},
    }
    write(f"{form}:seed", tables[kind])
    survives(lambda path: read(f"ark:{path}"), rng, Path("seed").read_bytes())


def test_fuzzed_audio_and_compressed_archives(rng):
    write("ark:seed", {"a": Audio(np.arange(4, dtype="i2"), 8000), "b": Audio(np.ones((2, 2), "f4"), 8000)})
    survives(lambda path: read(f"ark:{path}"), rng, Path("seed").read_bytes())
    with peer.CompressedMatrixWriter("ark:seed") as writer:
        for method in ("kSpeechFeature", "kTwoByteAuto", "kOneByteAuto"):
            writer.write(method[1], np.eye(2, dtype="f4"), getattr(peer.CompressionMethod, method))
    survives(lambda path: read(f"ark:{path}"), rng, Path("seed").read_bytes())


@pytest.mark.parametrize(
    "reader, text",
    [
        (read_trials, b"m a target\nm b nontarget\n"),
        (read_scores, b"m a 1.5\nm b -2e3\n"),
        (read_labelled_scores, b"1.5 target\n2 nontarget\n"),
    ],
)
def test_fuzzed_trials(rng, reader, text):
    survives(reader, rng, text)


def test_fuzzed_scripts_and_segments(rng):
    write("ark:a", {"k": np.ones((3, 3), "f4")})
    survives(lambda path: b"|" in Path(path).read_bytes() or read(f"scp:{path}"), rng, b"x a:2[0:1,1:2]\ny a:2\n")
    Path("wav.scp").write_text("r r.wav\n")
    survives(lambda path: read_data("."), rng, b"u r 0.5 1.5\nv r 0 -1 0\n", path="segments")


@pytest.mark.parametrize("parse", [parse_input, parse_output])
def test_fuzzed_specifiers(rng, parse):
    survives(lambda path: parse(Path(path).read_text(errors="surrogateescape")), rng, b"ark,t,scp:a,b", 500)


ROOM = "contaminate-rir --room=6,4,4 --source=1,1,1 --mic=2,2,2 --write-rir=out"


@pytest.mark.parametrize("content, command, message", [
    (b"k \0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 1000), "copy-table ark:in ark:out", "limit"),
    (b"k \0BFM " + struct.pack("<bibi", 4, 500_000, 4, 1000), "copy-table ark:in ark:out", "cut short"),
    (b"k RIFF\xf0\xff\xff\x7fWAVE", "copy-table ark:in ark:out", "cut short"),
    (b"", "copy-table ark:/dev/zero ark:out", "longer than"),
    (b"", "compute-eer <(yes | tr -d '\\n')", "longer than"),
    (b"", "train-ubm --num-gauss=1000000 ark:in out", "16384"),
    (b"", f"{ROOM} --t60=600", "10 seconds"),
    (b"", f"{ROOM} --t60=1 --order=100000", "1000"),
])  # fmt: skip
def test_limits_hold_under_a_cap_on_memory(content, command, message):
    Path("in").write_bytes(content)
    done = bash(f"ulimit -v 900000; sv {command}")
    assert done.returncode and message in done.stderr and done.stderr.count("\n") == 1
    assert not Path("out").exists()
