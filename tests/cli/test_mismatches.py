"""Files that do not belong together, or are not whole, are refused."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sv.gmm import lineage
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats, accumulate
from sv.io.bundles import decode_bundle, encode_bundle
from sv.io.objects import encode, load
from sv.system import files, load_system, save_system
from tests.support import ROOT, bash, random_gmm, read, scores_of, write

pytestmark = pytest.mark.usefixtures("system")
TESTS = ("ark:feats.ark", "trials")
AME = ("ame-adapt", "--feat-config=mfcc.conf", "--noise=noise.vec")
STORED = ROOT / "tests/system/stored"


def forget_parents(table):
    """Leave the models as Kaldi or release 0.1.0 writes them."""
    write(table, {key: replace(model, parent=b"") for key, model in read(table).items()})


def enhance(sv, level, name):
    Path("noise.vec").write_bytes(encode(np.full(23, level, "f4")))
    sv(*AME, "ubm", "ark:models.ark", f"{name}.ubm", f"ark:{name}.ark")


@pytest.fixture
def other(sv, system):
    sv("train-ubm", "--num-gauss=16", "--num-iters=4", "ark:feats.ark", "other")


def test_enhanced_models_need_the_ubm_that_was_enhanced_with_them(sv, refused):
    enhance(sv, 3e7, "loud")
    enhance(sv, 3e6, "faint")
    sv("copy-table", "ark:loud.ark", "ark,t:text.ark")
    for models in ("loud.ark", "text.ark"):
        sv("score", "loud.ubm", f"ark:{models}", *TESTS, "scores")
    pairs = [("ubm", "loud"), ("ubm", "text"), ("ubm", "faint"), ("loud.ubm", "models"), ("loud.ubm", "faint")]
    for ubm, models in pairs:
        for options in ([], ["--adapted"]):
            message = refused("score", *options, ubm, f"ark:{models}.ark", *TESTS, "out")
            assert f"{models}.ark, key synth000: the model comes from another UBM" in message
    assert "another UBM" in refused(*AME, "ubm", "ark:loud.ark", "twice.ubm", "ark:twice.ark")


@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.usefixtures("other")
def test_another_ubms_models_are_refused_with_any_option(sv, refused, tagged):
    enhance(sv, 3e7, "loud")
    sv("map-adapt", "--spk2utt=data/spk2utt", "--update-flags=mvw", "ubm", "ark:feats.ark", "ark:full.ark")
    if not tagged:
        forget_parents("ark:models.ark")
        forget_parents("ark:full.ark")
    for words in (["score"], ["score", "--adapted"]):
        message = refused(*words, "other", "ark:models.ark", *TESTS, "out")
        assert "another UBM" in message and "--adapted" not in message
    assert "another UBM" in refused(*AME, "other", "ark:models.ark", "out", "ark:out.ark")

    assert ("--adapted" in refused("score", "ubm", "ark:full.ark", *TESTS, "out")) == tagged
    sv("score", "--adapted", "ubm", "ark:full.ark", *TESTS, "scores")
    ubm = load("ubm", DiagGmm)
    Path("reordered").write_bytes(encode(DiagGmm(ubm.weights[::-1], ubm.means[::-1], ubm.variances[::-1])))
    assert "another UBM" in refused("score", "--adapted", "reordered", "ark:full.ark", *TESTS, "out")


def test_models_of_an_adapted_ubm_are_taken_on_request(sv, refused):
    write("ark:all", {"all": np.concatenate(list(read("ark:feats.ark").values())[::16])})
    sv("map-adapt", "ubm", "ark:all", "ark:women.ark")
    sv("copy-table", "ark:women.ark", "women")
    sv("map-adapt", "--spk2utt=data/spk2utt", "women", "ark:feats.ark", "ark:models.ark")
    refused("score", "ubm", "ark:models.ark", *TESTS, "out")
    assert len(scores_of(sv("score", "--any-parent", "ubm", "ark:models.ark", *TESTS, "-"))) == 256


def test_a_speaker_and_the_ubm_swapped(sv, refused, voices):
    sv("enrol", "--feat-config=mfcc.conf", "--model=enrolled", "ubm", voices / "synth000/00.wav")
    sv("copy-table", "enrolled", "bare")
    sv("copy-table", "scp:head -n 1 models.scp |", "from-table")
    verify = ["verify", "--feat-config=mfcc.conf", "--threshold=0"]
    for speaker in ("enrolled", "bare", "from-table"):
        assert sv(*verify, f"--model={speaker}", "ubm", voices / "synth000/01.wav").startswith("accept")
        assert "a speaker" in refused(*verify, "--model=ubm", speaker, voices / "synth000/01.wav")


@pytest.mark.parametrize("binary", ["true", "false"])
@pytest.mark.usefixtures("other")
def test_statistics_of_two_ubms_are_not_added(sv, refused, binary):
    for ubm in ("ubm", "other"):
        sv("acc-stats", f"--binary={binary}", ubm, "ark:feats.ark", f"{ubm}.acc")
    sv("sum-accs", f"--binary={binary}", "partial", "ubm.acc")
    for first in ("ubm.acc", "partial"):
        assert "other.acc: the statistics were accumulated with another UBM" in refused(
            "sum-accs", "sum", first, "other.acc"
        )


def test_a_forgotten_output_does_not_replace_a_shard(sv, refused):
    for job in range(1, 5):
        sv("acc-stats", "ubm", f"scp:sed -n {job}~4p feats.scp |", f"{job}.acc")
    assert "1.acc: is a shard's" in refused("sum-accs", "1.acc", "2.acc", "3.acc", "4.acc")
    for shards in (["3.acc"], ["1.acc", "2.acc"]):
        sv("sum-accs", "first", *shards)
    assert "first: is the sum of the other files" in refused("sum-accs", "out", "1.acc", "2.acc", "first")
    assert "ubm: is a model" in refused("sum-accs", "ubm", "1.acc")
    sv("sum-accs", "second", "3.acc", "4.acc")
    assert "first: is a shard's" in refused("sum-accs", "first", "second")


@pytest.mark.parametrize("binary", [True, False])
def test_nothing_follows_a_files_one_object(sv, refused, voices, binary):
    ubm = load("ubm", DiagGmm)
    values = {"stats": accumulate(ubm, ubm.means), "ubm": ubm, "matrix": ubm.means, "vector": np.int32([1, 0])}
    for value in values.values():
        Path("one").write_bytes(encode(value, binary) + b"\n")
        Path("two").write_bytes(2 * encode(value, binary))
        sv("describe", "one")
        assert "two: has more data after its first object" in refused("describe", "two")
    Path("1.acc").write_bytes(encode(values["stats"], binary))
    done = bash("cat 1.acc 1.acc | sv update-ubm --min-count=0.1 - out")
    assert done.returncode == 1 and "more data" in done.stderr and not Path("out").exists()
    sv("enrol", "--feat-config=mfcc.conf", "--model=spk", "ubm", voices / "synth000/00.wav")
    enrolled = Path("spk").read_bytes()
    for damaged in (2 * enrolled, enrolled[:300] + bytes([enrolled[300] ^ 1]) + enrolled[301:]):
        Path("spk").write_bytes(damaged)
        assert "damaged" in refused("copy-table", "spk", "out")


@pytest.mark.parametrize("count", [1, 7, 8, 19, 64])
def test_a_tag_moves_no_number_by_more_than_rounding(rng, count):
    ubm = random_gmm(rng, count, 3)
    plain, tagged = (encode(replace(ubm, parent=parent), binary=False) for parent in (b"", b"abc"))
    assert plain.partition(b"<WEIGHTS>")[2] == tagged.partition(b"<WEIGHTS>")[2]
    np.testing.assert_allclose(np.float64(tagged.split()[3 : 3 + count]), ubm.constants(), rtol=2e-5)
    Path("gmm").write_bytes(tagged)
    assert load("gmm", DiagGmm).parent == (b"abc" if count >= 8 else b"")
    stats = accumulate(ubm, rng.normal(20, 2, (99, 3)))
    Path("stats").write_bytes(encode(stats))
    np.testing.assert_allclose(load("stats", Stats).squares, stats.squares, rtol=1e-9)
    assert load("stats", Stats).ubm == ubm.fingerprint


def test_a_fingerprint_survives_rounding_and_tells_near_models_apart(rng):
    for _ in range(200):
        ubm = random_gmm(rng, 16, 5)
        rounded = replace(ubm, means=ubm.means * rng.uniform(1 - 1e-5, 1 + 1e-5, (16, 5)))
        moved = replace(ubm, means=ubm.means + rng.normal(0, 1, (16, 5)))
        assert not lineage.differ(ubm.fingerprint, rounded.fingerprint)
        assert lineage.differ(ubm.fingerprint, moved.fingerprint)


def test_kaldi_reads_tagged_files_and_its_copies_still_match(sv, kaldi):
    before = scores_of(sv("score", "ubm", "ark:models.ark", *TESTS, "-"))
    kaldi("gmm-global-copy", "--binary=false", "ubm", "copied")
    np.testing.assert_allclose(scores_of(sv("score", "copied", "ark:models.ark", *TESTS, "-")), before, atol=1e-3)
    sv("acc-stats", "--binary=false", "ubm", "ark:feats.ark", "ours.acc")
    kaldi("gmm-global-sum-accs", "theirs.acc", "ours.acc")
    sv("sum-accs", "sum", "theirs.acc", "ours.acc")
    np.testing.assert_allclose(load("sum", Stats).squares, 2 * load("ours.acc", Stats).squares, rtol=1e-5)


@pytest.mark.parametrize("version", [1, 2])
def test_a_system_with_any_block_zeroed(refused, version):
    if version == 2:
        save_system("whole", load_system(STORED / "robust-1-noise.system"))
    whole = (STORED / "robust-1-noise.system" if version == 1 else Path("whole")).read_bytes()
    for start in range(0, len(whole) - 4096, 1024):
        Path("zeroed").write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
        assert "zeroed: " in refused("enrol-robust", "zeroed", STORED / "voices", "ark:out")


def test_a_zeroed_run_inside_an_array_of_format_1(refused):
    for name in ("1.means", "1.variances", "1.whiteners", "1.centre", "1.axes"):
        arrays = read(f"ark:{STORED}/robust-1-noise.system")
        arrays[name].reshape(-1)[-128:] = 0
        write("ark:zeroed", arrays)
        assert "damaged" in refused("enrol-robust", "zeroed", STORED / "voices", "ark:out")


@pytest.mark.parametrize("bad", [-1, 1e15, float("nan"), "text", None, []])
def test_a_system_with_any_setting_out_of_range(refused, bad):
    save_system("whole", load_system(STORED / "robust-1.system"))
    bundle = decode_bundle(files.MARK, files.VERSION, Path("whole").read_bytes())
    spoilt = [("supervectors", name, bad) for name in bundle.settings["supervectors"]]
    spoilt += [("conditions", name, bad) for name in ("rate", "room", "t60", "snrs")]
    streams = bundle.settings["supervectors"]["streams"]
    spoilt += [
        ("supervectors", "streams", [[*streams[0][:place], bad, *streams[0][place + 1 :]], streams[1]])
        for place in range(4)
    ]
    for group, name, value in spoilt:
        settings = json.loads(json.dumps(bundle.settings))
        settings[group][name] = value
        Path("bad").write_bytes(encode_bundle(files.MARK, files.VERSION, replace(bundle, settings=settings)))
        assert "error: bad: " in refused("enrol-robust", "bad", STORED / "voices", "ark:out"), name


def test_a_ubms_config_holds_unless_the_command_line_says_otherwise(sv, refused, voices):
    sv("enrol", "--feat-config=mfcc.conf", "--model=spk", "ubm", voices / "synth000/00.wav")
    sv("copy-table", "--resample=8000", voices / "synth000/01.wav", "narrow.wav")
    Path("rate.conf").write_text("--false-accept=1\n")
    verify = ["verify", "--feat-config=mfcc.conf", "--config=rate.conf", "--threshold=0", "--model=spk", "ubm"]
    sv(*verify, "narrow.wav")
    plain = Path("mfcc.conf").read_text()
    for allowed in (True, False):
        Path("mfcc.conf").write_text(f"{plain}--allow-upsample={allowed}\n")
        (sv if allowed else refused)(*verify, "narrow.wav")
        (refused if allowed else sv)(*verify, f"--allow-upsample={not allowed}", "narrow.wav")
