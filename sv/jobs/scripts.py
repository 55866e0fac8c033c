"""The script that runs one task of a plan, and the receipt that it leaves when it runs on another machine."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from sv.errors import SvError
from sv.jobs.journal import STATE
from sv.jobs.plan import Step, Task
from sv.jobs.shared_disk import await_files

_PASSED_ON = ("PATH", "SV_CALLERS_PATH", "SV_MODEL_DIR")  # Kaldi's runners pass on few variables


def script_path(step: Step, number: int | str) -> Path:
    """Return where the script of one of a step's tasks lies."""
    return STATE / "jobs" / f"{step.name}.{number}.sh"


def _receipt(step: Step, task: Task) -> Path:
    return script_path(step, task.number).with_suffix(".made")


def write_script(step: Step, task: Task, *, with_receipt: bool) -> None:
    """Write a task's script, which keeps its command clear of the runner's quoting and gives it pipefail."""
    lines = [
        "set -o pipefail",
        *(f"export {name}={shlex.quote(os.environ[name])}" for name in _PASSED_ON if name in os.environ),
        f"cd {shlex.quote(os.getcwd())} || exit",
        f"printf '# %s\\n' {shlex.quote(task.command)} >&2",
        task.command,
    ]
    receipt = _receipt(step, task)
    if with_receipt:
        outputs = shlex.join(f"./{path}" for path in task.outputs)
        lines.append('status=$?; ((status == 0)) || exit "$status"')
        lines.append(f"find -H {outputs} -type f -printf '%s %p\\0' >{receipt}.new && mv {receipt}.new {receipt}")
    receipt.parent.mkdir(exist_ok=True)
    receipt.unlink(missing_ok=True)
    script_path(step, task.number).write_bytes(os.fsencode("\n".join([*lines, ""])))


async def await_outputs(step: Step, task: Task) -> None:
    """Wait until this machine sees every file in a finished task's receipt, at the size that the task saw."""
    receipt = _receipt(step, task)
    sizes: dict[str, int] = {}

    def is_whole(path: str) -> bool:
        with suppress(OSError), open(path, "rb") as file:  # opening, unlike stat, asks an NFS server
            return os.fstat(file.fileno()).st_size == sizes[path]
        return False

    late = await await_files([str(receipt), *task.outputs], os.path.exists)
    if not late:
        for line in os.fsdecode(receipt.read_bytes()).split("\0")[:-1]:
            size, _, path = line.partition(" ")
            sizes[path] = int(size)
        late = await await_files(sizes, is_whole)
    if late:
        raise SvError(f"{os.path.abspath(late[-1])}: its job has ended, but it is not here; is the folder shared?")
