"""The solutions are marked right, and typical wrong answers get the hint that fits them."""

import re
import runpy

import cvxpy as cp
import numpy as np
import pytest
from near_misses import NEAR_MISSES, intercept
from respelt_answers import WITH_W, respelt
from support import ROOT
from written_answers import NUMBERS, written

import margins as mg
from margins.course import mark_exercise
from margins.course.exercises import EXERCISES


@pytest.mark.parametrize("solutions", sorted((ROOT / "tutorials/solutions").glob("*.py")), ids=lambda path: path.stem)
def test_the_solutions_are_right(solutions, capsys):
    runpy.run_path(str(solutions))
    own = [name for name in EXERCISES if name.startswith(f"{int(solutions.stem[:2])}.")]
    assert re.findall("Exercise .*", capsys.readouterr().out) == [f"Exercise {name}: right." for name in own]
    assert 3 <= len(own) <= 5


def shortest(X, y, intercept=1, factor=0.5):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(factor * cp.sum_squares(w)), [cp.multiply(y, intercept * b + X @ w) >= 1])


def widest(X, y, norm):
    w, b, M = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable()
    return cp.Problem(cp.Maximize(M), [cp.multiply(y, b + X @ w) >= M, cp.norm(w, norm) <= 1])


def hinges(X, y, prices=1, edge=1, penalty=0.5, intercept=1):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.multiply(prices, cp.pos(edge - cp.multiply(y, intercept * b + X @ w)))
    return cp.Problem(cp.Minimize(penalty * cp.sum_squares(w) + cp.sum(loss)))


def with_loss(X, y, loss, constraints=lambda m: []):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    m = cp.multiply(y, b + X @ w)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(loss(m))), constraints(m))


def a_dual(X, y, cost=None, square=cp.sum_squares, ridge=0, signed=True, balanced=True, norm=None):
    alpha = cp.Variable(len(y))
    v = X.T @ cp.multiply(alpha, y)
    constraints = [alpha >= 0] * signed + [y @ alpha == 0] * balanced + ([alpha <= cost] if cost else [])
    if norm:
        return cp.Problem(cp.Maximize(cp.sum(alpha)), [*constraints, cp.norm(v, norm) <= 1])
    return cp.Problem(cp.Maximize(cp.sum(alpha) - square(v) / 2 - ridge * cp.sum_squares(alpha)), constraints)


def bumps(x, X, gamma, power=2):
    return np.exp(-gamma * np.linalg.norm(X - x, axis=1) ** power)


def own_class_too(X, y, cost):
    W, b = cp.Variable((X.shape[1], max(y) + 1)), cp.Variable(max(y) + 1)
    losses = [cp.sum(cp.pos(1 - (x @ W + b)[k] + x @ W + b)) for x, k in zip(X, y, strict=True)]
    return cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + cost * sum(losses)))


def values_as_norm(K, y, cost):
    a, b = cp.Variable(len(y)), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(K @ a) / 2 + cost * cp.sum(cp.pos(1 - cp.multiply(y, b + K @ a)))))


def two_hinges(X, y, epsilon, above, below):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = above * cp.pos(y - b - X @ w - epsilon) + below * cp.pos(b + X @ w - y - epsilon)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(loss)))


def in_the_hull(X, cap=1, total=1):
    alpha = cp.Variable(len(X), nonneg=True)
    return cp.Problem(cp.Maximize(-cp.sum_squares(alpha @ X) / 2), [alpha <= cap, cp.sum(alpha) == total])


