"""A file that is not in doubt is read, with a line on how. Any other gets all its problems, and a command."""

import io
import os
import shlex
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import rdata
from scipy.io import savemat
from scipy.sparse import csc_matrix, csr_array
from sklearn.svm import SVC
from support import ROOT, close

import margins as mg
from margins.cli import main
from margins.datasets import read

INPUTS = ROOT / "tests/inputs"
CLEAN = pd.read_csv(INPUTS / "clean.csv")
SPLIT_X, SPLIT_Y = pd.read_csv(INPUTS / "split_x.csv"), pd.read_csv(INPUTS / "split_y.csv")["label"]


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.chdir(INPUTS)

    def run(command, status=0):
        words = [word.strip('"') for word in shlex.split(command, posix=os.name != "nt")]
        assert main(words) == status
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="in.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return saved


def advised(message):
    program, _, command = message.splitlines()[-1].strip().partition(" ")
    assert program == "margins"
    return command


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("title.csv", "Read line 4 as the header, and passed over what is above it: 'Field survey', 'Spring'."),
        ("sep_line.csv", "Read line 2 as the header, and passed over what is above it: 'sep='."),
        ("european.csv", "Read the commas in numbers as decimal marks."),
    ],
)
def test_a_file_that_is_not_in_doubt_is_read(run, name, how):
    out = run(f"compare {name} --target kind")
    assert out.startswith(f"{how}\n24 rows, 2 columns") and "0.67070407" in out


def test_a_declared_separator_is_believed(saved):
    with pytest.warns(UserWarning, match="sep="):
        X, y = read(saved("sep=:\nx:y\n1.5:a,b\n2:c,d\n"), "y")
    assert y.tolist() == ["a,b", "c,d"] and X["x"].tolist() == [1.5, 2]


@pytest.mark.parametrize("rows", ["1,200;1;a\n3,400;2;b", "1,5;2.5;a\n3,5;1.5;b"])
def test_commas_that_may_be_no_decimal_marks_are_not_guessed(saved, rows):
    with pytest.raises(ValueError, match="Column 'u'.*line 2"):
        read(saved(f"u;v;y\n{rows}"), "y")


def test_dates_beside_decimal_commas_are_dates(saved):
    with pytest.raises(ValueError, match="'day' holds dates"):
        read(saved("u;day;y\n1,5;05.03.2024;a\n2,5;06.03.2024;b"), "y")


def test_test_rows_have_the_training_rows_decimal_mark(run, saved):
    test = saved("length;width;kind\n1.200;3;1")
    assert "'1.200'" in run(f'compare european.csv --target kind --test "{test}"', 2)


def test_test_rows_may_have_plain_decimal_points_after_decimal_commas(run, saved):
    commas = (INPUTS / "european.csv").read_text()
    points = saved(commas.replace(",", ".").replace(";", ","))
    command = "fit european.csv --target kind --test"
    assert run(f'{command} "{points}"') == run(f"{command} european.csv")


def test_a_thousands_mark_in_the_target_is_not_read_as_a_decimal_mark(saved):
    file = saved("u;price\n3;800\n1;1.100\n4;2.500")
    with pytest.raises(ValueError, match="'price' has '1.100' .* thousands"):
        read(file, "price")
    assert read(file, "price", keep="price")[1].tolist() == [800, 1.1, 2.5]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["table.xlsx", "table.xls", "table.ods"])
def test_a_workbook_is_read_with_no_warning(run, name):
    assert "Warning" not in run(f"fit {name} --target kind") and len(read(INPUTS / name, "kind")[0])


def test_a_kept_column_of_lists_stays_text(saved):
    assert read(saved("u;y\n1,2;a\n2,3;b"), "y", keep="u")[0]["u"].tolist() == ["1,2", "2,3"]


def test_all_the_problems_come_with_a_command_that_works(run):
    message = run("compare three_faults.csv --target kind", 2)
    assert "3 problems" in message and "'age' at line 6" in message
    assert "'id' looks like identifiers" in message and "'seen' holds dates" in message
    out = run(advised(message))
    assert "Dropped 1 of 24 rows" in out and "23 rows, 3 columns" in out


def test_a_passenger_list(run, saved):
    table = CLEAN.assign(
        **{"Passenger Id": range(24), "-name": [f"Smith, {chr(65 + k)}" for k in range(24)]},
        cabin=["C85"] * 3 + [None] * 21,
        ticket=["A/5", *range(100, 123)],
        age=[None, *np.arange(23) % 7],
    )
    message = run(f'compare "{saved(table.to_csv(index=False))}" --target kind', 2)
    assert all(repr(name) in message for name in ("Passenger Id", "-name", "cabin", "age"))
    assert "23 rows" in run(advised(message))


def test_the_arguments_that_work_in_python():
    with pytest.raises(ValueError, match=r"read it with drop_missing=True, ignore=\['width', 'id', 'seen'\]\.$"):
        read(INPUTS / "three_faults.csv", "kind", ignore="width")


