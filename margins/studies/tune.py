"""Choosing parameters by cross-validation, as e1071's `tune` does."""

import warnings
from dataclasses import dataclass, replace
from itertools import compress, product
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from joblib import delayed
from numpy.typing import ArrayLike, NDArray

from margins.convex.arrays import Array
from margins.convex.display import html_report
from margins.convex.progress import parallel, progress
from margins.engine.ranges import written_range
from margins.errors import BudgetError, CertificateWarning, UnavailableError
from margins.estimators.estimator import ConvexEstimator, copy_with_fit
from margins.estimators.fitting import NO_ANSWER, fit_each, parts_of
from margins.estimators.specification import Specification
from margins.estimators.trainer import Trainer
from margins.inputs.arrays import as_weights
from margins.inputs.sample import with_declared_levels
from margins.studies.folds import Fold, make_folds, part_of, read_fold
from margins.studies.inputs import as_values, model_parameter, require_classifier, with_values
from margins.studies.path_errors import errors_along_path
from margins.studies.scoring import Scoring

_TIE = 1e-12
_STEPS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`: the cross-validated error of each combination of parameters, and the best model.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each combination, with the grid's first name varying fastest. `error` and `dispersion` are the mean
        and the standard deviation of the folds' error rates, or for a regression of their mean squared errors. With
        `scoring`, there is `score` in place of `error`. If some row needs one, a `note` follows.

        With `cost="path"`, a row is a range of costs, from `cost_from` to `cost_to`, over which no fold's error
        changes.
    best_params : dict
        The first combination with the least error, or the highest score.
    best_error : float
        Its error, if there was no `scoring`.
    best_score : float
        Its score, if there was.
    measure : str
        What was measured, in words: "error", "mean squared error", or the score's name.
    best_model : estimator
        The estimator with those parameters, fitted to all the rows.
    ties : list of dict
        Every combination that is as good as the best, that one included.
    predictions : ndarray of shape (n_samples,) or None
        What the best combination predicted for each row while it was held out. It is None unless the folds hold out
        each row once.

    Examples
    --------
    >>> import margins as mg
    >>> X, y = mg.datasets.toy("separable").train
    >>> result = mg.tune(mg.SupportVectorClassifier(), X, y, folds=3, cost=[1, 10])
    >>> list(result.table)
    ['cost', 'error', 'dispersion']
    >>> result.best_model.score(X, y)
    1.0
    """

    table: pd.DataFrame
    best_params: dict[str, Any]
    best_value: float
    best_model: Any
    ties: list[dict[str, Any]]
    predictions: NDArray[Any] | None
    measure: str = "error"
    column: str = "error"  # the measure's column in the table, whose best entry is `best_value`

    @property
    def best_error(self) -> float:
        """The least cross-validated error."""
        if self.column != "error":
            raise UnavailableError(f"This tuning measured {self.measure}, and not the error. See best_score.")
        return self.best_value

    @property
    def best_score(self) -> float:
        """With `scoring`, the highest cross-validated score."""
        if self.column != "score":
            raise UnavailableError(f"With no scoring=, tune measures the {self.measure}. See best_error.")
        return self.best_value

    @property
    def superlative(self) -> str:
        """What the best value is called."""
        return "highest" if self.column == "score" else "least"

    @property
    def best_rows(self) -> list[int]:
        """The positions in the table of the `ties`."""
        return _best_rows(self.table[self.column], self.measure)

    def __repr__(self) -> str:
        shown = self.table.drop(columns="note", errors="ignore")
        if "cost_from" in shown and len(shown) > _STEPS_SHOWN:
            shown = shown.nsmallest(_STEPS_SHOWN, "error").sort_index()
        table = shown.to_string(index=False)
        if len(shown) < len(self.table):
            table += f"\nThese are the best {len(shown)} of the {len(self.table)} steps in .table."
        return "\n\n".join(["\n".join(self._findings()), table, *(fill(note, 100) for note in self._notes())])

    def _repr_html_(self) -> str:
        title, *ties = self._findings()
        rows = [
            [*(row[name] for name in self.best_params), f"{row[self.column]:.4f}", f"{row['dispersion']:.4f}"]
            for row in self.table.to_dict("records")
        ]
        header = [*self.best_params, self.column, "dispersion"]
        return html_report(title, rows, header=header, bold=self.best_rows, notes=[*ties, *self._notes()])

    def _findings(self) -> list[str]:
        ties = ["Tied with: " + "; ".join(map(_written, self.ties[1:]))] if len(self.ties) > 1 else []
        best = f"{self.superlative.capitalize()} cross-validated {self.measure}: {self.best_value:.7g}"
        return [f"{best}, at {_written(self.best_params)}", *ties]

    def _notes(self) -> list[str]:
        noted = [row for row in self.table.to_dict("records") if row.get("note")]
        return [f"{_written({name: row[name] for name in self.best_params})}: {row['note']}" for row in noted]


@dataclass(frozen=True)
class _Outcome:
    """One setting in one fold. Without predictions, `note` says why there was no fit.

    `value` is the error or the score of the rows that were held out.
    """

    predictions: NDArray[Any] | None
    value: float = np.nan
    note: str = ""


def tune(
    classifier: ConvexEstimator,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    scoring: Any = None,
    folds: Any = 10,
    groups: ArrayLike | None = None,
    seed: int | None = 0,
    n_jobs: int | None = None,
    sample_weight: ArrayLike | None = None,
    **grid: Any,
) -> Tuning:
    """Choose an estimator's parameters by cross-validation over a grid, and refit it with the best.

    It does the work of scikit-learn's `GridSearchCV`. Scaling is redone in each fold.

    Parameters
    ----------
    classifier : estimator
        A classifier or a regressor of this package. It is left as it is. A detector has no y, so it cannot be tuned.
    X : table, array or sparse matrix of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,)
        Their classes, or the numbers to predict.
    scoring : str or callable, optional
        The score to maximise: a scikit-learn scorer, its name such as "balanced_accuracy", or a function of (estimator,
        X, y). By default the least error rate wins, or for a regression the least mean squared error.
    folds : int, array-like or splitter, default 10
        A number of shuffled folds, which are stratified by class; a label for each row, which names its fold; or a
        scikit-learn splitter.
    groups : array-like of shape (n_samples,), optional
        A label for each row, such as its patient. A number of folds then keeps each group whole, and a splitter is
        given the groups.
    seed : int or None, default 0
        The seed with which a number of folds is shuffled.
    n_jobs : int, optional
        How many processes to use; -1 uses every core. It goes to joblib, so a Dask cluster can take the work, under
        `joblib.parallel_config(backend="dask")`.
    sample_weight : array-like of shape (n_samples,), optional
        A weight for each row. It counts in the fits, and in the error or the score.
    **grid
        The values to try, as in `cost=[1, 10], gamma=[0.1, 0.01]`. Every combination is tried. A kernel's and a model's
        parameters go by their plain names. `cost="path"` gives the error at every cost, by following `exact_path` in
        each fold.

    Returns
    -------
    Tuning
        The error of every combination, and the `best_model`. Print it, or draw it with `plots.tuning`.

    Notes
    -----
    A fold gets a cap on total slack, such as the budget, in proportion to its rows. If it cannot meet that cap, the
    combination's error is NaN, and the table's `note` column gives the reason.

    For the scores "f1", "precision", "recall", "jaccard" and "average_precision", the positive class is 1 if that is
    one of the two classes, and otherwise the second. The printout names it.

    These cannot be scored: `cost="path"`, which follows only the error rate; a score that needs probabilities, such as
    "neg_log_loss"; and a fold on which the score is undefined, as "roc_auc" is on rows of one class.

    Examples
    --------
    >>> import margins as mg
    >>> heart = mg.datasets.heart()
    >>> machine = mg.SupportVectorMachine(mg.kernels.Radial(), scale=True)
    >>> result = mg.tune(machine, *heart.train, folds=heart.folds, cost=[1, 100], gamma=[0.01, 0.001])
    >>> result.best_params
    {'cost': 100, 'gamma': 0.001}
    """
    result = cross_validate(classifier, X, y, grid, folds, scoring, groups, seed, n_jobs, sample_weight)
    result.best_model.fit(X, y, *([] if sample_weight is None else [sample_weight]))
    return result


def cross_validate(
    classifier: ConvexEstimator,
    X: ArrayLike,
    y: ArrayLike | None,
    grid: dict[str, Any],
    folds: Any,
    scoring: Any = None,
    groups: ArrayLike | None = None,
    seed: int | None = 0,
    n_jobs: int | None = None,
    sample_weight: ArrayLike | None = None,
) -> Tuning:
    """All of `tune` but its last step: the best model is not fitted."""
    require_classifier(classifier, "tune")
    values = {name: as_values(name, given, path=name == "cost") for name, given in grid.items()}
    if along_path := values.get("cost") == ["path"]:
        if scoring is not None:
            raise ValueError('cost="path" follows only the error rate. To use a score, give a list of costs.')
        values["cost"] = [1.0]  # any cost serves to state the model
    places = [backwards[::-1] for backwards in product(*(range(len(values[name])) for name in reversed(values)))]
    combinations = [{name: values[name][k] for name, k in zip(values, place, strict=True)} for place in places]
    models = [with_values(classifier, combination) for combination in combinations]
    specs = [model.specification() for model in models]
    if specs[0].task.name == "one-class":
        raise ValueError("One class has no y, so there is no error to cross-validate. Use path to see what nu does.")

    # Rows that differ only in the model's own parameters share a fold's Gram matrix and its prepared solver.
    own = [model_parameter(models[0], name) for name in values]
    batches: dict[tuple[int, ...], list[int]] = {}
    for row, place in enumerate(places):
        batches.setdefault(tuple(k for k, name in zip(place, own, strict=True) if name is None), []).append(row)

    table = with_declared_levels(X)
    labels = specs[0].read(table, y, sample_weight).labels  # a fault in the data is reported once, with its own rows
    weights = as_weights(sample_weight, len(labels), "sample_weight")
    splits = make_folds(folds, table, labels, seed, groups, specs[0].task.has_classes)
    if along_path:
        steps = [
            combination | row
            for combination, spec in zip(combinations, specs, strict=True)
            for row in errors_along_path(spec, table, labels, weights, splits, n_jobs)
        ]
        least = min(row["error"] for row in steps)
        ties = [{name: row[name] for name in values} for row in steps if row["error"] <= least + _TIE]
        at_best: Any = {name: [value] for name, value in ties[0].items()}
        chosen = cross_validate(classifier, X, y, at_best, splits, n_jobs=n_jobs, sample_weight=sample_weight)
        return replace(chosen, table=pd.DataFrame(steps), best_value=least, ties=ties)

    scorer = None if scoring is None else Scoring.of(scoring, labels)
    caps = [_slack_caps(spec, table, labels, weights) for spec in specs]
    work = [(rows, fold) for rows in batches.values() for fold in splits]
    jobs = (
        delayed(_run_fold)(specs[rows[0]], table, labels, weights, fold, [(models[k], caps[k]) for k in rows], scorer)
        for rows, fold in work
    )
    by_row: list[list[_Outcome]] = [[] for _ in places]
    with progress(len(work), "Tuning", "folds") as bar:
        for (rows, _), outcomes in zip(work, parallel(n_jobs)(jobs), strict=True):
            for row, outcome in zip(rows, outcomes, strict=True):
                by_row[row].append(outcome)
            bar.update()

    column, measure = "error", "error" if specs[0].task.has_classes else "mean squared error"
    if scorer is not None:
        column, measure = "score", scorer.name
    results = _tabulate(combinations, by_row, [weights[test].any() for _, test in splits], column)
    tied = _best_rows(results[column], measure)
    return Tuning(
        results,
        combinations[tied[0]],
        float(results[column].iloc[tied[0]]),
        models[tied[0]],
        [combinations[k] for k in tied],
        _held_out_predictions(by_row[tied[0]], splits, labels),
        measure,
        column,
    )


def _slack_caps(spec: Specification, X: Any, labels: NDArray[Any], weights: Array) -> list[str]:
    """The parameter that caps the total slack, if one does. A fold gets only its share of that."""
    if spec.model.is_ours:
        return ["budget"] if spec.params.get("budget") else []
    _, sample = next(parts_of(spec, spec.read(X, labels, weights)))
    try:
        return Trainer(spec, sample).slack_caps(spec.params)
    except NO_ANSWER:
        return []


def _best_rows(values: pd.Series, measure: str) -> list[int]:
    """Where a column of scores is highest, or one of errors least. Only a rate has a scale of its own to judge ties."""
    best = values.max() if values.name == "score" else values.min()
    rounding = _TIE if measure == "error" else _TIE * abs(best)
    return np.flatnonzero((values - best).abs() <= rounding).tolist()


def _run_fold(
    spec: Specification,
    X: Any,
    labels: NDArray[Any],
    weights: Array,
    fold: Fold,
    choices: list[tuple[ConvexEstimator, list[str]]],
    scorer: Scoring | None,
) -> list[_Outcome]:
    """Every choice of the model's parameters, on one fold. Each comes with the names of those that cap the slack."""
    sample, held_out = read_fold(spec, X, labels, weights, fold)
    share = weights[fold[0]].sum() / weights.sum()
    shared = []
    for model, caps in choices:
        params = model.specification().params
        shared.append({**params, **{name: params[name] * share for name in caps}})
    train, test = fold
    outcomes = []
    for (model, caps), fit in zip(choices, fit_each(spec, sample, shared), strict=True):
        if isinstance(fit, Exception):
            note = f"with {share:.0%} of the rows{' and of the budget' * bool(caps)}: {fit}"
            if caps and isinstance(fit, BudgetError) and fit.low < fit.high:
                scaled = written_range(fit.low / share, fit.high / share)
                note += f" In budgets for the whole table, this fold's range is {scaled}."
            outcomes.append(_Outcome(None, note=note))
            continue
        unproved = [each.solution.certificate for each in fit.machines.values() if not each.solution.certificate.ok]
        predictions = fit.predict(held_out)
        if not weights[test].any():
            value = np.nan
        elif scorer is None:
            losses = predictions != labels[test] if spec.task.has_classes else (predictions - labels[test]) ** 2
            value = np.average(losses, weights=weights[test])
        else:
            as_given = part_of(X, test, train if spec.kernel == "precomputed" else None)
            value = scorer(copy_with_fit(model, fit), as_given, labels[test], weights[test])
        outcomes.append(_Outcome(predictions, value, f"not certified: {unproved[0].one_line()}" if unproved else ""))
    return outcomes


def _tabulate(
    combinations: list[dict[str, Any]], by_row: list[list[_Outcome]], counted: list[Any], column: str
) -> pd.DataFrame:
    """A row for each setting. A fold is `counted` unless the rows that it holds out have no weight."""
    rows = []
    for params, outcomes in zip(combinations, by_row, strict=True):
        values = [each.value for each in compress(outcomes, counted)]
        k, worst = max(enumerate(outcomes, 1), key=lambda pair: (pair[1].predictions is None, bool(pair[1].note)))
        note = f"Fold {k}, {' '.join(worst.note.split())}" if worst.note else ""
        dispersion = np.std(values, ddof=1) if len(values) > 1 else np.nan
        rows.append(params | {column: np.mean(values), "dispersion": dispersion, "note": note})
    table = pd.DataFrame(rows)
    for name in combinations[0]:
        if table[name].isna().any():  # pandas has turned a None into NaN
            table[name] = pd.Series([params[name] for params in combinations], dtype=object)
    if table[column].isna().all():
        raise BudgetError(f"Nothing tried has an answer in every fold. {table['note'].iloc[0]}")
    doubtful = table["note"][table[column].notna() & (table["note"] != "")]
    if len(doubtful):
        where = f"at {len(doubtful)} of {len(table)} settings. {doubtful.iloc[0]}"
        warnings.warn(f"The {column} rests on a doubtful fit {where}", CertificateWarning, stacklevel=4)
    return table if table["note"].any() else table.drop(columns="note")


def _held_out_predictions(outcomes: list[_Outcome], splits: list[Fold], labels: NDArray[Any]) -> NDArray[Any] | None:
    rows = np.concatenate([test for _, test in splits])
    if not np.array_equal(np.sort(rows), np.arange(len(labels))):
        return None
    return np.concatenate([np.asarray(each.predictions) for each in outcomes])[np.argsort(rows)]


def _written(params: dict[str, Any]) -> str:
    shown = {name: f"{value:.7g}" if isinstance(value, float) else value for name, value in params.items()}
    return ", ".join(f"{name}={value}" for name, value in shown.items()) or "the classifier's own parameters"
