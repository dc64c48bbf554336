"""The files that courses hand out give the rows of clean.csv, or a message that says why they cannot."""

import csv
import io
import re
import tarfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix
from support import ROOT, close

import margins as mg
from margins.cli import main
from margins.datasets import read

INPUTS = ROOT / "tests/inputs"
CSV = (INPUTS / "clean.csv").read_text()
CLEAN = pd.read_csv(INPUTS / "clean.csv")
X, Y = CLEAN[["length", "width"]].to_numpy(), CLEAN["kind"].to_numpy()


def is_clean(features, labels):
    """The same rows, but for a shift of the columns and the names of the classes."""
    close(features - features.iloc[0], X - X[0])
    return np.array_equal(np.equal(Y, Y[0]), labels == labels[0])


@pytest.fixture
def saved(tmp_path):
    def saved(name, content=None, **arrays):
        file = tmp_path / name
        if content is not None:
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        elif name.endswith(".mat"):
            savemat(file, arrays, do_compression=True)
        else:
            np.savez_compressed(file, **arrays)
        return file

    return saved


SAME = {
    **dict.fromkeys(["year_header.csv", "tabs.xls", "inner_spaces.csv", "weka.arff", "sparse.arff"], {}),
    **dict.fromkeys(["hidden_sheet.xlsx", "far_format.xlsx", "table.xls", "table.ods", "frame.rda", "frame.rds"], {}),
    **dict.fromkeys(["two_line_cell.csv", "unused_last_column.csv"], {"ignore": "note"}),
    "repeated_ids.csv": {"ignore": "ID"},
    "arrays.mat": {"target": "y"},
    "arrays.npz": {"target": "training_labels"},
    "list.RData": {"target": "ytrain"},
}