def test_no_command_is_given_if_the_file_has_to_be_edited(run, saved):
    text = CLEAN.assign(id=range(24), kind=["oak", "Oak", "elm"] * 8).to_csv(index=False)
    message = run(f'compare "{saved(text)}" --target kind', 2)
    assert "identifiers" in message and "letter case" in message and "this command" not in message


def test_too_many_levels_are_one_problem_among_others(saved):
    text = pd.DataFrame({"id": range(5000), "word": [f"w{k // 2}" for k in range(5000)], "x": 0.5, "y": 1})
    with pytest.raises(mg.LimitError, match=r"(?s)identifiers.*2,500 levels.*ignore=\['id', 'word'\]"):
        read(saved(text.to_csv(index=False)), "y")


def test_a_test_files_problems_have_a_command_too(run, saved):
    test = saved(CLEAN.assign(width=CLEAN["width"].mask(CLEAN.index == 3)).to_csv(index=False))
    message = run(f'compare clean.csv --target kind --test "{test}"', 2)
    assert "Dropped 1 of 24 test rows" in run(advised(message))


def test_a_small_regression_is_pointed_to_its_task(run):
    message = run("compare small_regression.csv --target price", 2)
    assert "delete the row" not in message and advised(message).endswith("--task regression")
    assert "13 rows" in run(advised(message))


@pytest.mark.filterwarnings("default::margins.NoMarginWarning")
def test_single_quotes(run):
    message = run("compare single_quotes.csv --target 3", 2)
    assert advised(message).endswith("--no-header") and "Read the single quotes" in run(advised(message))
    with pytest.warns(UserWarning, match="single quotes"):
        X, y = read(INPUTS / "single_quotes.csv", 3, header=False)
    assert X.iloc[1].tolist() == ["mid", 4] and set(y) == {"no", "yes"}


def test_apostrophes_are_no_quotes(saved):
    assert read(saved("x,y\n1.5,'s Gravenhage\n2,'t Zand'\n"), "y")[1].tolist() == ["'s Gravenhage", "'t Zand'"]


def test_labels_in_another_file(run):
    X, y = read(INPUTS / "split_x.csv", labels=INPUTS / "split_y.csv")
    assert X.equals(SPLIT_X) and y.equals(SPLIT_Y) and y.name == "label"
    command = "compare split_x.csv --labels split_y.csv --test split_x.csv"
    wrong = np.sum(mg.SupportVectorClassifier(scale=True).fit(X, y).predict(X) != y)
    assert f"({wrong} of {len(y)} rows)" in run(f"{command} --test-labels split_y.csv").rpartition("est error")[2]
    assert "--test-labels" in run(command, 2)


def test_labels_as_people_save_them(saved, tmp_path):
    np.save(tmp_path / "y.npy", SPLIT_Y.to_numpy(float))
    SPLIT_Y.to_excel(tmp_path / "y.xlsx", index=False)
    for labels, options in [
        (tmp_path / "y.npy", {}),
        (tmp_path / "y.xlsx", {}),
        (saved(SPLIT_Y.to_csv(index=False, header=False), "bare.txt"), {}),
        (saved(SPLIT_Y.to_csv(), "indexed.csv"), {}),
        (saved(SPLIT_Y.rename(0).to_csv(index=False), "numbered.csv"), {"header": True}),
        (saved(SPLIT_X[["a"]].join(SPLIT_Y).to_csv(index=False), "wide.csv"), {"target": "label"}),
    ]:
        X, y = read(INPUTS / "split_x.csv", labels=labels, **options)
        assert X.equals(SPLIT_X) and y.equals(SPLIT_Y)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SPLIT_Y[1:].to_csv(index=False), "rows of features, but"),
        (SPLIT_Y.rename(0).to_csv(index=False), "--header or --no-header"),
        (SPLIT_X[["a"]].join(SPLIT_Y)[::-1].to_csv(index=False), "Column 'a' differs"),
        ("label\n" + "".join(f"{k},5\n" for k in range(len(SPLIT_Y))), "decimal comma"),
    ],
    ids=["short", "numbered", "reversed", "decimal commas"],
)
def test_labels_that_may_not_be_these_rows(saved, text, words):
    with pytest.raises(ValueError, match=words):
        read(INPUTS / "split_x.csv", "label", labels=saved(text))


@pytest.mark.parametrize(("name", "column"), [("timestamps.csv", "when"), ("dates.arff", "d"), ("durations.xlsx", "c")])
def test_dates_and_durations_in_any_format(name, column):
    with pytest.raises(ValueError, match=f"Column '{column}' holds dates or times"):
        read(INPUTS / name, "y")
    assert read(INPUTS / name, "y", keep=column)[0][column].dtype == "category"


@pytest.mark.parametrize(
    "cell",
    ["5 Mar 2024", "March 5, 2024", "Mar-24", "5-Mar", "2024-03", "20240305T1000", "0 days 06:00:00", "2024年3月5日"],
)
def test_other_spellings_of_dates(saved, cell):
    with pytest.raises(ValueError, match="dates or times"):
        read(saved(CLEAN.assign(when=cell).to_csv(index=False)), "kind")


