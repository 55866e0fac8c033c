import os
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
import soundfile

from tests.conftest import require
from tests.recipes.support import AWKWARD, made, outcome, recipe, results, table, typeset
from tests.support import ROOT, bash, scores_of

# sv itself as an outside program. It also notes which WAV files of the recipe's are on disk.
SCORER = """#!/bin/bash -e
awk 'NF != 2 { exit 1 }' "$3"; awk '$1 != $2 { exit 1 }' "$2/utt2spk"
find -name '*.wav' -path '*/tmp/*' -printf '%h\\n' | sed 's/[.][0-9]*$//' | sort -u | wc -l >>sets
sv enrol-robust --keep-going toy.onnx "$1" ark:- | sv score-robust toy.onnx ark:- "$2" "$3" - | tac >"$4"
"""


def program(name, text):
    Path(name).write_text(text)
    os.chmod(name, 0o755)


@pytest.fixture
def toy(runtime):
    from tests.networks import write_toy

    return write_toy("toy.onnx")


def test_every_system_hears_the_same_samples_and_reruns_alone(voices, toy, rng):
    os.makedirs(f"{AWKWARD}/deep")
    soundfile.write(f"{AWKWARD}/deep/a.flac", rng.normal(0, 0.1, (30_000, 2)), 44100)
    Path(AWKWARD, "README").write_text("Not audio.")
    program("score", SCORER)  # the name of a stage too
    program("copy", '#!/bin/sh\ncp "$1"/*.wav "$2"\n')
    options = [
        *("--systems=", f"--system=toy={toy}", "--scorer=it's=score", "--enhancer=same=./copy", "--baseline=it's"),
        *("--noise", AWKWARD, "--snrs=5", "--channels=telephone", "--together", "--tests=2", "--nj=1"),
    ]
    settings = {"env": os.environ | {"PATH": f"{os.getcwd()}:{os.environ['PATH']}"}}
    recipe("robustness", voices, *options, **settings)
    conditions = ["clean", f"{AWKWARD}_5dB", "telephone", f"{AWKWARD}_5dB+telephone"]
    systems = ["toy", "toy+same", "it's", "it's+same"]
    assert [key[:2] for key in results() if key[2] == "all"] == [
        (each, name) for each in conditions for name in systems
    ]
    scores = [[scores_of(Path("work/scores", each, name).read_text()) for name in systems] for each in conditions]
    assert all((other == first).all() for first, *others in scores for other in others)
    assert len({tuple(first) for first, *_ in scores}) == len(conditions)
    assert max(map(int, Path("sets").read_text().split())) == 2 and not list(Path("work").rglob("*.wav"))
    assert {row["other_system"] for row in table("work/differences.tsv") if row["system"] == "toy"} == {"it's"}
    page = Path("work/report.html").read_text()
    assert "one sitting" in page and "<b>" not in page and page.count("<img") == 1 + len(conditions)
    assert "$HOME <b>" in typeset("work/results.tex")

    def rerun():
        said = recipe("robustness", voices, *options, "--dry-run", **settings).stdout
        return set(re.findall(r"^would make scores/.*/(.*?):", said, re.MULTILINE))

    assert rerun() == set()
    program("score", SCORER + "\n")
    assert rerun() == {"it's", "it's+same"}
    program("score", SCORER)
    program("copy", '#!/bin/sh\necho "out of ideas" >&2; exit 3\n')
    assert rerun() == {"toy+same", "it's+same"}
    done = bash('sv recipe robustness --work=work --corpus "$@"', voices, *options, **settings)
    assert "out of ideas\nsv run-enhancer: error: the enhancer same failed with status 3" in done.stderr
    assert os.path.isfile(re.search(r"failed; (.*) ends:", done.stderr)[1])
    assert done.returncode == 1 and not os.path.exists("work/results.tex") and not list(Path("work").rglob("*.wav"))