@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_result(name, capsys):
    options = {"target": "kind"} | SAME[name]
    assert is_clean(*read(INPUTS / name, **options))
    assert main(["compare", str(INPUTS / name), *(f"--{flag}={value}" for flag, value in options.items())]) == 0
    out = capsys.readouterr().out
    assert out.startswith("24 rows, 2 columns") and "0.67070407" in out


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("uncomputed.xlsx", {}, "'width' has only missing cells. The sheet has formulas that were never calculated"),
        ("repeated_ids.csv", {}, "'ID' looks like identifiers"),
        ("quoted_lines.csv", {}, "each whole line is in quotes"),
        ("unused_last_column.csv", {}, "--ignore 'note'"),
        ("arrays.mat", {}, "There is no array 'kind'"),
        ("arrays.mat", {"target": "X"}, "'X' is not a vector"),
        ("arrays.mat", {"target": "y", "sheet": "Z"}, "There is no array 'Z'"),
        ("arrays.mat", {"target": "y", "skip": 1}, "--skip applies to text"),
        ("frame.rda", {"target": "kinds"}, "Did you mean 'kind'?"),
        ("types.rda", {}, "Choose the table with --sheet"),
        ("types.rda", {"sheet": "train"}, "'size' at row 3; 'count' at row 5; 'kind' at row 5"),
        ("sequence.rds", {}, "past the limit"),
    ],
)
def test_says_why(name, options, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        read(INPUTS / name, **{"target": "kind"} | options)


@pytest.mark.parametrize(("extension", "mode"), [("csv.tar.gz", "gz"), ("tar", ""), ("tar.xz", "xz"), ("tgz", "gz")])
def test_a_tar_of_one_file(tmp_path, extension, mode):
    with tarfile.open(file := tmp_path / f"data.{extension}", f"w:{mode}") as archive:
        archive.add(INPUTS / "clean.csv", "data/clean.csv")
    assert is_clean(*read(file, "kind"))


def test_a_very_long_cell(saved):
    before = csv.field_size_limit()
    text = CLEAN.assign(note=["word, " * 30_000] + ["none"] * 23).to_csv(index=False)
    assert is_clean(*read(saved("in.csv", text), "kind", ignore="note")) and csv.field_size_limit() == before


@pytest.mark.parametrize("label", ["apple", "quince"])
def test_a_first_row_of_text_is_not_lost(saved, label):
    rows = "red,long,pepper\ngreen,long,pepper\ngreen,round,apple\nred,round,apple\n" * 2
    for first in ["red,round"] + ["gold,oval"] * (label == "apple"):
        with pytest.raises(ValueError, match="add --header.*add --no-header"):
            read(saved("in.csv", f"{first},{label}\n{rows}"), label)
    assert len(read(saved("in.csv", f"colour,shape,fruit\n{rows}"), "fruit")[1]) == 8


def test_years_above_words_are_names_even_if_the_target_is_named_like_a_class(saved):
    assert len(read(saved("in.csv", "2020,2021,won\n" + "home,away,won\naway,home,lost\n" * 2), "won")[1]) == 4


def test_a_few_codes_among_words_are_levels(saved):
    grade = ["1", "2", "1", "2"] + ["x"] * 20
    features, labels = read(saved("in.csv", CLEAN.assign(grade=grade).to_csv(index=False)), "kind")
    assert mg.SupportVectorClassifier().fit(features, labels).hyperplane_.names[2:] == ("grade_1", "grade_2", "grade_x")
    with pytest.raises(ValueError, match="holds numbers.*'x'"):
        read(saved("in.csv", CLEAN.assign(grade=["1.5", "2.25", *grade[2:]]).to_csv(index=False)), "kind")


@pytest.mark.parametrize("values", [np.arange(474) % 127 + 0.5, np.minimum(np.arange(474), 126)])
def test_a_target_of_many_numbers_is_for_regression(saved, capsys, values):
    file = saved("in.csv", pd.DataFrame({"x": np.sin(np.arange(474)), "pay": values}).to_csv(index=False))
    assert main(["compare", str(file), "--target", "pay"]) == 2
    assert re.search("127 different numbers in 474 rows.*--task regression.*Regressor", capsys.readouterr().err)
    close(read(file, "pay")[1], values)


def test_arff_in_full(saved):
    text = """@RELATION the shells
@attribute\t"leaf length"\tINTEGER [0,9] % declared wrongly
@attribute when date "yyyy-MM-dd HH:mm"
@attribute zone string
@attribute colour{light blue, '50%', "it's"}
@attribute kind {007,7}
@data
1.5,"2024-01-02 10:00",NA,light blue,007 % a comment
2\t'2024-01-03 10:00'\tEU\t'50%'\t7
3 ? 'NA' 'it\\'s' 007
4, ?, EU, "it's", 7, {2}
{0 5, 2 EU}, {1}
"""
    with pytest.warns(UserWarning, match="weights, which are not used"):
        features, labels = read(saved("in.arff", text), "kind", ignore="when")
    assert labels.tolist() == ["007", "7", "007", "7", "007"]
    assert features.to_dict("list") == {
        "leaf length": [1.5, 2, 3, 4, 5],
        "zone": ["NA", "EU", "NA", "EU", "EU"],
        "colour": ["light blue", "50%", "it's", "it's", "light blue"],
    }
    assert set(read(INPUTS / "weka.arff", "kind")[1]) == {"NA", "it's"}


def test_the_types_of_r():
    with pytest.warns(UserWarning, match="Dropped 2 of 5|Passed over 'f'"):
        features, labels = read(INPUTS / "types.rda", "kind", sheet="train", drop_missing=True)
    assert labels.to_dict() == {0: "oak", 1: "elm", 3: "oak"}
    assert features.iloc[1].tolist() == [2, 1, False, "thé", "1"] and features["zone"][0] == "NA"
    assert list(features["code"].cat.categories) == ["007", "1", "9"] and features["wet"].dtype == bool


@pytest.mark.parametrize(
    ("name", "arrays", "options"),
    [
        ("row.mat", {"X": X, "y": Y[None].astype(float), "C": 1.0, "about": "shells"}, {}),
        ("sparse.mat", {"X": csc_matrix(X), "y": (Y > 0).astype(np.uint8)}, {}),
        ("struct.mat", {"data": {"X": X, "y": Y}}, {}),
        ("cells.mat", {"X": X, "y": np.where(Y > 0, "oak", "beech").astype(object)}, {}),
        ("characters.mat", {"X": X, "y": np.where(Y > 0, "oak", "beech")}, {}),
        ("matrix.mat", {"data": np.c_[X, Y]}, {"target": 3}),
        ("images.npz", {"X": X.reshape(24, 1, 2, 1).astype(">f8"), "y": Y.astype("S2"), "test": X[:5]}, {}),
        ("vectors.npz", {"a": X[:, 0], "b": X[:, 1], "y": Y}, {"sheet": "a,b"}),
        ("records.npz", {"shells": CLEAN.to_records(index=False)}, {"target": "kind"}),
    ],
)
def test_arrays_as_people_save_them(saved, name, arrays, options):
    assert is_clean(*read(saved(name, **arrays), **{"target": "y"} | options))


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"X": X, "Z": X, "y": Y}, "Name the features with --sheet"),
        ({"X": X.T, "y": Y}, "another array with 24 rows.*2 × 24"),
        ({"X": np.where(X == 3.69, np.nan, X), "y": Y}, "'x1' at rows? 3"),
        ({"X": X + 1j, "y": Y}, "Complex"),
    ],
)
@pytest.mark.parametrize("name", ["in.mat", "in.npz"])
def test_arrays_that_make_no_table(saved, name, arrays, words):
    with pytest.raises(ValueError, match=words):
        read(saved(name, **arrays), "y")


