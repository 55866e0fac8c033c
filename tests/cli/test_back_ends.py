"""The stages for vectors, against Kaldi's programs, and on input that does not fit."""

from pathlib import Path

import numpy as np
import pytest

from sv.io.vectors import read_vectors
from tests.support import read, scores_of, write

DIM = 24


def write_groups(name, groups):
    Path(name).write_text("".join(f"{speaker} {' '.join(keys)}\n" for speaker, keys in groups.items()))


@pytest.fixture
def table(rng):
    """Sixty speakers with one to six vectors each. The first ten also enrol on all but their last, which is a test."""
    mixing = rng.normal(size=(DIM, DIM))
    groups = {f"s{number:02}": [f"s{number:02}-{take}" for take in range(6 - number // 10)] for number in range(60)}
    points = {speaker: rng.normal(1, 1, DIM) for speaker in groups}
    table = {
        key: ((points[speaker] + rng.normal(size=DIM)) @ mixing).astype("f4")
        for speaker, keys in groups.items()
        for key in keys
    }
    write("ark,scp:all.ark,all.scp", table)
    write_groups("spk2utt", groups)
    Path("utt2spk").write_text("".join(f"{key} {key[:3]}\n" for key in table))
    models = {f"s{number:02}": groups[f"s{number:02}"][: 1 + number % 4] for number in range(10)}
    write_groups("models", models)
    Path("trials").write_text("".join(f"{model} {other}-5\n" for model in models for other in models))
    Path("pairs").write_text("".join(f"{model}-0 {other}-5\n" for model in models for other in models))
    return table


def assert_same_scores(ours, theirs):
    assert [line.split()[:2] for line in ours.splitlines()] == [line.split()[:2] for line in theirs.splitlines()]
    np.testing.assert_allclose(scores_of(ours), scores_of(theirs), atol=1e-3)


@pytest.mark.parametrize(
    "binary, options",
    [("true", ""), ("false", "--normalize-length=false"), ("true", "--simple-length-normalization=true")],
)
def test_plda_is_kaldis_both_ways(sv, kaldi, table, binary, options):
    kaldi("ivector-compute-plda", f"--binary={binary}", "ark:spk2utt", "ark:all.ark", "theirs")
    sv("train-plda", f"--binary={binary}", "--spk2utt=spk2utt", "scp:all.scp", "ours")
    assert "10 with only one utterance" in sv.err and sv("describe", "theirs") == f"Plda, dimension {DIM}\n"
    form = "ark" if binary == "true" else "ark,t"
    kaldi("ivector-mean", "ark:models", "ark:all.ark", "ark:means", f"{form}:counts")
    sv("transform-vectors", "--spk2utt=models", f"--write-num-utts={form}:our-counts", "ark:all.ark", "ark:our-means")
    rest = [*options.split(), "ark:all.ark", "trials", "-"]
    expected = kaldi("ivector-plda-scoring", "--num-utts=ark:counts", *rest[:-3], "theirs", "ark:means", *rest[-3:])
    for found in (
        kaldi("ivector-plda-scoring", "--num-utts=ark:our-counts", *rest[:-3], "ours", "ark:our-means", *rest[-3:]),
        sv("score-embeddings", "--plda=theirs", "--num-utts=ark:counts", "ark:means", *rest),
        sv("score-embeddings", "--plda=cat ours |", "--spk2utt=models", "ark:all.ark", *rest),
    ):
        assert_same_scores(found, expected)


def test_adaptation_and_smoothing_are_kaldis(sv, kaldi, table, rng):
    write("ark:domain", {f"d{number}": rng.normal(3, 9, DIM).astype("f4") for number in range(40)})
    sv("train-plda", "--spk2utt=spk2utt", "ark:all.ark", "plda")
    kaldi("ivector-adapt-plda", "--within-covar-scale=0.75", "plda", "ark:domain", "adapted")
    kaldi("ivector-copy-plda", "--smoothing=0.2", "adapted", "theirs")
    sv("adapt-plda", "--within-covar-scale=0.75", "plda", "ark:domain", "adapted")
    sv("copy-table", "--binary=false", "adapted", "ours")
    rest = ["ark:all.ark", "ark:all.ark", "pairs", "-"]
    ours = sv("score-embeddings", "--plda=ours", "--smoothing=0.2", *rest)
    assert_same_scores(ours, kaldi("ivector-plda-scoring", "theirs", *rest))


@pytest.mark.parametrize("factor", [0, 0.3])
def test_centring_lda_length_and_cosine_are_kaldis(sv, kaldi, table, factor):
    options = ["--dim=10", f"--total-covariance-factor={factor}"]
    kaldi("ivector-mean", "ark:all.ark", "their.vec")
    kaldi("ivector-compute-lda", *options, "ark:all.ark", "ark:utt2spk", "their.mat")
    sv("train-transform", "--method=mean", "ark:all.ark", "our.vec")
    sv("train-transform", *options, "--spk2utt=spk2utt", "ark:all.ark", "our.mat")
    kaldi("ivector-subtract-global-mean", "our.vec", "ark:all.ark", "ark:centred")
    kaldi("transform-vec", "our.mat", "ark:centred", "ark:projected")
    kaldi("ivector-normalize-length", "ark:projected", "ark:theirs")
    for centring in ("--mean=their.vec", "--subtract-mean"):
        sv("transform-vectors", centring, "ark:all.ark", "ark:our.centred")
        sv("transform-vectors", "--transform=their.mat", "--normalize-length", "ark:our.centred", "ark:ours")
        ours, theirs = (read_vectors(name).values for name in ("ark:ours", "ark:theirs"))
        np.testing.assert_allclose(ours * np.sign(ours[0] * theirs[0]), theirs, atol=1e-3)
    kaldi("ivector-normalize-length", "--scaleup=false", "ark:all.ark", "ark:unit")
    expected = kaldi("ivector-compute-dot-products", "pairs", "ark:unit", "ark:unit", "-")
    assert_same_scores(sv("score-embeddings", "ark:all.ark", "scp:all.scp", "pairs", "-"), expected)


@pytest.mark.parametrize("options", [[], ["--plda=plda"]])
def test_adaptive_s_norm_is_that_of_the_cohorts_own_scores(sv, refused, table, options):
    others = [key for key in table if key > "s20"]
    write("ark:cohort", {key: table[key] for key in others})
    sv("train-plda", "--spk2utt=spk2utt", "ark:all.ark", "plda")
    Path("z").write_text("".join(f"s0{number} {key}\n" for number in range(10) for key in others))
    Path("t").write_text("".join(f"{key} s0{number}-5\n" for number in range(10) for key in others))
    score = ["score-embeddings", *options, "ark:all.ark", "ark:all.ark"]
    sv(*score, "--spk2utt=models", "trials", "raw")
    sv(*score, "--spk2utt=models", "z", "z.scores")
    sv(*score, "t", "t.scores")
    expected = sv("normalize-scores", "--z-norm=z.scores", "--t-norm=t.scores", "--top=30", "raw", "-")
    assert_same_scores(sv(*score, "--spk2utt=models", "--cohort=ark:cohort", "--top=30", "trials", "-"), expected)
    assert "the cohort holds s00-0, which is in the trials" in refused(*score, "--cohort=ark:all.ark", "pairs", "out")


def test_a_score_depends_on_no_other_trial(sv, table):
    sv("train-plda", "--spk2utt=spk2utt", "ark:all.ark", "plda")
    score = ["score-embeddings", "--plda=plda", "ark:all.ark", "ark:all.ark"]
    Path("one").write_text("1 s03-0 s07-5\n")
    assert sv(*score, "one", "-") in sv(*score, "--num-threads=2", "pairs", "-")


def test_every_way_to_store_vectors_reads_the_same(rng):
    values = rng.normal(size=(5000, 7)).astype("f4")
    values[::2, 0] = np.frombuffer(b" \0B\n", "f4")[0]
    keys = [f"k\udcff{number}" for number in range(5000)]
    mixed = [
        vector.astype(float) if n % 700 == 1 else vector[None] if n == 9 else vector for n, vector in enumerate(values)
    ]
    write("ark,scp:plain,plain.scp", dict(zip(keys, values)))
    write("ark,scp:mixed,mixed.scp", dict(zip(keys, mixed)))
    write("ark,scp,t:text,text.scp", dict(zip(keys, values)))
    for name in ("plain", "mixed", "text"):
        for specifier in (f"ark:{name}", f"scp:{name}.scp", f"ark:cat {name} |"):
            found = read_vectors(specifier)
            assert found.keys == keys and (found.values == values).all()


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda data: data[:-5], "key s59-0: the data is cut short"),
        (lambda data: data[:-4] + b"\0\0\xc0\x7f", "key s59-0: holds NaN"),
        (lambda data: data.replace(b"s59-0", b"s58-0"), "key s58-0: the key appears twice"),
        (lambda data: data + b"odd [ 1 2 ]\n", f"key odd: has 2 values, but key s00-0 has {DIM}"),
        (lambda data: data + b"odd [\n 1 2\n 3 4 ]\n", "key odd: expected a vector, found matrix"),
        (lambda data: b"", "the table is empty"),
    ],
)
def test_spoilt_tables(refused, table, spoil, message):
    Path("bad").write_bytes(spoil(Path("all.ark").read_bytes()))
    assert message in refused("transform-vectors", "ark:bad", "ark:out")


