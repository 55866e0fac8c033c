"""Full UBMs, posteriors and i-vectors: Kaldi's files and results both ways, and training in shards."""

import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from sv.embedding.ivector.estimate import Estimator, batches
from sv.embedding.ivector.extractor import sum_frames
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import IvectorStats, accumulate
from sv.embedding.ivector.update import update_extractor
from sv.gmm.full import FullGmm
from sv.io.posteriors import read_posteriors
from sv.io.tables import Lookup, read_table
from sv.io.vectors import read_vectors
from sv.kaldi_files import load_model
from tests.support import bash, read, write

FEATS = "ark:feats.ark"


@pytest.fixture(scope="module")
def pipeline(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ivectors")
    shutil.copytree(trained, folder, dirs_exist_ok=True)
    script = """set -e
        sv train-full-ubm --subsample=1 --num-iters=2 ubm ark:feats.ark full
        sv compute-posteriors full ark:feats.ark ark,scp:post,post.scp
        sv train-extractor --ivector-dim=20 --num-iters=2 full ark:feats.ark ours.ie
        head -n 50 feats.scp >1.scp; tail -n +51 feats.scp >2.scp
    """
    done = bash(script, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(autouse=True)
def files(pipeline, own_folder):
    shutil.copytree(pipeline, ".", dirs_exist_ok=True)


def assert_same_vectors(ours, theirs, tolerance=1e-3):
    ours = read_vectors(ours)
    theirs = read_vectors(theirs)
    assert ours.keys == theirs.keys and theirs.values.std() > 0.01
    np.testing.assert_allclose(ours.values, theirs.values, atol=tolerance)


def assert_close(ours, theirs, tolerance):
    np.testing.assert_allclose(ours, theirs, atol=tolerance * abs(theirs).max())


def posteriors_of(specifier):
    table = [value for _, value in read_table(specifier, read_posteriors)]
    return [np.concatenate([getattr(each, name) for each in table]) for name in ("lengths", "gaussians", "weights")]


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_posteriors_are_kaldis_both_ways(sv, kaldi, form):
    kaldi("gmm-global-get-post", "--n=5", "--min-post=0.025", "ubm", "scp:1.scp", f"{form}:theirs")
    sv("compute-posteriors", "--num-gselect=5", "ubm", "scp:1.scp", f"{form}:ours")
    kaldi("copy-post", "ark:ours", "ark:copied")
    ours = posteriors_of("ark:copied")
    theirs = posteriors_of("ark:theirs")
    assert (ours[0] == theirs[0]).mean() > 0.999
    agreed = [np.repeat(ours[0] == theirs[0], each[0]) for each in (ours, theirs)]
    np.testing.assert_allclose(ours[2][agreed[0]], theirs[2][agreed[1]], atol=1e-3)
    assert (ours[1][agreed[0]] == theirs[1][agreed[1]]).mean() > 0.999


@pytest.mark.parametrize("binary", ["true", "false"])
def test_full_ubms_go_both_ways(sv, kaldi, binary):
    kaldi("gmm-global-to-fgmm", f"--binary={binary}", "ubm", "theirs")
    sv("train-full-ubm", "--num-iters=0", "ubm", FEATS, "converted")
    for name in ("weights", "means", "precisions"):
        assert_close(*(getattr(load_model(each, FullGmm), name) for each in ("converted", "theirs")), 1e-5)
    sv("copy-table", f"--binary={binary}", "full", "copy")
    kaldi("ivector-extractor-init", "--use-weights=false", "--ivector-dim=5", "copy", "0.ie")
    ubm = load_model("full", FullGmm)
    model = load_model("0.ie", IvectorModel)
    assert_close(model.precisions, ubm.precisions, 1e-6)
    assert_close(model.means, ubm.means, 1e-4)


@pytest.mark.parametrize("weights, binary", [("false", "true"), ("false", "false"), ("true", "true")])
def test_kaldis_extractor_runs_unchanged(sv, refused, kaldi, weights, binary):
    kaldi("ivector-extractor-init", f"--use-weights={weights}", "--ivector-dim=21", "full", "0.ie")
    for number in range(2):
        kaldi("ivector-extractor-acc-stats", f"{number}.ie", FEATS, "ark:post", "acc")
        kaldi(
            "ivector-extractor-est", f"--binary={binary}", "--num-threads=1", f"{number}.ie", "acc", f"{number + 1}.ie"
        )
    kaldi("ivector-extract", "2.ie", FEATS, "ark:post", "ark:theirs")
    assert "give --ubm or --posteriors" in refused("extract-ivectors", "2.ie", FEATS, "ark:ours")
    shutil.copy("full", "final.ubm")
    for options in (["--posteriors=scp:post.scp"], ["--ubm=full"], []):
        sv("extract-ivectors", *options, "2.ie", FEATS, "ark:ours")
        assert_same_vectors("ark:ours", "ark:theirs")
    if weights == "true":
        assert "2.ie: was made with --use-weights=true" in refused("acc-stats", "2.ie", FEATS, "out")


@pytest.mark.parametrize("binary", ["true", "false"])
def test_kaldi_runs_ours(sv, kaldi, binary):
    sv("copy-table", f"--binary={binary}", "ours.ie", "copy.ie")
    kaldi("scale-post", "ark:post", "0.3", "ark:scaled")
    kaldi("ivector-extract", "copy.ie", FEATS, "ark:scaled", "ark:theirs")
    sv("extract-ivectors", "--posterior-scale=0.3", "copy.ie", FEATS, "ark:ours")
    assert_same_vectors("ark:ours", "ark:theirs")


@pytest.mark.parametrize("rank, source, binary", [(12, FEATS, "false"), (70, "scp:1.scp", "true")])
def test_a_step_from_the_same_start_reaches_kaldis_objective(sv, kaldi, rank, source, binary):
    """With more dimensions than utterances, the floors and the least count come into play."""

    def objective(model):
        kaldi("ivector-extractor-acc-stats", model, source, "ark:post", "check")
        return load_model("check", IvectorStats).mean_objective

    kaldi("ivector-extractor-init", "--use-weights=false", f"--ivector-dim={rank}", "full", "0.ie")
    least = "--gaussian-min-count=400"
    for _ in range(2):
        kaldi("ivector-extractor-acc-stats", f"--binary={binary}", "0.ie", source, "ark:post", "their.acc")
        sv("acc-stats", f"--binary={binary}", "--posteriors=ark:post", "0.ie", source, "our.acc")
        ours, theirs = (load_model(name, IvectorStats) for name in ("our.acc", "their.acc"))
        assert ours.mean_objective == pytest.approx(theirs.mean_objective, rel=1e-5)
        for name in ("counts", "cross", "moments", "total", "scatter", "frame_scatters"):
            assert_close(getattr(ours, name), getattr(theirs, name), 1e-4)
        kaldi("ivector-extractor-acc-stats", "0.ie", source, "ark:post", "exact.acc")
        kaldi("ivector-extractor-est", least, "--num-threads=1", "0.ie", "exact.acc", "theirs")
        kaldi("ivector-extractor-est", least, "--num-threads=1", "0.ie", "our.acc", "mixed")
        sv("update-model", least, "0.ie", "our.acc", "ours")
        reached = objective("theirs")
        assert reached > theirs.mean_objective + 0.01
        assert [objective("ours"), objective("mixed")] == pytest.approx([reached] * 2, abs=1e-4)
        os.replace("theirs", "0.ie")


def test_shards_train_what_one_command_does(sv):
    sv("train-full-ubm", "--num-iters=0", "ubm", FEATS, "0.ubm")
    sv("train-extractor", "--ivector-dim=20", "--num-iters=0", "full", FEATS, "0.ie")
    for kind in ("ubm", "ie"):
        for number in range(2):
            for shard in "12":
                sv("acc-stats", f"{number}.{kind}", f"scp:{shard}.scp", f"{kind}.{shard}")
            sv("sum-accs", f"{kind}.sum", f"{kind}.1", f"{kind}.2")
            sv("update-model", f"{number}.{kind}", f"{kind}.sum", f"{number + 1}.{kind}")
    assert_close(*(load_model(name, FullGmm).precisions for name in ("2.ubm", "full")), 1e-3)
    products = []
    for name in ("2.ie", "ours.ie"):
        sv("extract-ivectors", name, FEATS, "ark:vectors")
        values = read_vectors("ark:vectors").values
        products.append(values @ values.T)
    assert_close(*products, 1e-3)


def test_a_full_ubm_from_given_posteriors_is_that_of_each_class(sv):
    frames = np.concatenate(list(read(FEATS).values()))
    classes = np.arange(len(frames)) % 16
    write("ark:joined", {"a": frames})
    Path("classes").write_text(f"a {' '.join(f'[ {each} 1 ]' for each in classes)}\n")
    sv("acc-stats", "--binary=false", "--posteriors=ark:classes", "full", "ark:joined", "stats")
    sv("update-model", "full", "stats", "new")
    first = frames[classes == 0].astype(np.float64)
    covariance = np.cov(first.T, bias=True)
    new = load_model("new", FullGmm)
    assert_close(new.means[0], first.mean(axis=0), 1e-4)
    assert_close(np.linalg.inv(new.precisions[0]), covariance, 1e-3)
    # Kaldi stores each lower triangle about its Gaussian's mean.
    stored = Path("stats").read_text().partition("<FULLVARACCS>")[2].partition("]")[0].split()[1:]
    assert_close(np.array(stored, float), len(first) * covariance[np.tril_indices(len(covariance))], 1e-4)


def test_a_shard_holds_no_other_shards_posteriors(sv):
    last = Path("post.scp").read_text().splitlines()[-1].split()[0]
    tracemalloc.start()
    lookup = Lookup("scp:post.scp", read_posteriors)
    lookup.take(last)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < Path("post").stat().st_size / 4


def test_training_does_not_depend_on_the_scale_of_the_features():
    """Each utterance fills one Gaussian of 3 dimensions, so the prior alone holds most of its 12."""
    generator = np.random.default_rng(0)
    centres = 50 * generator.standard_normal((4, 3))
    utterances = [
        centres[number % 4] + generator.standard_normal(3) + generator.standard_normal((500, 3)) for number in range(60)
    ]
    products = []
    for scale in (1, 1e-4):
        ubm = FullGmm(np.full(4, 0.25), scale * centres, np.tile(np.eye(3), (4, 1, 1)) / scale**2)
        summed = [sum_frames(ubm, (scale * frames).astype(np.float32)) for frames in utterances]
        model = IvectorModel.initial(ubm, 12)
        model = update_extractor(model, accumulate(model, summed))
        vectors = Estimator(model)(next(batches(model, summed)))
        products.append(vectors @ vectors.T)
    assert_close(*products, 1e-2)


def test_an_ivector_depends_on_no_other_utterance_or_thread(sv):
    features = read(FEATS)
    write("ark:many", {f"{copy}{key}": value for copy in "abc" for key, value in list(features.items())[7:]})
    sv("extract-ivectors", "ours.ie", "scp:2.scp", "ark:few.vectors")
    sv("extract-ivectors", "--num-threads=2", "ours.ie", "ark:many", "ark:many.vectors")
    many = read("ark:many.vectors")
    assert all((many[copy + key] == own).all() for key, own in read("ark:few.vectors").items() for copy in "abc")
    for threads in "12":
        sv("train-extractor", "--num-iters=1", f"--num-threads={threads}", "ours.ie", "ark:many", threads)
    assert Path("1").read_bytes() == Path("2").read_bytes()


@pytest.mark.parametrize(
    "command, message",
    [
        (
            "extract-ivectors --ubm=ubm ours.ie scp:1.scp ark:out",
            "ubm: is not the UBM that the extractor was made",
        ),
        ("extract-ivectors full scp:1.scp ark:out", "full: expected an IvectorExtractor, found FullGmm, 16 Gaussians"),
        ("extract-ivectors cut.ie scp:1.scp ark:out", "cut.ie: the data is cut short"),
        ("extract-ivectors ours.ie ark:narrow ark:out", "key a: the features have dimension 2, but the model has 26"),
        ("extract-ivectors --posteriors=ark:post ours.ie ark:three ark:out", "ark:post: has no entry for the key a"),
        ("extract-ivectors --posteriors=ark:two ours.ie ark:three ark:out", "are 3 frames, but posteriors for 2"),
        ("extract-ivectors --posteriors=ark:far ours.ie ark:three ark:out", "name Gaussian 16, but the model has 16"),
        ("extract-ivectors --posteriors=ark:three ours.ie ark:three ark:out", "is not a table of posteriors"),
        ("extract-ivectors --posteriors=ark:cut ours.ie scp:1.scp ark:out", "cut short"),
        ("train-extractor full ark:three out", "no Gaussian has 100 frames"),
        ("train-extractor --ivector-dim=500 full ark:three out", "--ivector-dim is 500, but must be from 2 to 416"),
        ("train-extractor singular ark:three out", "singular: the covariance of Gaussian 3 is singular"),
        ("train-extractor --num-iters=0 full ark:three three", "is both an input and an output"),
        ("train-full-ubm --num-iters=0 full ark:three three", "is both an input and an output"),
        ("update-model next.ie 1.acc out", "1.acc: the statistics were accumulated with another model"),
        ("sum-accs out 1.acc next.acc", "next.acc: the statistics were accumulated with another UBM or extractor"),
        ("sum-accs next.acc 1.acc 1.acc", "is a shard's statistics, but the output comes first"),
    ],
)
def test_what_does_not_fit_gets_one_line(sv, refused, command, message):
    write("ark:narrow", {"a": np.ones((3, 2), "f4")})
    write("ark:three", {"a": next(iter(read(FEATS).values()))[:3]})
    Path("two").write_text("a [ 1 1 ] [ 2 0.5 3 0.5 ]\n")
    Path("far").write_text("a [ 1 1 ] [ ] [ 16 1 ]\n")
    Path("cut").write_bytes(Path("post").read_bytes()[:9001])
    Path("cut.ie").write_bytes(Path("ours.ie").read_bytes()[:9001])
    data = Path("full").read_bytes().split(b"FP \4\x1a\0\0\0")
    Path("singular").write_bytes(b"FP \4\x1a\0\0\0".join([*data[:4], bytes(len(data[4])), *data[5:]]))
    if "acc" in command:
        sv("acc-stats", "ours.ie", "scp:1.scp", "1.acc")
        sv("update-model", "ours.ie", "1.acc", "next.ie")
        sv("acc-stats", "next.ie", "scp:2.scp", "next.acc")
    assert message in refused(*command.split())


@pytest.mark.parametrize("context, share", [(0, 0.6), (2, 0.6), (2, 0.12)])
def test_the_features_of_kaldis_speaker_recipes(sv, kaldi, context, share):
    Path("vad.conf").write_text(
        f"--vad-energy-threshold=5.5\n--vad-frames-context={context}\n--vad-proportion-threshold={share}\n"
    )
    sv("extract-feats", "--delta-order=2", "--delta-window=3", "data", "ark:raw")
    kaldi("compute-vad", "--config=vad.conf", "ark:raw", "ark:their.vad")
    kaldi("apply-cmvn-sliding", "--center=true", "--cmn-window=100", "ark:raw", "ark:centred")
    kaldi("select-voiced-frames", "ark:centred", "ark:their.vad", "ark:theirs")
    sv("compute-vad", "--method=kaldi", "--config=vad.conf", "ark:raw", "ark:our.vad")
    sv("normalize-feats", "--method=sliding", "--norm-window=100", "--vad=ark:our.vad", "ark:raw", "ark:ours")
    assert Path("our.vad").read_bytes() == Path("their.vad").read_bytes()
    assert 0.2 < np.concatenate(list(read("ark:our.vad").values())).mean() < 0.98
    np.testing.assert_allclose(
        *(np.vstack(list(read(name).values())) for name in ("ark:ours", "ark:theirs")), atol=1e-3
    )
