"""Hostile problems for regression, one class and joint classes: ties, a constant y, wide tubes, ν at its ends, huge
offsets, and weights of 0. A certified fit must agree with plain cvxpy on the model's own problem.

    python tests/generators/hostile.py 1000
"""

import sys
import warnings
from collections import Counter

import numpy as np

import margins as mg
from margins.kernels import Polynomial, Radial

TASKS = ["regression", "one-class", "joint"]


def draw(task, seed):
    """The estimator, its data, and the same problem without the offsets that its intercept absorbs."""
    rng = np.random.default_rng([seed, TASKS.index(task)])
    n, p = rng.choice([3, 8, 25, 60, 220], p=[0.1, 0.3, 0.35, 0.2, 0.05]), rng.choice([1, 2, 5])
    X = rng.normal(size=(n, p)) * rng.choice([1, 1, 0.01, 30])
    X = [X, X.round(), X[rng.integers(n // 3, size=n)]][rng.choice(3, p=[0.6, 0.2, 0.2])]
    weights = [None, rng.integers(0, 3, n) + 1.0 * (np.arange(n) < 3), rng.uniform(0.1, 3, n)][rng.integers(3)]
    name = rng.choice([name for name, own in mg.models.TASKS.items() if own == task])
    variance = X.var() if np.ptp(X) else 1  # that of equal numbers is a rounding error
    kernel = [None, Radial(0.5 / variance), Polynomial(2, 1 / variance)][rng.choice(3, p=[0.5, 0.35, 0.15])]
    kernel = None if name == "lasso" or (n > 60 and task != "regression" and name != "one_class") else kernel
    params = {"cost": rng.choice([1e-3, 0.1, 1, 1, 100]), "nu": rng.choice([1e-3, 1 / n, 0.3, 0.5, 0.999, 1])}
    params |= {
        "epsilon": rng.choice([0, 0.1, 1, 1e3]),
        "delta": rng.choice([0.01, 0.5, 50]),
        "tau": rng.choice([0.01, 0.5, 0.9]),
    }
    model = getattr(mg.models, name)
    params = {
        key: float(value)
        for key, value in params.items()
        if key in model.__code__.co_varnames[: model.__code__.co_argcount]
    }
    offset = rng.choice([0, 0, 0, 1e3, 1e6]) * (name != "one_class" and not isinstance(kernel, Polynomial))
    if task == "one-class":
        X = X + rng.choice([0, 3]) * X.std()
        return mg.ConvexDetector(model, params, kernel=kernel), (X + offset, None, weights), (X, None, weights)
    if task == "joint":
        y = rng.permutation(np.arange(n) % rng.choice([2, 3])) if weights is None else np.arange(n) % 3
        X = X + X.std() * rng.choice([0, 2]) * (y[:, None] == 1)
        estimator = mg.ConvexClassifier(model, params, kernel=kernel, multiclass="joint")
        return estimator, (X + offset, y, weights), (X, y, weights)
    y = X[:, 0] / (X.std() or 1) + rng.normal(size=n)
    y = [y, y.round(), np.full(n, 2.5)][rng.choice(3, p=[0.6, 0.25, 0.15])]
    return (
        mg.ConvexRegressor(model, params, kernel=kernel),
        (X + offset, y + rng.choice([0, 0, 1e6]), weights),
        (X, y, weights),
    )


def by_plain_cvxpy(estimator, X, y, weights):
    """The optimal value, and ‖w‖ if the objective holds ½‖w‖²."""
    if estimator.kernel is not None:
        values, vectors = np.linalg.eigh(estimator.kernel(X))
        X = (vectors * np.sqrt(values.clip(0)))[:, values > 1e-13 * values[-1]]
    if estimator.model is mg.models.svdd:  # a ball moves with its points, and plain cvxpy needs them near the origin
        X = X - X.mean(axis=0)
    if getattr(estimator, "multiclass", None):
        y = (y[:, None] == np.unique(y)).astype(float)
    data = (X,) if y is None else (X, y)
    problem = estimator.model(*data, **estimator.params, weights=1.0 if weights is None else weights).problem
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    w = problem.var_dict.get("w", problem.var_dict.get("W"))
    return problem.value, None if w is None or estimator.model is mg.models.lasso else np.linalg.norm(w.value)


def outcome(task, seed):
    estimator, data, plain = draw(task, seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            fit = estimator.fit(*data)
        except (mg.SolveError, mg.KernelError, mg.ModelError) as error:
            return f"{type(error).__name__} for {estimator.model.__name__}"
    solution = fit.solution_
    if not solution.certificate.ok:
        assert any(each.category is mg.CertificateWarning for each in caught)
        return f"CertificateWarning for {estimator.model.__name__}"
    with warnings.catch_warnings(action="ignore"):
        value, length = by_plain_cvxpy(estimator, *plain)
    about = task, seed, estimator, solution.value, value, solution.method
    if task == "regression" and not np.ptp(data[1]) and abs(value) < 1e-7 < abs(solution.value):
        # The optimum is 0. Far from the origin each residual is a rounding error, which the cost then multiplies.
        assert np.allclose(fit.predict(data[0]), data[1], rtol=1e-12, atol=0), about
        return "certified, and f is the constant y to 12 digits, but its value is rounding error"
    assert abs(solution.value - value) <= 3e-6 * abs(value) + 1e-7, about
    if length is not None and task != "joint":
        assert abs(1 / solution.margin - length) <= 1e-3 * length + 1e-4 * (1 + abs(value) ** 0.5), about
    f = (fit.predict if task == "regression" else fit.decision_function)(data[0])
    assert task == "joint" or np.allclose(f, solution.decision_values, rtol=1e-7, atol=1e-5 * (1 + np.ptp(f))), about
    return "certified, and agrees"


if __name__ == "__main__":
    for task in sys.argv[2:] or TASKS:
        tally = Counter()
        for seed in range(int(sys.argv[1])):
            try:
                found = outcome(task, seed)
            except Exception as error:
                found = "WRONG" if isinstance(error, AssertionError) else "FAILED"
                print(found, task, seed, " ".join(repr(error).split())[:400], flush=True)
            tally[found] += 1
        print(task, dict(tally), flush=True)
