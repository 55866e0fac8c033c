import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from sv.cli.main import run
from sv.corpora.voices import synthesize
from tests.support import ROOT

os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("SV_MODEL_DIR", None)


def require(present, what):
    """Optional on a laptop; CI installs everything, so there a skip would hide a fault."""
    if not present:
        (pytest.fail if os.environ.get("SV_TEST_ALL") else pytest.skip)(f"needs {what}")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def sv(capfd):
    """Run a stage in this process, and return its standard output."""

    def call(*words):
        capfd.readouterr()
        status = run(list(map(str, words)))
        out, call.err = capfd.readouterr()
        assert status == 0, call.err
        return out

    return call


@pytest.fixture
def refused(capfd):
    """Run a stage that must fail in one line and change no file, and return that line."""

    def call(*words):
        capfd.readouterr()
        before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
        assert run(list(map(str, words))) != 0
        out, err = capfd.readouterr()
        assert not out and err.count("\n") == 1, err
        assert before == {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
        return err

    return call


@pytest.fixture(scope="session")
def kaldi():
    folder = Path(os.environ.get("KALDI_BIN") or ROOT / ".kaldi/bin")
    require((folder / "gmm-global-est").exists(), "Kaldi (make kaldi, or set KALDI_BIN)")

    def call(program, *words):
        done = subprocess.run([folder / program, *map(str, words)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call


@pytest.fixture(scope="session")
def real_data():
    if os.environ.get("SV_TEST_DATA") == "none":
        pytest.skip("SV_TEST_DATA is none")
    require(os.path.isdir(os.environ.get("SV_TEST_DATA", "")), "SV_TEST_DATA, as a folder of real data or as `none`")
    return Path(os.environ["SV_TEST_DATA"])


@pytest.fixture(scope="session")
def runtime():
    require(find_spec("onnxruntime"), "the extra `networks`, and so Python 3.11")


@pytest.fixture
def campplus(runtime, real_data, monkeypatch):
    """Make the name `campplus` work, and return the network's file."""
    monkeypatch.setenv("SV_MODEL_DIR", str(real_data / "networks"))
    return real_data / "networks/campplus.onnx"


@pytest.fixture(scope="session")
def hub():
    require(os.environ.get("SV_TEST_ALL"), "SV_TEST_ALL, which lets it download from the Hugging Face hub")


@pytest.fixture(scope="session")
def speech():
    return synthesize("a", "m", 0)


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus") / "voices"
    subprocess.run(["sv", "synth-voices", "--speakers=16", "--utterances=8", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def trained(voices, tmp_path_factory):
    """A small system's files: mfcc.conf, data, feats.ark, ubm, models.ark and trials."""
    folder = tmp_path_factory.mktemp("system")
    (folder / "mfcc.conf").write_text("--use-energy=false\n--dither=0\n--delta-order=1\n")
    script = """
        sv make-data "$1" data
        sv extract-feats --config=mfcc.conf --vad=energy data ark,scp:$PWD/feats.ark,feats.scp
        sv train-ubm --num-gauss=16 --num-iters=3 ark:feats.ark ubm
        sv map-adapt --spk2utt=data/spk2utt ubm ark:feats.ark ark,scp:$PWD/models.ark,models.scp
        awk 'NR == FNR { model[NR] = $1; next } FNR % 8 == 1 { for (i = 1; i in model; i++)
             print model[i], $1, (model[i] == $2 ? "target" : "nontarget") }' data/spk2utt data/utt2spk >trials
    """
    subprocess.run(["bash", "-ec", script, "-", voices], cwd=folder, check=True)
    return folder


@pytest.fixture
def system(trained):
    shutil.copytree(trained, ".", dirs_exist_ok=True)


@pytest.fixture(scope="session")
def slurm(tmp_path_factory):
    """The environment of a private one-node Slurm on loopback."""
    require(shutil.which("slurmctld") and os.geteuid() == 0, "Slurm's daemons, and root")
    folder = subprocess.check_output(["mktemp", "-d"], text=True).strip()
    subprocess.run([ROOT / "tests/slurm.sh", "start", folder], check=True)
    yield os.environ | {"SLURM_CONF": f"{folder}/slurm.conf"}
    subprocess.run([ROOT / "tests/slurm.sh", "stop", folder], check=True)
