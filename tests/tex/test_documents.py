"""Every document compiles with pdflatex, and stays inside its pages. These tests need Debian's texlive-latex-base."""

import re
import subprocess
from inspect import signature

import cvxpy as cp
import numpy as np
import pytest
from changed_problems import pairs
from course_problems import PROBLEMS, X, Y

import margins as mg
from margins.cli import main

DATA = {"X": 3 * X, "y": Y, "Y": np.eye(3)[np.arange(len(Y)) % 3]}  # on X itself, an L1 penalty gives w = 0
CATALOGUE = {
    f"models.{name}": model(**{key: DATA[key] for key in signature(model).parameters if key in DATA})
    for name, model in ((name, getattr(mg.models, name)) for name in mg.models.__all__)
}


def faults(source, folder):
    (folder / "page.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "page.tex"]
    subprocess.run(command, cwd=folder, capture_output=True, timeout=120, check=False)
    log = (folder / "page.log").read_text(encoding="latin-1")
    return re.findall(r"(?m)^(?:!|Overfull|Missing character).*", log)


def in_an_article(formula):
    """A formula is one box, so a tall one is given a page that is long enough."""
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}\setlength{\textheight}{300cm}"
    return rf"{preamble}\begin{{document}}\[{formula}\]\end{{document}}"


@pytest.mark.parametrize("name", PROBLEMS | CATALOGUE)
def test_a_problem_and_its_derivation(name, tmp_path):
    f = (PROBLEMS | CATALOGUE)[name]
    derivation = mg.dual(f).derivation
    assert not faults(f.latex(document=True), tmp_path)
    assert not faults(derivation.latex(document=True), tmp_path)
    assert not faults(in_an_article(derivation.latex()), tmp_path)


@pytest.mark.parametrize("name", ["canonical_primal", "kernel_dual", "standard_sdp", "smallest_ellipsoid"])
def test_a_problem_written_out(name, tmp_path):
    assert not faults(PROBLEMS[name].written_out().latex(document=True), tmp_path)


@pytest.mark.parametrize("flags", [[], ["--kernel", "radial", "--cost", "1"], ["--model", "l1_norm"]])
def test_the_handout(flags, tmp_path):
    assert main(["compare", *flags, "--handout", str(tmp_path / "handout.tex")]) == 0
    assert not faults((tmp_path / "handout.tex").read_text(encoding="utf-8"), tmp_path)


@pytest.mark.parametrize("name", PROBLEMS | CATALOGUE)
def test_the_handout_of_a_problem(name, tmp_path):
    mg.handout((PROBLEMS | CATALOGUE)[name], tmp_path / "第 1 讲_%.tex")
    assert not faults((tmp_path / "第 1 讲_%.tex").read_text(encoding="utf-8"), tmp_path)
    assert all(picture.name in (tmp_path / "page.log").read_text("latin-1") for picture in tmp_path.glob("*picture*"))


@pytest.mark.parametrize("rows", [12, 30])
@pytest.mark.parametrize("machine", [mg.SupportVectorMachine, mg.SupportVectorRegressor, mg.OneClassMachine])
def test_the_handout_of_a_fit(machine, rows, tmp_path):
    """With 30 rows, a classifier's KKT table is longer than a page."""
    points = np.random.default_rng(0).normal(size=(rows, 2))
    targets = points @ [1, 2] + np.sin(np.arange(rows))
    fitted = machine().fit(points, targets if machine is mg.SupportVectorRegressor else targets > 0)
    mg.handout(fitted, tmp_path / "fit.tex")
    assert not faults((tmp_path / "fit.tex").read_text(encoding="utf-8"), tmp_path)
    assert "fit-picture.pdf" in (tmp_path / "page.log").read_text("latin-1")


def test_awkward_names_and_long_lines(tmp_path):
    names = [r"\input{x} 50% & #$^~<b>", "coût", "λ_max", "a_rather_long_name_" * 8, "x1", "x_1"]
    xs = [cp.Variable(name=name) for name in names + [f"z{k}" for k in range(60)]]
    total = sum((k + 0.25) * x for k, x in enumerate(xs))
    constraints = {name: cp.norm(cp.hstack(xs)) + cp.square(total) / 7 <= k for k, name in enumerate(names)}
    f = mg.Formulation(names[0] + " é β", cp.Minimize(total - cp.sqrt(total) + np.pi), constraints)
    assert not faults(f.latex(document=True), tmp_path)
    small = mg.Formulation(f.name, cp.Minimize(xs[0] ** 2), dict.fromkeys(names[:3], xs[0] >= 1))
    assert not faults(mg.handout(small), tmp_path)
    assert not faults(in_an_article(mg.Formulation("short", f.objective, {names[0]: total <= 1}).latex()), tmp_path)


def test_random_problems(tmp_path):
    pages = [f.latex(document=True) for _, f, _ in pairs(40)]
    bodies = [page.partition(r"\begin{document}")[2].removesuffix("\\end{document}\n") for page in pages[1:]]
    assert not faults(pages[0].replace(r"\end{document}", "".join(bodies) + r"\end{document}"), tmp_path)


def test_an_overflow_and_an_error_are_found(tmp_path):
    assert faults(in_an_article("x + " * 100), tmp_path)[0].startswith("Overfull")
    assert faults(in_an_article(r"a \lt b"), tmp_path)[0].startswith("! Undefined")
