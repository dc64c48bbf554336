"""What `margins compare` prints, for Heart and for a user's table."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone

from margins import datasets
from margins.cli.advice import with_flags
from margins.convex.arrays import listed
from margins.engine.ranges import written_range
from margins.equation import Equation, equation_of
from margins.errors import BudgetError, LimitError, ModelError, NotSeparableError, SolveError, UnavailableError
from margins.estimators import (
    ConvexDetector,
    ConvexRegressor,
    MaximalMarginClassifier,
    QuadraticClassifier,
    SupportVectorClassifier,
    SupportVectorMachine,
)
from margins.estimators.attributes import fit_of, machines_of
from margins.estimators.classifier import ConvexClassifier
from margins.estimators.estimator import ConvexEstimator
from margins.estimators.summary import written_params
from margins.estimators.voting import describe
from margins.inputs.arrays import tallied
from margins.kernels import Radial
from margins.learning.dual import dual
from margins.studies.budget_range import budget_range
from margins.studies.compare import compare
from margins.studies.comparison import Comparison
from margins.studies.first_machine import first_primal
from margins.studies.scoring import Scoring
from margins.studies.tune import cross_validate

_COEFFICIENTS_SHOWN = 20
_MACHINES_SHOWN = 10
_TERMS_SHOWN = 60
_LARGE_CELLS = 250_000  # up to here, a primal problem is solved whole in a few seconds
NO_ERROR = "One class has no y, so there is no error to cross-validate."


def describe_heart(model: ConvexClassifier) -> str:
    heart = datasets.heart()
    assert heart.test is not None
    X, y = heart.train
    counts = ", ".join(f"{count} {label}" for label, count in y.value_counts().sort_index().items())
    return _paragraph(
        f"Heart: does a patient have heart disease? {len(y)} training rows ({counts}), {len(heart.test[1])} test "
        f"rows, {X.shape[1]} columns{', scaled' * model.scale}.{_weighting(model)}"
    )


def heart_report(model: ConvexClassifier, kind: str) -> Iterator[tuple[str, str]]:
    """The sections by title, for a model that is fitted to the training rows."""
    heart = datasets.heart()
    assert heart.test is not None
    X, y = heart.train
    if model.specification().is_preset:
        shared = {name: model.get_params()[name] for name in ("budget", "cost", "scale", "class_weight")}
        rivals: dict[str, ConvexClassifier] = {
            "linear": SupportVectorClassifier(**shared),
            "quadratic": QuadraticClassifier(**shared),
            "radial": SupportVectorMachine(Radial(), **shared),
        } | {kind: model}
        yield "The hard margin: can a hyperplane separate the classes?", _hard_margin(X, y, model.scale)
        last = f"Other boundaries at {_setting(model)}, and their errors"
    else:
        standard = SupportVectorMachine(model.kernel, scale=model.scale, class_weight=model.class_weight)
        rivals = {model.specification().model.name: model, "SVM, cost 1": standard}
        last = "Its errors, beside those of the standard SVM"
    if not _has_budgets(model):
        yield _the_fit(model, kind)
    yield from _about_the_model(model, kind, X, y)
    yield last, _rivals(rivals, heart.train, heart.test)


def _the_fit(fitted: ConvexEstimator, kind: str) -> tuple[str, str]:
    """A named classifier's coefficients follow as an equation, so they are listed only for other models."""
    coefficients = "" if _has_budgets(fitted) else _coefficients(fitted)
    return f"The fit: {describe_model(fitted, kind)}", fitted.summary() + coefficients


def table_report(
    fitted: ConvexEstimator, kind: str, X: pd.DataFrame, y: pd.Series, test: Any, in_full: bool
) -> Iterator[tuple[str, str]]:
    """The sections by title, the fit first. Each is worked out only when it is asked for, so it can be read at once."""
    yield _the_fit(fitted, kind)
    if equations := _equations(fitted):
        yield "The answer, in the file's own units", equations
    if in_full or not _is_large(fitted):
        yield from _about_the_model(fitted, kind, X, y)
    else:
        budgets = "the range of budgets, and " if _has_budgets(fitted) else ""
        extras = f"{budgets}the primal and the dual, each solved whole"
        yield "Left out", _paragraph(f"On a table this large, {extras}, can take minutes. To see them, add --full.")
    if isinstance(fitted, ConvexDetector):
        yield "Outliers", f"{_outside('Training', fitted, X)}\n{NO_ERROR}"
    else:
        yield "Cross-validation", _cross_validation(fitted, X, y)
    if test is not None:
        yield "The test file", held_out_errors(fitted, *test)