@pytest.mark.parametrize("cell", ["May", "10-19", "market 24", "Mar1", "7 days"])
def test_levels_that_are_no_dates(saved, cell):
    assert set(read(saved(CLEAN.assign(when=cell).to_csv(index=False)), "kind")[0]["when"]) == {cell}


@pytest.mark.parametrize(
    ("name", "target", "words"),
    [
        ("repeated_name.rds", "y", "More than one column is named 'x'"),
        ("pandas_na.csv", "y", r"missing cells: 'c' at lines? 4.*written '<NA>'"),
        ("precomputed.svm", None, "precomputed kernel"),
    ],
)
def test_what_would_be_misread_is_refused(name, target, words):
    with pytest.raises(ValueError, match=words):
        read(INPUTS / name, target)


def test_matlabs_logical_arrays_are_booleans(tmp_path):
    X, y = read(INPUTS / "logical.mat", "y")
    assert set(X.dtypes) == {np.dtype(bool)}
    savemat(tmp_path / "in.mat", {"X": csc_matrix(X.to_numpy()), "y": y.to_numpy(np.uint8), "s": {"X": X.to_numpy()}})
    for sheet in ("X", "s.X"):
        again, labels = read(tmp_path / "in.mat", "y", sheet=sheet)
        assert again.equals(X) and labels.tolist() == y.tolist() and labels.dtype.kind == "u"


@pytest.mark.parametrize("name", ["scaled_column.rds", "scaled_column.rda"])
def test_a_column_that_r_has_scaled(name):
    X, y = read(INPUTS / name, "y")
    assert list(X) == ["x", "z"] and y.tolist() == ["a", "b"] * 6
    close(X["z"][:2], [1.12366254, -1.0026582], 1e-7)


def test_na_as_a_level_in_r():
    X, _ = read(INPUTS / "na_level.rds", "y")
    assert len(X) == 12 and X["f"][0] == "<NA>" and X["f"].nunique() == 3


def test_a_missing_cell_in_an_r_factor(tmp_path):
    rdata.write_rds(tmp_path / "in.rds", pd.DataFrame({"f": pd.Categorical(["u", None, "v"]), "y": [1.0, 2, 1]}))
    with pytest.raises(ValueError, match="'f' at row 2"):
        read(tmp_path / "in.rds", "y")


def test_a_workbook_in_a_zip():
    table = pd.read_excel(
        io.BytesIO(zipfile.ZipFile(INPUTS / "workbook.zip").read("p.xlsx")), index_col=0, engine="calamine"
    )
    X, y = read(INPUTS / "workbook.zip", "y")
    assert X.join(y).to_dict() == table.to_dict()


@pytest.fixture
def wide(saved):
    """The clean rows in LIBSVM's format, with the second column at an index that no dense table can have."""
    return saved((INPUTS / "pairs.libsvm").read_text().replace(" 2:", " 100001:"), "wide.svm")


def test_a_large_libsvm_file_is_sparse(wide):
    with pytest.warns(UserWarning, match="sparse matrix, and is not scaled"):
        X, y = read(wide)
    assert type(X) is csr_array and X.shape == (24, 100_002) and X.nnz == 48 and y.tolist() == CLEAN["kind"].tolist()
    close(X[:, [1, 100_001]].toarray(), CLEAN[["length", "width"]])
    with pytest.raises(ValueError, match="no flag can name"):
        read(wide, ignore=1)


def test_a_sparse_fit_lines_up_with_narrower_and_wider_files(run, wide, saved, tmp_path):
    peer = SVC(kernel="linear", tol=1e-9).fit(CLEAN[["length", "width"]].to_numpy(), CLEAN["kind"])
    model, out = tmp_path / "model.json", tmp_path / "out.csv"
    assert "is not scaled" in run(f'fit "{wide}" --save "{model}"')
    for text, row in [("1 1:5", [5, 0]), ("1 0:7 1:5 100001:2 200000:9", [5, 2])]:
        run(f'predict "{model}" "{saved(text, "new.svm")}" --out "{out}"')
        close(pd.read_csv(out)["decision"], peer.decision_function([row]), 1e-5)
    assert "in that format too" in run(f'predict "{model}" clean.csv', 2)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["compare", "tune --folds 2 --cost 1", "compare --task one-class"])
def test_the_commands_take_a_sparse_file(run, wide, command):
    name, _, flags = command.partition(" ")
    out = run(f'{name} "{wide}" {flags} --test "{wide}"')
    assert "is not scaled" in out and "24 rows, 100,002 columns." in out and "of 24 rows)" in out


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--task regression", "--task one-class"])
def test_a_sparse_file_has_a_plot(run, wide, tmp_path, flags):
    wide.write_text("".join(f"{k % 3} {k % 3 + 1}:{k + 1} 100001:{k % 5 + 1}\n" for k in range(12)))
    run(f'compare "{wide}" {flags} --plot "{tmp_path / "fit.svg"}"')
    assert "All the columns" in (tmp_path / "fit.svg").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_readers_libraries_wait_for_a_file():
    code = "import sys, margins; print(*{'python_calamine', 'arff', 'rdata', 'xml.etree'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
