"""margins beside its peers, in one run on one thread: checks that the answers agree, and prints the ratios of CPU time.

    python benchmarks/speed.py --spam spam.csv.gz --letter letter.csv.gz --release FOLDER [GROUP ...]

spam is kernlab's table, labelled by `type`; letter is mlbench's, labelled by `lettr`. FOLDER holds release 0.1, as
`git worktree add FOLDER 136b349` makes it. Work that needs something which is not given is left out.
"""

import argparse
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

import margins as mg
from margins.kernels import Radial

Data = tuple[np.ndarray, np.ndarray]


def standardised(X: Any, y: Any) -> Data:
    return StandardScaler().fit_transform(np.asarray(X, dtype=float)), np.asarray(y)


def timed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    """The result, and the least time of up to five runs: as many as start within two seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        start = process_time()
        result = work(*arguments, **keywords)
        times.append(process_time() - start)
    return result, min(times)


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


def pairs() -> list[float]:
    X, y = standardised(*make_blobs(1000, 10, centers=50, cluster_std=4, random_state=0))
    return [machine.margin_ for machine in mg.SupportVectorClassifier(cost=1).fit(X, y).machines_.values()]


def compare() -> list[float]:
    X, y = standardised(*make_classification(1000, 10, random_state=0))
    return mg.compare(mg.SupportVectorMachine(Radial()), X, y).table["margin"].tolist()


def release(given: argparse.Namespace) -> None:
    """The release runs this same file, in a process of its own."""
    if not given.release:
        return
    for work, name, target in (pairs, "linear, 50 classes of 20 rows", 0.25), (compare, "radial compare, 1,000", 0.2):
        command, path = [sys.executable, __file__, "--one", work.__name__], {"PYTHONPATH": given.release}
        reply = subprocess.run(command, env=os.environ | path, check=True, stdout=subprocess.PIPE)
        (ours, our_time), (theirs, their_time) = timed(work), json.loads(reply.stdout)
        report(name, our_time, their_time, target)
        require_agreement(name, ours, theirs, 1e-7)


def main() -> None:
    groups = {group.__name__: group for group in (radial, linear, tuning, own_models, release)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(groups)}; by default all")
    for name in ("--spam", "--letter", "--release"):
        parser.add_argument(name)
    parser.add_argument("--one", help=argparse.SUPPRESS)
    given = parser.parse_args()
    threadpool_limits(1)
    if given.one:
        print(json.dumps(timed({"pairs": pairs, "compare": compare}[given.one])))
        return
    if unknown := set(given.groups) - set(groups):
        parser.error(f"there is no group named {unknown.pop()}")
    print(f"{'CPU seconds':<52}{'margins':>9}{'peer':>9}{'ratio':>8}   target")
    for name in given.groups or groups:
        groups[name](given)


if __name__ == "__main__":
    main()
