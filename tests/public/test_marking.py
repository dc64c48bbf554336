"""The checks that a teacher builds a homework from."""

import operator
import re
import sys
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from support import ROOT, blobs

import margins as mg
from margins.course import Mark, check, mark_exercise, mark_function, mark_model, mark_number, show


@pytest.mark.parametrize("answer", [1 / 3, 0.333, Fraction(1, 3), np.float32(1 / 3), [0.3333], pd.Series([1 / 3])])
def test_a_number_is_right_to_three_digits_in_any_form(answer):
    assert mark_number(answer, 1 / 3)


@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        (0.33, "keep more digits. Try again."),
        (np.inf, "Try again."),
        (3, "Upside down."),
        ("0.333", "is text"),
        ([1, 2], "is 2 numbers, and should be one number"),
        ([1, ...], "still has a blank"),
        (np.nan, "NaN"),
        (1j, "cannot be read"),
        ({"a": 1}, "cannot be read"),
        ([[1], [2, 3]], "cannot be read"),
        (cp.Variable(), ".value"),
    ],
)
def test_a_wrong_number_gets_the_hint_for_its_mistake(answer, hint):
    mark = mark_number(answer, 1 / 3, hint="Try again.", mistakes={"Upside down.": 3.0})
    assert not mark and mark.status == "wrong" and hint in mark.hint


def test_only_a_near_miss_of_a_real_number_is_called_close():
    assert mark_number(0.3, 1 / 3).hint == mark_number(176850, 176851).hint == ""


def test_a_count_is_exact_and_a_small_number_is_not_zero():
    assert mark_number(176851.0, 176851) and not mark_number(176850, 176851)
    assert not mark_number(0, 1e-9) and mark_number(1e-9, 1e-9)
    assert mark_number([1e-10, 2], [0.0, 2.0]) and not mark_number([1e-3, 2], [0.0, 2.0])
    assert mark_number(np.inf, np.inf) and not mark_number(1e9, np.inf)


def unwritten(*_):
    raise NotImplementedError


@pytest.mark.parametrize("blank", [..., None, [..., ...]])
def test_a_blank_is_not_attempted(blank):
    marks = [mark_number(blank, 1.0), mark_exercise("1.1", blank)]
    for answer in (blank, lambda *_: blank, unwritten):
        marks += [mark_function(answer, abs, [(1,)]), mark_model(answer, mg.models.hinge, [blobs(0)])]
    assert not any(marks) and {mark.status for mark in marks} == {"not attempted"}


def test_a_function_must_agree_on_every_trial_and_cannot_spoil_them():
    def in_place(x):
        x[x < 0] = 0
        return x

    trials = [(np.array([1.0, 2]),), (np.array([-1.0, 2]),)]
    arguments = (lambda x: np.maximum(x, 0), trials)
    assert mark_function(in_place, *arguments) and trials[1][0][0] == -1
    assert mark_function(abs, *arguments, hint="No.", mistakes={"Not |x|.": abs}).hint == "Not |x|."
    assert mark_function(lambda x: x, *arguments, hint="No.", mistakes={"Not |x|.": abs}).hint == "No."
    assert "is one number, and should be 2 numbers" in mark_function(sum, *arguments).hint
    assert "should take 1 argument." in mark_function(lambda x, y: x, *arguments).hint
    assert "without calling it" in mark_function(np.ones(2), *arguments).hint


def with_slack(X, y, cost, half=0.5, signed=True, sense=cp.Minimize):
    u, v, e = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    objective = (half * cp.sum_squares(u) + cost * cp.sum(e)) * (1 if sense is cp.Minimize else -1)
    return cp.Problem(sense(objective), [cp.multiply(y, X @ u - v) >= 1 - e, *[e >= 0] * signed])


def two_columns_only(X, y, cost):
    return cp.Problem(cp.Minimize(cp.sum_squares(X @ cp.Variable(2))))


def with_margins(X, y, cost, product=cp.multiply, shape=(), holds=lambda m, edge: m >= edge):
    w, b, e = cp.Variable((X.shape[1], *shape)), cp.Variable(), cp.Variable(len(y), nonneg=True)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(e)), [holds(product(y, X @ w + b), 1 - e)])


TRIALS = [(*blobs(0, n=12), 0.1), (*blobs(1, n=15, p=2), 3)]


def test_a_model_is_right_in_other_variables():
    assert mark_model(with_slack, mg.models.hinge, TRIALS)


def test_a_slip_of_notation_that_changes_nothing_is_no_fault():
    def by_columns(y, f):
        return np.diag(y) * f[:, 0]

    assert mark_model(partial(with_margins, product=by_columns, shape=(1,)), mg.models.hinge, TRIALS)


@pytest.mark.parametrize("file", ["/tmp/ipykernel_71/484398792.py", "<ipython-input-3-5f2a>", "/ipython-input-12.py"])
def test_an_error_in_a_notebook_is_placed_in_the_cell(file):
    names = {}
    exec(compile("def model(X, y):\n    return 1 / 0", file, "exec"), names)
    assert "In your cell, line 2:" in mark_model(names["model"], mg.models.hinge, [blobs(0)]).hint


