"""The site's build runs each tutorial. These tests read what it printed and drew."""

import re

import nbformat
import pytest
from support import ROOT

from margins.course.exercises import EXERCISES

EXPECTED_WARNINGS = {"06_several_classes": ["For versicolor against the rest"]}


@pytest.mark.parametrize("tutorial", sorted((ROOT / "tutorials").glob("*.py")), ids=lambda path: path.stem)
def test_tutorial(tutorial, built):
    notebook = nbformat.read(built / "jupyter_execute" / "tutorials" / f"{tutorial.stem}.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells)
    outputs = [output for cell in cells for output in cell.outputs]
    assert not [output for output in outputs if output.output_type == "error"]
    out = "\n".join(output.text if "text" in output else output.data["text/plain"] for output in outputs)

    own = [name for name in EXERCISES if name.startswith(f"{int(tutorial.stem[:2])}.")]
    assert bool(own) == ("check(" in tutorial.read_text(encoding="utf-8"))
    assert re.findall("Exercise .*", out) == [f"Exercise {name}: not attempted." for name in own]
    assert not re.search(r"[-−]0\.0*(?!\d)", out)  # no negative zero

    stderr = "".join(output.text for output in outputs if output.get("name") == "stderr")
    expected = tuple(EXPECTED_WARNINGS.get(tutorial.stem, []))
    assert [warning for warning in re.findall(r"Warning: (.*)", stderr) if not warning.startswith(expected)] == []

    for cell in cells:
        if "plt.show()" in cell.source:
            assert any("image/png" in output.get("data", {}) for output in cell.outputs), cell.source
