"""`margins fit`, `margins predict`, and `margins tune` with --scoring and --save."""

import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import ROOT, blobs, close

import margins as mg
from margins.cli import main


@pytest.fixture
def table(tmp_path, monkeypatch):
    """It is in train.csv. new.csv has its columns in another order, with no target, and with one more."""
    monkeypatch.chdir(tmp_path)
    X, y = blobs(1, n=30, p=2)
    table = pd.DataFrame(X.round(4), columns=["a", "b"])
    table = table.assign(shade=np.resize(["red", "blue", "7"], 30), flag=X[:, 0] > 1, kind=np.where(y > 0, "yes", "no"))
    table.to_csv("train.csv", index=False)
    table.assign(remark="")[["flag", "remark", "shade", "b", "a"]].to_csv("new.csv", index=False)
    return table


def run(command):
    assert main(command.split()) == 0


def test_from_a_file_to_predictions(table, capsys):
    run("fit train.csv --target kind --kernel radial --save model.json")
    X = table.drop(columns="kind")
    fitted = mg.SupportVectorMachine(mg.kernels.Radial(), scale=True).fit(X, table["kind"])
    out = capsys.readouterr().out
    assert fitted.summary().splitlines()[3] in out and "Cross-validat" not in out

    run("predict model.json new.csv --out out.csv")
    written = pd.read_csv("out.csv")
    assert list(written) == ["row", "prediction", "decision"] and list(written["row"]) == list(range(1, 31))
    assert list(written["prediction"]) == list(fitted.predict(X))
    close(written["decision"], fitted.decision_function(X))
    assert "Test error" not in capsys.readouterr().out

    run("predict model.json train.csv")
    out, err = capsys.readouterr()
    assert pd.read_csv(io.StringIO(out)).equals(written)
    assert f"({(fitted.predict(X) != table['kind']).sum()} of 30 rows)" in err


@pytest.mark.parametrize(
    ("flags", "columns", "said"),
    [
        ("--target a --task regression --ignore kind", ["prediction"], "Test mean squared error"),
        ("--task one-class --ignore kind", ["prediction", "decision"], "Test rows outside"),
        ("--target shade --multiclass joint", ["prediction"], "Test error"),
    ],
)
def test_other_tasks(table, flags, columns, said, capsys):
    run(f"fit train.csv {flags} --save model.json")
    run("predict model.json train.csv --out out.csv")
    written, model = pd.read_csv("out.csv", index_col="row"), mg.load("model.json")
    assert list(written) == columns and said in capsys.readouterr().out
    assert list(written["prediction"]) == pytest.approx(list(model.predict(table[model.feature_names_in_])))


def test_tune_scores_and_saves(table, capsys):
    run("tune train.csv --target kind --cost 0.1 1 --folds 3 --scoring roc_auc --test train.csv --save model.json")
    out, f = capsys.readouterr().out, mg.load("model.json").decision_function(table.drop(columns="kind"))
    assert "Highest cross-validated roc_auc" in out and f"Test roc_auc: {roc_auc_score(table['kind'], f):.6g}" in out


def test_new_rows_may_name_their_columns_in_another_letter_case(table, capsys):
    run("fit train.csv --target kind --save model.json")
    run("predict model.json new.csv --out plain.csv")
    table.rename(columns=str.upper).to_csv("upper.csv", index=False)
    run("predict model.json upper.csv --out out.csv")
    assert pd.read_csv("out.csv").equals(pd.read_csv("plain.csv"))
    out = capsys.readouterr().out
    assert "Read the columns 'A', 'B', 'SHADE', 'FLAG' as 'a', 'b', 'shade', 'flag'." in out and "Test error" in out

    table.rename(columns={"shade": "Shade"}).assign(SHADE="red").to_csv("twice.csv", index=False)
    assert main(["predict", "model.json", "twice.csv"]) == 2
    assert "There is no column 'shade'" in capsys.readouterr().err


def test_a_column_that_the_model_needs_is_never_to_be_ignored(table, capsys):
    run("fit train.csv --target kind --save model.json")
    table.assign(a=table["a"][:3]).to_csv("gaps.csv", index=False)
    assert main(["predict", "model.json", "gaps.csv"]) == 2
    err = capsys.readouterr().err
    assert "27 of 30 rows have missing cells" in err and "--ignore" not in err
    run(err.splitlines()[-1].removeprefix("  margins "))
    assert "Predicted 3 rows." in capsys.readouterr().err


def test_a_thousands_mark_in_new_rows_is_not_read_as_a_decimal_mark(table, capsys):
    run("fit train.csv --target kind --save model.json")
    table[:2].assign(a=["800", "1.100"]).to_csv("new.csv", index=False)
    assert main(["predict", "model.json", "new.csv"]) == 2 and "may stand for thousands" in capsys.readouterr().err
    run("predict model.json new.csv --keep a --out out.csv")
    X = table[:2].drop(columns="kind").assign(a=[800, 1.1])
    close(pd.read_csv("out.csv")["decision"], mg.load("model.json").decision_function(X))


def test_the_notes_say_why_a_column_was_not_used(table, capsys):
    run("fit train.csv --target kind --ignore shade --save model.json")
    table.replace("yes", "maybe").to_csv("new.csv", index=False)
    run("predict model.json new.csv")
    err = capsys.readouterr().err
    assert "Left out the columns 'shade', which the fit does not use." in err
    assert "They are not scored" in err and "'kind' has 'maybe'" in err


def test_a_label_like_a_formula_stays_text(table):
    table.replace({"yes": "=1+1", "no": "@SUM(A1)"}).to_csv("train.csv", index=False)
    run("fit train.csv --target kind --save model.json")
    run("predict model.json new.csv --out out.csv")
    written = pd.read_csv("out.csv")
    assert set(written["prediction"]) == {"'=1+1", "'@SUM(A1)"} and written["decision"].min() < 0


