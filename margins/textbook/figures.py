"""Figures 17.1 to 17.10. Every line comes from a fit, on the samples in `data/`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from margins import datasets
from margins.estimators import MaximalMarginClassifier, SupportVectorClassifier, SupportVectorMachine
from margins.formulations import hard_margin
from margins.hyperplane import Hyperplane
from margins.kernels import Polynomial, Radial
from margins.learning.solve import solve
from margins.plots import boundary, hulls, roc, style

_SQUARE = ((-4, 4), (-4, 4))


def _panels(title: str, columns: int = 1, rows: int = 1) -> tuple[Figure, list[Axes]]:
    size = (6.6, 7.0) if columns == 1 else (10.4, 1.1 + 4.9 * rows)
    figure = Figure(size)
    figure.set_layout_engine("constrained", h_pad=0.1, w_pad=0.08)
    figure.suptitle(title, fontsize="x-large")
    return figure, list(figure.subplots(rows, columns, squeeze=False).ravel())


def _with_legend(figure: Figure) -> Figure:
    handles, labels = style.legend_entries(*figure.axes)
    columns = 3 if len(figure.axes) == 1 else 6
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _fit(ax: Axes, title: str, model: Any, X: Any, y: Any, **options: Any) -> None:
    """One panel. The title may name the fit's `errors`, `support` and `M`."""
    model.fit(X, y)
    boundary(model, ax=ax, legend=False, limits=_SQUARE, **options)
    ax.set_title(title.format(errors=np.sum(model.predict(X) != y), support=len(model.support_), M=model.margin_))
    for line in ax.lines:  # the panels share a legend, so no one M belongs in it
        line.set_label(str(line.get_label()).partition(" (M")[0])


def hyperplane() -> Figure:
    figure, (ax,) = _panels("A hyperplane cuts the plane in two")
    plane, foot = Hyperplane(1, [2, 3]), np.array([1, -1])
    boundary(plane, ax=ax, limits=_SQUARE, legend=False)
    arrow = {"arrowstyle": "-|>", "color": style.INK, "linewidth": 1.8, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tuple(foot + plane.beta), tuple(foot), arrowprops=arrow, gid="normal")
    ax.plot(*foot, "o", color=style.INK)
    ax.text(0.8, -1.2, "(1, −1)", ha="right", va="top", fontsize="large")
    ax.text(2.15, 0.3, "β = (2, 3)", fontsize="large")
    ax.text(-2.1, 1.45, "$1 + 2x_1 + 3x_2 = 0$", ha="center", va="center", fontsize="large", rotation=-33.7)
    ax.text(0.3, 3, "$1 + 2x_1 + 3x_2 > 0$", ha="center", fontsize="x-large", color=style.colour(1))
    ax.text(-1.3, -3, "$1 + 2x_1 + 3x_2 < 0$", ha="center", fontsize="x-large", color=style.colour(0))
    return figure


def separating_hyperplanes() -> Figure:
    figure, (left, right) = _panels("Many hyperplanes separate these classes", 2)
    X, y = datasets.toy("separable").train
    style.scatter_classes(left, X.to_numpy(), y.to_numpy(), np.array([-1, 1]))
    f = hard_margin(X, y)
    beta = f.variables["beta"]
    for k, slope in enumerate((-0.15, 0.29, 0.8)):  # the widest margin at each of three slopes
        plane = solve(f.subject_to(beta[0] == -slope * beta[1])).hyperplane
        ends = np.array(_SQUARE[0])
        heights = -(plane.beta0 + plane.beta[0] * ends) / plane.beta[1]
        left.plot(ends, heights, color=style.INK, linewidth=1.8, gid="boundary")
        if k == 0:
            boundary(plane, X, y, ax=right, limits=_SQUARE, margin=0, legend=False)
    left.set(xlim=_SQUARE[0], ylim=_SQUARE[1], aspect="equal", title="Three that do")
    style.label_axes(left, X.columns)
    right.set_title("One of them, and the class it gives each side")
    return _with_legend(figure)


def maximal_margin() -> Figure:
    figure, (ax,) = _panels("The maximal margin hyperplane")
    _fit(
        ax,
        "{support} support vectors hold it, each at distance M",
        MaximalMarginClassifier(),
        *datasets.toy("separable"),
    )
    return _with_legend(figure)


