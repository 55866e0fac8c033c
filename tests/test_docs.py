"""The manual's bash and Python blocks run, and what it names exists."""

import importlib
import re
import subprocess
import sys

import pytest

from tests.support import ROOT, bash

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "bash")], ids=lambda page: page.name)
def test_commands(page):
    done = bash("set -euo pipefail\n" + blocks(page, "bash"))
    assert done.returncode == 0, done.stderr


def test_the_api_example():
    printed = subprocess.check_output([sys.executable, "-c", blocks(ROOT / "docs/api.md", "python")], text=True)
    own, other = map(float, re.findall(r"-?\d+\.\d+", printed))
    assert own > max(other, 0)


def test_the_stage_reference_is_current():
    def words(text):
        return re.sub(r"\s", "", text)

    generated = subprocess.check_output([sys.executable, ROOT / "docs/reference.py"], text=True)
    assert words(generated) == words((ROOT / "docs/stages.md").read_text()), "run make docs"


def test_links_and_functions_exist():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
        for module, name in re.findall(
            r"`((?:frontend|noise|room|gmm|compensation|evaluation|io)\.[\w.]+)\.(\w+)`", page.read_text()
        ):
            assert hasattr(importlib.import_module(f"sv.{module}"), name)
