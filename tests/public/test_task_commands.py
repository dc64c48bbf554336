"""--task and --multiclass."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.svm import SVR, OneClassSVM

from margins import datasets
from margins.cli import main

X, y = datasets.toy("wave")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=y).to_csv("wave.csv", index=False)

    def run(command, status=0):
        assert main(command.split()) == status
        return "".join(capsys.readouterr())

    return run


def figure(out, label):
    return float(re.search(f"{label}: ([\\d.]+)", out)[1])


def test_a_catalogue_model_implies_its_task(run):
    out = run("compare wave.csv --target y --model svr --no-scale --test wave.csv --points points.csv")
    fitted = SVR(kernel="linear", tol=1e-9).fit(X, y).predict(X)
    assert figure(out, "Test mean squared error") == pytest.approx(np.mean((fitted - y) ** 2), rel=1e-4)
    assert np.allclose(pd.read_csv("points.csv", encoding="utf-8-sig")["fitted"], fitted, atol=1e-5)


def test_tuning_a_regression(run):
    X.assign(y=y, fold=(folds := np.arange(60) % 3)).to_csv("folds.csv", index=False)
    out = run("tune folds.csv --target y --task regression --folds fold --no-scale --gamma 0.5")
    options = {"cv": LeaveOneGroupOut(), "groups": folds, "scoring": "neg_mean_squared_error"}
    error = -cross_val_score(SVR(gamma=0.5, tol=1e-9), X, y, **options).mean()
    assert figure(out, "Least cross-validated mean squared error") == pytest.approx(error, rel=1e-4)


def test_one_class_is_radial_and_has_a_path_in_place_of_errors(run):
    f = OneClassSVM(gamma=0.5, nu=0.3, tol=1e-9).fit(both := np.c_[X, y]).decision_function(both)
    outside = np.count_nonzero(f < -1e-5)
    assert f"({outside} of 60 rows)" in run("compare wave.csv --task one-class --no-scale --set nu=0.3 --plot fit.png")
    out = run("tune wave.csv --task one-class --no-scale --set nu=0.3,0.6")
    table = pd.read_csv(io.StringIO(out.split("\n\n")[-1]), sep=r"\s+")
    assert "no error to cross-validate" in out and table["outside"][0] == outside


def test_several_classes_default_to_iris(run):
    assert "virginica against the rest" in run("compare --multiclass ovr")
    assert "virginica against the rest" in run("tune --multiclass ovr --cost 1 --folds 2")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("compare --model hinge --task regression", "is for --task classification"),
        ("compare --model svr --class-weight balanced", "needs classes"),
        ("compare --task one-class --multiclass ovr", "needs classes"),
        ("compare --model hinge --multiclass joint", "two classes at a time"),
        ("compare --model weston_watkins --multiclass ovo", "all classes at once"),
        ("tune --task one-class --folds 3", "Leave out --folds"),
        ("tune --task one-class --gamma 1 2", "Vary one parameter of the model"),
    ],
)
def test_flags_that_do_not_go_together(run, command, words):
    assert words in run(command, 2)
