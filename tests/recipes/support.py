"""Running a recipe, and reading what it leaves."""

import csv
import shutil
import subprocess
from pathlib import Path

from tests.conftest import require

AWKWARD = 'it\'s "JOB" $HOME <b>'


def recipe(name, corpus, *options, work="work", **settings):
    done = subprocess.run(
        ["sv", "recipe", name, "--corpus", corpus, "--work", work, *options], capture_output=True, text=True, **settings
    )
    assert done.returncode == 0, done.stderr
    return done


def table(path):
    with open(path) as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def results(work="work"):
    return {(row["condition"], row["system"], row["group"]): row for row in table(f"{work}/results.tsv")}


def made(done):
    return [line[5:] for line in done.stderr.splitlines() if line.startswith("made ")]


def outcome(work):
    work = Path(work)
    return {
        str(path.relative_to(work)): path.read_bytes()
        for path in [work / "results.tsv", work / "trials", *work.glob("scores/*/*")]
    }


def typeset(path):
    """Compile a LaTeX document, and return the text of its pages."""
    require(shutil.which("pdflatex") and shutil.which("pdftotext"), "pdflatex with booktabs, and pdftotext")
    done = subprocess.run(["pdflatex", "-halt-on-error", "-jobname=typeset", path], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
    return subprocess.check_output(["pdftotext", "-layout", "typeset.pdf", "-"], text=True)
