"""setup.cfg and .ci/run agree with the tree."""

import re
from configparser import ConfigParser

from support import ROOT

SETUP = ConfigParser()
SETUP.read(ROOT / "setup.cfg", encoding="utf-8")


def test_setup_lists_every_package():
    """It cannot find them itself, because the wheel takes `data` and `tutorials` in, but leaves the solutions out."""
    found = {".".join(file.parent.relative_to(ROOT).parts) for file in (ROOT / "margins").rglob("*.py")}
    assert set(SETUP["options"]["packages"].split()) == found | {"margins.data", "margins.tutorials"}


def test_every_requirement_has_a_lower_bound_in_the_form_that_ci_pins():
    requirements = SETUP["options"]["install_requires"].split()
    assert [each for each in requirements if not re.match(r"[a-z0-9-]+>=\d", each)] == []


def test_ci_runs_every_folder_of_tests():
    named = re.findall(r"pytest.* (tests/\w+)", (ROOT / ".ci/run").read_text(encoding="utf-8"))
    folders = {file.parent.relative_to(ROOT).as_posix() for file in (ROOT / "tests").rglob("test_*.py")}
    assert {*named, *SETUP["tool:pytest"]["testpaths"].split()} == folders
