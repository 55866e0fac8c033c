import itertools
import os
import string
from collections import Counter
from pathlib import Path

import pytest
import soundfile

from sv.corpora.timit import read_timit
from sv.errors import SvError
from sv.io.datadir import DataDir, read_data
from sv.io.trial_lists import read_trials
from sv.studies.protocols import noise_protocol, reverb_protocol


def corpus(counts, genders=True):
    utt2spk = {f"s{speaker}-{n}": f"s{speaker}" for speaker, count in enumerate(counts) for n in range(count)}
    return DataDir("corpus", dict(utt2spk), utt2spk, {}, {f"s{n}": "fm"[n % 2] for n in range(len(counts)) if genders})


def speakers(data, keys):
    return {data.utt2spk[key] for key in keys}


def timit_tree(speech, case, twins=False):
    """TIMIT's exact shape; every file is the same synthetic sound."""
    soundfile.write("sound", speech[4000:12000], 16000, format="NIST")
    names = map("".join, itertools.product(string.ascii_lowercase, repeat=3))
    for part, gender, count in (("train", "m", 326), ("train", "f", 136), ("test", "m", 112), ("test", "f", 56)):
        for number in range(count):
            folder = Path("timit", case(f"timit/{part}/dr{number % 8 + 1}/{gender}{next(names)}0"))
            folder.mkdir(parents=True)
            for sentence in ["sa1", "sa2", "si1", "si2", "si3", "sx1", "sx2", "sx3", "sx4", "sx5"]:
                (folder / case(f"{sentence}.phn")).write_text("0 1 h#\n")
                for name in [case(f"{sentence}.wav")] + [case(f"{sentence}.wav") + ".wav"] * twins:
                    os.link("sound", folder / name)


@pytest.mark.parametrize("case, twins", [(str.upper, True), (str.lower, False)])
def test_timit(sv, speech, case, twins):
    timit_tree(speech, case, twins)
    assert sv("make-protocol", "--study=noise", "timit") == "TIMIT 1 16000 336 f m\n"
    sv("make-protocol", "--study=noise", "timit", "data")
    for gender, count in (("f", 136), ("m", 326)):
        enrol = read_data(f"data/{gender}/enrol/1")
        test = read_data(f"data/{gender}/test/1")
        trials = read_trials(f"data/{gender}/test/1.trials")
        assert Counter(map(len, enrol.spk2utt.values())) == {6: count}
        assert Counter(Counter(zip(trials.model_index, trials.is_target)).values()) == {2: count, 20: count}
        assert all(key[0] == gender and "-sa" not in key for key in [*enrol.utt2spk, *test.utt2spk])
        assert not set(enrol.utt2spk) & set(test.utt2spk) and not set(read_data("data/background").spk2utt) & set(
            test.spk2utt
        )
        impostors = [trials.tests[index] for index in trials.test_index[~trials.is_target]]
        assert all(case("/test/") in test.recordings[key] for key in impostors)
    for path in Path("timit").glob(case("*/test/dr1/m*/sx1.wav*")):
        path.unlink()
    with pytest.raises(SvError, match="has 7 SI and SX"):
        read_timit("timit")


@pytest.mark.parametrize("genders", [True, False])
def test_other_corpora_keep_their_sets_apart(genders):
    data = corpus([13] * 30 + [4, 1], genders)
    protocol = noise_protocol(data, 0, dev=True)
    background = speakers(data, protocol.sets["background"])
    assert len(background) == 8 and protocol.groups == (["f", "m"] if genders else ["all"])
    assert speakers(data, protocol.sets["dev/test"]) <= background
    for group in protocol.groups:
        enrol = protocol.sets[f"{group}/enrol"]
        test = protocol.sets[f"{group}/test"]
        assert not set(enrol) & set(test) and not background & speakers(data, enrol + test)
        assert len(protocol.trials[group]) == len(test) * len(speakers(data, enrol))
    assert noise_protocol(data, 0, dev=True) == protocol != noise_protocol(data, 1, dev=True)


def test_an_apasci_sized_corpus_gets_the_papers_split():
    data = corpus([21] * 164)
    protocol = reverb_protocol(data, 0)
    train = protocol.sets["all/train"]
    enrol = protocol.sets["all/enrol"]
    assert (len(speakers(data, train)), len(enrol)) == (80, 840) and not speakers(data, train) & speakers(data, enrol)
    assert Counter(is_target for *_, is_target in protocol.trials["all"]) == {True: 924, False: 924 * 83}


def test_a_manifest_gives_the_split():
    data = corpus([2, 2, 2])
    Path("manifest").write_text("utterance set\ns0-0 train\ns1-0 Enroll\ns1-1 test\ns2-0 enrol\n")
    assert reverb_protocol(data, 0, "manifest").trials == {"all": [("s1", "s1-1", True), ("s2", "s1-1", False)]}
    Path("manifest").write_text("s0-0 train\ns0-1 test\n")
    with pytest.raises(SvError, match="s0 trains the UBM"):
        reverb_protocol(data, 0, "manifest")


def test_in_an_open_set_no_impostor_is_heard_in_training():
    data = corpus([13] * 32)
    protocol = noise_protocol(data, 0, open_set=True)
    heard = speakers(data, protocol.sets["background"] + protocol.sets["f/enrol"])
    assert all((data.utt2spk[test] in heard) == is_target for _, test, is_target in protocol.trials["f"])
