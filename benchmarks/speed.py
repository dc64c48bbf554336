"""margins beside scikit-learn's SVC, in one run: checks that the answers agree, and prints the ratios.

    python benchmarks/speed.py --spam spam.csv.gz --letter letter.csv.gz

spam is kernlab's table, labelled by `type`; letter is mlbench's, labelled by `lettr`. Work that needs
a table which is not given is left out. Both sides get one core, unless --threads says otherwise.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from statistics import geometric_mean
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import margins as mg
from margins.kernels import Radial

Data = tuple[np.ndarray, np.ndarray]


def standardised(X: Any, y: Any) -> Data:
    return StandardScaler().fit_transform(np.asarray(X, dtype=float)), np.asarray(y)


def timed(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    """The result, and the least time of up to three runs: as many as start within four seconds."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 4:
        start = perf_counter()
        result = work(*arguments, **keywords)
        times.append(perf_counter() - start)
    return result, min(times)


def report(work: str, ours: float, peer: float, target: float) -> float:
    ratio = ours / peer
    verdict = "met" if ratio <= target else "MISSED"
    print(f"{work:<44}{ours:9.3f}{peer:9.3f}{ratio:8.2f}   ≤ {target:<5g}{verdict}", flush=True)
    return ratio


def require_agreement(work: str, ours: np.ndarray, theirs: np.ndarray, within: float) -> None:
    if (difference := np.abs(ours - theirs).max()) > within:
        sys.exit(f"{work}: the answers differ by {difference:.1e}, more than {within:g}.")


def radial(name: str, X: np.ndarray, y: np.ndarray) -> float:
    ours, our_time = timed(mg.SupportVectorMachine(Radial(), cost=1).fit, X, y)
    peer, peer_time = timed(SVC(C=1, gamma="auto").fit, X, y)
    ratio = report(f"radial fit, {name}", our_time, peer_time, 2.5)
    by_budget, budget_time = timed(mg.SupportVectorMachine(Radial(), budget=ours.budget_).fit, X, y)
    report("  by its budget, against our own by cost", budget_time, our_time, 5)
    report("  predicting those rows", timed(ours.predict, X)[1], timed(peer.predict, X)[1], 0.2)
    require_agreement(name, ours.decision_function(X[::10]), peer.decision_function(X[::10]), 0.01)
    require_agreement(name, ours.decision_function(X), by_budget.decision_function(X), 0.01)
    assert ours.certificate_.ok and by_budget.certificate_.ok
    return ratio


def linear(X: np.ndarray, y: np.ndarray) -> None:
    peer, peer_time = timed(SVC(C=1, kernel="linear").fit, X, y)
    for model in (mg.SupportVectorClassifier(cost=1), mg.SupportVectorMachine(cost=1)):
        report(f"linear fit, letter, {type(model).__name__}", timed(model.fit, X, y)[1], peer_time, 0.25)
        require_agreement("linear", model.decision_function(X[::10]), peer.decision_function(X[::10]), 0.02)


def tuning() -> None:
    heart = mg.datasets.heart()
    X, y = heart.train
    costs, gammas = [0.001, 0.01, 0.1, 1, 5, 10, 100, 1000], [0.1, 0.01, 0.001]
    model = mg.SupportVectorMachine(Radial(), scale=True)
    our_time = timed(mg.tune, model, X, y, folds=heart.folds, cost=costs, gamma=gammas)[1]
    grid = {"svc__C": costs, "svc__gamma": gammas}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=PredefinedSplit(heart.folds))
    report("Heart's radial tuning table, 240 fits", our_time, timed(search.fit, X.to_numpy(float), y)[1], 2.5)

    # StandardScaler also scales indicators, so agreement is checked on columns that neither side scales.
    X = standardised(X, y)[0]
    ours = mg.tune(model.set_params(scale=False), X, y, folds=heart.folds, cost=costs, gamma=gammas)
    search.set_params(estimator=make_pipeline(SVC(tol=1e-8))).fit(X, y)
    errors = 1 - search.cv_results_["mean_test_score"].reshape(len(costs), -1).T.ravel()
    require_agreement("tuning", ours.table["error"].to_numpy(), errors, 1e-9)


def growth(threads: int) -> None:
    print(f"\n{'radial fit, 20 columns':<24}{'seconds':>9}{'SVC':>9}{'ratio':>8}{'peak MB':>9}{'SVC':>7}")
    for rows in (5_000, 10_000, 20_000, 50_000):
        figures = []
        for side in ("margins", "SVC"):
            command = [sys.executable, __file__, "--threads", str(threads), "--one-fit", side, str(rows)]
            figures += map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split())
        ours, our_peak, peer, peer_peak = figures
        print(f"{rows:<24,}{ours:9.2f}{peer:9.2f}{ours / peer:8.2f}{our_peak:9.0f}{peer_peak:7.0f}", flush=True)


def one_fit(side: str, rows: int) -> None:
    """Run in a process of its own, so that the peak is this fit's. Needs Linux."""
    data = standardised(*make_classification(rows, 20, n_informative=10, random_state=0))
    model = SVC(gamma="auto") if side == "SVC" else mg.SupportVectorMachine(Radial())
    start = perf_counter()
    model.fit(*data)
    with open("/proc/self/status") as status:  # getrusage would count the parent's memory too
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    print(perf_counter() - start, peak * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--spam")
    parser.add_argument("--letter")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--no-growth", action="store_true", help="leave out the fits of 5,000 to 50,000 rows")
    parser.add_argument("--one-fit", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    threadpool_limits(arguments.threads)
    if arguments.one_fit:
        return one_fit(arguments.one_fit[0], int(arguments.one_fit[1]))

    cases: dict[str, Data] = {}
    if arguments.spam:
        table = pd.read_csv(arguments.spam)
        cases["spam"] = standardised(table.drop(columns="type"), table["type"])
    if arguments.letter:
        table = pd.read_csv(arguments.letter)
        cases["letter"] = standardised(table.drop(columns="lettr"), table["lettr"] > "M")
    cases["10,000 × 200"] = standardised(*make_classification(10000, 200, n_informative=30, random_state=0))

    print(f"{'seconds':<44}{'margins':>9}{'peer':>9}{'ratio':>8}   target")
    mean = geometric_mean([radial(name, *data) for name, data in cases.items()])
    print(f"{'radial fits, geometric mean':<62}{mean:8.2f}   ≤ 1    {'met' if mean <= 1 else 'MISSED'}")
    if "letter" in cases:
        linear(*cases["letter"])
    tuning()
    print(f"{'margins reproduce':<44}{timed(reproduce)[1]:9.3f}")
    if not arguments.no_growth:
        growth(arguments.threads)


def reproduce() -> None:
    subprocess.run([sys.executable, "-m", "margins", "reproduce"], check=True, capture_output=True)


if __name__ == "__main__":
    main()