def test_rows_keep_their_numbers_and_need_no_label(table, capsys):
    run("fit train.csv --target kind --save model.json")
    table.loc[1, "a"] = table.loc[2, "kind"] = None
    table[:4].to_csv("gaps.csv", index=False)
    run("predict model.json gaps.csv --drop-missing --out out.csv")
    assert list(pd.read_csv("out.csv")["row"]) == [1, 3, 4] and "of 2 rows)" in capsys.readouterr().out


@pytest.mark.parametrize("names", [["cap", "odor"], ["2020", "2021"]])
def test_new_rows_have_a_header_if_only_that_can_name_their_columns(table, names):
    X = table[["shade", "flag"] if "cap" in names else ["a", "b"]].set_axis(names, axis=1)
    X.assign(kind=table["kind"]).to_csv("train.csv", index=False)
    run("fit train.csv --target kind --save model.json")
    for new in (X, X.assign(kind="?")):
        new.to_csv("new.csv", index=False)
        run("predict model.json new.csv --out out.csv")
        close(pd.read_csv("out.csv")["decision"], mg.load("model.json").decision_function(X))


def test_a_first_row_that_looks_like_the_columns_numbers_is_not_lost(table, capsys):
    table[["a", "b", "kind"]].to_csv("train.csv", index=False, header=False)
    pd.DataFrame([[1, 2], [0, 1]]).to_csv("new.csv", index=False, header=False)
    run("fit train.csv --no-header --target 3 --save model.json")
    assert main(["predict", "model.json", "new.csv"]) == 2 and "could be data" in capsys.readouterr().err


def test_predictions_have_the_decimal_mark_of_their_file(table):
    table.to_csv("commas.csv", index=False, sep=";", decimal=",")
    run("fit train.csv --target kind --save model.json")
    run("predict model.json commas.csv --out out.csv")
    written = pd.read_csv("out.csv", sep=";", decimal=",")
    close(written["decision"], mg.load("model.json").decision_function(table.drop(columns="kind")))


def test_a_model_from_python_with_its_own_types(table, capsys):
    X = pd.DataFrame({0: table["a"], 1: pd.cut(table["b"], [-9, 0, 9]), 2: pd.Categorical(np.arange(30) % 3)})
    y = pd.cut(table["a"] + table["b"], [-9, 0.5, 9])
    mg.save(fitted := mg.SupportVectorClassifier().fit(X, y), "model.json")
    X.assign(y=y).to_csv("typed.csv", index=False)
    run("predict model.json typed.csv --target y --out out.csv")
    close(pd.read_csv("out.csv")["decision"], fitted.decision_function(X))
    assert f"({(fitted.predict(X) != y).sum()} of 30 rows)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict model.json short.csv", "no column 'b', which the fit needs. The columns are 'a', 'shade'"),
        ("predict model.json green.csv", "'green' at line 2"),
        ("predict model.json pairs.libsvm", "numbers its columns"),
        ("predict model.json new.csv --target kind", "no column 'kind'"),
        ("predict new.csv model.json", "no saved model"),
        ("predict absent.json new.csv", "No such file"),
        ("predict model.json new.csv --out model.json", "would replace"),
        ("predict model.json new.csv --out out.xlsx", "--out writes CSV"),
        ("fit train.csv --target kind --save train.csv", "would replace"),
        ("fit train.csv --target kind --save absent/model.json", "no folder"),
        ("tune train.csv --task one-class --save other.json", "use margins fit"),
        ("tune train.csv --target kind --scoring auc", "Try 'roc_auc'"),
    ],
)
def test_what_is_refused(table, command, cause, capsys):
    shutil.copy(ROOT / "tests/inputs/pairs.libsvm", ".")
    table.drop(columns="b").to_csv("short.csv", index=False)
    table.replace("red", "green").to_csv("green.csv", index=False)
    run("fit train.csv --target kind --save model.json")
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err


def test_compare_gives_the_fit_first_and_on_a_large_table_no_unasked_extras(table, capsys):
    X, y = blobs(0, n=501, p=1, shift=3)
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv("large.csv", index=False)
    run("compare large.csv --target y --kernel radial")
    out = capsys.readouterr().out
    assert "1. The fit" in out and "--full" in out and "Cross-validated error" in out
    assert "must lie in" not in out and "kernel_dual   " not in out


@pytest.mark.slow
def test_compare_gives_the_extras_when_asked(table, capsys):
    X, y = blobs(0, n=501, p=1, shift=3)
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv("large.csv", index=False)
    run("compare large.csv --target y --degree 2 --full")
    out = capsys.readouterr().out
    assert "must lie in" in out and "solved three ways" in out and "--full" not in out


@pytest.mark.slow
def test_a_wheel_fits_and_predicts_outside_the_checkout(table, tmp_path):
    source, site, pip = tmp_path / "source", tmp_path / "site", [sys.executable, "-m", "pip", "--quiet"]
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "tests", "__pycache__"))
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl")], check=True)
    # -S leaves out the hook by which an editable install would supply any file that the wheel lacks.
    path = os.pathsep.join([str(site), *(folder for folder in sys.path if folder.endswith("site-packages"))])
    for command in ("fit train.csv --target kind --save model.json", "predict model.json new.csv --out out.csv"):
        python = [sys.executable, "-S", "-m", "margins", *command.split()]
        subprocess.run(python, env=os.environ | {"PYTHONPATH": path}, check=True)
    X = table.drop(columns="kind")
    fitted = mg.SupportVectorClassifier(scale=True).fit(X, table["kind"])
    close(pd.read_csv("out.csv")["decision"], fitted.decision_function(X))
