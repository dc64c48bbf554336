"""Every code block in the README and the docs runs. The tutorials are run by the site's build, in tests/site."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT

from margins.cli import main

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# Set-up, servers and commands on the reader's own files; excerpts of the package's source; the site's contents.
NOT_RUN = {"sh", "bat", "py", "{toctree}"}
pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
@pytest.mark.slow
def test_page(page, tmp_path, monkeypatch, capsys):
    """Python blocks share one namespace, and a text block quotes what the last block of code printed."""
    text = page.read_text(encoding="utf-8")
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names, out = {"__name__": "__main__"}, ""
    for language, code in re.findall(r"(?ms)^```(\S*)\n(.*?)^```", text):
        if language == "text":
            assert code.strip() in out
            continue
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            assert page.name == "reference.md"  # test_reference.py runs these, in the docstrings
        elif language == "console":
            for command in re.findall(r"(?m)^\$ margins (.*)", code):
                assert main(shlex.split(command, comments=True)) == (2 if command.endswith("# refused") else 0)
        else:
            assert language in NOT_RUN
        out = "".join(capsys.readouterr())


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """The names that GitHub and the site give to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_link_leads_to_a_file_and_a_heading():
    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    assert [f"{page.name}: {link}" for page in pages for link in broken_links(page)] == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Is `f` read?\n[a](#is-f-read) [b](page.md#gone) [c](gone.md) [d](page.md)", encoding="utf-8")
    assert list(broken_links(page)) == ["page.md#gone", "gone.md"]


def test_importing_brings_no_matplotlib_until_plots_are_used():
    code = "import sys, margins; assert 'matplotlib' not in sys.modules; margins.plots.boundary"
    subprocess.run([sys.executable, "-c", code], check=True)
