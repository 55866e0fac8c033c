"""The manual's bash and Python blocks run, and what it names exists."""

import importlib
import os
import re
import shutil
import subprocess
import sys

import pytest
import soundfile

from tests.support import ROOT, bash, compress

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGES = [path.parent.name for path in ROOT.glob("sv/*/__init__.py")]


def blocks(page, language, *, with_network=False):
    """Blocks that name campplus need the network and real people, so they run apart from the others."""
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return "".join(block for block in found if with_network or "campplus" not in block)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "bash")], ids=lambda page: page.name)
def test_commands(page):
    done = bash("set -euo pipefail\n" + blocks(page, "bash"))
    assert done.returncode == 0, done.stderr


@pytest.fixture
def alice(campplus, real_data):
    """The recordings that the manual names. Her enrolment and her tests are from different chapters."""
    corpus = real_data / "speech/librispeech"
    first, second = (sorted(day.iterdir(), key=os.path.getsize)[-2:] for day in sorted(corpus.glob("84/*/"))[:2])
    voices = [soundfile.read(path, dtype="int16")[0] for path in (*first, second[0])]
    compress(voices[0], "alice1.m4a", "aac", rate=44100)
    soundfile.write("alice2.wav", voices[1], 16000)
    soundfile.write("caller.wav", voices[2], 16000)
    os.mkdir("visitors")
    shutil.copy(second[1], "visitors/monday.opus")
    shutil.copy(min(corpus.glob("1988/*/*")), "visitors/tuesday.opus")


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands_on_real_people(alice, page):
    script = blocks(ROOT / page, "bash", with_network=True).partition("cat >mfcc.conf")[0]
    done = bash("set -euo pipefail\n" + script.replace("--speakers=16", "--speakers=4"))
    assert done.returncode == 0, done.stderr
    assert re.search(r"accept \S+ caller\n(.*\n)?alice \S+ monday\nunknown \S+ tuesday\n", done.stdout)


def test_the_api_example():
    printed = subprocess.check_output([sys.executable, "-c", blocks(ROOT / "docs/api.md", "python")], text=True)
    own, other = map(float, re.findall(r"-?\d+\.\d+", printed))
    assert own > max(other, 0)


def test_the_api_example_on_real_people(alice):
    program = blocks(ROOT / "docs/api.md", "python", with_network=True)
    decision, name = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[:2]
    assert decision.startswith("True") and name == "alice"


def test_the_stage_reference_is_current():
    def words(text):
        return re.sub(r"\s", "", text)

    generated = subprocess.check_output([sys.executable, ROOT / "docs/reference.py"], text=True)
    assert words(generated) == words((ROOT / "docs/stages.md").read_text()), "run make docs"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_functions_exist():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            assert not anchor or anchor in anchors(target), (page, name, anchor)
        for path in re.findall(r"`((?:sv|tests|recipes)/[\w/-]+\.\w+)`", page.read_text()):
            assert (ROOT / path).exists() or "NAME" in path, (page, path)
        for module, name in re.findall(rf"`((?:{'|'.join(PACKAGES)})(?:\.\w+)*)\.(\w+)`", page.read_text()):
            assert hasattr(importlib.import_module(f"sv.{module}"), name)
