import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from sv.native.random import gaussian
from tests.support import ROOT

PROGRAM = "import sys; from sv.native.random import gaussian; print(gaussian(1, 3).tolist(), 'numba' in sys.modules)"


def start(**variables):
    return subprocess.Popen(
        [sys.executable, "-c", PROGRAM],
        env=os.environ | {"TMPDIR": os.getcwd()} | variables,
        stdout=subprocess.PIPE,
        text=True,
    )


def compiled(child):
    """Whether the child, which must give the right values, had to import Numba."""
    values, _, imported = child.communicate()[0].strip().rpartition(" ")
    assert values == str(gaussian(1, 3).tolist())
    return imported == "True"


def test_sixteen_jobs_on_an_empty_cache_then_none_imports_numba():
    assert any([compiled(child) for child in [start(SV_CACHE_DIR="cache") for _ in range(16)]])
    assert len(os.listdir("cache")) == 1
    assert not compiled(start(SV_CACHE_DIR="cache"))


def test_a_damaged_cache_is_rebuilt():
    compiled(start(SV_CACHE_DIR="cache"))
    (entry,) = Path("cache").iterdir()
    good = entry.read_bytes()
    for damaged in (b"", good[:-100], good[:900] + bytes(b ^ 1 for b in good[900:])):
        entry.write_bytes(damaged)
        assert compiled(start(SV_CACHE_DIR="cache"))
    assert not compiled(start(SV_CACHE_DIR="cache"))


def test_a_home_that_cannot_be_written():
    locked = {"HOME": "/proc/none", "XDG_CACHE_HOME": "", "SV_CACHE_DIR": ""}
    assert compiled(start(**locked, TMPDIR="/proc/none"))
    assert compiled(start(**locked)) and not compiled(start(**locked))


@pytest.mark.parametrize("processor", ["generic", "haswell"])
def test_kernels_are_right_with_narrower_vectors(processor):
    if processor == "haswell" and not (platform.system() == "Linux" and "avx2" in Path("/proc/cpuinfo").read_text()):
        pytest.skip("needs AVX2")
    tests = [
        "native/test_kernels.py",
        "gmm",
        "frontend/test_features.py",
        "room/test_images.py",
        "compensation/test_ame.py",
    ]
    variables = os.environ | {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests],
        cwd=ROOT / "tests",
        env=variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
