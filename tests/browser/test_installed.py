"""The command and the widget, from a built wheel, outside the checkout."""

import json
import os
import secrets
import sys
import time

import nbformat
from driving import Playground, running
from playwright.sync_api import expect
from pytest import approx


def test_the_command_serves_a_file_and_the_page_says_when_it_has_gone(installed, new_page, tmp_path):
    (tmp_path / "plants.csv").write_text("height,width,age,kind\n0,0,5,fern\n6,8,2,moss\n9,9,4,moss\n")
    flags = "plants.csv --target kind --columns height width --no-scale --model hard_margin --no-browser"
    # -S leaves out the hook by which an editable install would supply any file that the wheel lacks.
    command = [sys.executable, "-S", "-m", "margins", "playground", *flags.split()]
    with running(command, tmp_path, PYTHONPATH=os.pathsep.join([str(installed), *sys.path])) as process:
        page = new_page()
        page.goto(process.stdout.readline().split()[-1])
        playground = Playground(page).settled()
        assert playground.figure("margin") == 5
        expect(playground.picture).to_contain_text("height")
        expect(playground.root.locator("math").first).to_be_visible()
        assert playground.choose("Sample", "Separable classes").figure("errors") == 0
    expect(playground.banner).to_contain_text("The server has gone")


CELLS = [
    "import margins as mg\nprint(mg.__file__)\n"
    "playground = mg.Playground([[0, 0], [4, 0]], ['a', 'b'], model=mg.formulations.hard_margin)\nplayground",
    "print('margin', round(playground.classifier.margin_, 1), 'labels', *playground.y)",
    "playground",
    "import os, time\nwhile not os.path.exists('go'):\n    time.sleep(0.05)",  # busy until the test says so
]


def test_the_widget_in_jupyterlab(installed, new_page, tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "lesson.ipynb")
    token, own = secrets.token_hex(), tmp_path / "jupyter"
    flags = (
        "--ip=127.0.0.1 --port=0 --no-browser --allow-root --log-level=ERROR --expose-app-in-browser "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
    )
    folders = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"], own)
    command = [sys.executable, "-m", "jupyterlab", *flags.split()]
    with running(command, tmp_path, PYTHONPATH=installed, JUPYTER_TOKEN=token, **folders):
        page = new_page(height=2600)
        page.goto(f"http://127.0.0.1:{port_in(own)}/lab/tree/lesson.ipynb?token={token}")
        cells, playground = page.locator(".jp-CodeCell"), Playground(page)
        expect(page.get_by_text("| Idle")).to_be_visible()

        def run(k):
            cells.nth(k).locator(".cm-content").click()
            page.keyboard.press("Control+Enter")

        run(0)
        expect(cells.first).to_contain_text(str(installed))
        assert playground.settled().figure("margin") == 2
        playground.picture.scroll_into_view_if_needed()
        unit = (playground.place_of(1)[0] - playground.place_of(0)[0]) / 4
        assert playground.drag(1, -2 * unit, 0).figure("margin") == approx(1, abs=0.02)
        # In JupyterLab, A would add a cell, and R would make this one raw text.
        for key in ("n", "n", "a", "r", "r"):
            page.keyboard.press(key)
        expect(playground.settled().points).to_have_count(3)
        expect(cells).to_have_count(len(CELLS))
        run(1)
        expect(cells.nth(1)).to_contain_text("margin 1.0 labels a b b")

        # A second view shows the same state, and an edit in either reaches the other.
        run(2)
        second = Playground(page, 1).settled()
        expect(second.press("Clear").type_points("0, 0, a; 6, 0, b").points).to_have_count(2)
        assert playground.choose("Model", "Soft margin").enter("budget", 1).figure("margin") == 6
        assert second.settled().figure("margin") == 6
        expect(playground.box("budget")).to_be_focused()

        # Esc cancels, though JupyterLab takes the focus away. Undo in the other view takes back one edit.
        playground.enter("budget", 0.5).box("budget").fill("0.7")
        page.keyboard.press("Escape")
        expect(second.box("budget")).to_have_value("0.5")
        assert second.press("Undo").figure("margin") == 6

        # Edits that are made while the kernel is busy all come before a cell that is run after them.
        run(3)
        for budget in ("0.1", "0.2", "0.5"):
            second.box("budget").fill(budget)
            second.box("budget").press("Enter")
        run(1)
        (tmp_path / "go").touch()
        expect(cells.nth(1)).to_contain_text("margin 4.0 labels a b")

        second.settled()
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        second.root.get_by_label("Points to add").fill("1, 2, a")
        second.button("Add the typed points").click()
        expect(second.banner).to_contain_text("Save everything")
        assert second.save("Points, as CSV").read_text("utf-8-sig") == "x1,x2,y\n0,0,a\n6,0,b\n1,2,a\n"
        assert 'class="boundary"' not in second.save("Picture, as SVG").read_text()


def port_in(folder):
    """Jupyter writes its port to a file once it listens."""
    for _ in range(900):
        if texts := [text for file in folder.glob("jpserver-*.json") if (text := file.read_text())]:
            return json.loads(texts[0])["port"]
        time.sleep(0.1)
    raise TimeoutError("JupyterLab did not start.")
