"""margins beside its peers, in one run on one thread: checks that the answers agree, and prints the ratios of CPU time.

    python benchmarks/speed.py --spam spam.csv.gz --letter letter.csv.gz --release FOLDER [GROUP ...]

spam is kernlab's table, labelled by `type`; letter is mlbench's, labelled by `lettr`. FOLDER holds release 0.3, as
`git worktree add FOLDER f7930e4` makes it. ReHLine comes from `pip install rehline`. Work that needs something which is
not there is left out.
"""

import argparse
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.util import find_spec
from io import StringIO
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs, make_classification, make_friedman1, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, OneClassSVM
from threadpoolctl import threadpool_limits
from words import documents

import margins as mg
from margins import cli
from margins.kernels import Radial

Data = tuple[np.ndarray, np.ndarray]


def standardised(X: Any, y: Any) -> Data:
    return StandardScaler().fit_transform(np.asarray(X, dtype=float)), np.asarray(y)


def on_both_clocks(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float, float]:
    """The result, and the least CPU time and wall time of up to five runs: as many as start within two CPU seconds."""
    cpu: list[float] = []
    wall: list[float] = []
    while len(cpu) < 5 and sum(cpu) < 2:
        cpu_start, wall_start = process_time(), perf_counter()
        result = work(*arguments, **keywords)
        cpu.append(process_time() - cpu_start)
        wall.append(perf_counter() - wall_start)
    return result, min(cpu), min(wall)


def timed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    """The result, and its CPU time."""
    return on_both_clocks(work, *arguments, **keywords)[:2]


def report(work: str, ours: float, peer: float, target: float) -> None:
    verdict = "met" if ours / peer <= target else "MISSED"
    print(f"{work:<52}{ours:9.3f}{peer:9.3f}{ours / peer:8.2f}   ≤ {target:<5.3g}{verdict}", flush=True)


def require_agreement(work: str, ours: Any, theirs: Any, within: float) -> None:
    if not (difference := np.abs(np.subtract(ours, theirs)).max()) <= within:
        sys.exit(f"{work}: the answers differ by {difference:.1e}, more than {within:g}.")


def radial(given: argparse.Namespace) -> None:
    cases = [("make_moons, 5,000 rows", make_moons(5000, noise=0.3, random_state=0), 1.5)]
    if given.spam:
        table = pd.read_csv(given.spam)
        for name, rows, target in ("800 rows of spam", table.sample(800, random_state=0), 8), ("spam", table, 1.5):
            cases.append((name, (rows.drop(columns="type"), rows["type"]), target))
    if given.letter:
        table = pd.read_csv(given.letter)
        cases.append(("letter", (table.drop(columns="lettr"), table["lettr"] > "M"), 0.5))
    cases.append(("10,000 × 200", make_classification(10000, 200, n_informative=30, random_state=0), 0.35))
    for name, data, target in cases:
        X, y = standardised(*data)
        ours, our_time = timed(mg.SupportVectorMachine(Radial(), cost=1).fit, X, y)
        peer, peer_time = timed(SVC(C=1, gamma="auto").fit, X, y)
        report(f"radial, {name}", our_time, peer_time, target)
        require_agreement(name, ours.decision_function(X[::20]), peer.decision_function(X[::20]), 0.01)
        assert ours.certificate_.ok
        if name == "spam":
            by_budget, budget_time = timed(mg.SupportVectorMachine(Radial(), budget=ours.budget_).fit, X, y)
            report("  by its budget, against our own by cost", budget_time, our_time, 5)
            report("  predicting its rows", timed(ours.predict, X)[1], timed(peer.predict, X)[1], 0.2)
            require_agreement(name, ours.decision_function(X), by_budget.decision_function(X), 1e-6)


def linear(given: argparse.Namespace) -> None:
    """LinearSVC also penalises b, and stops short of its optimum. So its objective must be no lower than ours."""
    for rows, columns, target in (20_000, 100, 0.25), (10_000, 400, 0.35), (200_000, 50, 0.25):
        X, y = standardised(*make_classification(rows, columns, random_state=0))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            peer, peer_time = timed(LinearSVC(loss="hinge", max_iter=10000, random_state=0).fit, X, y)
        name, fits = f"linear, {rows:,} × {columns}", []
        for classifier in (mg.SupportVectorClassifier, mg.SupportVectorMachine):
            fit, seconds = timed(classifier(cost=1).fit, X, y)
            report(f"{name}, {classifier.__name__}", seconds, peer_time, target)
            fits.append(fit)
        by_budget, seconds = timed(mg.SupportVectorClassifier(budget=fit.budget_).fit, X, y)
        report(f"{name}, by its budget", seconds, peer_time, 3 * target)
        for each in (*fits, by_budget):
            require_agreement(name, each.decision_function(X), fit.decision_function(X), 1e-6)
            assert each.certificate_.ok
        ours, theirs = (
            np.sum(np.square(np.asarray(each.coef_))) / 2 + (1 - (2 * y - 1) * each.decision_function(X)).clip(0).sum()
            for each in (fit, peer)
        )
        assert ours <= theirs
        require_agreement(name, theirs / ours, 1, 1e-3)