WRONG = [
    ("1.1", 4.6, "has a sign"),
    ("1.1", -23, "only if ‖β‖ = 1"),
    ("1.1", -23 / 25, "divided by ‖β‖²"),
    ("1.1", -23 / 29**0.5, "no part of"),
    ("1.2", 2.4, "edge to edge"),
    ("1.2", 1.5, "the third"),
    ("1.3", [0, 5], "does not move"),
    ("1.3", [0, -2], "no line separates"),
    ("1.3", [1e300, -1e300], "too large"),
    ("1.3", [0, 0], "not enough"),
    ("1.4", lambda X, y: shortest(X, y, factor=1), "constant factors"),
    ("1.4", lambda X, y: shortest(X, y, intercept=0), "intercept"),
    ("1.4", lambda X, y: widest(X, y, 2), "only w and b"),
    ("1.5", lambda X, y: widest(X, y, 2), "a disc"),
    ("1.5", lambda X, y: widest(X, y, "inf"), "not on β"),
    ("2.1", [-0.5, 0.75, 1.5], "never negative"),
    ("2.1", [0, 1.5, 3], "in margins"),
    ("2.1", [2.5, 1.25, 0.5], "class −1"),
    ("2.1", [0, 0.75, 0.5], "wrong side"),
    ("2.2", 12, "not a budget"),
    ("2.2", 0.0833, "reciprocal"),
    ("2.2", 0.163, "other description"),
    ("2.2", 1e300, "too large"),
    ("2.2", -1, "positive"),
    ("2.3", hinges, "Only slack"),
    ("2.3", lambda X, y: hinges(X, y, penalty=0, edge=0), "w = 0"),
    ("2.3", lambda X, y: hinges(X, y, penalty=0, intercept=0), "intercept"),
    ("2.4", lambda X, y, plus, minus: hinges(X, y, np.where(y < 0, plus, minus)), "changed places"),
    ("2.4", lambda X, y, plus, minus: hinges(X, y, plus), "Both classes"),
    ("2.5", lambda m: 1 / (1 + np.exp(-m)), "sign of m"),
    ("2.5", lambda m: -1 / (1 + np.exp(m)), "opposite sign"),
    ("2.5", lambda m: np.log(1 + np.exp(-m)), "loss itself"),
    ("3.1", 0.8, "sum of the two"),
    ("3.1", 0.2, "Each of the two"),
    ("3.1", 2 / 5**0.5, "‖w‖"),
    ("3.2", 40, "maximise over a"),
    ("3.3", lambda X, y, alpha, cost: np.mean((y - X @ X.T @ (alpha * y))[alpha > 1e-8]), "at the cap"),
    ("3.3", NEAR_MISSES["3.3 1 − w·x, first"], "only for class +1"),
    ("3.4", a_dual, "came from b"),
    ("3.4", lambda X, y, cost: a_dual(X, y, balanced=False), "no answer"),
    ("3.4", lambda X, y, cost: hinges(X, y, cost, intercept=0), "is a maximisation"),
    ("3.5", 0.163, "whole unit"),
    ("3.5", -0.00163, "positive"),
    ("4.1", 125, "constant"),
    ("4.1", 70, "degree 4 exactly"),
    ("4.1", 1296, "every order"),
    ("4.2", lambda u, v: [9, 12 * u, 12 * v, 4 * u * u, 4 * v * v, 8 * u * v], "shared between"),
    ("4.2", lambda u, v: [3, 12**0.5 * u, 12**0.5 * v, 2 * u * u, 2 * v * v], "missing"),
    ("4.2", lambda u, v: [1, 2**0.5 * u, 2**0.5 * v, u * u, v * v, 2**0.5 * u * v], "(1 + x·x′)²"),
    ("4.3", (1 - np.exp(-2)) ** 2, "when α = 1"),
    ("4.3", (1 + np.exp(-2)) ** -2, "other class"),
    ("4.3", 1 / (1 - 2 * np.exp(-2)), "opposite corner"),
    ("4.3", 1 / (1 - 2 * np.exp(-1) + np.exp(-(2**0.5))), "squared"),
    ("4.4", lambda x, X, y, alpha, b, gamma: b + alpha @ bumps(x, X, gamma), "labels"),
    ("4.4", lambda x, X, y, alpha, b, gamma: alpha * y @ bumps(x, X, gamma), "intercept"),
    ("4.4", lambda x, X, y, alpha, b, gamma: b + alpha * y @ bumps(x, X, gamma, 1), "squared"),
    ("5.1", [71 / 77, 54 / 72], "changed places"),
    ("5.1", [54 / 60, 71 / 89], "columns' totals"),
    ("5.1", [75, 92.2], "percentages"),
    ("5.2", 37 / 149, "Print your kernel"),
    ("5.3", 0, "missed"),
    ("5.3", -10, "false alarms"),
    ("5.4", lambda f, y: np.mean(f[y > 0, None] > f[y < 0]), "as 0"),
    ("5.4", lambda f, y: np.mean(f[y > 0, None] >= f[y < 0]), "as 1"),
    ("5.4", lambda f, y: np.mean(np.sign(f) == y), "accuracy"),
    ("6.1", [45, 10], "numbers of machines"),
    ("6.1", [900_000, 2_500_000], "same machine"),
    ("6.2", 0, "can be separated"),
    ("6.2", 100, "other end"),
    ("6.3", 0.5, "edge to edge"),
    ("6.3", 0.707, "hulls"),
    ("6.4", own_class_too, "cannot beat itself"),
    ("7.1", [1, 1, 1], "one sign"),
    ("7.1", [0, 0, 0], "one sign"),
    ("7.1", [1, -0.1, 1], "diagonal"),
    ("7.2", 7, "square of the norm"),
    ("7.2", 10**0.5, "not orthonormal"),
    ("7.2", 61**0.5, "right angles"),
    ("7.2", 34**0.5, "twice"),
    ("7.3", 0.2, "same budget"),
    ("7.3", 0.8, "wrong way"),
    ("7.3", 0.1, "square of w"),
    ("7.4", hinges, "squared coefficients"),
    ("7.4", values_as_norm, "squares of g"),
    ("7.4", lambda K, y, cost: mg.formulations.kernel_dual(K, y, cost=cost), "That is the dual"),
    ("8.1", 0.1, "uses 10"),
    ("8.1", 0.001, "uses 0"),
    ("8.1", 0, "positive"),
    ("8.2", lambda X, y, cost: with_loss(X, y, lambda m: cost * cp.huber(cp.pos(1 - m))), "not ½t²"),
    ("8.2", lambda X, y, cost: with_loss(X, y, lambda m: cost * cp.huber(1 - m) / 2), "outside the margin"),
    ("8.2", lambda X, y, cost: mg.models.squared_hinge(X, y, cost / 2), "goes on curving"),
    ("8.3", lambda X, y, cost: with_loss(X, y, lambda m: cost * cp.pos(1 - m), lambda m: [m[y < 0] >= 1]), "class −1"),
    ("8.3", lambda X, y, cost: with_loss(X, y, lambda m: cost * cp.pos(1 - m), lambda m: [m[y > 0] >= 0]), "out of"),
    ("8.3", hinges, "ordinary"),
    ("8.4", 0.32, "not a price"),
    ("8.4", 1 / 40, "if ρ were 1"),
    ("8.5", 1, "equal size"),
    ("8.5", 0.25, "more than 1 each"),
    ("9.1", lambda X, y, cost: a_dual(X, y, ridge=1 / (2 * cost)), "at least 0"),
    ("9.1", lambda X, y, cost: a_dual(X, y, ridge=1 / (4 * cost), signed=False), "c/2"),
    ("9.1", lambda X, y, cost: a_dual(X, y, ridge=1 / (2 * cost), signed=False, balanced=False), "too high"),
    ("9.2", lambda X, y, cost: a_dual(X, y, cost, norm="inf"), "L1 model"),
    ("9.2", lambda X, y, cost: a_dual(X, y, cost, norm=2), "‖w‖₂"),
    ("9.3", a_dual, "multiplier of its own"),
    ("9.3", lambda X, y, cost: a_dual(X, y, cost, lambda v: cp.sum_squares(cp.neg(v))), "w ≤ 0"),
    ("9.4", 1 / 9, "1-norm"),
    ("9.4", 1 / 3, "strongest pull"),
    ("10.1", [2, 0, 2], "nearest two"),
    ("10.1", [-2.5, 0.5, 2], "No α is negative"),
    ("10.1", [5, 1, 4], "derivative is w"),
    ("10.2", [-5 / 3, -2 / 3, 0], "no price is negative"),
    ("10.2", [2 / 3, 5 / 3, 0], "changed places"),
    ("10.2", [5 / 3, 2 / 3, 0.5], "any other"),
    ("10.3", 6, "sooner"),
    ("10.3", 0.5, "more tables"),
    ("10.3", 1, "displaces"),
    ("10.3", 10.75, "the increase"),
    ("10.4", [2, -3, 1], "turns its inequality"),
    ("10.4", [0, 0, 0], "no contradiction"),
    ("10.4", [1, 1, 1], "b does not cancel"),
    ("10.4", [1e-9, 2e-9, 1e-9], "w does not cancel"),
    ("10.5", [5, 5], "Slater"),
    ("10.5", [1, 1], "not feasible"),
    ("10.5", [5, -np.inf], "better bound"),
    ("10.5", [5, 0], "constant"),
    ("11.1", [1.75, 0.5], "least-squares"),
    ("11.1", [1.25, 1], "middle point"),
    ("11.2", lambda X, y, epsilon, above, below: two_hinges(X, y, epsilon, below, above), "changed places"),
    ("11.2", lambda X, y, epsilon, above, below: two_hinges(X, y, epsilon / 2, above, below), "half-width"),
    ("11.3", lambda X, nu: in_the_hull(X), "a cap on each"),
    ("11.3", lambda X, nu: in_the_hull(X, total=nu * len(X)), "libsvm"),
    ("11.4", 1.37, "add up to 1"),
    ("11.4", 0.342, "½‖w‖²"),
]


