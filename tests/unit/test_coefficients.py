"""The table of coefficients holds what cvxpy's expressions do, and a box dual's certificate rejects wrong answers."""

from dataclasses import fields, replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from support import SEPARATE, Y, blobs, close

import margins as mg
from margins.convex.coefficients import Table, same_problem
from margins.engine.box_proof import prove
from margins.engine.conditioned import BoxProblem, Groups
from margins.engine.iterate import Iterate
from margins.engine.spaces import Features
from margins.learning import by_engine

rng = np.random.default_rng(0)
A, B, a = rng.normal(size=(4, 3)), rng.normal(size=(2, 5)), rng.normal(size=3)
x, M, s = cp.Variable(3), cp.Variable((3, 2)), cp.Variable()
EXPRESSIONS = [
    A @ x + s, x @ A.T - 2, A @ M @ B, M.T @ a, a @ M,
    sp.csr_array(A) @ (x + 1), M.T @ sp.csr_array(A.T), A @ (A.T @ (A @ x)),
    cp.multiply(A, x), cp.multiply(a[:, None], M) / 3, x / a, (A @ x)[[2, 0, 2]], (A @ M)[1:, ::-1], x[a > 0],
    M + x[:, None],
    cp.sum(A @ M, axis=0), cp.sum(A @ M, axis=1, keepdims=True), cp.mean(A @ x + s), cp.vec(M, order="F"),
    cp.reshape(A @ M, (2, 4), order="C"), cp.hstack([A @ x, s, a]), cp.vstack([x, a, A[:3] @ x]), cp.diag(x),
    cp.diag(A[:2] @ M),
    cp.concatenate([M, A[:3]], axis=1), cp.hstack([A[i] @ x for i in range(4)]), cp.bmat([[M, M], [M, -M]]),
    cp.cumsum(x),
    2 * cp.pos(A @ x) - cp.norm1(M) + cp.Parameter(value=3.0) * s, cp.trace(A[:2] @ M), cp.outer(x, a),
]  # fmt: skip


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=range(len(EXPRESSIONS)))
def test_an_entry_has_its_expressions_value(expression):
    table = Table(mg.Formulation("any", cp.Minimize(s), {"it": cp.NonNeg(expression)}))
    for variable in (x, M, s):
        variable.value = rng.normal(size=variable.shape)
    point = table.point({variable.id: variable.value for variable in (x, M, s)})
    (part,) = (part for part in table.parts if part.key == "it")
    expected = expression.value.toarray() if sp.issparse(expression.value) else expression.value
    for affine in (table.affine, table.affine.flattened()):
        close(affine.at(point)[part.entries], np.ravel(expected), 1e-12)


@pytest.mark.parametrize(
    "other",
    [
        lambda x: cp.huber(A @ x - 1, 3),
        lambda x: cp.huber(A @ x - 1 - 1e-9, 2),
        lambda x: cp.huber((A + 1e-9 * np.eye(4, 3)) @ x - 1, 2),
        lambda x: cp.square(A @ x - 1),
    ],
)
def test_two_problems_are_the_same_only_in_every_number(other):
    def stated(loss):
        return mg.Formulation("any", cp.Minimize(cp.sum(loss(cp.Variable(3)))))

    first = stated(lambda x: cp.huber(A @ x - 1, 2))
    assert same_problem(first, stated(lambda x: cp.huber(-1 + x @ A.T, 2))) and not same_problem(first, stated(other))


def proof_at(a, w=None, q=None, high=0.25):
    """x = (0, 1, 3, 7) at cost 1/4 has w = 1/2 and α = (0, 1/4, 1/4, 0)."""
    space, y = Features(SEPARATE), Y.astype(float)
    ends = np.minimum(y * high, 0) * space.unit, np.maximum(y * high, 0) * space.unit
    point = Iterate(BoxProblem(y, *ends, q, Groups(np.zeros(4, dtype=int), 1), np.zeros(1), space, 1e-8), list)
    point.move(np.arange(4), space.unit * np.array(a), w)
    return prove(point).certificate


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("complementary slackness", {"a": [0, -0.24, 0.24, 0]}),
        ("balance", {"a": [0, -0.25, 0.25, 1e-5]}),
        ("stationarity", {"w": np.array([1.3])}),
        ("primal feasibility", {"high": np.inf}),
        ("complementary slackness", {"q": np.ones(4)}),
    ],
)
def test_a_box_duals_certificate_rejects_a_wrong_answer(part, change):
    assert proof_at([0, -0.25, 0.25, 0]).ok
    proof = proof_at(**{"a": [0, -0.25, 0.25, 0]} | change)
    assert not proof.ok and proof.residuals[part] > 1e-6


@pytest.mark.parametrize(
    "fault", [lambda box: replace(box, high=2 * box.high, low=2 * box.low), lambda box: replace(box, t=0.5 * box.t)]
)
def test_the_stated_problem_rejects_the_answer_to_another_box(fault, monkeypatch):
    solve = by_engine.solve_box
    monkeypatch.setattr(by_engine, "solve_box", lambda box, *rest: solve(fault(box), *rest))
    X, y = blobs(0)
    fit = mg.ConvexRegressor(mg.models.quantile).fit(X, y + X[:, 0] ** 2)
    assert "as written" in fit.solution_.method


def test_a_solution_has_the_fields_of_release_0_1():
    names = "margin w b alpha slack decision_values support budget cost value certificate method"
    assert {each.name for each in fields(mg.Solution)} >= set(names.split())