def words(given: argparse.Namespace) -> None:
    """LinearSVC is no target, since it stops far sooner and penalises b. Its time is shown beside the others."""
    for rows, columns, cost, target in (5_000, 50_000, 1, 1.5), (4_000, 2_000, 0.1, 1.5), (20_000, 100_000, 1, 1):
        (X, y), name = documents(rows, columns), f"words, {rows:,} × {columns:,}"
        if columns < rows:
            X, name = (X.toarray() > 0) * 1.0, f"{name}, dense indicators"
        ours, our_time, our_wall = on_both_clocks(mg.SupportVectorClassifier(cost=cost).fit, X, y)
        peer, peer_time, peer_wall = on_both_clocks(SVC(kernel="linear", C=cost).fit, X, y)
        report(name, our_time, peer_time, target)
        report("  by wall time", our_wall, peer_wall, target)
        print(f"{'  LinearSVC':<61}{timed(LinearSVC(loss='hinge', C=cost, max_iter=10000).fit, X, y)[1]:9.3f}")
        require_agreement(name, ours.decision_function(X[::50]), peer.decision_function(X[::50]), 0.01)
        assert ours.certificate_.ok


def command(given: argparse.Namespace) -> None:
    """All of `margins compare`, from reading the file to its ten folds, beside one fit to the scaled table."""
    X, y = documents(4_000, 2_000)
    table = pd.DataFrame((X.toarray() > 0) * 1).add_prefix("word")
    with TemporaryDirectory() as folder, redirect_stdout(StringIO()) as report_text:
        table.assign(kind=y).to_csv(f"{folder}/words.csv", index=False)
        status, our_time, our_wall = on_both_clocks(cli.main, ["compare", f"{folder}/words.csv", "--target", "kind"])
    assert status == 0 and "(certified)" in report_text.getvalue() and "over 10 folds" in report_text.getvalue()
    X, y = standardised(table, y)
    _, peer_time, peer_wall = on_both_clocks(SVC(kernel="linear").fit, X, y)
    report("margins compare, 4,000 × 2,000 indicators", our_time, peer_time, 20)
    report("  by wall time", our_wall, peer_wall, 20)
    print(f"{'  LinearSVC':<61}{timed(LinearSVC(loss='hinge', max_iter=10000).fit, X, y)[1]:9.3f}")


def unnamed(X: np.ndarray, y: np.ndarray, cost: float = 1.0) -> cp.Problem:
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.norm(w) ** 2 + 2 * cost * cp.sum(cp.pos(1 - (y[:, None] * X) @ w + b * y))))


def in_a_loop(X: np.ndarray, y: np.ndarray) -> cp.Problem:
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    constraints = [y[i] * (X[i] @ w + b) >= 1 - xi[i] for i in range(len(y))]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), constraints)


def spellings(given: argparse.Namespace) -> None:
    """The peer is the preset; for the loop, cvxpy alone."""
    for rows, columns, kernel in (800, 20, Radial()), (1500, 20, Radial()), (20_000, 100, None):
        X, y = standardised(*make_classification(rows, columns, random_state=0))
        preset = mg.SupportVectorClassifier() if kernel is None else mg.SupportVectorMachine(kernel)
        (ours, our_time), (peer, peer_time) = (
            timed(e.fit, X, y) for e in (mg.ConvexClassifier(unnamed, kernel=kernel), preset)
        )
        report(f"no names, {'linear' if kernel is None else 'radial'}, {rows:,} × {columns}", our_time, peer_time, 1.5)
        require_agreement("no names", ours.decision_function(X), peer.decision_function(X), 1e-6)
    X, y = standardised(*make_classification(400, 10, random_state=0))
    ours, our_time = timed(mg.ConvexClassifier(in_a_loop).fit, X, y)
    value, peer_time = timed(lambda: in_a_loop(X, 2.0 * y - 1).solve(solver="CLARABEL"))
    report("a loop over 400 rows", our_time, peer_time, 2)
    require_agreement("loop", ours.solution_.value / value, 1, 1e-6)


