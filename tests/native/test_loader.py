import gc
import os
import pickle
import platform
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sv.native.loader import Kernels
from sv.native.random import gaussian
from sv.system import load_system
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


@pytest.mark.parametrize("setting", ["DISABLE_JIT", "BOUNDSCHECK", "DEBUGINFO"])
def test_numbas_debugging_switches_do_not_stop_a_compilation(setting):
    assert compiled(start(SV_CACHE_DIR="cache", **{f"NUMBA_{setting}": "1"}))


def test_only_a_private_file_in_a_private_folder_is_trusted():
    def compiles():
        return compiled(start(SV_CACHE_DIR="/proc/none"))

    previous = os.umask(0o002)
    try:
        compiles()
    finally:
        os.umask(previous)
    folder = Path(f"sv-{os.geteuid()}")
    (entry,) = folder.iterdir()
    assert (folder.stat().st_mode & 0o777, entry.stat().st_mode & 0o777) == (0o700, 0o600) and not compiles()
    entry.chmod(0o664)
    assert compiles()
    entry.rename("elsewhere")
    entry.symlink_to("../elsewhere")
    assert compiles()
    entry.unlink()
    os.mkfifo(entry)
    assert compiles() and not compiles()
    folder.chmod(0o770)
    assert compiles()
    folder.chmod(0o700)
    if os.geteuid() == 0:
        os.chown(folder, 12345, -1)
        assert compiles()
        os.chown(folder, 0, -1)
    folder.symlink_to(folder.rename("linked"))
    assert compiles()


KERNEL_TESTS = [
    "native/test_kernels.py",
    "gmm",
    "backend",
    "frontend/test_features.py",
    "room/test_images.py",
    "compensation",
    "evaluation",
    "io/test_lists.py",
    "io/test_posteriors.py",
]


def run_tests(*words, **variables):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *words],
        cwd=ROOT / "tests",
        env=os.environ | {"PYTHONPATH": str(ROOT)} | variables,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("processor", ["generic", "haswell"])
def test_kernels_are_right_with_narrower_vectors(processor):
    if processor == "haswell" and not (platform.system() == "Linux" and "avx2" in Path("/proc/cpuinfo").read_text()):
        pytest.skip("needs AVX2")
    done = run_tests("-p", "tests.kernel_census", *KERNEL_TESTS, NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES="")
    assert done.returncode == 0, done.stdout
    sources = "".join(path.read_text() for path in ROOT.glob("sv/*/*kernels.py"))
    used = re.search("kernels used: (.*)", done.stdout)[1].split()
    assert set(used) == set(re.findall(r"@kernel\ndef (\w+)", sources))


def test_settings_go_by_name_and_outlive_their_caller():
    kernels = Kernels("sv.native.signal_kernels")
    total = kernels.with_settings("sum_squares", samples=np.full(100_000, 2, "f4"))
    gc.collect()
    assert total(100_000) == 400_000
    with pytest.raises(TypeError, match="are samples, count"):
        kernels.with_settings("sum_squares", count=3)
    assert total(count=10) == 40
    with pytest.raises(TypeError, match="are samples, count"):
        kernels.sum_squares(count=9, samples=np.ones(9, "f4"))
    with pytest.raises(TypeError, match="contiguous float32"):
        kernels.with_settings("sum_squares", samples=np.ones(9, "f4")[::2])


def test_a_system_that_has_worked_can_be_pickled(speech):
    system = load_system(Path(ROOT, "tests/system/stored/robust-1.system"))
    vector = system.extractor(speech)
    assert (pickle.loads(pickle.dumps(system)).extractor(speech) == vector).all()


def test_kernels_stay_inside_their_arrays():
    done = run_tests("-p", "tests.guard_pages", *KERNEL_TESTS, "native/test_arguments.py", "cli/test_signals.py")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_guard_pages_catch_one_sample_too_many():
    program = """
import numpy as np, tests.guard_pages
from sv.native.loader import Kernels
for count in (100, 101):
    print(Kernels("sv.native.signal_kernels").sum_squares(np.ones(100, "f4"), count), flush=True)
"""
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": ROOT}, capture_output=True)
    assert done.stdout == b"100.0\n" and done.returncode == -signal.SIGSEGV
