"""`margins tutorials`."""

import ast
import re

import nbformat
from support import ROOT

from margins.cli import main

SCRIPTS = sorted((ROOT / "tutorials").glob("*.py"))


def test_each_notebook_holds_its_scripts_code_and_text(tmp_path):
    folder = tmp_path / "week 1" / "课程"
    assert main(["tutorials", str(folder)]) == 0
    assert sorted(path.name for path in folder.iterdir()) == [f"{script.stem}.ipynb" for script in SCRIPTS]
    for script in SCRIPTS:
        notebook = nbformat.read(folder / f"{script.stem}.ipynb", as_version=4)
        nbformat.validate(notebook)
        code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
        assert ast.dump(ast.parse(code)) == ast.dump(ast.parse(script.read_text(encoding="utf-8")))
        texts = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
        assert texts[0].startswith(f"# {int(script.stem[:2])}. ")
        assert all(paragraph.count("$") % 2 == 0 for text in texts for paragraph in text.split("\n\n"))
        assert not any(re.search(r"(?m)^#$", text) for text in texts)


def test_a_students_work_is_never_overwritten(tmp_path, capsys):
    work = tmp_path / f"{SCRIPTS[0].stem}.ipynb"
    work.write_text("my answers")
    assert main(["tutorials", str(tmp_path)]) == 0
    assert work.read_text() == "my answers" and len(list(tmp_path.iterdir())) == len(SCRIPTS)
    assert f"{work} is already there" in capsys.readouterr().out

    assert main(["tutorials", str(work)]) == 2
    assert work.read_text() == "my answers" and str(work) in capsys.readouterr().err