@pytest.mark.parametrize(("exercise", "answer", "hint"), WRONG, ids=[f"{name} {hint}" for name, _, hint in WRONG])
def test_a_typical_mistake_gets_its_hint(exercise, answer, hint):
    mark = mark_exercise(exercise, answer)
    assert mark.status == "wrong" and hint in mark.hint


# One for each exercise and kind of slip that a milder sample lets through. benchmarks/mutants.py tries them all.
HARD_TO_SEE = [
    "1.4 slack at a high cost",
    "1.5 b -1",
    "2.3 w 1",
    "2.4 w 1",
    "3.3 1 − w·x, last",
    "3.4 balance -1",
    "5.4 never below a half",
    "7.4 b 1",
    "8.2 b -1",
    "8.3 w 1",
    "9.1 balance 1",
    "9.2 balance 1",
    "9.2 Σv₊",
    "9.3 balance 1",
]


@pytest.mark.parametrize("name", HARD_TO_SEE)
def test_a_near_miss_is_wrong(name):
    mark = mark_exercise(name.split()[0], NEAR_MISSES[name])
    assert mark.status == "wrong" and "failed" not in mark.hint


# benchmarks/mutants.py tries every spelling of every answer.
TELLING_SPELLINGS = [
    *((exercise, "w negated") for exercise in [*WITH_W, "3.4"]),
    *((exercise, "all but w negated") for exercise in ("1.5", "6.4", "11.2")),
    *((exercise, "w in two parts") for exercise in ("2.3", "6.4")),
    ("4.1", "from a solver"),
    ("6.1", "from a solver"),
]


