"""Tutorial 5: a whole study of the Heart data."""

from functools import cache
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score

from margins import datasets
from margins.course.answers import as_moderate
from margins.course.exercises.samples import clouds
from margins.course.marking import Function, mark_function, mark_number
from margins.estimators import SupportVectorClassifier, SupportVectorMachine
from margins.kernels import Polynomial
from margins.marking.marks import RIGHT, Mark, wrong


def sensitivity_and_specificity(answer: object) -> Mark:
    _, (X, y) = _heart()
    table = confusion_matrix(y, _linear().predict(X))
    specificity, sensitivity = np.diag(table) / table.sum(axis=1)
    shares = np.array([sensitivity, specificity])
    mistakes = {
        "The two have changed places. The first row of the table is the patients without the disease.": shares[::-1],
        "You divided by the columns' totals. The truth runs down.": (np.diag(table) / table.sum(axis=0))[::-1],
        "Those are the shares that it gets wrong.": 1 - shares,
        "Give shares between 0 and 1, not percentages.": 100 * shares,
    }
    return mark_number(answer, shares, hint="Each is a share of one row of the table.", mistakes=mistakes)


def error_of_degree_two(answer: object) -> Mark:
    training, expected = _errors()
    mistakes = {
        "That is the share that it gets right.": 1 - expected,
        "Give a share between 0 and 1, not a percentage.": 100 * expected,
        "That is the error on the training rows.": training,
        "Your kernel lacks the 1, and with it the linear terms.": _errors(coef0=0)[1],
        "Your kernel does not divide x·x′ by 17.": _errors(gamma=1)[1],
    }
    hint = "Print your kernel to see its formula, and remember scale=True."
    return mark_number(answer, expected, hint=hint, mistakes=mistakes)


def threshold_for_a_clinic(answer: object) -> Mark:
    threshold, ((X, y), _) = as_moderate(answer, ()), _heart()
    f, ill, wanted = _linear().decision_function(X), np.asarray(y == "Yes"), 0.95
    if np.mean(f[ill] > threshold) < wanted:
        return wrong("Too many patients with the disease are missed. Only an f above the threshold is called back.")
    fewest = min(np.sum(f[~ill] >= value) for value in f[ill] if np.mean(f[ill] >= value) >= wanted)
    if np.sum(f[~ill] > threshold) > fewest:
        return wrong("That finds enough of them, but with needless false alarms. Sort f among those with the disease.")
    return RIGHT


def area_under_the_curve(answer: object) -> Mark:
    def auc(f: Any, y: Any) -> float:
        return float(roc_auc_score(y, f))

    mistakes: dict[str, Function] = {
        "A tie counts as half, and you count it as 0.": lambda f, y: auc(f - 1e-9 * y, y),
        "A tie counts as half, and you count it as 1.": lambda f, y: auc(f + 1e-9 * y, y),
        "The classes have changed places: y = +1 has the disease.": lambda f, y: auc(-f, y),
        "That is the accuracy at one threshold. The AUC has none.": lambda f, y: np.mean((f > 0) == (y > 0)),
    }
    X, y = clouds(30, 1, apart=1)
    trials = [(X[:, 0] - 1.5, y), (X[:, 0].round() - 1.5, y), (X[:20, 0] / 100, -y[:20])]
    hint = "Compare each f of class +1 with each f of class −1, and average over those pairs."
    return mark_function(answer, auc, trials, hint=hint, mistakes=mistakes)


@cache
def _errors(gamma: float | None = None, coef0: float = 1) -> tuple[float, float]:
    """Of the kernel of degree 2, on the training rows and on the test rows."""
    train, test = _heart()
    kernel = Polynomial(2, gamma or 1 / train[0].shape[1], coef0)
    fit = SupportVectorMachine(kernel, cost=1, scale=True).fit(*train)
    return float(1 - fit.score(*train)), float(1 - fit.score(*test))


def _heart() -> tuple[Any, Any]:
    heart = datasets.heart()
    return heart.train, heart.test


@cache
def _linear() -> SupportVectorClassifier:
    return SupportVectorClassifier(cost=0.1, scale=True).fit(*_heart()[0])


EXERCISES = (sensitivity_and_specificity, error_of_degree_two, threshold_for_a_clinic, area_under_the_curve)
