"""A small class hands in the homework, and otter-grader and the grading script turn that into a gradebook."""

import csv
import os
import random
import subprocess
import sys

import nbformat
import pytest
from nbconvert import PythonExporter
from support import ROOT

HOMEWORK = ROOT / "tutorials/homework"
QUESTIONS = ["q1_number", "q2_model", "q3_dual", "q4_dual_function"]
TIMEOUT = os.environ.get("GRADING_TIMEOUT", "60")  # a submission takes about ten seconds

# Every Python process of the run loads this. It notes each host that is looked up or connected to.
WATCHER = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    with open({log!r}, "a") as log:
        print(host, file=log)

sys.addaudithook(watch)
"""

PRIMAL = """
def primal(X, y, cost):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.sum(cp.pos(1 {sign} cp.multiply(y, X @ w + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + b**2 / 2 + cost * loss))
"""
PRIMAL_WITH_SLACK = """
def primal(A, labels, C):
    v, c, s = cp.Variable(A.shape[1]), cp.Variable(), cp.Variable(len(A), nonneg=True)
    margins = [labels[i] * (A[i] @ v - c) + s[i] >= 1 for i in range(len(A))]
    return cp.Problem(cp.Minimize(0.5 * cp.sum_squares(cp.hstack([v, c])) + C * cp.sum(s)), margins)
"""
DUAL = """
def dual(X, y, C=1):
    a = cp.Variable(len(y), nonneg=True)
    v = np.c_[X, np.ones(len(y))].T @ cp.multiply(a, y)
    return cp.Problem({objective}, [a <= {cap}])
"""
USUAL = "cp.Maximize(cp.sum(a) - cp.sum_squares(v) / 2)"


def answers(student, **changes):
    """A cell for the ID, and one for each question. They are right, but for the changes."""
    draw = random.Random(student).randint
    p, q, price, centre, bound = draw(2, 9), draw(2, 9), draw(2, 12) / 1000, draw(4, 40), draw(2, 15)
    # Both α are at the cap, so w = price·(p, q). The Lagrangian is least at x = centre/(1 + λ).
    return {
        "student": f"student = {student!r}",
        "margin": f"margin = {1 / (price * (p**2 + q**2) ** 0.5):.3g}",
        "primal": PRIMAL.format(sign="-"),
        "dual": DUAL.format(objective=USUAL, cap="C"),
        "g": f"def g(t):\n    x = {centre} / (1 + t)\n    return (x - {centre}) ** 2 + 1 + t * (x**2 - {bound})",
    } | changes


def respelt(student):
    negated = DUAL.format(objective="cp.Minimize(cp.sum_squares(v) / 2 - cp.sum(a))", cap="C")
    return answers(student, primal=PRIMAL_WITH_SLACK, dual=negated)


def subtly_wrong(student):
    right = answers(student)
    return right | {
        "margin": right["margin"] + " * 2",
        "primal": PRIMAL.format(sign="+"),
        "dual": DUAL.format(objective=USUAL, cap=1),
        "g": right["g"].replace("+ t *", "- t *"),
    }


CLASS = {
    "007.ipynb": answers("007"),
    "=1+1.py": respelt("=1+1"),
    "blank.ipynb": {},
    "exported.py": answers("exported"),
    "exported_blank.py": {},
    "broken_cell.ipynb": answers(
        "broken_cell",
        margin="margin = 1 / 0",
        dual=DUAL.format(objective="cp.Maximize(cp.sum(a) - v @ v / 2)", cap="C"),
    ),
    "broken_syntax.ipynb": answers("broken_syntax", primal="def primal(X, y, cost)\n    return"),
    "broken_script.py": answers("broken_script", dual="import a_missing_module"),
    "hangs.ipynb": answers("hangs", margin="while True:\n    pass"),
    "lent.py": answers("007", primal="", dual=""),
    "respelt.ipynb": respelt("respelt"),
    "subtle.ipynb": subtly_wrong("subtle"),
    "subtle_script.py": subtly_wrong("subtle_script"),
}

BLANK = ("0,0,0,0,0,", [f"{question} not attempted" for question in QUESTIONS])
SUBTLE = ("0,0,0,0,0,", ["whole width", "opposite sign", "q3_dual wrong", "q4_dual_function wrong"])
# The points for each question, the total and the flag; and words from the notes.
EXPECTED = {
    "007.ipynb": ("2,3,3,2,10,", []),
    "'=1+1.py": ("2,3,3,2,10,", []),
    "blank.ipynb": BLANK,
    "broken_cell.ipynb": ("0,3,,2,,yes", ["q3_dual not marked", "cp.sum_squares", "raised ZeroDivisionError"]),
    "broken_script.py": ("2,3,,,,yes", ["raised ModuleNotFoundError", "runs as one cell"]),
    "broken_syntax.ipynb": ("2,0,3,2,7,", ["raised SyntaxError"]),
    "damaged.ipynb": (",,,,,yes", ["could not be run"]),
    "exported.py": ("2,3,3,2,10,", []),
    "exported_blank.py": BLANK,
    "hangs.ipynb": (",,,,,yes", ["was stopped"]),
    "lent.py": (",0,0,,,yes", ["'007', is not the file's name"]),
    "respelt.ipynb": ("2,3,3,2,10,", []),
    "subtle.ipynb": SUBTLE,
    "subtle_script.py": SUBTLE,
}


def hand_in(path, cells, handout):
    """A notebook is the handout with its blanks filled in, and a script is exported from that or holds only answers."""
    if path.suffix == ".py" and not path.name.startswith("exported"):
        path.write_text("\n".join(["import cvxpy as cp\nimport numpy as np", *cells.values()]), encoding="utf-8")
        return
    notebook = nbformat.read(handout, as_version=4)
    notebook.metadata.kernelspec.name = "a-kernel-of-my-own"
    for cell in (each for each in notebook.cells if each.cell_type == "code" and cells):
        cell.source = cell.source.replace("student = ...", cells["student"])
        for name in cells.keys() - {"student"}:
            if cell.source.startswith((f"{name} = ", f"def {name}(")):
                cell.source = cells[name]
    if path.suffix == ".py":
        # Some editors on Windows start a file with a byte order mark.
        path.write_text(PythonExporter().from_notebook_node(notebook)[0], encoding="utf-8-sig")
    else:
        nbformat.write(notebook, path)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A folder in which `otter assign` has made the handout and the autograder."""
    folder = tmp_path_factory.mktemp("homework")
    (folder / "sitecustomize.py").write_text(WATCHER.format(log=str(folder / "hosts.txt")))
    python(folder, "-m", "otter", "assign", HOMEWORK / "homework.ipynb", folder / "dist")
    return folder


def python(folder, *arguments):
    path = os.pathsep.join([str(folder), str(ROOT)])
    subprocess.run([sys.executable, *arguments], check=True, cwd=folder, env=os.environ | {"PYTHONPATH": path})


def gradebook(work, name, submissions, timeout):
    for file, cells in submissions.items():
        hand_in(work / name / file, cells, work / "dist/student/homework.ipynb")
    (autograder,) = (work / "dist/autograder").glob("*.zip")
    python(work, HOMEWORK / "grade.py", autograder, name, f"{name}.csv", "--timeout", timeout)
    with open(work / f"{name}.csv", newline="", encoding="utf-8-sig") as file:
        heading, *rows = csv.reader(file)
    assert heading == ["file", *QUESTIONS, "total", "review", "notes"]
    return rows


def test_the_handout_holds_no_solution_and_no_hidden_test(work):
    text = "".join(path.read_text(encoding="utf-8") for path in (work / "dist/student").rglob("*") if path.is_file())
    assert "test_form" in text and "margin = ..." in text
    assert [word for word in ("SOLUTION", "hypot", "cp.pos", "mark_", "check_dual", "centre**2") if word in text] == []


def test_a_class_gets_its_gradebook_with_no_network(work):
    (work / "class").mkdir()
    (work / "class/damaged.ipynb").write_text("{")
    rows = gradebook(work, "class", CLASS, TIMEOUT)
    assert {row[0]: ",".join(row[1:-1]) for row in rows} == {name: points for name, (points, _) in EXPECTED.items()}
    for name, *_, notes in rows:
        assert [words for words in EXPECTED[name][1] if words not in notes] == [], notes
        assert notes.count("Its code raised") == name.startswith("broken"), notes
    assert {"127.0.0.1"} <= set((work / "hosts.txt").read_text().split()) <= {"127.0.0.1", "::1", "localhost"}


def test_a_script_that_hangs_is_stopped_and_a_repeated_id_is_flagged(work):
    (work / "late").mkdir()
    (work / "late/hangs.pdf").write_text("")
    pdf, script = gradebook(work, "late", {"hangs.py": {"margin": "while True:\n    pass"}}, "5")
    assert pdf[1:-1] == script[1:-1] == ["", "", "", "", "", "yes"]
    assert "was stopped after 5 seconds" in script[-1] and "same ID" in pdf[-1] and "neither a notebook" in pdf[-1]
