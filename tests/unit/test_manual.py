"""The tutorials run, and so does every code block in the README and the docs."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT

from margins.cli import main
from margins.course.exercises import EXERCISES

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


@pytest.mark.filterwarnings("ignore:For versicolor against the rest")
@pytest.mark.parametrize("tutorial", sorted((ROOT / "tutorials").glob("*.py")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_tutorial(tutorial, capsys):
    runpy.run_path(str(tutorial), run_name="__main__")
    out = capsys.readouterr().out
    own = [name for name in EXERCISES if name.startswith(f"{int(tutorial.stem[:2])}.")]
    assert bool(own) == ("check(" in tutorial.read_text(encoding="utf-8"))
    assert re.findall("Exercise .*", out) == [f"Exercise {name}: not attempted." for name in own]
    assert not re.search(r"[-−]0\.0*(?!\d)", out)  # no negative zero


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
@pytest.mark.slow
def test_page(page, tmp_path, monkeypatch, capsys):
    """Python blocks share one namespace, and a text block holds what the block before it prints."""
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists()
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names, out = {"__name__": "__main__"}, ""
    for language, code in re.findall(r"(?ms)^```(\S*)\n(.*?)^```", text):
        if language == "text":
            assert code.strip() in out
        elif language == "python":
            exec(code, names)
        elif language == "pycon":
            assert page.name == "reference.md"  # test_reference.py runs these, in the docstrings
        elif language not in ("{toctree}", "py"):  # the site's contents, and excerpts of the package's source
            assert language == "console" or page.name.startswith(("README", "performance"))  # set-up and benchmarks
            for command in re.findall(r"(?m)^\$ margins (.*)", code):
                assert main(shlex.split(command)) == 0
        out = capsys.readouterr().out


def test_importing_brings_no_matplotlib_until_plots_are_used():
    code = "import sys, margins; assert 'matplotlib' not in sys.modules; margins.plots.boundary"
    subprocess.run([sys.executable, "-c", code], check=True)
