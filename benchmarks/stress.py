"""Random awkward problems. Each certified fit is checked against an independent answer. Prints how they ended.

    python benchmarks/stress.py [PROBLEMS [FIRST_SEED]] [--large] [--jobs N]

With --large they have 301 to 1,599 rows. The exit status is 1 if any ended in a fault: another package's error or
warning, or a certified fit whose M, support vectors or total slack are wrong.
"""

import argparse
import sys
import warnings
from collections import Counter
from dataclasses import dataclass
from time import process_time
from typing import Any

import cvxpy as cp
import numpy as np
from joblib import Parallel, delayed

import margins as mg
from margins.kernels import Bilinear, Gaussian, Linear, Polynomial, Radial, feature_map

OWN_ERRORS = (mg.BudgetError, mg.NotSeparableError, mg.KernelError, mg.SolveError)
OWN_WARNINGS = (mg.CertificateWarning, mg.NoMarginWarning)
SHAPES = ("plain", "separable", "repeated", "collinear", "grid", "1 against 200", "wide", "uneven columns")
SHAPES += ("unequal classes", "weak signal", "very uneven columns")


@dataclass
class Problem:
    description: str
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    kernel: Any
    setting: dict[str, float]


def random_points(rng: np.random.Generator, shape: str, large: bool) -> tuple[np.ndarray, np.ndarray]:
    n, p = int(rng.integers(4, 60)), int(rng.integers(1, 6))
    if shape == "wide":
        n, p = int(rng.integers(4, 20)), int(rng.integers(100, 400))
    elif shape == "1 against 200":
        n = 201
    if large:
        n = int(rng.integers(1001, 1600) if rng.random() < 0.75 else rng.integers(301, 1001))
    elif shape in ("unequal classes", "weak signal"):
        n = int(rng.integers(50, 300))
    share = {"1 against 200": 0, "unequal classes": rng.uniform(0.01, 0.1)}.get(shape, rng.uniform(0.2, 0.8))
    y = np.where(rng.random(n) < share, 1, -1)
    y[:2] = 1, -1
    signal = {"separable": 4, "weak signal": 0.05 * rng.random()}.get(shape, rng.random())
    X = rng.normal(size=(n, p)) + np.outer(y, rng.normal(size=p)) * signal
    if shape == "repeated":
        X = X[rng.integers(0, max(2, n // 3), n)]
    elif shape == "collinear":
        X = np.outer(X[:, 0], rng.normal(size=p + 1))
    elif shape == "grid":
        X = np.round(X)
    elif shape == "uneven columns":
        X *= 10.0 ** rng.uniform(-2, 2, p)
    elif shape == "very uneven columns":
        X *= 10.0 ** rng.uniform(-3, 4, p)
    return X, y


def random_kernel(rng: np.random.Generator, p: int, scale: float) -> Any:
    gamma = 10 ** rng.uniform(-2, 1) / (p * scale**2)
    root = rng.normal(size=(p, p))
    kernels = [
        Polynomial(int(rng.integers(1, 4)), gamma, int(rng.integers(0, 2))),
        Radial(gamma),
        Radial(),
        Gaussian(scale * np.sqrt(p)) + Linear() / scale**2,
        Polynomial(2, gamma).normalized(),
        Bilinear(root @ root.T / scale**2),
    ]
    return Linear() if rng.random() < 0.45 else kernels[rng.integers(len(kernels))]


def random_problem(seed: int, large: bool) -> Problem:
    rng = np.random.default_rng(seed)
    shape = SHAPES[rng.integers(len(SHAPES))]
    X, y = random_points(rng, shape, large)
    scale = 10.0 ** rng.integers(-6, 7) if rng.random() < 0.5 else 1.0
    offset = 10.0 ** rng.integers(2, 7) if rng.random() < 0.2 else 0.0
    X = (X + offset) * scale
    weights = rng.integers(1, 5, len(y)) / 2 if rng.random() < 0.2 else None
    kernel = random_kernel(rng, X.shape[1], scale)
    if rng.random() < 0.5:
        setting = {"cost": 10.0 ** rng.integers(-6, 9)}
        place = f"cost {setting['cost']:g}"
    else:
        low, high = mg.budget_range(mg.SupportVectorMachine(kernel), X, y, sample_weight=weights)
        share = rng.choice([-0.01, 0, 0, 1e-6, 1e-3, rng.random(), rng.random(), 0.999, 1 - 1e-6, 1])
        setting, place = {"budget": low + share * (high - low)}, f"budget at {share:.7g} of its range"
    description = f"{shape} {X.shape}, scale {scale:g}, offset {offset:g}, {type(kernel).__name__}, {place}"
    return Problem(description, X, y, weights, kernel, setting)


def fitted(model: Any, problem: Problem) -> str:
    """How the fit ended."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model.fit(problem.X, problem.y, problem.weights)
        except OWN_ERRORS as error:
            beyond = "double precision" in str(error)
            return type(error).__name__ + " (beyond double precision)" * beyond
    caught = [each for each in caught if "all but the identity" not in str(each.message)]  # a useless fit, but right
    for warning in caught:
        if warning.category not in OWN_WARNINGS:
            raise RuntimeError(f"a foreign warning: {warning.message}")
    if not model.certificate_.ok:
        assert any(warning.category is mg.CertificateWarning for warning in caught), "uncertified in silence"
        return "CertificateWarning"
    return "NoMarginWarning" if caught else "certified"


def features(kernel: Any, X: np.ndarray) -> np.ndarray:
    """Centred features with the kernel's Gram matrix. Centring it first keeps the digits that an offset would take."""
    if isinstance(kernel, Linear) or (isinstance(kernel, Polynomial) and X.shape[1] < 10):
        Z = feature_map(kernel, X)(X).to_numpy()
        return Z - Z.mean(axis=0)
    if isinstance(kernel, Bilinear):
        return (X - X.mean(axis=0)) @ np.linalg.cholesky(kernel.matrix)
    distinct, copies = np.unique(X, axis=0, return_inverse=True)  # or rounding would tell identical rows apart
    K = kernel(distinct)
    eigenvalues, vectors = np.linalg.eigh(K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())
    keep = eigenvalues > 2 * abs(eigenvalues[0])
    Z = (vectors[:, keep] * np.sqrt(eigenvalues[keep]))[copies.ravel()]
    return Z - Z.mean(axis=0)


def independent_answer(Z: np.ndarray, y: np.ndarray, cap: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """w and y·f from a plain interior-point solve, and how far that w can be from the optimum.

    The objective is at least ½‖w − w*‖² above its least value, so the duality gap bounds that distance.
    """
    if Z.size <= 60_000:
        w, b, slack = cp.Variable(Z.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
        margins = cp.multiply(y, Z @ w + b) >= 1 - slack
        primal = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cap @ slack), [margins])
        primal.solve(solver="CLARABEL", tol_gap_abs=0, tol_gap_rel=1e-15, tol_feas=1e-14, tol_ktratio=1e-12)
        alpha, found = margins.dual_value, w.value
    else:
        u, unit = cp.Variable(len(y), bounds=[0, cap / cap.mean()]), cap.mean()
        Q = unit * (Z @ Z.T) * np.outer(y, y)
        dual = cp.Problem(cp.Minimize(cp.quad_form(u, Q, assume_PSD=True) / 2 - cp.sum(u)), [y @ u == 0])
        tight = {"eps_abs": 1e-12, "eps_rel": 1e-13, "eps_duality_gap_abs": 1e-12, "eps_duality_gap_rel": 1e-14}
        dual.solve(solver="PIQP", backend="dense", max_iter=30, **tight)
        alpha, found = unit * u.value, (unit * u.value * y) @ Z

    alpha, Z, found = (each.astype(np.longdouble) for each in (alpha.clip(0, cap), Z, found))
    weights = [alpha[y == sign].sum() for sign in (-1, 1)]
    alpha *= min(weights) / np.where(y < 0, *weights)  # so that Σαy = 0
    g = Z @ found
    order = np.argsort(y - g)  # the best b puts one point on its edge
    b = (y - g)[order[min(np.cumsum(cap[order]).searchsorted(cap[y > 0].sum()), len(y) - 1)]]
    yf, dual_w = y * (g + b), (alpha * y) @ Z
    gap = np.sum((found - dual_w) ** 2) / 2 + alpha @ (yf - 1).clip(0) + (cap - alpha) @ (1 - yf).clip(0)
    return found.astype(float), yf.astype(float), float(np.sqrt(2 * gap))


def verdict(model: Any, problem: Problem) -> tuple[str, str]:
    """Compare a certified fit with an independent answer at the same cost."""
    y, s = problem.y, np.ones(len(problem.y)) if problem.weights is None else problem.weights
    budget, spent = problem.setting.get("budget"), s @ (1 - y * model.decision_function(problem.X)).clip(0)
    if budget is not None and abs(spent - budget) > 1e-4 * max(budget, 1):
        return "FAULT: the budget is not met", f"{spent:.9g} for {budget:.9g}"
    Z = features(problem.kernel, problem.X)
    unit = np.sqrt(np.mean(np.sum(Z**2, axis=1))) or 1.0
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            w, yf, radius = independent_answer(Z / unit, y, model.cost_ * unit**2 * s)
    except (cp.SolverError, AttributeError, ValueError):  # the last two: it left no values
        return "the independent solver failed", ""

    ours, theirs = unit / model.margin_, np.linalg.norm(w)
    if abs(ours - theirs) > radius + 1e-4 * theirs + 1e-9 * (ours == 0):
        return "FAULT: M is wrong", f"{model.margin_:.7g} for {unit / theirs:.7g}"
    # Within this of the edge, the independent answer cannot tell a point's side. b adds as much doubt as w does.
    doubt = 2 * radius * np.linalg.norm(Z / unit, axis=1).max() + 1e-6 * min(1, np.ptp(Z / unit @ w)) + 1e-14
    is_support = np.isin(np.arange(len(y)), model.support_)
    wrong = np.where(is_support, yf > 1 + doubt, yf < 1 - doubt)
    on_edge = (np.abs(y * model.decision_function(problem.X) - 1) < 1e-6).any()  # if none is, b is not unique
    if wrong.any() and on_edge:
        return "FAULT: the support vectors are wrong", f"{wrong.sum()} of {is_support.sum()}"
    return "confirmed" if ours == 0 or radius <= 1e-3 * theirs else "consistent with a rough independent answer", ""


def outcome(seed: int, large: bool = False) -> tuple[str, str, float]:
    """How the problem ended, a description of it, and the seconds that its fit took."""
    seconds, description = 0.0, ""
    try:
        problem = random_problem(seed, large)
        description, model = problem.description, mg.SupportVectorMachine(problem.kernel, **problem.setting)
        if isinstance(problem.kernel, Linear) and seed % 2:
            model = mg.SupportVectorClassifier(**problem.setting)
        start = process_time()
        ending = fitted(model, problem)
        seconds = process_time() - start
        if ending in ("certified", "NoMarginWarning"):
            found, detail = verdict(model, problem)
            ending = found if found.startswith("FAULT") else f"{ending}: {found}"
            description += f": {detail}" * bool(detail)
    except Exception as error:
        ending, description = f"FAULT: {type(error).__name__}", f"{description}: {error}"
    return ending, f"seed {seed}, {description}", seconds


def main(problems: int, first: int, large: bool, jobs: int) -> int:
    results = Parallel(n_jobs=jobs)(delayed(outcome)(seed, large) for seed in range(first, first + problems))
    for ending, count in Counter(ending for ending, _, _ in results).most_common():
        print(f"{count:6}  {ending}")
    print("slowest fit: {1}, {2:.1f} s".format(*max(results, key=lambda result: result[2])))
    faults = [f"{ending}; {description}" for ending, description, _ in results if ending.startswith("FAULT")]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=int, nargs="?", default=2000)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--jobs", type=int, default=-1)
    sys.exit(main(**vars(parser.parse_args())))
