"""What real sites do, played on the tests' own Slurm through wrappers around its commands."""

import errno
import os
import shutil
import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import pytest

from sv.cli import main
from sv.jobs import shared_disk, slurm_queue
from sv.jobs.plan import IN, JOB
from tests.support import bash, run_steps, wait_for

pytestmark = pytest.mark.xdist_group("slurm")
TIMED_OUT = "echo 'error: Socket timed out on send/recv operation' >&2; exit 1"
POLICY = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"


@pytest.fixture
def site(slurm, monkeypatch):
    """Return a function that puts a script before a Slurm command. It finds the real one in $real."""
    folder = Path("site").absolute()
    folder.mkdir()
    real = {name: shutil.which(name) for name in ("sbatch", "squeue", "scancel", "scontrol")}
    monkeypatch.setenv("SLURM_CONF", slurm["SLURM_CONF"])
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def wrap(name, script=""):
        (folder / name).write_text(
            f'#!/bin/bash\nreal={real[name]} site={folder}\necho "$*" >>$site/{name}.calls\n{script}\nexec $real "$@"\n'
        )
        (folder / name).chmod(0o755)

    for name in real:
        wrap(name)
    yield wrap
    subprocess.run([real["scancel"], "--me"], env=slurm, check=True)


def calls(name):
    return Path(f"site/{name}.calls").read_text().splitlines()


def sleeper(**variables):
    """Start a run whose job has begun, and will not end by itself."""
    steps = [["sh", "-c", "touch started; exec sleep 600", ">", "result"]]
    run = run_steps(steps, "--cmd=slurm", env=os.environ | variables)
    wait_for(lambda: os.path.exists("work/started"))
    return run