def regression_sample(rows: int, columns: int) -> Data:
    X, y = make_friedman1(rows, columns, noise=1, random_state=0)
    return standardised(X, (y - y.mean()) / y.std())


def by_rehline(X: np.ndarray, y: np.ndarray, loss: dict[str, Any]) -> np.ndarray:
    """ReHLine has no free intercept, so its nearest problem has a column of ones. Returns f."""
    from rehline import plqERM_Ridge

    X = np.column_stack([X, np.ones(len(X))])
    return X @ plqERM_Ridge(loss=loss, C=1.0, max_iter=10000).fit(X, y).coef_


def linear_family(given: argparse.Namespace) -> None:
    """The peers also penalise b, and may stop short. So f must agree only roughly."""
    (X, labels), (Z, y) = (
        standardised(*make_classification(20_000, 100, random_state=0)),
        regression_sample(20_000, 100),
    )
    signs, models = 2.0 * labels - 1, mg.models
    cases = [
        (
            mg.ConvexClassifier(models.squared_hinge),
            X,
            signs,
            lambda: LinearSVC().fit(X, signs).decision_function(X),
            3,
        ),
        (
            mg.ConvexRegressor(models.svr),
            Z,
            y,
            lambda: LinearSVR(epsilon=0.1, max_iter=10000).fit(Z, y).predict(Z),
            0.5,
        ),
    ]
    if find_spec("rehline"):
        cases += [
            (mg.ConvexClassifier(models.hinge), X, signs, lambda: by_rehline(X, signs, {"name": "svm"}), 1),
            (mg.ConvexRegressor(models.huber), Z, y, lambda: by_rehline(Z, y, {"name": "huber", "tau": 0.5}), 1),
            (mg.ConvexRegressor(models.quantile), Z, y, lambda: by_rehline(Z, y, {"name": "QR", "qt": 0.5}), 1),
        ]
    for estimator, points, targets, peer, target in cases:
        with warnings.catch_warnings(action="ignore"):
            f, peer_time = timed(peer)
        fit, seconds = timed(estimator.fit, points, targets)
        report(f"{estimator.model.__name__}, linear, 20,000 × 100", seconds, peer_time, target)
        require_agreement(estimator.model.__name__, fit.solution_.decision_values, f, 0.1)
        assert fit.certificate_.ok


def radial_family(given: argparse.Namespace) -> None:
    for rows, target in (5_000, 2.5), (20_000, 1):
        X, y = regression_sample(rows, 10)
        cases = [
            ("regression", mg.SupportVectorRegressor(Radial()), SVR(gamma="auto"), y, target, 1),
            ("one class", mg.OneClassMachine(), OneClassSVM(gamma="auto"), None, target, rows / 2),
            ("nu_svm", mg.ConvexClassifier(mg.models.nu_svm, kernel=Radial()), NuSVC(gamma="auto"), y > 0, 3, 1),
        ]
        for name, ours, peer, targets, most, unit in cases[: 3 if rows == 5_000 else 2]:
            report(
                f"radial {name}, {rows:,} × 10", timed(ours.fit, X, targets)[1], timed(peer.fit, X, targets)[1], most
            )
            f = (peer.predict if name == "regression" else peer.decision_function)(X[::50])
            require_agreement(name, ours.solution_.decision_values[::50], f / unit, 0.01)
            assert ours.certificate_.ok


def tuning(given: argparse.Namespace) -> None:
    heart = mg.datasets.heart()
    X, y = heart.train
    costs, gammas = [0.001, 0.01, 0.1, 1, 5, 10, 100, 1000], [0.1, 0.01, 0.001]
    model = mg.SupportVectorMachine(Radial(), scale=True)
    our_time = timed(mg.tune, model, X, y, folds=heart.folds, cost=costs, gamma=gammas)[1]
    grid = {"svc__C": costs, "svc__gamma": gammas}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=PredefinedSplit(heart.folds))
    report("Heart's radial tuning table, 240 fits", our_time, timed(search.fit, X.to_numpy(float), y)[1], 1)

    # StandardScaler also scales indicators, so agreement is checked on columns that neither side scales.
    X = standardised(X, y)[0]
    ours = mg.tune(model.set_params(scale=False), X, y, folds=heart.folds, cost=costs, gamma=gammas)
    search.set_params(estimator=make_pipeline(SVC(tol=1e-8))).fit(X, y)
    errors = 1 - search.cv_results_["mean_test_score"].reshape(len(costs), -1).T.ravel()
    require_agreement("tuning", ours.table["error"].to_numpy(), errors, 1e-9)