def _is_large(fitted: ConvexEstimator) -> bool:
    """By the numbers in its primal problem. A kernel has up to a feature for each row."""
    fit = fit_of(fitted)
    rows = len(fit.sample.labels)
    return rows * (len(fit.any_machine.feature_names) if fit.spec.kernel is None else rows) > _LARGE_CELLS


def print_sections(sections: Iterable[tuple[str, str]]) -> None:
    for k, (title, text) in enumerate(sections, 1):
        print(with_flags(f"\n{k}. {title}\n\n{text}"), flush=True)


def describe_table(X: pd.DataFrame, y: pd.Series, model: ConvexEstimator) -> str:
    dtypes = {} if issparse(X) else X.dtypes
    texts = [_levels(X[name]) for name, dtype in dtypes.items() if dtype.kind == "O"]
    return _paragraph(
        f"{X.shape[0]:,} rows, {X.shape[1]:,} column{'s' * (X.shape[1] > 1)}{', scaled' * model.scale}."
        + _target(y, model)
        + (f" A 0/1 column for each level of {', '.join(texts)}." if texts else "")
        + _weighting(model)
    )


def _target(y: pd.Series, model: ConvexEstimator) -> str:
    if isinstance(model, ConvexDetector):
        return ""
    if isinstance(model, ConvexRegressor):
        return f" {y.name}: from {y.min():.6g} to {y.max():.6g}, with variance {y.var():.6g}. It is never scaled."
    counts = y.value_counts().sort_index()
    return f" {y.name}: {tallied(counts.index, counts)}."


def _outside(which: str, fitted: ConvexDetector, X: pd.DataFrame) -> str:
    outside = fitted.predict(X) < 0
    return f"{which} rows outside: {outside.mean():.4f} ({outside.sum():,} of {len(outside):,} rows)"


def _squared_error(fitted: ConvexRegressor, X: pd.DataFrame, y: pd.Series) -> float:
    return float(np.mean((fitted.predict(X) - y.to_numpy(dtype=float)) ** 2))


def _weighting(model: ConvexEstimator) -> str:
    if (weights := getattr(model, "class_weight", None)) is None:
        return ""
    shown = ", ".join(f"{w:g} for {name}" for name, w in weights.items()) if isinstance(weights, dict) else weights
    return f" Class weights: {shown}; the errors count every row alike."


def held_out_errors(fitted: Any, X: pd.DataFrame, y: pd.Series) -> str:
    """For an estimator, or a model that has been loaded."""
    task = fit_of(fitted).spec.task.name
    if task == "one-class":
        return _outside("Test", fitted, X)
    if task == "regression":
        return f"Test mean squared error: {_squared_error(fitted, X, y):.6g} ({len(y):,} rows)"
    predicted = fitted.predict(X)
    wrong = predicted != y.to_numpy()
    return (
        f"Test error: {wrong.mean():.4f} ({wrong.sum():,} of {len(y):,} rows)\n\n"
        f"Confusion table of the test rows:\n{_confusion(y, predicted, fitted)}"
    )


def held_out_score(fitted: ConvexEstimator, scorer: Scoring, X: pd.DataFrame, y: pd.Series) -> str:
    try:
        return f"Test {scorer.name}: {scorer(fitted, X, y.to_numpy(), np.ones(len(y))):.6g}"
    except ValueError:
        return f"The test rows have no {scorer.name}. It may need more of them, or some of every class."


def _confusion(y: pd.Series, predicted: Any, fitted: ConvexClassifier) -> str:
    classes = np.union1d(fitted.classes_, y)
    counts = pd.crosstab(y.to_numpy(), predicted).reindex(index=classes, columns=classes, fill_value=0)
    return str(counts.rename_axis(index="truth", columns="predicted").to_string())


def describe_model(model: ConvexEstimator, kind: str) -> str:
    spec = model.specification()
    if spec.is_preset:
        return f"the {kind} classifier at {_setting(model)}"
    kernel = "" if spec.kernel is None else f" with the {kind} kernel"
    return f"the model {spec.model.name}({written_params(spec.params)}){kernel}"


def _has_budgets(fitted: ConvexEstimator) -> bool:
    machine = fit_of(fitted).any_machine
    return machine.spec.is_named_classifier and machine.is_hinge


def _about_the_model(fitted: Any, kind: str, X: pd.DataFrame, y: pd.Series) -> Iterator[tuple[str, str]]:
    if _has_budgets(fitted):
        yield f"The budgets that have an answer, for the {kind} classifier", _budgets(fitted, X, y)
        yield f"Primal and dual: {describe_model(fitted, kind)}", _forms(fitted, X, y)
        return
    key, first = next(iter(machines_of(fitted).items()))
    whose = "" if key is None else f", for {describe(key)}"
    yield f"As it is written{whose}: {describe_model(fitted, kind)}", str(first.formulation())
    yield "Its dual, derived from it and solved on its own", _beside_its_dual(fitted, X, y)