@pytest.mark.parametrize(
    "setting", ["SQUEUE_PARTITION=other", "SQUEUE_STATES=all", "SQUEUE_ACCOUNT=x", "SBATCH_WAIT=1"]
)
def test_the_users_settings_hide_no_job(site, sv, monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    monkeypatch.setattr(shared_disk, "LAG_SECONDS", 0)
    sv("run-slurm", "job.log", "sh", "-c", "sleep 1.5; touch done")
    assert os.path.exists("done")


def test_the_users_settings_do_not_stop_a_cancel(site):
    run = sleeper(SCANCEL_PARTITION="other", SCANCEL_STATE="PENDING", SCANCEL_INTERACTIVE="true")
    run.send_signal(signal.SIGTERM)
    assert run.wait() and not bash("squeue -h").stdout and not os.listdir("work/.sv/slurm")


@pytest.mark.parametrize("way", ["--sbatch=--clusters=far", "--sbatch=-Mfar", "SBATCH_CLUSTERS"])
def test_every_command_goes_to_the_jobs_cluster(site, monkeypatch, way):
    for name in ("sbatch", "squeue", "scancel", "scontrol"):
        site(name, 'unset SBATCH_CLUSTERS; for word; do shift; [[ $word == -*far ]] || set -- "$@" "$word"; done')
    if way.isupper():
        monkeypatch.setenv(way, "far")
    words = ["sv", "run-slurm", *[way] * (not way.isupper()), "job.log", "sh", "-c", "touch up; exec sleep 600"]
    run = subprocess.Popen(words)
    wait_for(lambda: os.path.exists("up"))
    run.terminate()
    assert run.wait() == 143
    assert all("--clusters=far" in call for name in ("squeue", "scancel", "scontrol") for call in calls(name))


@pytest.mark.parametrize("is_accepted", [False, True])
def test_time_outs_end_nothing_and_run_no_job_twice(site, sv, is_accepted):
    for name in ("sbatch", "squeue", "scontrol"):
        unanswered = '$real "$@";' * is_accepted
        site(name, f"if mkdir $site/{name}.once 2>/dev/null; then {unanswered} {TIMED_OUT}; fi")
    sv("run-slurm", "JOB=1:2", "JOB.log", "echo", "JOB", ">>", "runs")
    assert sorted(Path("runs").read_text().split()) == ["1", "2"] and len(calls("sbatch")) == 2 - is_accepted


def test_a_job_that_cannot_be_cancelled_is_not_forgotten(site):
    run = sleeper()
    site("scancel", "echo 'error: Access/permission denied' >&2; exit 1")
    run.send_signal(signal.SIGTERM)
    assert "may still be running" in run.communicate()[0]
    new = [["echo", "new", ">", "result"]]
    blocked = run_steps(new)
    assert "may still be running" in blocked.communicate()[0] and blocked.returncode == 1
    site("scancel")
    assert run_steps(new).wait() == 0 and not bash("squeue -h").stdout
    assert Path("work/result").read_text() == "new\n"


def test_a_full_queue_is_waited_for_with_one_poll(site):
    limit = f"""tasks=$(grep -o 'array=0-[0-9]*' <<<"$*" | cut -d- -f2)
        if (($({shutil.which("squeue", path=os.defpath)} -h -r | wc -l) + tasks + 1 > 3)); then
          echo "sbatch: error: AssocMaxSubmitJobLimit\nsbatch: error: {POLICY}" >&2; exit 1
        fi"""
    site("sbatch", limit)
    site("squeue", "[[ $* != *--name=* ]] || date +%s.%N >>$site/polls")
    steps = [["sh", "-c", f"sleep 0.5; echo {name}{JOB}", ">", f"{name}.{JOB}"] for name in "abc"]
    run = run_steps([*steps, ["cat", *(IN + step[-1] for step in steps), ">", "result"]], "--cmd=slurm", "--nj=4")
    assert "waiting for room" in run.communicate()[0] and run.returncode == 0
    assert Path("work/result").read_text().split() == [name + number for name in "abc" for number in "1234"]
    polls = list(map(float, Path("site/polls").read_text().split()))
    assert min(later - earlier for earlier, later in pairwise(polls)) >= 0.5


@pytest.mark.parametrize("reason", ["QOSMaxWallDurationPerJobLimit", "AssocMaxSubmitJobLimit"])
def test_a_refusal_that_waiting_cannot_cure(site, reason):
    site("sbatch", f'echo "sbatch: error: {reason}\nsbatch: error: {POLICY}" >&2; exit 1')
    done = bash("sv run-slurm JOB=1:2 JOB.log true")
    assert done.returncode == 1 and reason in done.stderr


def test_polls_back_off():
    pauses = [slurm_queue.pause_after(seconds) for seconds in (0, 10, 60, 3600)]
    assert pauses == sorted(pauses) and pauses[0] >= 0.5 and pauses[-1] >= 10


def test_a_log_and_outputs_that_show_late(site):
    """The job's files are taken away as it ends, and come back one at a time, the first of them half written."""
    files = ["result/a", "result/b", "log/result.1.log"]
    hide = "; ".join(f"mv {path} {Path(path).name}.hidden" for path in files)
    site(
        "sbatch",
        f"""{{ echo "#!/bin/bash
("; cat; echo "); {hide}; touch hidden"; }} | $real "$@"; exit""",
    )
    run = run_steps([["sh", "-c", "mkdir $0; echo one >$0/a; echo two >$0/b", "result"]], "--cmd=slurm")
    wait_for(lambda: os.path.exists("work/hidden") and not bash("squeue -h").stdout)
    time.sleep(6)
    Path("work/result/a").touch()
    for path in reversed(files):
        time.sleep(0.5)
        assert run.poll() is None, run.stdout.read()
        os.rename(f"work/{Path(path).name}.hidden", f"work/{path}")
    assert run.wait() == 0, run.stdout.read()
    again = run_steps([["sh", "-c", "mkdir $0; echo one >$0/a; echo two >$0/b", "result"]])
    assert "0 jobs ran" in again.communicate()[0]


def test_a_second_failure_does_not_cut_a_cancel_short(site):
    """The first piece fails, and the run is interrupted while the second is being cancelled."""
    site("sbatch", '[[ $* == *array=0-0* ]] || { echo "error: AssocMaxSubmitJobLimit" >&2; exit 1; }')
    site("scancel", "touch $site/cancelling; sleep 2")
    run = subprocess.Popen(["sv", "run-slurm", "JOB=1:2", "JOB.log", "sh", "-c", "test JOB = 2 && exec sleep 600"])
    wait_for(lambda: os.path.exists("site/cancelling"))
    run.terminate()
    assert run.wait() and not bash("squeue -h").stdout


def test_a_poll_that_cannot_start_is_no_hang(site, monkeypatch, capfd):
    async def fail(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(slurm_queue.Queue, "states", fail)
    assert main.run(["run-slurm", "job.log", "true"]) == 1 and "error: Too many open files" in capfd.readouterr().err
