"""The soft margin, spelt at random, on awkward data. Each spelling knows its author's f, and plain cvxpy judges it.

python tests/generators/spellings.py 5000            runs that many as they are, and that many with one small change
"""

import sys
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

import margins as mg

CHOICES = {
    "w": ["flat", "column", "row", "first", "last", "long", "scalars", "negated", "split"],
    "b": ["plus", "minus", "scaled", "one entry"],
    "rows": ["product", "diagonal", "sparse diagonal", "signed", "by class", "loop", "sorted", "alias", "transposed"],
    "loss": ["slack", "attribute", "bounds", "pos", "maximum", "neg", "surplus"],
    "penalty": ["sum_squares", "norm", "quad_form", "square", "power"],
    "sense": ["minimise", "maximise"],
    "costs": ["one", "by class", "by row"],
}
DUAL_CHOICES = {
    "data": ["K", "X", "X as Gram"],
    "balance": ["equality", "two sides", "abs", "zero", "by class"],
    "box": ["constraints", "attribute", "bounds", "loop"],
    "sense": ["minimise", "maximise"],
    "costs": ["one", "by class", "by row"],
}
KINDS = [
    "plain",
    "repeated",
    "ones",
    "zeros",
    "zero row",
    "one column",
    "wide",
    "xor",
    "grid",
    "multiples",
    "twins",
    "blackboard",
]
CHANGES = [
    "one cost",
    "one margin",
    "one bound",
    "one row held",
    "one column",
    "bound on b",
    "bound on w",
    "l1",
    "one x",
]