@pytest.mark.parametrize(
    "command, message",
    [
        ("train-transform --spk2utt=models --dim=10 ark:all.ark", "10 speakers differ in at most 9 directions"),
        ("train-transform --spk2utt=spk2utt ark:all.ark", "--dim is 100, but the vectors have only 24"),
        ("train-transform --method=wccn --spk2utt=models ark:all.ark", "23 utterances of 10 speakers are too few"),
        ("train-plda --spk2utt=singles ark:all.ark", "every speaker has only one utterance"),
        ("train-plda --spk2utt=spk2utt ark:flat", "singular: their vectors vary in only 23 of 24 directions"),
        ("train-plda --spk2utt=spk2utt ark:short", "spk2utt: the utterance s00-1 is not in ark:short"),
        ("train-plda --spk2utt=twice ark:all.ark", "the utterance s00-0 is listed for both a and b"),
        ("adapt-plda plda ark:short", "key s00-0: has 3 values, but plda has 24"),
        ("adapt-plda plda ark:one", "ark:one: holds only one vector"),
        ("score-embeddings --cohort=ark:one --top=1 ark:all.ark ark:all.ark pairs", "--top must be 0 or at least 2"),
        ("adapt-plda mean ark:all.ark", "mean: expected a Plda, found vector"),
        ("score-embeddings ark:all.ark ark:short pairs", "has 3 values, but ark:all.ark has 24"),
        ("score-embeddings --plda=plda ark:short ark:short pairs", "has 3 values, but plda has 24"),
        ("score-embeddings ark:all.ark ark:all.ark trials", "trials: the model s00 is not in ark:all.ark"),
        ("score-embeddings ark:zero ark:all.ark pairs", "ark:zero: the vector of s01-0 has no length"),
        ("score-embeddings --smoothing=0.1 ark:all.ark ark:all.ark pairs", "--smoothing has no effect without --plda"),
    ],
)
def test_what_cannot_be_done_gets_one_line(sv, refused, table, command, message):
    sv("train-plda", "--spk2utt=spk2utt", "ark:all.ark", "plda")
    sv("train-transform", "--method=mean", "ark:all.ark", "mean")
    write("ark:flat", {key: np.append(vector[1:], vector[1] - vector[2]) for key, vector in table.items()})
    write("ark:zero", table | {"s01-0": np.zeros(DIM, "f4")})
    write("ark:short", {"s00-0": np.ones(3, "f4")})
    write("ark:one", {"a": table["s00-0"]})
    write_groups("singles", {key: [key] for key in table})
    write_groups("twice", {"a": ["s00-0", "s00-1"], "b": ["s00-0"]})
    assert message in refused(*command.split(), "out")


