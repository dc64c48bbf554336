"""Answers that are nearly right. Each would pass on a sample where what it gets wrong happens not to count."""

import contextlib
import io
import runpy
from functools import cache
from unittest.mock import patch

import cvxpy as cp
import numpy as np
from sklearn.metrics import roc_auc_score
from support import ROOT


@cache
def solutions(tutorial):
    """The worked answers to one tutorial, by exercise."""
    found = {}
    with patch("margins.course.check", found.__setitem__), contextlib.redirect_stdout(io.StringIO()):
        runpy.run_path(str(next((ROOT / "tutorials/solutions").glob(f"{tutorial:02}_*.py"))))
    return found


def altered(exercise, change):
    """The worked answer, with the constraints that `change` makes of its problem."""

    def answer(*arguments):
        problem = solutions(int(exercise.split(".")[0]))[exercise](*arguments)
        return cp.Problem(problem.objective, change(problem, *arguments))

    return answer


def signed(ndim, sign):
    """Its first scalar variable, or its first vector, is given a sign."""
    return lambda p, *_: [
        *p.constraints,
        sign * min((x for x in p.variables() if x.ndim == ndim), key=lambda x: x.id) >= 0,
    ]


def balance(sign):
    """Σαᵢyᵢ ≥ 0 or ≤ 0, in place of any equality."""

    def change(p, X, y, cost):
        return [
            *(each for each in p.constraints if not isinstance(each, cp.constraints.Equality)),
            sign * y @ p.variables()[0] >= 0,
        ]

    return change


def bounded_v(bound):
    return lambda p, X, y, cost: [*p.constraints[1:], bound(X.T @ cp.multiply(p.variables()[0], y)) <= 1]


def intercept(pick, edge=lambda y: y, free=lambda alpha, cost: (alpha > 1e-8) & (alpha < cost - 1e-8)):
    return lambda X, y, alpha, cost: pick((edge(y) - X @ (X.T @ (alpha * y)))[free(alpha, cost)])


def between_the_classes(X, y, alpha, cost):
    f = X @ (X.T @ (alpha * y))
    return -(f[y < 0].max() + f[y > 0].min()) / 2


def dear_slack(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 1000 * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))))


def first(values):
    return values[0]


def last(values):
    return values[-1]


PRIMALS = ["1.4", "1.5", "2.3", "2.4", "7.4", "8.2", "8.3"]
NEAR_MISSES = {
    **{f"{each} b {sign}": altered(each, signed(0, sign)) for each in PRIMALS for sign in (1, -1)},
    **{f"{each} w {sign}": altered(each, signed(1, sign)) for each in PRIMALS for sign in (1, -1)},
    **{
        f"{each} balance {sign}": altered(each, balance(sign))
        for each in ("3.4", "9.1", "9.2", "9.3")
        for sign in (1, -1)
    },
    **{
        f"{each} sign dropped": altered(each, lambda p, *_, k=k: p.constraints[:k] + p.constraints[k + 1 :])
        for each, k in [("3.4", 0), ("9.2", 1), ("9.3", 0)]
    },
    **{
        f"3.3 {edge} − w·x, {pick.__name__}": intercept(pick, lambda y, edge=edge: edge)
        for edge in (1, -1)
        for pick in (first, last, np.mean, np.median, np.max, np.min)
    },
    **{
        f"3.3 any support vector, {pick.__name__}": intercept(pick, free=lambda alpha, cost: alpha > 1e-8)
        for pick in (first, last)
    },
    "1.4 slack at a high cost": dear_slack,
    "3.3 the hard margin's formula": between_the_classes,
    "3.3 a cost of 1": intercept(np.mean, free=lambda alpha, cost: (alpha > 1e-8) & (alpha < 1 - 1e-8)),
    "3.3 any point below the cap": intercept(np.median, free=lambda alpha, cost: alpha < cost - 1e-8),
    "5.4 never below a half": lambda f, y: max(roc_auc_score(y, f), roc_auc_score(y, -f)),
    "5.4 rounded values": lambda f, y: roc_auc_score(y, f.round(1)),
    "9.1 a cap": altered("9.1", lambda p, X, y, cost: [*p.constraints, p.variables()[0] <= cost]),
    "9.1 a floor": altered("9.1", lambda p, X, y, cost: [*p.constraints, p.variables()[0] >= -cost]),
    "9.2 Σv": altered("9.2", bounded_v(cp.sum)),
    "9.2 |Σv|": altered("9.2", bounded_v(lambda v: cp.abs(cp.sum(v)))),
    "9.2 Σv₊": altered("9.2", bounded_v(lambda v: cp.sum(cp.pos(v)))),
}