def not_separable() -> Figure:
    figure, (ax,) = _panels("No hyperplane separates these classes")
    hulls(*datasets.toy("overlapping").train, ax=ax, legend=False)
    ax.set_title("It would need the starred point on both of its sides")
    return _with_legend(figure)


def sensitivity() -> Figure:
    figure, (left, right) = _panels("One more point swings the maximal margin", 2)
    X, y = datasets.sample("outlier").train
    before = MaximalMarginClassifier()
    _fit(left, "Before: a wide margin", before, X[:-1], y[:-1])
    _fit(right, "After: turned, and narrow", MaximalMarginClassifier(), X, y)
    ends = np.array(_SQUARE[0])
    heights = -(before.beta0_ + before.beta_[0] * ends) / before.beta_[1]
    right.plot(ends, heights, ":", color="#666666", linewidth=1.8, label="boundary before")
    arrow = {"arrowstyle": "->", "color": style.INK, "shrinkB": 10}
    right.annotate("added", tuple(X.iloc[-1]), (-2.6, -1.5), arrowprops=arrow, ha="center", fontsize="large")
    return _with_legend(figure)


def slack() -> Figure:
    figure, (left, right) = _panels("Slack lets points cross the margin", 2)
    X, y = datasets.sample("numbered").train
    panels = ((left, 10, 1.0, "1 and 8 are inside the margin"), (right, 12, 3.8, "11 and 12 are misclassified"))
    for ax, n, budget, words in panels:
        model = SupportVectorClassifier(budget=budget)
        _fit(ax, f"Budget {budget:g}: points {words}", model, X[:n], y[:n], numbers=range(1, n + 1))
    return _with_legend(figure)


def budgets() -> Figure:
    figure, panels = _panels("A smaller budget: a narrower margin, and fewer support vectors", 2, 2)
    for ax, budget in zip(panels, (16, 10, 7, 5.5), strict=True):
        title = f"Budget {budget:g}: {{support}} support vectors"
        _fit(ax, title, SupportVectorClassifier(budget=budget), *datasets.toy("overlapping"))
    return _with_legend(figure)


def linear_fails() -> Figure:
    figure, (left, right) = _panels("Some classes need a curved boundary", 2)
    X, y = datasets.toy("curved").train
    style.scatter_classes(left, X.to_numpy(), y.to_numpy(), np.array([-1, 1]))
    left.set(xlim=_SQUARE[0], ylim=_SQUARE[1], aspect="equal", title="One class lies on both sides of the other")
    style.label_axes(left, X.columns)
    _fit(
        right,
        f"The linear classifier gets {{errors}} of {len(y)} wrong",
        SupportVectorClassifier(cost=1),
        X,
        y,
        slack=False,
    )
    return _with_legend(figure)


def kernels() -> Figure:
    figure, panels = _panels("Kernels bend the boundary", 2)
    X, y = datasets.toy("curved").train
    for ax, name, kernel in zip(
        panels, ("Polynomial, degree 3", "Radial, γ = 0.5"), (Polynomial(3), Radial(0.5)), strict=True
    ):
        _fit(ax, f"{name}: {{errors}} of {len(y)} wrong", SupportVectorMachine(kernel, cost=1), X, y)
    return _with_legend(figure)


def heart_roc() -> Figure:
    figure, (ax,) = _panels("LDA and the linear classifier rank patients alike")
    X, y = datasets.heart().train
    models = {
        "LDA": LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(X, y),
        "support vector classifier, cost 0.1": SupportVectorClassifier(cost=0.1, scale=True).fit(X, y),
    }
    roc(models, X, y, ax=ax).set_title("ROC curves on Heart's training rows")
    return figure


FIGURES: dict[str, Callable[[], Figure]] = {
    f"17.{number}-{draw.__name__.replace('_', '-')}": draw
    for number, draw in enumerate(
        [
            hyperplane,
            separating_hyperplanes,
            maximal_margin,
            not_separable,
            sensitivity,
            slack,
            budgets,
            linear_fails,
            kernels,
            heart_roc,
        ],
        1,
    )
}