def _coefficients(fitted: ConvexEstimator) -> str:
    """The largest entries of w, for a linear fit that has only one."""
    if not hasattr(fitted, "coef_") or len(fitted.coef_) > 1:
        return ""
    w = pd.Series(fitted.coef_[0], fit_of(fitted).any_machine.feature_names)
    largest = w[w != 0].sort_values(key=np.abs, ascending=False)[:_COEFFICIENTS_SHOWN]
    width = max(map(len, [*largest.index, "intercept"]))
    lines = [
        f"  {name:<{width}} {value:12.6g}" for name, value in [("intercept", fitted.intercept_[0]), *largest.items()]
    ]
    cut = f"; the largest {len(largest)} are shown" if len(largest) < np.count_nonzero(w) else ""
    return "\n".join([f"\n\n{np.count_nonzero(w)} of {len(w)} coefficients are not 0{cut}.", *lines])


def _equations(fitted: ConvexEstimator) -> str:
    """f for each machine of a linear or quadratic fit."""
    fit, shown = fit_of(fitted), []
    if not fit.any_machine.is_linear or fit.spec.task.name == "joint":
        return ""
    for key, machine in list(fit.machines.items())[:_MACHINES_SHOWN]:
        equation = equation_of(
            machine.solution.b, np.asarray(machine.solution.w), fit.sample.encoding, machine.expansion
        )
        if isinstance(fitted, ConvexClassifier):
            positive = key if key is not None and not isinstance(key, tuple) else (key or fitted.classes_)[1]
            meaning = f"{'The' if key is None else f'For {describe(key)}, the'} class is {positive} where f > 0"
        else:
            meaning = "A row is outside where f < 0" if isinstance(fitted, ConvexDetector) else "The prediction is f"
        shown.append(f"{meaning}:\n{written_equation(equation)}")
    if len(fit.machines) > _MACHINES_SHOWN:
        shown.append(f"These are the first {_MACHINES_SHOWN} of {len(fit.machines)} machines.")
    return "\n\n".join(shown)


def written_equation(equation: Equation) -> str:
    """In lines that break between terms."""
    first, *terms = equation.parts()
    lines = [f"  {first}"]
    for term in terms[:_TERMS_SHOWN]:
        if len(lines[-1]) + len(term) >= 90:
            lines.append("   ")
        lines[-1] += f" {term}"
    if len(terms) > _TERMS_SHOWN:
        lines.append(f"    and {len(terms) - _TERMS_SHOWN:,} more terms. In Python, a fit's equation_ has them all.")
    return "\n".join(lines)


def _levels(column: pd.Series) -> str:
    """A level in one row only is often a slip of the pen, so it is named."""
    counts = column.value_counts()
    rare = counts.index[counts == 1]
    return f"{column.name!r} ({len(counts):,} levels{f'; in one row only: {listed(rare, 3)}' if len(rare) else ''})"


def _paragraph(text: str) -> str:
    return fill(text, 90)


def _setting(model: ConvexEstimator) -> str:
    budget, cost = map(model.specification().params.get, ("budget", "cost"))
    return f"budget {budget:.10g}" if cost is None else f"cost {cost:.10g}"


def _hard_margin(X: pd.DataFrame, y: pd.Series, scale: bool) -> str:
    try:
        fitted = MaximalMarginClassifier(scale=scale).fit(X, y)
    except NotSeparableError as error:
        assert error.witness is not None
        shown = ", ".join(f"{name} {value:.3f}" for name, value in zip(X.columns[:3], error.witness, strict=False))
        return _paragraph(
            f"No. The point ({shown}, …) is a weighted average of healthy patients, and also a weighted average of "
            "ill ones: it lies in the convex hulls of both classes. A separating hyperplane would have it on both "
            "sides at once, so the hard margin has no answer."
        )
    return f"Yes, with the margin M = {fitted.margin_:.6g}."


def _budgets(model: ConvexClassifier, X: pd.DataFrame, y: pd.Series) -> str:
    try:
        low, high = budget_range(model, X, y)
    except LimitError as error:
        return _paragraph(f"Not computed. {error}")
    if low >= high:
        return "None suits every machine." if y.nunique() > 2 else "None: no hyperplane beats predicting one class."
    least = "No hyperplane needs less slack than the low end." if low else "The low end is the hard margin."
    size = "size of the smaller" if model.class_weight is None else "total weight of the lighter"
    return _paragraph(
        f"The budget C caps the total slack Σε, and must lie in {written_range(low, high)}. {least} "
        f"At the high end, twice the {size} class, the margin becomes "
        "infinite. A cost prices slack instead, so a larger cost acts as a smaller budget."
    )


