import os
import threading
from pathlib import Path

import kaldi_native_io as peer
import numpy as np
import pytest

from sv.errors import SvError
from sv.io.audio import Audio
from sv.io.tables import Lookup
from tests.support import random_gmm, read, write


@pytest.fixture
def matrices(rng):
    return {
        f"utt-é{n}": rng.normal(0, 10.0 ** rng.integers(-3, 4), rng.integers(1, 30, 2)).astype("f4") for n in range(20)
    }


def assert_same(actual, expected, **tolerance):
    assert list(actual) == list(expected)
    for key, value in expected.items():
        np.testing.assert_allclose(actual[key], value, **tolerance or {"rtol": 0})


@pytest.mark.parametrize(
    "target, source",
    [
        ("ark:a", "ark,s,cs:a"),
        ("ark,t:a", "ark:a"),
        ("ark,scp:a,b", "scp:b"),
        ("ark,scp,t:a,b", "scp:cat b |"),
        ("ark:| gzip >a", "ark:gunzip <a |"),
    ],
)
def test_round_trips_and_the_peer_reads_ours(matrices, target, source):
    write(target, matrices)
    assert_same(read(source), matrices)
    with peer.SequentialFloatMatrixReader(source) as reader:
        assert_same({key: value.copy() for key, value in reader}, matrices)


@pytest.mark.parametrize("binary", ["ark", "ark,t"])
def test_every_kind_of_value_survives(rng, binary):
    gmm = random_gmm(rng, 3, 2)
    arrays = {
        "vector": np.float32([1.5, -2]),
        "double": np.array([[0.5], [4]]),
        "ints": np.int32([3, -4]),
        "none": np.zeros(0, "f4"),
    }
    write(f"{binary}:a", {"gmm": gmm} | arrays)
    found = read("ark:a")
    np.testing.assert_allclose(found.pop("gmm").means, gmm.means, rtol=1e-6)
    assert_same(found, arrays)


@pytest.mark.parametrize("method", ["kSpeechFeature", "kTwoByteAuto", "kOneByteAuto"])
def test_compressed_forms_decode_as_the_peer_does(matrices, method):
    with peer.CompressedMatrixWriter("ark:a") as writer:
        for key, value in matrices.items():
            writer.write(key, value, getattr(peer.CompressionMethod, method))
    with peer.SequentialFloatMatrixReader("ark:a") as reader:
        for (_, theirs), ours in zip(reader, read("ark:a").values()):
            np.testing.assert_allclose(ours, theirs, atol=1e-5 * abs(theirs).max())


def test_ranges(rng):
    matrix = rng.normal(size=(10, 4)).astype("f4")
    write("ark:a", {"k": matrix})
    Path("b").write_text("rows a:2[2:4]\nboth a:2[0:1,1:2]\ncolumns a:2[:,3:3]\nslack a:2[8:11]\n")
    assert_same(
        read("scp:b"), {"rows": matrix[2:5], "both": matrix[:2, 1:3], "columns": matrix[:, 3:], "slack": matrix[8:]}
    )
    Path("b").write_text("k a:2[2:40]\n")
    with pytest.raises(SvError, match="range 2:40"):
        read("scp:b")


@pytest.mark.parametrize("kind", ["binary", "text", "audio", "model"])
def test_every_cut_inside_an_entry_is_an_error(rng, kind):
    value = {"audio": Audio(np.arange(9, dtype="i2"), 8000), "model": random_gmm(rng, 2, 2)}.get(
        kind, np.ones((2, 2), "f4")
    )
    write("ark,t:a" if kind == "text" else "ark:a", {"key": value})
    whole = Path("a").read_bytes()
    for length in range(len(whole.rstrip(b" \n"))):
        Path("cut").write_bytes(whole[:length])
        with pytest.raises(SvError, match="cut"):
            read("ark:cut")


@pytest.mark.parametrize(
    "source, message",
    [
        ("ark:cat a a |", "twice"),
        ("ark:cat a; false |", "status 1"),
        ("ark:false | cat a |", "status 1"),
        ("ark:head -c 50 a; exit 3 |", "status 3"),
        ("ark:none", "none: cannot be read"),
        ("ark,p:a", "'p'"),
        ("a", "not a table"),
    ],
)
def test_bad_tables(matrices, source, message):
    write("ark:a", matrices)
    with pytest.raises(SvError, match=message):
        read(source)


def test_lookup_in_any_order(matrices):
    write("ark:a", matrices)
    lookup = Lookup("ark:cat a |")
    assert_same({key: lookup.take(key) for key in reversed(matrices)}, dict(reversed(matrices.items())))
    with pytest.raises(SvError, match="no entry for the key x"):
        lookup.take("x")


def test_fifos_and_links_are_written_through(matrices):
    os.mkfifo("fifo")
    os.symlink("real", "link")
    found = {}
    reader = threading.Thread(target=lambda: found.update(read("ark:fifo")))
    reader.start()
    write("ark:fifo", matrices)
    reader.join()
    write("ark:link", found)
    assert Path("fifo").is_fifo() and Path("link").is_symlink()
    assert_same(read("ark:real"), matrices)


def test_real_archives(real_data):
    folder = real_data / "formats/ark"
    for name, reader in (("feats", "FloatMatrix"), ("conf", "FloatVector"), ("ali", "Int32Vector")):
        for path in folder.glob(f"{name}*.ark"):
            with getattr(peer, f"Sequential{reader}Reader")(f"ark:{path}") as theirs:
                assert_same(read(f"ark:{path}"), {key: np.array(value) for key, value in theirs}, atol=1e-4)
