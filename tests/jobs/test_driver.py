import os
import signal
from pathlib import Path

import pytest

from sv.jobs.plan import AFTER, BRIEF, IN, JOB, NEEDS, OUT
from tests.support import bash, run_steps, wait_for


def run(steps, *options):
    """The outputs that were made, or would be."""
    job = run_steps(steps, *options)
    said = job.communicate()[0]
    assert job.returncode == 0, said
    return sorted(line.removeprefix("made ") for line in said.splitlines() if line.startswith(("made", "would")))


@pytest.fixture
def steps():
    for name in ("in.1", "in.2"):
        Path(name).write_text(f"{name}\nunused\n")
    return [
        ["head", "-n1", IN + os.path.abspath(f"in.{JOB}"), ">", f"tmp/first.{JOB}"],
        ["echo", "option", ">", "other"],
        ["false", ">", "never-needed"],
        ["cat", f"{IN}tmp/first.{JOB}", f"{IN}other", ">", "result"],
    ]


def test_only_what_depends_on_a_change_reruns(steps):
    assert len(run(steps, "--dry-run")) == 4 and not os.path.exists("work")
    assert run(steps) == ["other", "result", "tmp/first.1 and 1 more"]
    os.utime("in.1")
    assert run(steps) == []
    Path("in.2").write_text("in.2\nchanged, to no effect\n")
    assert run(steps, "--dry-run") == [
        "would make result: tmp/first.2 may change",
        f"would make tmp/first.2: {os.getcwd()}/in.2 changed",
    ]
    assert run(steps) == ["result", "tmp/first.2"]
    steps[1][1] = "new"
    assert run(steps) == ["other", "result"]
    assert Path("work/result").read_text() == "in.1\nin.2\nnew\n"


def test_damage_and_a_new_version_are_noticed(steps):
    run(steps)
    Path("work/tmp/first.1").write_text("in.X\n")
    assert run(steps) == ["result", "tmp/first.1"]
    journal = Path("work/.sv/journal")
    journal.write_text(journal.read_text().replace('"version": "', '"version": "old') + '{"torn')
    assert all(line.endswith("the toolkit changed") for line in run(steps, "--dry-run")) and len(run(steps)) == 3


def test_cleaned_files_come_back_only_when_needed(steps):
    run(steps, "--clean")
    assert run(steps) == [] and not os.path.exists("work/tmp")
    steps[1][1] = "new"
    assert run(steps) == ["other", "result", "tmp/first.1 and 1 more"]


def test_a_failure_shows_the_log_and_leaves_no_old_result(steps):
    run(steps)
    steps[1] = ["sh", "-c", "echo it broke >&2; exit 1", "|", "cat", ">", "other"]
    for _ in range(2):
        job = run_steps(steps)
        assert "\nit broke\n" in job.communicate()[0] and job.returncode == 1
        assert not os.path.exists("work/result") and not os.path.exists("work/other")


def test_a_folder_with_the_users_own_files_is_refused(steps):
    os.makedirs("work/tmp")
    assert "already holds tmp" in run_steps(steps).communicate()[0]


WAITING = [["sh", "-c", "touch started; until test -e go; do sleep 0.05; done; echo old", ">", "result"]]


def test_a_new_run_waits_even_for_the_jobs_of_a_killed_one():
    first = run_steps(WAITING)
    wait_for(lambda: os.path.exists("work/started"))
    first.kill()
    second = run_steps([["echo", "new", ">", "result"]])
    assert "waiting" in second.stdout.readline()
    Path("work/go").touch()
    assert second.wait() == 0 and Path("work/result").read_text() == "new\n"


@pytest.mark.xdist_group("slurm")
def test_slurm_jobs_do_not_outlive_an_interrupt_or_the_next_run(slurm):
    for killed in (False, True):
        first = run_steps(
            WAITING, "--cmd=slurm", env=slurm | {"PATH": f"{Path(__file__).parents[2]}/bin:{slurm['PATH']}"}
        )
        wait_for(lambda: os.path.exists("work/started"))
        os.remove("work/started")
        if killed:
            bash("pkill -KILL -P $1; kill -KILL $1", first.pid)
            assert bash("squeue -h", env=slurm).stdout
            assert run_steps([["echo", "new", ">", "result"]], env=slurm).wait() == 0
        else:
            first.send_signal(signal.SIGTERM)
        assert first.wait() != 0 and not bash("squeue -h", env=slurm).stdout


def test_a_goal_that_feeds_another_survives_when_only_the_other_reruns():
    steps = [["echo", "1", ">", "table"], ["cat", f"{IN}table", ">", "result"]]
    run(steps, "table")
    os.remove("work/result")
    assert run(steps, "table") == ["result"] and Path("work/result").read_text() == "1\n"


def test_only_its_own_files_leave_an_output_folder():
    def steps(name):
        return [["sh", "-c", f"mkdir -p $0/{name} && echo >$0/{name}/file", "result"]]

    run(steps("old"))
    Path("work/result/mine").touch()
    assert run(steps("old")) == []
    for name in ("new", "newer"):
        run(steps(name))
        assert sorted(os.listdir("work/result")) == ["mine", name]
    assert (
        "lies where the recipe writes"
        in run_steps([["cp", IN + os.path.abspath("work/result/mine"), "result"]]).communicate()[0]
    )


