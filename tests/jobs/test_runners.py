import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support import bash, wait_for

pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(params=["local", "slurm"])
def runner(request):
    environment = request.getfixturevalue("slurm") if request.param == "slurm" else os.environ

    def start(*words):
        return subprocess.Popen(
            ["sv", f"run-{request.param}", *words], env=environment, stderr=subprocess.PIPE, text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )  # fmt: skip

    return start


def is_running(pid_file):
    with open(pid_file) as file:
        status = Path(f"/proc/{file.read().strip()}/stat")
    return status.exists() and " Z " not in status.read_text()


def test_a_long_array_with_awkward_names(runner):
    folder = 'it\'s 100%j "$HOME" `x`'
    os.mkdir(folder)
    job = runner(
        "--mem",
        "100M",
        "JOB=3:8",
        "--max-jobs-run",
        "3",
        f"{folder}/log/JOB.log",
        "echo",
        "$x; JOB",
        "|",
        "cat",
        ">",
        f"{folder}/JOB",
    )
    assert job.wait() == 0, job.stderr.read()
    assert [Path(folder, str(n)).read_text() for n in range(3, 9)] == [f"$x; {n}\n" for n in range(3, 9)]
    log = Path(folder, "log/8.log").read_text()
    assert "echo '$x; 8' | cat" in log and f"Started on {os.uname().nodename}" in log and log.endswith("status 0\n")
    assert len(os.listdir(f"{folder}/log")) == 6


def test_a_failure_inside_a_pipe_fails_and_shows_the_log(runner):
    job = runner("JOB=1:2", "JOB.log", "sh", "-c", "echo it broke >&2; test JOB = 1", "|", "cat")
    assert job.wait() == 1
    assert "2.log ends" in (message := job.stderr.read()) and "\nit broke\n" in message


def test_an_interrupt_cancels_the_jobs(runner):
    job = runner(
        "JOB=1:2", "--max-jobs-run=2", "JOB.log", "sh", "-c", "echo $$ >new.JOB; mv new.JOB pid.JOB; exec sleep 600"
    )
    wait_for(lambda: os.path.exists("pid.1") and os.path.exists("pid.2"))
    job.send_signal(signal.SIGINT)
    assert job.wait() == 130
    wait_for(lambda: not is_running("pid.1") and not is_running("pid.2"))


@pytest.mark.parametrize("held", [False, True], ids=["running", "pending"])
def test_a_job_that_slurm_cancels_is_a_failure(slurm, held):
    Path("1.log").write_text("# Ended long ago, with status 0\n")
    words = [
        "sv",
        "run-slurm",
        *["--sbatch=--hold"] * held,
        "JOB=1",
        "JOB.log",
        "sh",
        "-c",
        "trap 'exit 0' TERM; touch up; sleep 600",
    ]
    job = subprocess.Popen(words, env=slurm, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: bash("squeue -h -t pending", env=slurm).stdout if held else os.path.exists("up"))
    bash("scancel --me", env=slurm)
    assert job.wait() == 1 and "cancelled" in job.stderr.read().lower()


def test_each_job_needs_its_own_log(refused):
    assert "must hold JOB" in refused("run-local", "JOB=1:2", "log", "true")
