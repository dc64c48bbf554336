"""The tests in tests/public use only names that the manual shows, so they hold however the package is rebuilt."""

import ast
import re

import pytest
from support import ROOT

FOR_CONTRIBUTORS = {"contributing.md", "testing.md", "adding_an_atom.md"}
PAGES = [ROOT / "README.md", *(page for page in (ROOT / "docs").glob("*.md") if page.name not in FOR_CONTRIBUTORS)]
CODE = [code for page in PAGES for code in re.findall(r"(?s)```.*?```|`.*?`", page.read_text(encoding="utf-8"))]
SHOWN = set(re.findall(r"\w+(?![\w-])", " ".join(CODE)))
MODULES = {"course", "datasets", "formulations", "kernels", "models", "plots"}
THE_COMMAND = "margins.cli.main"  # what `margins` runs, so calling it is using the command


def names_used(source):
    """The full name of all that a file imports, reaches through an imported name, or spells in a string to patch."""
    nodes, imported = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    yield from imported.values()
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in imported and re.fullmatch(r"[\w.]+", rest):
                yield f"{imported[first]}.{rest}"
        elif isinstance(node, ast.Constant) and re.fullmatch(r"margins(\.\w+){2,}", str(node.value)):
            yield node.value


def is_shown(name):
    """Whether this is a name in the manual, of the package itself or of one of its public modules."""
    parts = name.split(".")[1:]
    if not parts or name == THE_COMMAND:
        return True
    if parts[0] in MODULES:
        return len(parts) == 1 or parts[1] in SHOWN
    is_private_module = len(parts) > 1 and parts[0].islower()
    return parts[0] in SHOWN and not is_private_module


def private_names(source):
    return sorted({name for name in names_used(source) if name.split(".")[0] == "margins" and not is_shown(name)})


def test_public_tests_use_only_the_manuals_names():
    found = []
    for file in [*(ROOT / "tests/public").glob("*.py"), ROOT / "tests/support.py"]:
        found += [f"{file.name}: {name}" for name in private_names(file.read_bytes())]
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "from margins.learning.reading import read",
        "from margins import engine",
        "import margins.engine.box",
        "from margins.datasets import packaged",
        "import margins as mg\nmg.studies.tune",
        "from margins import plots\nplots.fonts",
        "monkeypatch.setattr('margins.inputs.limits.ROWS', 1)",
    ],
)
def test_a_private_name_is_found(source):
    assert private_names(source)
