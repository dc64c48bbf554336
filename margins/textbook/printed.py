"""What the text prints, and the places where an exact solve is known to give something else.

Confusion tables have the truth down and the prediction across. The 72 tuning rows are in
`data/printed_tuning.csv`.
"""

from dataclasses import dataclass
from typing import Any

PRINTED: dict[str, dict[str, Any]] = {
    "heart": {
        "training and test rows": [207, 90],
        "LDA: training table": [[75, 8], [12, 53]],
        "LDA: training error": 0.14,
        "LDA: test table": [[67, 10], [13, 59]],
        "LDA: test error": 0.15,
        "linear, cost 1: support vectors": [33, 30],
        "linear, cost 1: training table": [[75, 8], [13, 52]],
        "linear, cost 1: training error": 0.14,
        "linear, tuned: cost": [0.1],
        "linear, tuned: least error": 0.1957143,
        "linear, cost 0.1: support vectors": [37, 35],
        "linear, cost 0.1: test table": [[71, 6], [18, 54]],
        "linear, cost 0.1: test error": 0.16,
        "polynomial: degree": 2,
        "polynomial, cost 0.1: support vectors": [73, 65],
        "polynomial, cost 0.1: training table": [[83, 0], [63, 2]],
        "polynomial, cost 0.1: training error": 0.43,
        "polynomial, tuned: cost": [1],
        "polynomial, tuned: least error": 0.23,
        "polynomial, tuned: training table": [[82, 1], [21, 44]],
        "polynomial, tuned: training error": 0.15,
        "polynomial, tuned: test table": [[73, 4], [33, 39]],
        "polynomial, tuned: test error": 0.25,
        "radial, γ 0.1, cost 0.1: support vectors": [69, 65],
        "radial, γ 0.1, cost 0.1: training table": [[82, 1], [38, 27]],
        "radial, γ 0.1, cost 0.1: training error": 0.26,
        "radial, tuned: cost, gamma": [100, 0.001],
        "radial, tuned: least error": 0.1895238,
        "radial, tuned: training table": [[76, 7], [13, 52]],
        "radial, tuned: training error": 0.14,
        "radial, tuned: test table": [[73, 4], [33, 39]],
        "radial, tuned: test error": 0.25,
    },
    "iris": {
        "radial, γ 0.01, cost 1: support vectors": [19, 49, 41],
        "radial, γ 0.01, cost 1: training table": [[50, 0, 0], [0, 46, 4], [0, 11, 39]],
        "radial, γ 0.01, cost 1: training error": 0.1,
        "radial, tuned: cost, gamma": [10, 0.1],
        "radial, tuned: least error": 0.0333333,
        "radial, tuned: training table": [[50, 0, 0], [0, 47, 3], [0, 0, 50]],
        "radial, tuned: training error": 0.02,
    },
    "khan": {
        "training rows by class": [8, 23, 12, 20],
        "test rows by class": [3, 6, 6, 5],
        "linear, tuned: cost": [0.001],
        "linear, tuned: least error": 0.0166667,
        "linear, tuned: training table": [[8, 0, 0, 0], [0, 23, 0, 0], [0, 0, 12, 0], [0, 0, 0, 20]],
        "linear, tuned: training error": 0.0,
        "linear, tuned: test table": [[3, 0, 0, 0], [0, 6, 0, 0], [0, 2, 4, 0], [0, 0, 0, 5]],
        "linear, tuned: test error": 0.1,
    },
    "islr": {
        "cost 10: support vectors, from 1": [1, 2, 5, 7, 14, 16, 17],
        "cost 0.1: the other rows, from 1": [6, 8, 11, 19],
    },
}


@dataclass(frozen=True)
class Departure:
    """A printed value, what we expect in its place, and why."""

    kind: str
    printed: Any
    expected: Any
    reason: str


def _erratum(printed: Any, expected: Any, reason: str) -> Departure:
    return Departure("erratum", printed, expected, reason)


def _difference(printed: Any, expected: Any, reason: str) -> Departure:
    return Departure("known difference", printed, expected, reason)


_COPIED = "The text repeats the polynomial model's predictions here."
_TIED_VOTE = (
    "Six flowers in fold 1 get one vote for each species. libsvm gives such a tie to the class that it met "
    "first in the shuffled rows; we give it to the first in sorted order."
)

DEPARTURES = {
    ("heart", "training and test rows"): _erratum(
        [207, 90], [148, 149], "The text's code draws half of the rows, and its tables add up to these sizes."
    ),
    ("heart", "linear, tuned: cost"): _difference(
        [0.1], [0.01], "Costs 0.01 and 0.1 tie. R picks the second; tune takes the first and lists both."
    ),
    ("heart", "polynomial: degree"): _erratum(
        2, 3, "e1071 ignores order=2. Its default, (x·x′/17)³, is the kernel that gives the printed counts."
    ),
    ("heart", "radial, tuned: test table"): _erratum([[73, 4], [33, 39]], [[70, 7], [16, 56]], _COPIED),
    ("heart", "radial, tuned: test error"): _erratum(0.25, 0.15, _COPIED),
    ("iris", "radial, γ 0.01, cost 1: support vectors"): _difference(
        [19, 49, 41],
        [19, 49, 42],
        "libsvm stops at tolerance 1e-3, before row 101 enters; at 1e-4 it gives 42.",
    ),
    # The expected error and dispersion are scikit-learn's SVC's, which also breaks ties in sorted order.
    ("iris", "radial, tuning: cost 0.1, gamma 0.01"): _difference(
        [0.57333333, 0.2376843], [0.5333333, 0.2413951], _TIED_VOTE
    ),
    ("iris", "radial, tuning: cost 1, gamma 0.001"): _difference(
        [0.54666667, 0.21727834], [0.5066667, 0.2159104], _TIED_VOTE
    ),
}