def _forms(fitted: ConvexClassifier, X: pd.DataFrame, y: pd.Series) -> str:
    try:
        comparison = compare(fitted, X, y)
    except (LimitError, BudgetError) as error:
        return _paragraph(f"Not compared. {error}")
    shown = _shown(comparison, fitted)
    if comparison.uncertified():
        advice = "Try a smaller cost or a larger budget." if fitted.scale else "Try again without --no-scale."
        return f"{shown}\n\n{_paragraph(f'Do not rely on these figures: double precision ran out. {advice}')}"
    reading = (
        "The same problem is solved three ways. The first form maximises the margin M. The canonical primal "
        "minimises ½‖w‖² with w = β/M, and the dual reaches that same value from below; the gap between the two "
        "proves both optimal."
    )
    return f"{shown}\n\n{_paragraph(reading)}"


def _beside_its_dual(fitted: ConvexEstimator, X: pd.DataFrame, y: pd.Series) -> str:
    try:
        comparison = compare(fitted, X, y)
    except (BudgetError, LimitError, ModelError, SolveError) as error:
        return _paragraph(f"Not compared. {error}")
    return f"{dual(first_primal(fitted))}\n\n{_shown(comparison, fitted)}"


def _shown(comparison: Comparison, fitted: ConvexEstimator) -> str:
    """In full, or with many machines only the verdict."""
    count = len(fit_of(fitted).machines)
    return f"Over all {count} machines:\n{comparison.verdict()}" if count > _MACHINES_SHOWN else str(comparison)


def derivation(fitted: ConvexEstimator) -> str:
    try:
        return str(dual(first_primal(fitted)).derivation)
    except (LimitError, ModelError) as error:
        return _paragraph(f"No derivation. {error}")


def _rivals(
    models: dict[str, ConvexClassifier], train: tuple[pd.DataFrame, pd.Series], test: tuple[pd.DataFrame, pd.Series]
) -> str:
    width = max(12, *(len(name) + 1 for name in models))
    headings = f"{'margin M':>10}{'support vectors':>17}{'duality gap':>13}{'training error':>17}{'test error':>17}"
    lines = [" " * width + headings]
    for name, model in models.items():
        try:
            fitted = clone(model).fit(*train)
        except (BudgetError, NotSeparableError):
            budgets = ""
            with suppress(UnavailableError):
                budgets = f": its budgets are {written_range(*budget_range(model, *train))}"
            lines.append(f"{name:<{width}}  no answer{budgets}")
            continue
        wrong = [fitted.predict(X) != y for X, y in (train, test)]
        errors = "".join(f"{f'{each.mean():.3f} ({each.sum()}/{len(each)})':>17}" for each in wrong)
        lines.append(
            f"{name:<{width}}{fitted.margin_:>10.6f}{len(fitted.support_):>17}{fitted.certificate_.gap:>13.1e}{errors}"
            + "  NOT certified" * (not fitted.certificate_.ok)
        )
    return "\n".join(
        [*lines, "", "Each M is measured among that model's own features, so compare the errors, not the margins."]
    )


def _cross_validation(fitted: Any, X: pd.DataFrame, y: pd.Series) -> str:
    folds, is_regression = min(10, len(y)), isinstance(fitted, ConvexRegressor)
    measure, digits = ("mean squared error", ".6g") if is_regression else ("error", ".4f")
    own_error = _squared_error(fitted, X, y) if is_regression else np.mean(fitted.predict(X) != y)
    training = f"Training {measure}: {own_error:{digits}}"
    try:
        result = cross_validate(fitted, X, y, {}, folds)
    except BudgetError as error:
        return f"{training}\n" + _paragraph(f"No cross-validated error. {error}")
    error_rate, dispersion = result.table.loc[0, ["error", "dispersion"]]
    doubt = f"\n{_paragraph(result.table['note'][0])}" if "note" in result.table else ""
    errors = (
        f"{training}\nCross-validated {measure}: {error_rate:{digits}} "
        f"(standard deviation {dispersion:{digits}} over {folds} folds){doubt}"
    )
    if is_regression:
        return errors
    confusion = _confusion(y, result.predictions, fitted)
    return f"{errors}\n\nConfusion table, each row predicted while it was held out:\n{confusion}"