@pytest.mark.parametrize(("exercise", "how"), TELLING_SPELLINGS)
def test_only_the_sign_of_w_counts_in_a_spelling(exercise, how):
    answer, status = next(rest for name, *rest in respelt(exercise) if name == how)
    mark = mark_exercise(exercise, answer)
    assert mark.status == status and (mark or "opposite sign" in mark.hint)


# On one of 9.3's samples w = 0, so the best α is not unique.
TELLING_MODELS = [("1.4", "class by class"), ("1.5", "least margin"), ("6.4", "at once"), ("9.3", "by quad_form")]


@pytest.mark.parametrize(("exercise", "spelling"), [*TELLING_MODELS, *(each[:2] for each in NUMBERS)])
def test_an_answer_as_a_student_writes_it_gets_its_mark(exercise, spelling):
    answers = [rest for name, how, *rest in written() if name == exercise and how.split(", ")[0] == spelling]
    assert answers and all(mark_exercise(exercise, answer).status == status for answer, status in answers)


ROUNDED = {
    "2.2": 0.0269,
    # By Σαᵢyᵢ = 0, the median over all support vectors falls on a point that is on an edge.
    "3.3": intercept(np.median, free=lambda alpha, cost: alpha > 1e-8),
    "4.2": lambda u, v: [2.83 * u * v, 2 * u * u, 2 * v * v, 3.46 * u, -3.46 * v, 3],
    "4.3": 1.34,
    "5.1": [0.75, 0.922],
    "5.3": -0.87,
    "7.1": [-5, 1, 2],
    "10.2": [1.67, 0.667, 0],
    "10.4": [0.667, 1, 0.333],
}


@pytest.mark.parametrize("exercise", ROUNDED)
def test_a_rounded_or_different_right_answer_is_right(exercise):
    assert mark_exercise(exercise, ROUNDED[exercise])


@pytest.mark.parametrize("exercise", EXERCISES)
def test_every_exercise_has_solutions_and_mistakes_and_survives_nonsense(exercise):
    assert list((ROOT / "tutorials/solutions").glob(f"{int(exercise.split('.')[0]):02}_*.py"))
    assert any(name == exercise for name, _, _ in WRONG)
    for nonsense in ("text", [[1, 2], [3]], float("inf"), lambda *_: "text", lambda *_: 1 / 0):
        mark = mark_exercise(exercise, nonsense)
        assert mark.status == "wrong" and mark.hint
