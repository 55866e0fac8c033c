"""Small helpers that several test files share."""

import io
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np

from sv.gmm.full import FullGmm
from sv.gmm.model import DiagGmm
from sv.io.outputs import Outputs
from sv.io.tables import TableWriter, read_table
from sv.jobs.plan import BRIEF, OUT

ROOT = Path(__file__).resolve().parents[1]


def write(specifier, table):
    with Outputs() as outputs:
        writer = TableWriter(outputs, specifier)
        for key, value in table.items():
            writer.write(key, value)


def read(specifier):
    return dict(read_table(specifier))


def scores_of(text):
    return np.array([float(line.split()[2]) for line in text.splitlines()])


def random_gmm(rng, count, dim):
    return DiagGmm(rng.dirichlet(np.full(count, 5)), rng.normal(20, 2, (count, dim)), rng.uniform(1, 4, (count, dim)))


def random_full_gmm(rng, count, dim):
    """The Gaussians overlap, so that a frame has several."""
    roots = rng.normal(size=(count, dim, 4 * dim + 4))
    means = rng.normal(20, 1 / np.sqrt(dim), (count, dim))
    return FullGmm(rng.dirichlet(np.full(count, 5)), means, roots @ roots.swapaxes(1, 2) / roots.shape[2])


def bash(script, *arguments, **options):
    return subprocess.run(["bash", "-c", script, "-", *map(str, arguments)], capture_output=True, text=True, **options)


def wait_for(condition):
    """The long limit only turns a hang into a failure."""
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.04)
    raise AssertionError("the condition never came true")


def compress(samples, name, codec, *, rate=16000, piped=False, title="", **options):
    """Encode with FFmpeg. To a pipe, it cannot go back to write the length."""
    buffer = io.BytesIO()
    target = SimpleNamespace(write=buffer.write, name=name) if piped else name
    with av.open(target, "w", options=options) as container:
        container.metadata["title"] = title
        track = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], layout="mono")
        frame.sample_rate = 16000
        container.mux([*track.encode(frame), *track.encode(None)])
    if piped:
        Path(name).write_bytes(buffer.getvalue())
    return Path(name).read_bytes()


def run_steps(steps, *options, **settings):
    """Start a plan, whose goal is `result`, in the folder `work`. Each step's last word is marked as its output."""
    steps = [[*step[:-1], step[-1] if step[-1].startswith(BRIEF) else OUT + step[-1]] for step in steps]
    Path("plan").write_text("".join(f"{word}\0" for step in steps for word in (len(step), *step)))
    words = ["sv", "run-steps", "--work=work", "--nj=2", "plan", "result", *options]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **settings)


def peak_kilobytes(command):
    """Run a command line that must succeed, and return its peak memory."""
    peak = "import resource as r, subprocess as s, sys; s.check_call(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    return int(bash(f'python -c "$1" {command}', peak).stdout)