def test_paths_in_a_list_find_a_folders_keys(sv, refused, table):
    Path("keys").write_text("1 s03-0 s03-1\n0 s03-0 s07-5\n")
    Path("paths").write_text("1 s03/0.wav s03/1.wav\n0 s03/0.wav s07/5.wav\n")
    expected = sv("score-embeddings", "ark:all.ark", "ark:all.ark", "keys", "-").split()[2::3]
    for tests in ("ark:all.ark", "scp:all.scp"):
        words = sv("score-embeddings", "ark:all.ark", tests, "paths", "-").split()
        assert words[:2] == ["s03/0.wav", "s03/1.wav"] and words[2::3] == expected
    message = refused("score-embeddings", "--cohort=ark:all.ark", "ark:all.ark", "ark:all.ark", "paths", "out")
    assert "the cohort holds s03-0" in message


def test_a_mean_is_subtracted_once(sv, refused, table):
    sv("train-transform", "--method=mean", "ark:all.ark", "mean")
    sv("transform-vectors", "--mean=mean", "ark:all.ark", "ark:centred")
    for name in ("all.ark", "centred"):
        sv("train-transform", "--dim=10", "--spk2utt=spk2utt", f"ark:{name}", f"{name}.lda")
    sv("transform-vectors", "--transform=all.ark.lda", "ark:all.ark", "ark:one")
    sv("transform-vectors", "--mean=mean", "--transform=centred.lda", "ark:all.ark", "ark:other")
    np.testing.assert_allclose(*(abs(read_vectors(name).values) for name in ("ark:one", "ark:other")), atol=1e-3)
    message = refused("transform-vectors", "--mean=mean", "--transform=all.ark.lda", "ark:all.ark", "ark:out")
    assert "all.ark.lda: already subtracts the mean" in message


def test_lda_drops_a_dimension_that_never_varies(sv, table):
    write("ark:padded", {key: np.append(vector, np.float32(5)) for key, vector in table.items()})
    scores = []
    for name in ("ark:all.ark", "ark:padded"):
        sv("train-transform", "--dim=12", "--spk2utt=spk2utt", name, "lda")
        sv("transform-vectors", "--transform=lda", name, "ark:small")
        scores.append(sv("score-embeddings", "ark:small", "ark:small", "pairs", "-"))
    assert_same_scores(*scores)
    assert read("ark:small")["s00-0"].shape == (12,)