def test_test_rows_in_other_arrays(saved, capsys):
    file = str(saved("in.mat", X=X, y=Y, Xval=X, yval=-Y, wide=np.c_[X, X]))
    command = ["tune", file, "--target", "y", "--sheet", "X", "--cost", "1", "--folds", "2", "--test-sheet"]
    wrong = np.sum(mg.SupportVectorClassifier(scale=True).fit(X, Y).predict(X) != -Y)
    assert main([*command, "Xval", "--test-target", "yval"]) == 0 and f"({wrong} of 24" in capsys.readouterr().out
    assert main([*command, "Xval"]) == 2 and "--test-target" in capsys.readouterr().err
    assert main([*command, "wide", "--test-target", "yval"]) == 2 and "'x3', 'x4'" in capsys.readouterr().err


class Unpickled:
    def __reduce__(self):
        return pytest.fail, ("An array was unpickled.",)


def test_nothing_is_unpickled(saved):
    file = saved("in.npz", X=X, y=Y, objects=np.array([Unpickled()] * 24))
    with pytest.raises(ValueError, match="pickled objects"):
        read(file, "objects")
    with pytest.warns(UserWarning, match="Passed over 'objects'"):
        assert is_clean(*read(file, "y"))


def test_matlabs_newest_format(saved):
    with pytest.raises(ValueError, match="-v7"):
        read(saved("in.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400)), "y")


BINARY = ["arrays.mat", "arrays.npz", "frame.rda", "frame.rds", "table.xls", "table.ods", "table.xlsx"]


@pytest.mark.parametrize("name", BINARY)
def test_a_binary_file_is_never_told_to_change_its_encoding(saved, name):
    data = (INPUTS / name).read_bytes()
    for file in (saved("in.csv", data), saved("in.dat", data), saved(name, data[: len(data) // 2])):
        with pytest.raises(ValueError, match="damaged") as error:
            read(file, "kind")
        assert "--encoding" not in str(error.value)


def test_a_sparse_matrix_is_measured_before_it_is_filled(saved):
    with pytest.raises(mg.LimitError):
        read(saved("in.mat", X=csc_matrix((400_000, 90_000)), y=np.ones(400_000, np.uint8)), "y")


def test_a_value_in_the_last_cell_of_a_sheet(tmp_path):
    book = openpyxl.load_workbook(INPUTS / "table.xlsx")
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(mg.LimitError, match="1,048,576 rows and 16,384 columns"):
        read(tmp_path / "in.xlsx", "kind")


def test_formulas_that_have_results_are_read(saved):
    with zipfile.ZipFile(INPUTS / "uncomputed.xlsx") as old, zipfile.ZipFile(data := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<f>([\d.]+)\*1</f><v>0", rb"<f>\1*1</f><v>\1", old.read(name)))
    assert is_clean(*read(saved("in.xlsx", data.getvalue()), "kind"))
    assert list(read(INPUTS / "uncomputed.xlsx", "kind", ignore="width")[0]) == ["length"]


def test_an_array_with_a_column_for_each_sample(tmp_path):
    savemat(tmp_path / "wide.mat", {"X": np.arange(12.0).reshape(3, 4), "y": [0, 1, 0, 1]})
    with pytest.raises(ValueError, match="save its transpose"):
        read(tmp_path / "wide.mat", target="y")
