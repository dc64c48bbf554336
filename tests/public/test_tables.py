"""DataFrames as people have them."""

import io

import numpy as np
import pandas as pd
import pytest
from support import SEPARATE, Y, blobs, close

import margins as mg
from margins.kernels import Radial

y = np.array([0, 0, 1, 1, 0, 1])


@pytest.fixture
def table():
    columns = {"size": [1.0, 2, 5, 7, 3, 6], "colour": list("rgbrgb"), "wet": [True, False] * 3}
    return pd.DataFrame(columns, index=list("uvwxyz"))


def fitted(table):
    return mg.SupportVectorClassifier(scale=True).fit(table, y)


def test_only_measurements_are_scaled(table):
    features = fitted(table).features(table)
    assert list(features) == ["size", "colour_b", "colour_g", "colour_r", "wet"]
    close(features["size"], (table["size"] - 4) / np.sqrt(28 / 5))
    close(features.iloc[0, 1:], [0, 0, 1, 1])


def test_expansion_comes_after_scaling(table):
    features = mg.QuadraticClassifier(scale=True).fit(table, y).features(table)
    close(features.iloc[:, 5:], features.iloc[:, :5] ** 2)


def test_other_dtypes_give_the_same_fit(table):
    expected = fitted(table).decision_function(table)
    for other in (table.convert_dtypes(), table.astype(object), table.astype({"size": str}), table.to_numpy()):
        close(fitted(other).decision_function(other), expected)


@pytest.mark.parametrize("model", [mg.SupportVectorClassifier(), mg.SupportVectorMachine(Radial(0.5))], ids=repr)
def test_a_constant_column_changes_nothing(model):
    X, labels = blobs(0)
    wider = np.c_[X * 100, np.full(len(X), 0.1)]
    model.set_params(scale=True)
    close(model.fit(wider, labels).decision_function(wider), model.fit(X, labels).decision_function(X))


@pytest.mark.parametrize(("column", "cell"), [("size", np.nan), ("size", np.inf), ("colour", None), ("colour", " ")])
def test_missing_cells_are_named(table, column, cell):
    fit = fitted(table)
    table.loc["w", column] = cell
    for use in (fitted, fit.predict):
        with pytest.raises(ValueError, match=f"column '{column}', at row 'w'"):
            use(table)


def test_levels_at_predict(table):
    fit = fitted(table)
    close(fit.decision_function(table.iloc[:1]), fit.decision_function(table)[:1])
    with pytest.raises(ValueError, match="'colour' has the level 'pink'"):
        fit.predict(table.assign(colour="pink"))
    declared = fitted(table.astype({"colour": pd.CategoricalDtype(["r", "g", "b", "pink"])}))
    assert declared.features(table.assign(colour="pink"))["colour_pink"].all()


def test_tune_takes_levels_from_the_whole_table(table):
    table.loc["u", "colour"] = "only here"
    assert len(mg.tune(mg.SupportVectorClassifier(), table, y, folds=3).predictions) == 6


@pytest.mark.parametrize("names", [["a", "b", "c"], [0, 1, 2]])
def test_columns_in_another_order_are_refused(names):
    X, labels = blobs(0)
    table = pd.DataFrame(X, columns=names)
    with pytest.raises(ValueError, match="order|columns"):
        mg.SupportVectorClassifier().fit(table, labels).predict(table[names[::-1]])


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1", "2", "?", "7", "3", "6"], r"'size'.*row 'w' has '\?'"),
        (["1", "1", "?", "1", "1", "1"], r"'size'.*row 'w' has '\?'"),
        (["1,5", "2,5", "5,0", "7,1", "3,2", "6,3"], "'size'.*'1,5'.*decimal"),
        (pd.date_range("2020", periods=6), "'size' holds dates"),
    ],
)
def test_spoilt_numbers_never_become_indicators(table, cells, words):
    with pytest.raises(ValueError, match=words):
        fitted(table.assign(size=cells))


def test_a_list_of_mixed_rows_keeps_its_numbers_and_booleans():
    rows = [[1.5, "a", True], [2, "b", False], [5, "a", False], [7, "b", True]]
    labels = [0, 0, 1, 1]
    from_list = mg.SupportVectorClassifier().fit(rows, labels)
    close(from_list.coef_, mg.SupportVectorClassifier().fit(pd.DataFrame(rows), labels).coef_)
    assert from_list.coef_.size == 4


@pytest.mark.parametrize(("levels", "cells"), [(["1", "2", "x"], "1\n2"), (["TRUE", "FALSE", "x"], "TRUE\nFALSE")])
def test_new_rows_whose_levels_were_read_as_numbers_or_booleans(levels, cells):
    training = pd.DataFrame({"c": pd.Categorical(levels * 2, levels)})
    close(fitted(training).features(pd.read_csv(io.StringIO(f"c\n{cells}"))), np.eye(3)[:2])


def test_a_number_that_could_be_either_of_two_levels_is_refused():
    with pytest.raises(ValueError, match="never saw.*fit again, with the training column"):
        fitted(pd.DataFrame({"c": pd.Categorical(["1", "01", "x"] * 2)})).predict(pd.DataFrame({"c": [1]}))


@pytest.mark.parametrize("levels", [["<30", "30-50", ">50"], ["≤30", "31–64", "65+"], ["第1组", "第2组", "第3组"]])
def test_bands_are_levels(table, levels):
    assert {f"colour_{level}" for level in levels} < set(fitted(table.assign(colour=levels * 2)).hyperplane_.names)


def test_a_limit_of_detection_among_numbers_is_no_band(table):
    with pytest.raises(ValueError, match="holds numbers.*'<1'"):
        fitted(table.assign(size=["<1", "<1", "<1", "<1", "3.5", "6"]))


@pytest.mark.parametrize("dtype", [object, "category"])
def test_levels_that_differ_in_unicode_form_are_one(table, dtype):
    plain, mixed = (
        table.assign(colour=["th\u00e9", "b", "b", tea, "b", "b"]).astype({"colour": dtype})
        for tea in ("th\u00e9", "the\u0301")
    )
    pd.testing.assert_frame_equal(fitted(mixed).features(mixed), fitted(plain).features(plain))
    assert len(mg.tune(fitted(mixed), mixed, y, folds=3).predictions) == 6


def test_the_hyperplane_prints_the_names_of_the_columns():
    def printed(X):
        return str(mg.MaximalMarginClassifier().fit(X, Y).hyperplane_)

    assert printed(pd.DataFrame({"age": SEPARATE[:, 0]})) == "−2 + 1·age = 0"
    assert printed(pd.DataFrame({"2020": SEPARATE[:, 0]})) == "−2 + 1·[2020] = 0"
    assert printed(SEPARATE) == "−2 + 1·x1 = 0"
    with pytest.raises(ValueError, match="2 names"):
        mg.Hyperplane(0, [1], names=["a", "b"])


@pytest.mark.parametrize("dtype", [object, "string"])
def test_new_rows_read_as_numbers_match_a_plain_text_column(dtype):
    training = pd.DataFrame({"c": ["1", "2", "x", "y", "z", "z"]}, dtype=dtype)
    close(fitted(training).features(pd.DataFrame({"c": [1, 2]})), np.eye(5)[:2])


def test_documents_are_pointed_to_a_bag_of_words():
    with pytest.raises(ValueError, match="TfidfVectorizer"):
        mg.SupportVectorClassifier().fit(["cheap pills", "the meeting"], ["spam", "work"])