def awkward_sample(rng, kind):
    n, p = rng.integers(4, 16), rng.integers(2, 5)
    p = 1 if kind == "one column" else n + rng.integers(0, 4) if kind == "wide" else p
    y = rng.permutation(np.where(np.arange(n) < rng.integers(2, n - 1), 1.0, -1.0))
    X = rng.normal(size=(n, p)) + 0.6 * y[:, None] + rng.choice([0, 2])
    if kind == "xor":
        X, y = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]]) + rng.choice([0, 1]), np.array([1.0, 1, -1, -1])
    elif kind == "blackboard":
        n = rng.integers(2, 5)
        X = rng.choice([0.0, 0, 0, 1, 1, -1, 2], (n, rng.integers(1, 4)))
        y = np.where(rng.permutation(n) < rng.integers(1, n), 1.0, -1.0)
    elif kind == "repeated":
        X[rng.integers(n, size=n // 2)] = X[rng.integers(n, size=n // 2)]
    elif kind in ("ones", "zeros"):
        X[:, rng.integers(p)] = kind == "ones"
    elif kind == "zero row":
        X[rng.integers(n)] = 0
    elif kind == "grid":
        X = X.round()
    elif kind == "multiples":
        X[: n // 2] = np.outer(rng.choice([-2, -1, 0.5, 3], n // 2), X[-1])
    elif kind == "twins":
        X[:, -1] = X[:, 0]
    return X, y


@dataclass
class Spelling:
    """Calling it states the problem. `last` then holds the author's own w and b, as expressions."""

    style: dict
    costs: np.ndarray
    scale: float
    order: int
    change: str | None = None
    row: int = 0
    last: dict = field(default_factory=dict)

    def variables(self, X):
        """w and b, the scores of some rows, the squared length's argument, and slack in a long variable."""
        (n, p), shape, xi, constraints = X.shape, self.style["w"], None, []
        b = cp.Variable(1)[0] if self.style["b"] == "one entry" else cp.Variable()
        b = {"minus": -b, "scaled": 10 * b}.get(self.style["b"], b)
        if shape in ("first", "last", "long"):
            theta = cp.Variable(p + 1 + n * (shape == "long"))
            w, b = (theta[1:], theta[0]) if shape == "first" else (theta[:p], theta[p])
            xi = theta[p + 1 :] if shape == "long" else None

            def scores(Z):
                ones = np.ones((len(Z), 1))
                return (
                    np.hstack([ones, Z] if shape == "first" else [Z, ones, np.zeros((len(Z), theta.size - p - 1))])
                    @ theta
                )

            return w, b, scores, w, xi, constraints
        if shape == "scalars":
            parts = [cp.Variable() for _ in range(p)]
            return (
                cp.hstack(parts),
                b,
                lambda Z: sum(Z[:, j] * parts[j] for j in range(p)) + b,
                cp.hstack(parts),
                xi,
                [],
            )
        if shape == "split":
            w = cp.Variable(p, nonneg=True) - cp.Variable(p, nonneg=True)
            return w, b, lambda Z: Z @ w + b, w, xi, constraints
        v = cp.Variable({"column": (p, 1), "row": (1, p)}.get(shape, p))
        scores = {
            "column": lambda Z: (Z @ v + b)[:, 0],
            "row": lambda Z: cp.sum(cp.multiply(Z, v), axis=1) + b,
            "negated": lambda Z: b - Z @ v,
        }.get(shape, lambda Z: Z @ v + b)
        return cp.vec(v, order="C") * (-1 if shape == "negated" else 1), b, scores, v, xi, constraints

    def margins(self, X, y, w, b, scores, constraints):
        """Pieces (rows, y·f at those rows) that cover the sample."""
        style, everyone = self.style["rows"], np.arange(len(y))
        if style == "by class":
            pieces = [(everyone[y > 0], scores(X[y > 0])), (everyone[y < 0], -scores(X[y < 0]))]
            return pieces[:: (-1) ** self.order]
        if style == "loop":
            return [(everyone[i : i + 1], y[i] * scores(X[i : i + 1])) for i in everyone]
        if style == "sorted":
            order = np.argsort(y * (-1) ** self.order, kind="stable")
            return [(order, cp.multiply(y[order], scores(X[order])))]
        if style == "alias":
            f = cp.Variable(len(y))
            constraints.append(f == (X @ w if self.order % 2 else scores(X)))
            return [(everyone, cp.multiply(y, f + b if self.order % 2 else f))]
        margins = {
            "diagonal": lambda: np.diag(y) @ scores(X),
            "sparse diagonal": lambda: sp.diags_array(y) @ scores(X),
            "signed": lambda: (y[:, None] * X) @ w + y * b,
            "transposed": lambda: cp.multiply(w @ X.T + b, y),
        }.get(style, lambda: cp.multiply(y, scores(X)))()
        return [(everyone, margins)]

    def __call__(self, X, y):
        change, i, style, n = self.change, self.row, self.style, len(y)
        costs, targets, floors, given = self.costs.copy(), np.ones(n), np.zeros(n), X
        if change == "one x":
            X = X.copy()
            X[i, 0] += 1e-3
        costs[i] *= 1.5 if change == "one cost" else 1
        targets[i] += 0.2 * (change == "one margin")
        floors[i] += 0.3 * (change == "one bound")
        w, b, scores, listed, xi, constraints = self.variables(X)
        pieces, loss, kind = self.margins(X, y, w, b, scores, constraints), 0, style["loss"]
        if kind in ("pos", "maximum", "neg") and xi is None:
            for rows, m in pieces:
                short = targets[rows] - floors[rows] - m
                terms = (
                    cp.pos(short)
                    if kind == "pos"
                    else -cp.minimum(-short, 0)
                    if kind == "neg"
                    else cp.maximum(floors[rows], short + floors[rows])
                )
                loss += costs[rows] @ terms
        else:
            declared = (
                {"attribute": {"nonneg": True}, "bounds": {"bounds": [floors, None]}}.get(kind, {})
                if xi is None
                else {}
            )
            xi = cp.Variable(n, **declared) if xi is None else xi
            constraints += [xi >= floors] * (not declared or (bool(floors.any()) and kind == "attribute"))
            for rows, m in pieces:
                if kind == "surplus":
                    constraints.append(m + xi[rows] - cp.Variable(len(rows), nonneg=True) == targets[rows])
                else:
                    constraints.append(
                        [m >= targets[rows] - xi[rows], 2 * (targets[rows] - m) <= 2 * xi[rows]][self.order % 2]
                    )
            loss = cp.sum(cp.multiply(costs, xi))
        flat = cp.vec(listed, order="C")
        square = {
            "norm": lambda: cp.norm(listed, "fro" if listed.ndim > 1 else 2) ** 2,
            "quad_form": lambda: cp.quad_form(flat, np.eye(flat.size)),
            "square": lambda: cp.sum(cp.square(listed)),
            "power": lambda: cp.sum(listed**2),
        }.get(style["penalty"], lambda: cp.sum_squares(listed))()
        extra = {"one column": 0.3 * cp.square(w[0]), "l1": 0.05 * cp.norm1(w)}.get(change, 0)
        constraints += {
            "one row held": [y[i] * (given[i] @ w + b) >= 1.5],
            "bound on b": [b >= 0.7],
            "bound on w": [w[0] <= -0.1],
        }.get(change, [])
        self.last = {"w": w, "b": b}
        return self.problem(square / 2 + loss + extra, constraints)

    def problem(self, minimised, constraints):
        value = self.scale * minimised
        objective = cp.Minimize(value) if self.style["sense"] == "minimise" else cp.Maximize(-value)
        return cp.Problem(
            objective,
            [constraints[k] for k in np.random.default_rng(self.order).permutation(len(constraints))]
            if self.style.get("rows") != "loop" and self.style.get("rows") != "by class"
            else constraints,
        )

    def dual(self, data, y):
        style, change, i, n = self.style, self.change, self.row, len(y)
        caps, gains, floors = self.costs.copy(), np.ones(n), np.zeros(n)
        caps[i] *= 1.5 if change == "one cost" else 1
        gains[i] += 0.2 * (change == "one margin")
        floors[i] += 0.3 * caps.min() * (change == "one bound")
        unit = [1.0, 7.0][self.order % 2]
        declared = {"attribute": {"nonneg": True}, "bounds": {"bounds": [floors / unit, caps / unit]}}.get(
            style["box"], {}
        )
        u = cp.Variable(n, **declared)
        alpha = unit * u
        constraints = [] if style["box"] == "bounds" else [alpha >= floors, alpha <= caps]
        if style["box"] == "loop":
            constraints = [each for k in range(n) for each in (floors[k] <= alpha[k], caps[k] >= alpha[k])]
        constraints += {
            "two sides": [y @ alpha <= 0, y @ alpha >= 0],
            "abs": [cp.abs(y @ alpha) <= 0],
            "zero": [cp.Zero(y @ alpha)],
            "by class": [cp.sum(alpha[y < 0]) == cp.sum(alpha[y > 0])],
        }.get(style["balance"], [cp.sum(cp.multiply(y, alpha)) == 0])
        if style["data"] == "X":
            square = cp.sum_squares(data.T @ cp.multiply(y, alpha))
        else:
            K = data if style["data"] == "K" else data @ data.T
            square = [
                cp.quad_form(alpha, cp.psd_wrap(K * np.outer(y, y))),
                cp.quad_form(cp.multiply(alpha, y), cp.psd_wrap(K)),
            ][self.order // 2 % 2]
        extra = {"one column": 0.3 * cp.square(alpha[i]), "l1": 0.05 * cp.norm(alpha)}.get(change, 0)
        constraints += {"one row held": [alpha[i] <= 0], "bound on w": [cp.sum(alpha) <= caps.min()]}.get(change, [])
        self.last = {"alpha": alpha}
        return self.problem(square / 2 - gains @ alpha + extra, constraints)


def draw(seed, changed):
    rng = np.random.default_rng([seed, changed])
    kind = str(rng.choice(KINDS))
    X, y = awkward_sample(rng, kind)
    style = {
        name: str(rng.choice(options)) for name, options in (DUAL_CHOICES if rng.random() < 0.2 else CHOICES).items()
    }
    by_row = {"by class": np.where(y > 0, 3.0, 1), "by row": rng.uniform(0.2, 3, len(y))}
    costs = rng.choice([0.1, 1, 10]) * by_row.get(style["costs"], np.ones(len(y)))
    change = str(rng.choice(CHANGES)) if changed else None
    return (
        kind,
        X,
        y,
        Spelling(style, costs, rng.choice([1, 0.01, 40]), int(rng.integers(4)), change, rng.integers(len(y))),
    )


def outcome(seed, changed=False):
    """ "engine", "as written", "refused", "warned" or "not judged". A wrong fit is an AssertionError."""
    kind, X, y, spelling = draw(seed, changed)
    is_dual, takes_gram = "data" in spelling.style, spelling.style.get("data") == "K"
    state = spelling.dual if is_dual else spelling
    reference = state(X @ X.T if takes_gram else X, y)
    own = spelling.last
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        reference.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
        if reference.status not in ("optimal", "optimal_inaccurate"):
            return "not judged"
        model = (lambda K, y: state(K, y)) if takes_gram else lambda X, y: state(X, y)
        try:
            fit = mg.ConvexClassifier(model).fit(X, y)
        except mg.ModelError:
            return "refused"
    about = seed, changed, kind, spelling.style, spelling.change, fit.solution_.method
    if not fit.certificate_.ok:
        return "warned"
    assert abs(fit.solution_.value - reference.value) <= 2e-6 * abs(reference.value) + 1e-8, about
    w = (own["alpha"].value * y) @ X if is_dual else own["w"].value
    assert np.abs(fit.coef_[0] - w).max() <= 2e-3 * max(1, np.abs(w).max()), about

    # The intercept need not be unique. So our values go into the author's variables, where they must give our f.
    fresh = np.random.default_rng(0).normal(size=(5, X.shape[1]))
    if is_dual:
        if spelling.change in (None, "one cost"):
            f, value = fit.decision_function(X), abs(reference.value) / spelling.scale
            caps = spelling.costs * (1 + 0.5 * (spelling.change == "one cost") * (np.arange(len(y)) == spelling.row))
            assert abs(np.sum(fit.coef_**2) / 2 + caps @ (1 - y * f).clip(0) - value) <= 1e-5 * value, about
    else:
        for variable, value in zip(reference.variables(), fit.solution_.values.values(), strict=True):
            variable.save_value(np.array(value))
        assert np.allclose(fit.decision_function(fresh), fresh @ own["w"].value + own["b"].value, atol=1e-8), about
        assert abs(reference.objective.value - fit.solution_.value) <= 1e-6 * abs(fit.solution_.value) + 1e-9, about
        assert all(np.max(each.violation()) <= 1e-6 for each in reference.constraints), about
    return "as written" if "as written" in fit.solution_.method else "engine"


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    for changed in (False, True):
        tally = Counter()
        for seed in range(first, first + count):
            try:
                found = outcome(seed, changed)
            except Exception as error:
                found = "WRONG" if isinstance(error, AssertionError) else "FAILED"
                print(
                    found,
                    seed,
                    changed,
                    traceback.extract_tb(error.__traceback__)[-1][:2],
                    repr(error)[:400],
                    flush=True,
                )
            spelling = draw(seed, changed)[3]
            if found == "refused" and spelling.change not in ("one margin", "one x", "one bound"):
                print(
                    found, seed, draw(seed, changed)[0], spelling.change, *spelling.style.values(), sep=", ", flush=True
                )
            tally[found, str(spelling.change) if found == "refused" else ""] += 1
        print("with one change" if changed else "as they are", dict(tally), flush=True)
