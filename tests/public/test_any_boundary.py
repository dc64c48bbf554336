"""plots.boundary draws anything that predicts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from support import blobs, close, drawn

import margins as mg
from margins.formulations import canonical_primal, kernel_dual, quadratic_margin
from margins.kernels import Radial
from margins.plots import boundary

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, y = blobs(0, 30, 2)
TABLE, WORDS = pd.DataFrame(X * [100, 1], columns=["mass", "depth"]), np.where(y > 0, "yes", "no")


def on(ax, gid):
    """The points of the lines or contours that play one part."""
    return np.vstack(
        [(each.get_paths() if hasattr(each, "get_paths") else [each.get_path()])[0].vertices for each in drawn(ax, gid)]
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: mg.solve(canonical_primal(X, y, cost=1)),
        lambda: mg.solve(kernel_dual(X @ X.T, y, cost=1)),
        lambda: SVC(kernel="linear", tol=1e-10).fit(X, y),
        lambda: make_pipeline(mg.SupportVectorClassifier()).fit(X, y),
    ],
    ids=["primal", "dual", "SVC", "Pipeline"],
)
def test_one_fit_gives_one_picture_whoever_made_it(make):
    ours, other = boundary(mg.SupportVectorClassifier().fit(X, y)), boundary(make(), X, y)
    for part in ("boundary", "edge"):
        close(on(other, part), on(ours, part), 1e-4)
    close(*(np.sort(drawn(ax, "support")[0].get_offsets(), axis=0) for ax in (ours, other)))
    assert drawn(other, "margin words")[0].get_text() == drawn(ours, "margin words")[0].get_text()


def test_a_pipeline_is_drawn_in_the_users_units():
    pipeline = make_pipeline(StandardScaler(), mg.SupportVectorClassifier()).fit(TABLE, WORDS)
    ax = boundary(pipeline, TABLE, WORDS)
    close(np.abs(pipeline.decision_function(pd.DataFrame(on(ax, "edge"), columns=TABLE.columns))), 1)
    close(drawn(ax, "support")[0].get_offsets(), TABLE.iloc[pipeline[-1].support_])
    close(ax.get_aspect(), TABLE["mass"].std() / TABLE["depth"].std(), 1e-6)
    assert not drawn(boundary(pipeline, TABLE[:9], WORDS[:9]), "support")


def test_a_pipeline_may_take_text():
    table = TABLE.assign(kind=["p", "q", "q"] * 10)
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    pipeline = make_pipeline(encode, SVC(kernel="linear")).fit(table, y)
    for at, kind in (({"kind": "p"}, "p"), (None, "q")):
        line = pd.DataFrame(on(boundary(pipeline, table, y, at=at), "boundary"), columns=TABLE.columns)
        close(pipeline.decision_function(line.assign(kind=kind)), 0)


@pytest.mark.parametrize(
    ("make", "has_edges"),
    [
        (lambda: LinearDiscriminantAnalysis().fit(X, WORDS), False),
        (lambda: SVC().fit(X, WORDS), True),
        (lambda: make_pipeline(PolynomialFeatures(), mg.SupportVectorClassifier()).fit(X, WORDS), True),
        (lambda: mg.solve(quadratic_margin(X, y, 12)), True),
    ],
    ids=["LDA", "radial SVC", "features", "quadratic"],
)
def test_the_contour_is_where_f_is_zero(make, has_edges):
    model = make()
    ax = boundary(model, X, WORDS)
    close(model.decision_function(on(ax, "boundary")), 0, 2e-3)
    assert bool(drawn(ax, "edge")) == bool(drawn(ax, "support")) == has_edges


@pytest.mark.parametrize(
    "function",
    [
        lambda p: p[:, 0] - 0.5,
        lambda p: p[:, 0] > 0.5,
        lambda p: np.where(p[:, 0] > 0.5, "yes", "no"),
        lambda p: np.c_[1 - p[:, 0], p[:, 0]],
        KNeighborsClassifier(1).fit([[0, 0], [1, 0]], ["no", "yes"]),
    ],
    ids=["f", "truth", "labels", "scores", "neighbours"],
)
def test_a_function_may_return_f_or_labels_or_scores(function):
    close(on(boundary(function, pd.DataFrame(X), WORDS), "boundary")[:, 0], 0.5, 0.03)


def test_three_classes():
    centres = np.array([[0.0, 0], [2, 0], [4, 0]])
    ax = boundary(KNeighborsClassifier(1).fit(centres, list("abc")), centres + [[0, 1], [0, 0], [0, 1]], list("abc"))
    assert set(on(ax, "boundary")[:, 0].round(1)) == {1, 3}


def test_the_data_alone():
    for ax in (boundary(X, y), boundary(None, X, y), boundary(X=X, y=y)):
        close(drawn(ax, "class")[1].get_offsets(), X[y > 0])
        assert not drawn(ax, "boundary")


def test_points_sized_by_alpha():
    fit = mg.SupportVectorMachine(Radial()).fit(X, y)
    sizes = np.concatenate([each.get_sizes() for each in drawn(boundary(fit, size_by_alpha=True), "class")])
    close(np.corrcoef(sizes, np.r_[fit.alpha_[y < 0], fit.alpha_[y > 0]])[0, 1], 1)


@pytest.mark.parametrize(
    ("draw", "error", "words"),
    [
        (lambda: boundary("SVC", X, y), TypeError, "not a str"),
        (lambda: boundary(SVC, X, y), TypeError, "the class SVC"),
        (lambda: boundary(SVC(), X, y), NotFittedError, "not fitted"),
        (lambda: boundary(SVC().fit(X, y)), ValueError, "needs X and y"),
        (lambda: boundary(SVC().fit(X, y), X, WORDS), ValueError, "but the classes are"),
        (lambda: boundary(mg.solve(quadratic_margin(X, y, 12))), ValueError, "needs X and y"),
        (lambda: boundary(X, y, limits=(0, 1)), ValueError, "two ranges"),
        (lambda: boundary(X, y, limits=[(0, 1), (2, 2)]), ValueError, "two ranges"),
        (lambda: boundary(X, y, numbers=["a"]), ValueError, "each of the 30 points"),
        (lambda: boundary(X, y, ax=np.empty(2)), TypeError, "one Axes"),
        (lambda: boundary(lambda x1, x2: x1, X, y), TypeError, "one array of rows"),
        (lambda: boundary(mg.exact_path(mg.SupportVectorClassifier(), X[3:5], y[3:5])), TypeError, "path.at"),
        (lambda: boundary(lambda p: 1.0, X, y), ValueError, "for each row"),
        (lambda: boundary(lambda p: p[:, 0], X, y, size_by_alpha=True), ValueError, "multipliers"),
        (lambda: boundary(mg.solve(kernel_dual(Radial()(X), y, cost=1)), X, y), ValueError, "Gram matrix"),
    ],
)
def test_what_cannot_be_drawn_says_why(draw, error, words):
    with pytest.raises(error, match=words):
        draw()
