"""Random awkward problems, each solved as a primal and as a dual. Prints how they ended.

    python benchmarks/stress.py [PROBLEMS [FIRST_SEED]] [--large]

With --large they have over 1,000 rows. The primal's value is then computed from the dual's α, not solved for.

The exit status is 1 if any ended in a fault: a foreign error, or two certified answers that disagree.
"""

import argparse
import sys
import warnings
from collections import Counter
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from joblib import Parallel, delayed

import margins as mg
from margins.kernels import Bilinear, Gaussian, Linear, Polynomial, Radial, feature_map

OWN_ERRORS = (mg.BudgetError, mg.NotSeparableError, mg.KernelError, mg.SolveError)
OWN_WARNINGS = (mg.CertificateWarning, mg.NoMarginWarning)
SHAPES = ("plain", "separable", "repeated", "collinear", "grid", "1 against 200", "wide", "uneven columns")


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
        n = int(rng.integers(1001, 1600))
    y = np.full(n, -1) if shape == "1 against 200" else np.where(rng.random(n) < rng.uniform(0.2, 0.8), 1, -1)
    y[:2] = 1, -1
    X = rng.normal(size=(n, p)) + np.outer(y, rng.normal(size=p)) * (4 if shape == "separable" else rng.random())
    if shape == "repeated":
        X = X[rng.integers(0, max(2, n // 3), n)]
    elif shape == "collinear":
        X = np.outer(X[:, 0], rng.normal(size=p + 1))
    elif shape == "grid":
        X = np.round(X)
    elif shape == "uneven columns":
        X *= 10.0 ** rng.uniform(-2, 2, p)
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


def fitted(model: Any, X: np.ndarray, problem: Problem) -> tuple[str, np.ndarray | None]:
    """How the fit ended and, if it is certified, its decision values."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model.fit(X, problem.y, problem.weights)
        except OWN_ERRORS as error:
            beyond = "double precision" in str(error)
            return type(error).__name__ + " (beyond double precision)" * beyond, None
    for warning in caught:
        if warning.category not in OWN_WARNINGS:
            raise RuntimeError(f"a foreign warning: {warning.message}")
    if not model.certificate_.ok:
        assert any(warning.category is mg.CertificateWarning for warning in caught), "uncertified in silence"
        return "CertificateWarning", None
    return "NoMarginWarning" if caught else "certified", model.decision_function(X)


def features(kernel: Any, X: np.ndarray) -> np.ndarray:
    """What the primal is solved on. Centring the Gram matrix keeps the digits that an offset would take."""
    if isinstance(kernel, Linear) or (isinstance(kernel, Polynomial) and X.shape[1] < 10):
        return feature_map(kernel, X)(X).to_numpy()
    K = kernel(X)
    eigenvalues, vectors = np.linalg.eigh(K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())
    return vectors * np.sqrt(np.where(eigenvalues > 2 * abs(eigenvalues[0]), eigenvalues, 0))


def recomputed_gap(model: Any, problem: Problem) -> float:
    """The relative duality gap, from the model's α and its decision values alone."""
    y, s = problem.y, np.ones(len(problem.y)) if problem.weights is None else problem.weights
    alpha, f = model.alpha_, model.decision_function(problem.X)
    slack = 1 - y * f
    slack[slack < 1e-7] = 0  # on the margin, where a huge cost would magnify the rounding in f
    half_square, spent = (alpha * y) @ (f - f.mean()) / 2, s @ slack
    if "cost" in problem.setting:
        primal, dual = half_square + problem.setting["cost"] * spent, alpha.sum() - half_square
    else:
        budget = problem.setting["budget"]
        primal, dual = half_square, alpha.sum() - half_square - budget * (alpha / s).max()
        if spent > budget + 1e-4 * max(budget, 1):
            return np.inf
    return float(abs(primal - dual) / max(abs(primal), abs(dual)))


def outcome(seed: int, large: bool = False) -> tuple[str, str, float]:
    """How the problem ended, a description of it, and the seconds that it took."""
    start, description = perf_counter(), ""
    try:
        problem = random_problem(seed, large)
        description, X, kernel = problem.description, problem.X, problem.kernel
        machine = mg.SupportVectorMachine(kernel, **problem.setting)
        ending, dual = fitted(machine, X, problem)
        if dual is not None and large:
            if (gap := recomputed_gap(machine, problem)) > 2e-4:
                ending, description = "FAULT: the gap is not as certified", f"{description}: {gap:.1e}"
        elif dual is not None:
            other, primal = fitted(mg.SupportVectorClassifier(**problem.setting), features(kernel, X), problem)
            if primal is None:
                ending = f"dual certified; primal {other}"
            elif (difference := np.abs(primal - dual).max() / max(1, np.abs(dual).max())) > 1e-4:
                ending = "FAULT: primal and dual disagree"
                description += f": by {difference:.1e}"
    except Exception as error:
        ending, description = f"FAULT: {type(error).__name__}", f"{description}: {error}"
    return ending, f"seed {seed}, {description}", perf_counter() - start


def main(problems: int = 2000, first: int = 0, large: bool = False) -> int:
    results = Parallel(n_jobs=-1)(delayed(outcome)(seed, large) for seed in range(first, first + problems))
    for ending, count in Counter(ending for ending, _, _ in results).most_common():
        print(f"{count:6}  {ending}")
    print("slowest: {1}, {2:.1f} s".format(*max(results, key=lambda result: result[2])))
    faults = [f"{ending}; {description}" for ending, description, _ in results if ending.startswith("FAULT")]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=int, nargs="?", default=2000)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("--large", action="store_true")
    sys.exit(main(**vars(parser.parse_args())))