def own_models(given: argparse.Namespace) -> None:
    """The peer states the same function, and calls cvxpy's solve with Clarabel."""

    def plain(model: Callable[..., Any], X: np.ndarray, y: np.ndarray) -> np.ndarray:
        problem = model(X, 2.0 * y - 1).problem
        problem.solve(solver="CLARABEL")
        return problem.var_dict["w"].value

    for columns in (20, 50):
        X, y = standardised(*make_classification(2000, columns, random_state=0))
        for name in [name for name, task in mg.models.TASKS.items() if task == "classification"]:
            model = getattr(mg.models, name)
            (fit, ours), (w, theirs) = timed(mg.ConvexClassifier(model).fit, X, y), timed(plain, model, X, y)
            report(f"{name}, 2,000 × {columns}", ours, theirs, 1.3)
            require_agreement(name, fit.solution_.values["w"], w, 1e-3)


def presets() -> dict[str, Callable[[], Any]]:
    """Work for the named classifiers. Each piece returns some margins, or errors, to compare."""

    def fit(classifier: Any, X: Any, y: Any) -> Callable[[], Any]:
        X, y = standardised(X, y)
        return lambda: [each.margin_ for each in getattr(classifier.fit(X, y), "machines_", {0: classifier}).values()]

    heart, radial, linear = mg.datasets.heart(), mg.SupportVectorMachine(Radial()), mg.SupportVectorClassifier()
    small, grid = (
        standardised(*make_classification(400, 10, random_state=0)),
        {"cost": [0.1, 1, 10, 100], "gamma": [0.1, 0.01]},
    )
    scaled = mg.SupportVectorClassifier(scale=True)
    return {
        "linear, Heart": lambda: scaled.fit(*heart.train).margin_,
        "linear, 20,000 × 100": fit(linear, *make_classification(20_000, 100, random_state=0)),
        "linear, 200,000 × 50": fit(linear, *make_classification(200_000, 50, random_state=0)),
        "linear by budget, 5,000 × 20": fit(
            mg.SupportVectorClassifier(budget=2000), *make_classification(5000, 20, random_state=0)
        ),
        "radial, 800 × 20": fit(radial, *make_classification(800, 20, random_state=0)),
        "radial, 5,000 × 20": fit(radial, *make_classification(5000, 20, random_state=0)),
        "50 classes of 20 rows": fit(linear, *make_blobs(1000, 10, centers=50, cluster_std=4, random_state=0)),
        "Heart's radial tuning": lambda: (
            mg.tune(radial, *heart.train, folds=heart.folds, scale=[True], **grid).best_error
        ),
        "Heart's exact path": lambda: len(mg.exact_path(scaled, *heart.train).breakpoints),
        "radial compare, 400 × 10": lambda: mg.compare(radial, *small).table["margin"].tolist(),
    }


def release(given: argparse.Namespace) -> None:
    """The release runs this same file, in a process of its own."""
    if not given.release:
        return
    program, path = [sys.executable, __file__, "--as-release"], {"PYTHONPATH": given.release}
    reply = json.loads(subprocess.run(program, env=os.environ | path, check=True, stdout=subprocess.PIPE).stdout)
    for name, work in presets().items():
        (ours, our_time), (theirs, their_time) = timed(work), reply[name]
        report(f"{name}, against release 0.3", our_time, their_time, 1.2)
        require_agreement(name, ours, theirs, 1e-7)


def main() -> None:
    every = (radial, linear, words, command, spellings, linear_family, radial_family, tuning, own_models, release)
    groups = {group.__name__: group for group in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(groups)}; by default all")
    for name in ("--spam", "--letter", "--release"):
        parser.add_argument(name)
    parser.add_argument("--as-release", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    threadpool_limits(1)
    if given.as_release:
        print(json.dumps({name: timed(work) for name, work in presets().items()}))
        return
    if unknown := set(given.groups) - set(groups):
        parser.error(f"there is no group named {unknown.pop()}")
    print(f"{'CPU seconds':<52}{'margins':>9}{'peer':>9}{'ratio':>8}   target")
    for name in given.groups or groups:
        groups[name](given)


if __name__ == "__main__":
    main()
