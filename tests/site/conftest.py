"""The manual as a site. Run these with `pytest tests/site`, after `pip install -e ".[browser,docs]"`."""

import subprocess
import sys

import pytest
from support import ROOT


@pytest.fixture(scope="session")
def built():
    """The folder of a new build, in which a warning is an error. Only tutorials that may have changed are run again."""
    command = [sys.executable, "-m", "sphinx", "-M", "html", ".", "build/site", "-c", "docs", "-EW", "--quiet"]
    subprocess.run(command, cwd=ROOT, check=True)
    return ROOT / "build" / "site"