def test_audio_behind_commands_is_an_input(monkeypatch):
    os.mkdir("corpus")
    monkeypatch.setenv("PLACE", os.getcwd())
    steps = [["echo", IN + os.path.abspath("corpus"), ">", "result"]]
    Path("corpus/wav.scp").write_text("a cat $PLACE/a.w* |\n")
    for content in "12":
        Path("a.wav").write_text(content)
        assert run(steps) and not run(steps)
    Path("corpus/wav.scp").write_text("a fetch-audio a |\n")
    assert run(steps) and run(steps)


@pytest.mark.parametrize("name", ["notes.txt", ".settings", "deep/er/table.csv"])
@pytest.mark.parametrize("is_data_directory", [False, True])
def test_any_file_in_an_input_folder_is_an_input(name, is_data_directory):
    path = Path("inputs", name)
    path.parent.mkdir(parents=True)
    if is_data_directory:
        Path("inputs/wav.scp").write_text("a a.wav\n")
    steps = [["echo", IN + os.path.abspath("inputs"), ">", "result"]]
    for content in "12":
        path.write_text(content)
        assert run(steps, "--work=inputs/work") and not run(steps, "--work=inputs/work")


def test_the_audio_behind_a_script_file_is_an_input():
    Path("wav.scp").write_text("a a.wav\n")
    steps = [["echo", f"scp:{IN}{os.path.abspath('wav.scp')}", ">", "result"]]
    for content in "12":
        Path("a.wav").write_text(content)
        assert run(steps) and not run(steps)


def test_a_goal_must_exist_in_the_end(steps):
    steps.append(["mkdir", "folder"])
    for goal, message in (("reslut", "no step of the plan writes the goal"), ("folder/file", "is not among the files")):
        job = run_steps(steps, goal)
        assert message in job.communicate()[0] and job.returncode == 1
    run(steps, "--clean")
    assert run(steps, "./tmp/first.1") and os.path.exists("work/tmp/first.1")


def test_only_marked_paths_are_inputs():
    Path("file").write_text("1")
    path = os.path.abspath("file")
    steps = [["echo", "1", ">", "other"], ["echo", "--name=other", path, ">", "result"]]
    assert run(steps) == ["result"]
    Path("file").write_text("2")
    assert run(steps) == []
    assert run([steps[0], [NEEDS + path, *steps[1]]]) == ["result"]
    assert run(steps, "--dry-run") == [f"would make result: it no longer reads {path}"]


@pytest.mark.parametrize(
    "words, message",
    [
        ([f"{IN}nowhere"], "no step of the plan writes the input nowhere"),
        ([f"ark:tmp/other.{JOB}"], "the step that writes result reads tmp/other.1, so put $IN before that"),
        (["--config=tmp/other.2"], "reads tmp/other.2, so put $IN"),
        ([f"{OUT}tmp/more"], "the step that writes result must write only in tmp/, or not there"),
    ],
)
def test_wrong_marks_are_refused(words, message):
    job = run_steps([["echo", ">", f"tmp/other.{JOB}"], ["echo", *words, ">", "result"]])
    assert message in job.communicate()[0] and job.returncode == 1


def test_a_long_chain_of_turns():
    steps = [[f"{AFTER}row/{number}", "echo", ">", f"row/{number + 1}"] for number in range(1500)]
    steps += [["echo", ">", "row/0"], ["cat", f"{IN}row/1500", ">", "result"]]
    assert len(run(steps, "--dry-run")) == 1502


def test_a_step_without_marks_says_what_to_do(refused):
    Path("plan").write_text("3\0echo\0>\0result\0")
    assert "`echo > result` declares no output: put $OUT" in refused("run-steps", "--work=work", "plan", "result")


@pytest.fixture
def brief_steps():
    """Three brief files that take turns. Each has two readers, which also list what else is on disk."""
    Path("source").write_text("1\n")
    steps = []
    for earlier, name in zip([None, "a", "b"], "abc"):
        turn = [f"{AFTER}{reader}/{earlier}" for reader in ("tmp/one", "two") if earlier]
        steps.append([*turn, "cat", IN + os.path.abspath("source"), ">", f"{BRIEF}tmp/brief/{name}"])
        for reader in ("tmp/one", "two"):
            steps.append(["sh", "-c", "cat $0; ls tmp/brief", f"{IN}tmp/brief/{name}", ">", f"{reader}/{name}"])
    return [
        *steps,
        ["cat", *(f"{IN}{reader}/{name}" for reader in ("tmp/one", "two") for name in "abc"), ">", "result"],
    ]


def test_brief_outputs_take_turns_and_are_made_only_for_readers_that_run(brief_steps):
    assert len(run(brief_steps)) == 10
    assert Path("work/result").read_text().split() == [*"1a1b1c"] * 2 and not os.listdir("work/tmp/brief")
    assert run(brief_steps) == []
    brief_steps[5][2] += "; true"
    assert len(run(brief_steps, "--dry-run")) == 3
    assert run(brief_steps) == ["result", "tmp/brief/b", "two/b"]
    Path("source").write_text("2\n")
    assert len(run(brief_steps, "--dry-run")) == len(run(brief_steps)) == 10


def test_a_brief_output_comes_back_for_a_reader_that_was_cleaned_away(brief_steps):
    run(brief_steps, "--clean")
    brief_steps[2][2] += "; true"
    assert run(brief_steps).count("tmp/brief/a") == 2
    assert Path("work/result").read_text().count("1") == 6 and not os.listdir("work/tmp/brief")


def test_a_failure_leaves_no_brief_output(brief_steps):
    brief_steps[5][2] = "exit 1"
    assert run_steps(brief_steps).wait() == 1 and not os.listdir("work/tmp/brief")
