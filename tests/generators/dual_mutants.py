"""The dual of each model in the catalogue, derived on paper, and what becomes of it when one part is changed.

A dual is a dict of terms, which are added up and maximised, and a dict of constraints (left, relation, right).
"""

import operator
from itertools import islice
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest

from margins.marking.examination import Examination

RELATIONS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq}
FACTORS = {"halved": 0.5, "doubled": 2, "5% less": 0.95, "5% more": 1.05}


@pytest.fixture
def few_trials(monkeypatch):
    """For a test of a hint's words, which need not wait for the hint to be tested on every trial."""
    questions = Examination.questions
    monkeypatch.setattr(Examination, "questions", lambda exam: islice(questions(exam), 5))


def usual(z):
    terms = {"sum": cp.sum(z.a), "square": -cp.sum_squares(z.v) / 2}
    return terms, {"sign": (z.a, ">=", 0), "balance": (z.y @ z.a, "==", 0)}


def hinge(z, cost):
    terms, constraints = usual(z)
    return terms, constraints | {"cap": (z.a, "<=", cost * z.s)}


def squared_hinge(z, cost):
    terms, constraints = usual(z)
    return terms | {"ridge": -cp.sum(cp.square(z.a) / z.s) / (4 * cost)}, constraints


def least_squares(z, cost):
    terms, constraints = squared_hinge(z, cost / 2)
    return terms, {"balance": constraints["balance"]}


def l1_norm(z, cost):
    return {"sum": cp.sum(z.a)}, hinge(z, cost)[1] | {"above": (z.v, "<=", 1), "below": (z.v, ">=", -1)}


def elastic_net(z, cost, mix):
    terms, constraints = hinge(z, cost)
    terms["square"] = -cp.sum_squares(z.v - z.u) / (2 * (1 - mix))
    return terms, constraints | {"above": (z.u, "<=", mix), "below": (z.u, ">=", -mix)}


def nu_svm(z, nu):
    terms, constraints = hinge(z, 1 / z.s.sum())
    return {"square": terms["square"]}, constraints | {"total": (cp.sum(z.a), "==", nu)}


def logistic(z, cost):
    terms, constraints = hinge(z, cost)
    cap = cost * z.s
    entropies = {"wrong side": cap @ cp.entr(z.a / cap), "own side": cap @ cp.entr(1 - z.a / cap)}
    return {"square": terms["square"], **entropies}, constraints


def robust(z, cost, radius):
    terms, constraints = hinge(z, cost)
    terms["square"] = -cp.sum_squares(z.v - z.u) / 2
    return terms, constraints | {"ball": (cp.norm(z.u), "<=", radius * cp.sum(z.a))}


DUALS = {
    each.__name__: each
    for each in (hinge, squared_hinge, least_squares, l1_norm, elastic_net, nu_svm, logistic, robust)
}

# Changes that leave the optimal value as it is.
HARMLESS = {
    # α has no sign, and nothing else tells α from −α.
    "least_squares": {"sum flipped"},
    # The entropies are −∞ outside 0 ≤ α ≤ cap.
    "logistic": {"sign dropped", "cap dropped", "cap doubled", "cap 5% more"},
    # Shrinking α towards 0 keeps it feasible and shortens v, so Σα falls to ν by itself.
    "nu_svm": {"total as >="},
}


def stated(name, change=None, alpha=lambda z, y: z, rows=lambda X: X, labels=lambda y: y, weighted=True, sense=1):
    """The dual as a student's function. `alpha` gives α from the student's own variable."""

    def my_dual(X, y, weights, **params):
        a, u = alpha(cp.Variable(len(y)), y), cp.Variable(X.shape[1])
        v = rows(X).T @ cp.multiply(a, labels(y))
        z = SimpleNamespace(a=a, u=u, v=v, y=y, s=weights if weighted else np.ones(len(y)))
        terms, constraints = DUALS[name](z, **params)
        if change:
            change(terms, constraints)
        objective = sum(terms.values(), cp.Constant(0))
        written = [RELATIONS[relation](left, right) for left, relation, right in constraints.values()]
        return cp.Problem(cp.Maximize(objective) if sense > 0 else cp.Minimize(-objective), written)

    return my_dual


def changes(name):
    """Each way to drop, flip or rescale one part."""
    z = SimpleNamespace(a=cp.Variable(2), u=cp.Variable(2), v=cp.Variable(2), y=np.ones(2), s=np.ones(2))
    terms, constraints = DUALS[name](z, *[0.5] * (DUALS[name].__code__.co_argcount - 1))
    for key in terms:
        for how, factor in {"dropped": 0, "flipped": -1, **FACTORS}.items():
            yield f"{key} {how}", lambda t, c, key=key, k=factor: t.update({key: k * t[key]})
    for key, (_, relation, right) in constraints.items():
        yield f"{key} dropped", lambda t, c, key=key: c.pop(key)
        for other in sorted(RELATIONS.keys() - {relation}):
            yield f"{key} as {other}", lambda t, c, key=key, r=other: c.update({key: (c[key][0], r, c[key][2])})
        if isinstance(right, int) and right == 0:
            yield f"{key} shifted", lambda t, c, key=key: c.update({key: (*c[key][:2], 0.01)})
        else:
            for how, factor in {"negated": -1, **FACTORS}.items():
                yield f"{key} {how}", lambda t, c, key=key, k=factor: c.update({key: (*c[key][:2], k * c[key][2])})


def rescaled_constraints(terms, constraints):
    constraints.update({key: (3 * left, relation, 3 * right) for key, (left, relation, right) in constraints.items()})


def mutants(name):
    """(what was done, the student's function, whether it is still right) for each mutant and rewriting."""
    for how, change in changes(name):
        yield how, stated(name, change), how in HARMLESS.get(name, ())
    yield "labels left out of v", stated(name, labels=np.abs), False
    yield "first column left out of v", stated(name, rows=lambda X: X * (np.arange(X.shape[1]) > 0)), False
    yield "weights forgotten", stated(name, weighted=False), False
    yield "unchanged", stated(name), True
    yield "as a minimum", stated(name, sense=-1), True
    yield "constraints times 3", stated(name, rescaled_constraints), True
    yield "in the variable αy", stated(name, alpha=lambda z, y: cp.multiply(y, z)), True
    yield "in the variable −α/2", stated(name, alpha=lambda z, y: -2 * z), True
    yield "v negated", stated(name, labels=np.negative), True  # every penalty is the same for w and −w
    yield "columns centred", stated(name, rows=lambda X: X - X.mean(axis=0)), True  # Σαᵢyᵢ = 0 cancels the shift
