"""Small helpers that several test files share."""

import subprocess
import time
from pathlib import Path

import numpy as np

from sv.gmm.model import DiagGmm
from sv.io.outputs import Outputs
from sv.io.tables import TableWriter, read_table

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


def bash(script, *arguments, **options):
    return subprocess.run(["bash", "-c", script, "-", *map(str, arguments)], capture_output=True, text=True, **options)


def wait_for(condition):
    """The long limit only turns a hang into a failure."""
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.04)
    raise AssertionError("the condition never came true")
