"""polars and Arrow tables give what a pandas one gives."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import close

import margins as mg

COLUMNS = {"size": [1.0, 2, 5, 7, 3, 6], "legs": [2, 4, 4, 8, 2, 6], "colour": list("rgbrgb"), "wet": [True, False] * 3}
y = np.array([0, 0, 1, 1, 0, 1])
any_library = pytest.mark.parametrize("make", [pl.DataFrame, pa.table], ids=["polars", "Arrow"])


def fitted(table, labels=y):
    return mg.SupportVectorClassifier(scale=True).fit(table, labels)


def error_of(call, *arguments):
    with pytest.raises(ValueError) as caught:
        call(*arguments)
    return str(caught.value)


@any_library
def test_the_same_fit_and_names(make):
    table, reference = make(COLUMNS), pd.DataFrame(COLUMNS)
    fit, expected = fitted(table, make({"y": list("nnyyny")})["y"]), fitted(reference)
    assert list(fit.feature_names_in_) == list(COLUMNS) and str(fit.hyperplane_) == str(expected.hyperplane_)
    pd.testing.assert_frame_equal(fit.features(table), expected.features(reference))
    close(expected.decision_function(table), fit.decision_function(reference))
    tuned = [mg.tune(fit, each, y, folds=3, cost=[0.1, 10]).table for each in (table, reference)]
    pd.testing.assert_frame_equal(*tuned)


@any_library
def test_columns_in_another_order(make):
    backwards = dict(reversed(COLUMNS.items()))
    expected = error_of(fitted(pd.DataFrame(COLUMNS)).predict, pd.DataFrame(backwards))
    assert "order" in expected and error_of(fitted(make(COLUMNS)).predict, make(backwards)) == expected


@any_library
@pytest.mark.parametrize(("name", "blank"), [*((name, None) for name in COLUMNS), ("colour", " ")])
def test_blank_cells(make, name, blank):
    holed = COLUMNS | {name: [*COLUMNS[name][:5], blank]}
    expected = error_of(fitted, pd.DataFrame(holed))
    assert f"column {name!r}, at row 5" in expected and error_of(fitted, make(holed)) == expected


@any_library
def test_dates(make):
    assert "dates or times" in error_of(fitted, make(COLUMNS | {"size": list(pd.date_range("2020", periods=6).date)}))


@pytest.mark.parametrize(
    ("table", "levels"),
    [
        (pl.DataFrame({"c": list("312312")}, {"c": pl.Categorical}), "123"),
        (pl.DataFrame({"c": list("312312")}, {"c": pl.Enum(list("3214"))}), "3214"),
        (pa.table({"c": pa.array([3, 1, 2] * 2).dictionary_encode()}), "123"),
        (pa.table(pd.DataFrame({"c": pd.Categorical(list("312312"), list("1234"))})), "1234"),
        (pa.table(pd.DataFrame({"c": pd.Categorical(list("312312"), list("321"), ordered=True)})), "321"),
    ],
)
def test_a_dictionary_column_has_levels_even_if_they_are_digits(table, levels):
    features = fitted(table).features(table)
    assert list(features) == [f"c_{level}" for level in levels] and features["c_3"].tolist() == [1, 0, 0] * 2


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_boundary_finds_its_columns_by_name(make):
    forwards, backwards = (
        make({name: COLUMNS[name] for name in names}) for names in (["size", "legs"], ["legs", "size"])
    )
    curved, straight = mg.QuadraticClassifier().fit(forwards, y), mg.SupportVectorClassifier().fit(forwards, y)
    close(curved.quadratic_(backwards), curved.decision_function(forwards))
    close(straight.hyperplane_.signed_distance(backwards), straight.signed_distance(forwards))


def test_a_lazy_table():
    assert "collect()" in error_of(fitted, pl.LazyFrame(COLUMNS))


@pytest.mark.parametrize("convert", [lambda table: table, pl.from_arrow], ids=["Arrow", "polars"])
def test_a_stored_pandas_index_is_no_feature(convert):
    shuffled = pd.DataFrame(COLUMNS, index=[2, 0, 5, 4, 1, 3])
    table = convert(pa.Table.from_pandas(shuffled))
    fit = fitted(table)
    assert table.shape[1] == 5 and list(fit.feature_names_in_) == list(COLUMNS)
    close(fit.decision_function(table), fitted(shuffled).decision_function(shuffled))
