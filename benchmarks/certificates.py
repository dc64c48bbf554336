"""What the proof of a value costs: the catalogue on Heart, with and without the checks beyond the KKT conditions.

python benchmarks/certificates.py
"""

from contextlib import ExitStack
from time import process_time
from unittest.mock import patch

import margins as mg
from margins.convex.conic import search

MODELS = ("hinge", "squared_hinge", "l1_norm", "elastic_net", "nu_svm", "least_squares", "logistic", "robust")


def seconds(name, X, y, checked):
    with ExitStack() as stack:
        if not checked:
            stack.enter_context(patch.object(search, "verified", lambda _, found: found))
            stack.enter_context(patch.object(search, "has_interior", lambda *_: True))
        start = process_time()
        mg.ConvexClassifier(getattr(mg.models, name), scale=True).fit(X, y)
        return process_time() - start


if __name__ == "__main__":
    X, y = mg.datasets.heart()
    for name in MODELS:
        runs = [(seconds(name, X, y, True), seconds(name, X, y, False)) for _ in range(7)]
        checked, bare = map(min, zip(*runs, strict=True))
        print(f"{name:<15} {1e3 * checked:6.1f} ms, {checked / bare:.2f} times as long as without the checks")
