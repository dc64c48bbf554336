"""The time to derive a dual, as a ratio to the time to solve its primal. The target is at most 1.

    python benchmarks/duals.py

It uses Heart's scaled training rows, and ten noisy copies of them. Each time is the least of five runs, on one core.
"""

from collections.abc import Callable
from functools import partial
from time import process_time
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import margins as mg
from margins.formulations import canonical_primal, soft_margin


def least_time(work: Callable[[mg.Formulation], Any], state: Callable[[], mg.Formulation]) -> float:
    """Each run gets a new statement, so that cvxpy has nothing cached."""
    times = []
    for f in [state() for _ in range(5)]:
        start = process_time()
        work(f)
        times.append(process_time() - start)
    return min(times)


def main() -> None:
    table, labels = mg.datasets.heart()
    rows, signs = StandardScaler().fit_transform(table.to_numpy(dtype=float)), np.where(labels == "Yes", 1.0, -1.0)
    print(f"{'model':<18}{'rows':>6}{'derive, ms':>12}{'solve, ms':>12}{'ratio':>8}")
    for copies in (1, 10):
        X, y = np.tile(rows, (copies, 1)), np.tile(signs, copies)
        X += np.random.default_rng(0).normal(scale=0.1 * (copies > 1), size=X.shape)
        models = {
            name: getattr(mg.models, name)
            for name in [name for name, task in mg.models.TASKS.items() if task == "classification"]
        }
        models["canonical_primal"] = partial(canonical_primal, cost=1)
        models["soft_margin"] = partial(soft_margin, budget=60 * copies)
        for name, model in models.items():
            derive, solve = (least_time(work, partial(model, X, y)) for work in (mg.dual, mg.solve))
            verdict = "met" if derive <= solve else "MISSED"
            print(f"{name:<18}{len(y):>6}{1000 * derive:>12.1f}{1000 * solve:>12.1f}{derive / solve:>8.2f}   {verdict}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
