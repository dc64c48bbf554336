"""A box dual's certificate rejects wrong answers."""

from dataclasses import fields, replace

import numpy as np
import pytest
from support import SEPARATE, Y, blobs

import margins as mg
from margins.engine.box_proof import prove
from margins.engine.conditioned import BoxProblem, Groups
from margins.engine.iterate import Iterate
from margins.engine.spaces import Features
from margins.learning import by_engine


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
