"""The text's printed results, recomputed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix

from margins import datasets
from margins.datasets import Dataset
from margins.estimators import SupportVectorClassifier, SupportVectorMachine
from margins.estimators.classifier import ConvexClassifier
from margins.kernels import Polynomial, Radial
from margins.studies.tune import tune
from margins.textbook.printed import DEPARTURES, PRINTED, Departure

_LAST_DIGIT = 1e-7  # R prints seven decimals


@dataclass(frozen=True)
class Line:
    subject: str
    printed: Any
    computed: Any
    exception: Departure | None
    is_tuning_row: bool = False

    @property
    def verdict(self) -> str:
        if self.exception is None:
            return "match" if _equal(self.printed, self.computed) else "MISMATCH"
        known = _equal(self.printed, self.exception.printed) and _equal(self.computed, self.exception.expected)
        return self.exception.kind if known else "MISMATCH"

    def shown(self, value: Any) -> str:
        if self.is_tuning_row:
            return "{:.7f} ± {:.7f}".format(*value)
        if np.ndim(value) == 2:
            return " / ".join(" ".join(map(str, row)) for row in value)
        return ", ".join(f"{round(number, 7):.7g}" for number in np.atleast_1d(value))


def _equal(left: Any, right: Any) -> bool:
    return np.shape(left) == np.shape(right) and bool(np.allclose(left, right, rtol=0, atol=_LAST_DIGIT))


class _Study:
    """Sets computed values beside the printed ones of one data set."""

    def __init__(self, name: str, data: Dataset) -> None:
        self.name, self.data = name, data

    def line(self, subject: str, computed: Any) -> Line:
        return Line(subject, PRINTED[self.name][subject], computed, DEPARTURES.get((self.name, subject)))

    def model(self, label: str, fitted: Any) -> Iterator[Line]:
        """Whichever of a model's counts, tables and error rates the text prints."""
        found = {"support vectors": getattr(fitted, "n_support_", None)}
        for part, rows in (("training", self.data.train), ("test", self.data.test)):
            if rows is not None:
                predicted = fitted.predict(rows[0])
                found[f"{part} table"] = confusion_matrix(rows[1], predicted)
                found[f"{part} error"] = round(np.mean(predicted != rows[1]), 2)
        for what, computed in found.items():
            if f"{label}: {what}" in PRINTED[self.name]:
                yield self.line(f"{label}: {what}", computed)

    def fit(self, label: str, model: Any) -> Iterator[Line]:
        return self.model(label, model.fit(*self.data.train))

    def tuning(self, kernel: str, model: ConvexClassifier) -> Iterator[Line]:
        table = datasets.packaged("printed_tuning.csv")
        printed = table[table["study"] == f"{self.name}_{kernel}"].dropna(axis=1)
        grid = {name: printed[name].unique() for name in ("cost", "gamma") if name in printed}
        result = tune(model, *self.data.train, folds=self.data.folds, **grid)
        for _, row in printed.merge(result.table, on=list(grid), suffixes=("", " computed")).iterrows():
            subject = f"{kernel}, tuning: " + ", ".join(f"{name} {row[name]:g}" for name in grid)
            ours = [row["error computed"], row["dispersion computed"]]
            yield Line(subject, [row["error"], row["dispersion"]], ours, DEPARTURES.get((self.name, subject)), True)
        yield self.line(f"{kernel}, tuned: {', '.join(grid)}", list(result.best_params.values()))
        yield self.line(f"{kernel}, tuned: least error", result.best_error)
        yield from self.model(f"{kernel}, tuned", result.best_model)


def heart() -> Iterator[Line]:
    study = _Study("heart", datasets.heart())
    (X, y), test = study.data.train, study.data.test
    assert test is not None
    yield study.line("training and test rows", [len(y), len(test[1])])
    yield from study.fit("LDA", LinearDiscriminantAnalysis(priors=[0.5, 0.5]))

    yield from study.fit("linear, cost 1", SupportVectorClassifier(cost=1, scale=True))
    yield from study.tuning("linear", SupportVectorMachine(scale=True))
    yield from study.fit("linear, cost 0.1", SupportVectorClassifier(cost=0.1, scale=True))

    by_degree = {
        degree: SupportVectorMachine(Polynomial(degree, gamma=1 / X.shape[1], coef0=0), cost=0.1, scale=True)
        for degree in (2, 3)
    }
    lines = {degree: list(study.fit("polynomial, cost 0.1", model)) for degree, model in by_degree.items()}
    best = max(lines, key=lambda degree: sum(line.verdict == "match" for line in lines[degree]))
    yield study.line("polynomial: degree", best)
    yield from lines[3]
    yield from study.tuning("polynomial", by_degree[3])

    yield from study.fit("radial, γ 0.1, cost 0.1", SupportVectorMachine(Radial(0.1), cost=0.1, scale=True))
    yield from study.tuning("radial", SupportVectorMachine(Radial(), scale=True))


def iris() -> Iterator[Line]:
    study = _Study("iris", datasets.iris())
    yield from study.fit("radial, γ 0.01, cost 1", SupportVectorMachine(Radial(0.01), cost=1, scale=True))
    yield from study.tuning("radial", SupportVectorMachine(Radial(), scale=True))


def khan() -> Iterator[Line]:
    study = _Study("khan", datasets.khan())
    for part, rows in (("training", study.data.train), ("test", study.data.test)):
        assert rows is not None
        yield study.line(f"{part} rows by class", rows[1].value_counts().sort_index().tolist())
    yield from study.tuning("linear", SupportVectorMachine(scale=True))


def islr() -> Iterator[Line]:
    study = _Study("islr", datasets.toy("islr"))
    X, y = study.data.train
    narrow, wide = (SupportVectorClassifier(cost=cost).fit(X, y).support_ for cost in (10, 0.1))
    yield study.line("cost 10: support vectors, from 1", narrow + 1)
    yield study.line("cost 0.1: the other rows, from 1", np.setdiff1d(range(len(y)), wide) + 1)


STUDIES: dict[str, Callable[[], Iterator[Line]]] = {"heart": heart, "iris": iris, "khan": khan, "islr": islr}
