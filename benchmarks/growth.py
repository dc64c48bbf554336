"""How CPU time and peak memory grow at ten times the rows, beside scikit-learn. Needs Linux.

    python benchmarks/growth.py

Each fit runs on one thread, in a process of its own, and the peak is that of the whole process.
"""

import subprocess
import sys
import warnings
from time import process_time

from sklearn.datasets import make_classification
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM
from threadpoolctl import threadpool_limits
from words import documents

import margins as mg

FITS = {  # the smaller number of rows, the data's shape, our model and the peer
    "radial": (
        5_000,
        {"n_features": 20, "n_informative": 10},
        mg.SupportVectorMachine(mg.kernels.Radial()),
        SVC(gamma="auto"),
    ),
    "regression": (5_000, {"n_features": 10}, mg.SupportVectorRegressor(mg.kernels.Radial()), SVR(gamma="auto")),
    "one class": (5_000, {"n_features": 10}, mg.OneClassMachine(), OneClassSVM(gamma="auto")),
    "linear": (20_000, {"n_features": 50}, mg.SupportVectorClassifier(), LinearSVC(loss="hinge", max_iter=10000)),
    "words": (2_000, {"p": 100_000}, mg.SupportVectorClassifier(), LinearSVC(loss="hinge", max_iter=10000)),
}


def one_fit(kind: str, side: int, rows: int) -> None:
    _, shape, *models = FITS[kind]
    if kind == "words":
        X, y = documents(rows, **shape)
    else:
        X, y = make_classification(rows, **shape, random_state=0)
        X = scale(X)
    start = process_time()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore" if side else "error"):
        models[side].fit(X, y)
    with open("/proc/self/status") as status:  # getrusage would count the parent's memory too
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    print(process_time() - start, peak * 1024 / 1e6)


def main() -> None:
    print(f"{'':<32}{'rows':>8}{'seconds':>9}{'× 10':>8}{'growth':>8}{'MB':>8}{'× 10':>8}{'growth':>8}")
    for kind, (rows, _, *models) in FITS.items():
        for side, model in enumerate(models):
            commands = ([sys.executable, __file__, kind, str(side), str(n)] for n in (rows, 10 * rows))
            (t, m), (T, M) = (map(float, subprocess.check_output(command).split()) for command in commands)
            name = f"{kind}, {type(model).__name__}"
            print(f"{name:<32}{rows:8,}{t:9.2f}{T:8.2f}{T / t:8.1f}{m:8.0f}{M:8.0f}{M / m:8.2f}", flush=True)


if __name__ == "__main__":
    one_fit(sys.argv[1], *map(int, sys.argv[2:])) if sys.argv[1:] else main()