@pytest.fixture
def voxceleb(voices):
    """Options for a list of recordings against recordings, among half of the speakers."""
    names = [str(path.relative_to(voices)) for path in sorted(voices.glob("*/0[0-2].wav"))[:24]]
    Path("list").write_text("".join(f"{int(a[:8] == b[:8])} {a} {b}\n" for a in names for b in names if a != b))
    return ["--trials=list", "--systems=gmm", "--t60s=0.3", "--enrol-in-place"]


def test_own_trials_keep_their_keys_for_any_shards(voices, voxceleb, toy):
    options = [*voxceleb, f"--system=toy={toy}", "--durations=0.2"]
    recipe("robustness", voices, *options, "--nj=1")
    recipe("robustness", voices, *options, "--nj=2", work="other")
    assert outcome("work") == outcome("other") and not list(Path("work/tmp/models").rglob("*.1"))
    rows = results()
    assert {condition for condition, *_ in rows} == {"clean", "t60_0.3", "t60_0.3_in_place", "0.2s"}
    eer = bash("sv compute-eer --trials=list work/scores/t60_0.3_in_place/gmm").stdout.strip()
    assert rows["t60_0.3_in_place", "gmm", "all"]["eer"] == eer and int(rows["clean", "gmm", "f"]["targets"]) == 24
    scores = {name: scores_of(Path(f"work/scores/{name}/toy").read_text()) for name in ("t60_0.3", "t60_0.3_in_place")}
    assert (scores["t60_0.3"] != scores["t60_0.3_in_place"]).mean() > 0.9
    turned_away = {(row["condition"], row["system"]): row["turned_away"] for row in table("work/measures.tsv")}
    assert turned_away["0.2s", "toy"] == "552" and turned_away["clean", "toy"] == "0"
    assert not made(recipe("robustness", voices, *options, "--nj=1"))


@pytest.mark.xdist_group("slurm")
def test_slurm_runs_outside_programs(voices, voxceleb, slurm):
    program(
        "sizes",
        '#!/bin/sh\ntest -f "$(sed -n \'1s/^[^ ]* //p\' "$2/wav.scp")" && awk \'{ print $0, NR }\' "$3" >"$4"\n',
    )
    options = ["--trials=list", "--systems=", "--scorer=mine=./sizes", "--snrs=5", "--nj=2", "--cmd=slurm"]
    recipe("robustness", voices, *options, env=slurm)
    assert scores_of(Path("work/scores/white_5dB/mine").read_text()).tolist() == list(range(1, 553))
    assert not list(Path("work").rglob("*.wav"))


def test_the_manuals_scorer_beside_our_systems_on_real_speech(real_data, campplus):
    require(find_spec("sherpa_onnx"), "the extra `peers`")
    (scorer,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/robustness.md").read_text(), re.DOTALL)
    Path("sherpa_scorer.py").write_text(scorer)
    source = real_data / "speech/librispeech"
    for speaker in [each for each in sorted(source.glob("*/")) if len(list(each.glob("*/"))) > 1][:6]:
        for path in (path for day in sorted(speaker.glob("*/"))[:2] for path in sorted(day.iterdir())[:2]):
            Path("corpus", path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, Path("corpus", path.relative_to(source)))
    options = ["--systems=robust ivector campplus", f"--scorer=sherpa=python sherpa_scorer.py {campplus}", "--snrs=5"]
    for path in sorted(real_data.glob("speech/librispeech-background/*/"))[:20]:
        shutil.copytree(path, Path("others", path.name))
    recipe("robustness", "corpus", *options, "--train=others")
    eers = {key[:2]: float(row["eer"]) for key, row in results().items()}
    assert len(eers) == 8 and max(eer for (_, system), eer in eers.items() if system in ("campplus", "sherpa")) < 10
    assert max(eers["clean", "robust"], eers["clean", "ivector"]) < 40
    assert "on other recording days" in Path("work/report.html").read_text()