@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        (partial(with_margins, holds=operator.gt), "Strict inequalities"),
        (partial(with_margins, product=operator.mul), "use cp.multiply"),
        (partial(with_margins, shape=(1,)), "Write cp.Variable(n)"),
        (lambda X, y, cost: with_slack(*TRIALS[0]), "its own arguments"),
        (mg.models.squared_hinge, "Do not square."),
        (lambda X, y, cost: with_slack(X, y, cost, half=1), "too high"),
        (lambda X, y, cost: with_slack(X, y, cost, half=0.1), "too low"),
        (lambda X, y, cost: with_slack(X, y, 1), "too high on some samples"),
        (lambda X, y, cost: with_slack(X, y, 2 * cost, half=1), "the same multiple"),
        (lambda X, y, cost: with_slack(X, y, cost, sense=cp.Maximize), "equivalent form"),
        (lambda X, y, cost: mg.formulations.kernel_dual(X @ X.T, y, cost=cost), "is a minimisation"),
        (lambda X, y, cost: with_slack(X, y, cost, signed=False), "has no answer"),
        (lambda X, y, cost: with_slack(X, y, cost).solve(solver="CLARABEL"), "returns a number. End it"),
        (two_columns_only, "(a 12 × 3 array, 12 numbers, 0.1). In test_marking.py, line"),
    ],
)
def test_a_wrong_model_gets_the_hint_for_its_mistake(answer, hint):
    mark = mark_model(answer, mg.models.hinge, TRIALS, mistakes={"Do not square.": mg.models.squared_hinge})
    assert mark.status == "wrong" and hint in mark.hint


def over_cost(X, y, cost):
    return with_slack(X, y, 1, half=0.5 / cost)


def dual_as_minimum(X, y, cost):
    f = kernel_dual(X, y, cost)
    return cp.Problem(cp.Minimize(-f.objective.args[0] / len(y)), f.problem.constraints)


def kernel_dual(X, y, cost):
    return mg.formulations.kernel_dual(X @ X.T, y, cost=cost)


@pytest.mark.parametrize(
    ("answer", "reference", "form"),
    [
        (over_cost, mg.models.hinge, "divided by cost"),
        (partial(with_slack, sense=cp.Maximize), mg.models.hinge, "the negative of the objective"),
        (
            dual_as_minimum,
            kernel_dual,
            "other direction, and its value is in proportion to the right one divided by the",
        ),
    ],
)
def test_the_teacher_chooses_whether_an_equivalent_form_passes(answer, reference, form):
    strict, lenient = (mark_model(answer, reference, TRIALS, accept_equivalent=each) for each in (False, True))
    assert (strict.status, lenient.status) == ("wrong", "right")
    assert all("an equivalent form" in mark.hint and form in mark.hint for mark in (strict, lenient))


@pytest.mark.parametrize("answer", [partial(with_slack, half=1), kernel_dual])
def test_a_multiple_on_one_trial_or_the_dual_is_no_equivalent_form(answer):
    mark = mark_model(answer, mg.models.hinge, TRIALS[:1], accept_equivalent=True)
    assert mark.status == "wrong" and "equivalent" not in mark.hint


def test_a_tiny_value_must_still_be_right():
    def nearest(a, factor=1):
        x = cp.Variable()
        return cp.Problem(cp.Minimize(x), [x >= factor * a])

    assert mark_model(nearest, nearest, [(4e-8,)]) and not mark_model(partial(nearest, factor=1.01), nearest, [(4e-8,)])


def test_no_mark_rests_on_an_answer_that_is_not_certified():
    def lowest(integer=False):
        x = cp.Variable(integer=integer)  # an integer problem has no multipliers to prove its value
        return cp.Problem(cp.Minimize(x), [x >= 1])

    mark = mark_model(partial(lowest, True), lowest, [()])
    assert mark.status == "not marked" and not mark and "cannot be certified" in mark.hint


def test_a_fault_of_the_teachers_is_an_error_and_not_a_mark():
    for trials in ([], blobs(0)):
        with pytest.raises(ValueError, match="a tuple of arguments"):
            mark_model(with_slack, mg.models.hinge, trials)
    with pytest.raises(mg.NotSeparableError):
        mark_model(mg.models.hinge, mg.formulations.hard_margin, [blobs(0, shift=0)])
    with pytest.raises(ValueError, match="1.1 to 1.5"):
        check("1.9", 2)
    with pytest.raises(ValueError, match="not 'correct'"):
        Mark("correct")


def test_the_homework_on_the_teachers_page_is_marked_as_the_page_says():
    page, names = (ROOT / "docs/teaching.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"(?ms)^```python\n(.*?)^```", page.partition("\n## A homework")[2]):
        exec(code, names)
    names["test_margin"]()
    with pytest.raises(AssertionError) as failure:
        names["test_squared_hinge"]()
    assert f"fails with `{failure.traceback[-1].locals['mark']}`" in page


def test_show_prints_in_a_script_and_displays_in_a_notebook(monkeypatch, capsys):
    mark, displayed = Mark("wrong", "Is a < b?", "1.1"), []
    show(mark)
    assert capsys.readouterr().out == "Exercise 1.1: wrong. Is a < b?\n"
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=object))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=displayed.append))
    show(mark, "words")
    assert displayed == [mark] and capsys.readouterr().out == "words\n"
    assert "Is a &lt; b?" in mark._repr_html_()
