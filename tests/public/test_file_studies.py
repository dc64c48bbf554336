"""A whole study from the command line: test files, class weights and tuning."""

import argparse
import ast
import io
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.svm import SVC
from support import ROOT, close

from margins.cli import main

INPUTS = ROOT / "tests/inputs"
CLEAN = pd.read_csv(INPUTS / "clean.csv")
X, y = CLEAN[["length", "width"]], CLEAN["kind"]
SCALED = (X - X.mean()) / X.std()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CLEAN.to_csv("clean.csv", index=False)

    def run(command, status=0):
        assert main(command.split()) == status
        return "".join(capsys.readouterr())

    return run


def tuning_table(out):
    return pd.read_csv(io.StringIO(re.search(r"(?m)^.*error +dispersion\n(.+\n)+", out)[0]), sep=r"\s+")


def test_test_rows_get_the_training_levels_and_scaling(run):
    soil = np.resize(["1", "x", "2", "y", "z", "y"], 24)
    CLEAN.assign(soil=soil).to_csv("train.csv", index=False)
    test = CLEAN.assign(length=X["length"] + 0.6, soil=1, note="new")
    test[test.columns[::-1]].to_excel("test.xlsx", index=False)
    levels = pd.get_dummies(soil)
    peer = SVC(kernel="linear", tol=1e-9).fit(np.c_[SCALED, levels], y)
    shifted = np.c_[SCALED + [0.6 / X["length"].std(), 0], np.tile(levels.columns == "1", (24, 1))]
    out = run("compare train.csv --target kind --test test.xlsx")
    assert f"({np.sum(peer.predict(shifted) != y)} of 24 rows)" in out and "columns 'note'" in out


def test_test_rows_on_another_sheet(run):
    with pd.ExcelWriter("both.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="train", index=False)
        CLEAN[:1].to_excel(book, sheet_name="test", index=False)
    assert "(0 of 1 rows)" in run("tune both.xlsx --target kind --cost 1 --folds 2 --sheet train --test-sheet test")
    assert "--test-sheet" in run("compare clean.csv --target kind --test both.xlsx", 2)


def test_a_libsvm_test_file_may_have_fewer_or_more_indices(run, tmp_path):
    (tmp_path / "narrow.svm").write_text("-1 1:0.1\n")
    (tmp_path / "wide.svm").write_text("+1 1:9 2:9 3:1\n")
    (tmp_path / "train.svm").write_text((INPUTS / "pairs.libsvm").read_text())
    assert "(0 of 1 rows)" in run("tune train.svm --cost 1 --folds 2 --test narrow.svm")
    assert "columns '3'" in run("tune train.svm --cost 1 --folds 2 --test wide.svm")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("length,soil,kind\n5,sand,1", "no column 'width'"),
        ("length,width,soil,kind\n5,3,peat,1", "'peat' at line 2, but the training file has only 'clay', 'sand'"),
        ("length,width,soil,kind\n5,3,sand,1\n5,3,sand,yes", "'yes' at line 3"),
        ("length,width,soil,kind\n5,wide,sand,1", "line 2 has 'wide'"),
    ],
)
def test_a_test_file_that_is_unlike_the_training_file(run, tmp_path, text, words):
    CLEAN.assign(soil=["clay", "sand"] * 12).to_csv("train.csv", index=False)
    (tmp_path / "test.csv").write_text(text)
    out = run("compare train.csv --target kind --test test.csv", 2)
    assert "In the test file" in out and words in out


@pytest.mark.parametrize("weights", ["-1=3 1=0.5", "+1=0.5,-1=3"])
def test_class_weights(run, weights):
    peer = SVC(kernel="linear", class_weight={-1: 3, 1: 0.5}, tol=1e-9).fit(SCALED, y)
    out = run(f"compare clean.csv --target kind --class-weight {weights}")
    close(float(re.search(r"margin M +(\S+)", out)[1]), 1 / np.linalg.norm(peer.coef_), 1e-5)


@pytest.mark.filterwarnings("default::margins.NoMarginWarning")
def test_one_flat_pair(run, tmp_path):
    (tmp_path / "flat.csv").write_text((INPUTS / "one_flat_pair.csv").read_text())
    out = run("compare flat.csv --target kind")
    assert "a against c\n" in out and "b against c\n" in out and out.count("warning:") == 1
    assert "--class-weight balanced" in out and "class_weight" not in out


def test_points_open_in_excel(run, tmp_path):
    CLEAN.assign(kind=y.map({1: "thé", -1: "café"})).to_csv("fr.csv", sep=";", decimal=",", index=False)
    run("compare fr.csv --target kind --decimal , --points out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfrow;label;")
    points = pd.read_csv("out.csv", sep=";", decimal=",")
    assert set(points["label"]) == {"thé", "café"} and points["distance"].dtype == float


def test_tune_prints_the_texts_table_and_plots_it(run, tmp_path):
    out = run("tune --cost 0.1 1 --gamma 0.1 0.01 --plot errors.svg")
    printed = pd.read_csv(ROOT / "data/printed_tuning.csv").query("study == 'heart_radial'")
    expected = printed.query("cost in (0.1, 1) and gamma in (0.1, 0.01)").drop(columns="study")
    close(tuning_table(out), expected, 1e-6)
    assert "<svg" in (tmp_path / "errors.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("flags", ["--folds site --cost 0.1 1", "--groups site --model hinge --set cost=0.1,1"])
def test_tune_with_a_column_of_folds_or_groups(run, flags):
    site = np.arange(24) % 3
    CLEAN.assign(site=site).to_csv("sites.csv", index=False)
    scores = [cross_val_score(SVC(kernel="linear", C=C), X, y, groups=site, cv=LeaveOneGroupOut()) for C in (0.1, 1)]
    out = run(f"tune sites.csv --target kind --no-scale {flags}")
    assert "2 columns" in out
    close(tuning_table(out)["error"], 1 - np.mean(scores, axis=1), 1e-6)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--class-weight 2=1", "the classes are -1, 1"),
        ("--class-weight 1=-2", "as in -1=2"),
        ("--class-weight 1=2 1=3", "twice"),
        ("--folds 99", "from 2 to 24"),
        ("--folds site", "no column 'site'"),
        ("--model nu_svm", "--set NAME=1,2,3"),
        ("--plot errors.bmp", ".png"),
    ],
)
def test_flags_that_cannot_be_used(run, flags, words):
    assert words in run(f"tune clean.csv --target kind {flags}", 2)


def test_every_flag_that_a_message_names_exists(monkeypatch):
    flags, add = {"--no-header"}, argparse._ActionsContainer.add_argument

    def recording(self, *names, **options):
        flags.update(names)
        return add(self, *names, **options)

    monkeypatch.setattr(argparse._ActionsContainer, "add_argument", recording)
    with pytest.raises(SystemExit):
        main(["--version"])
    sources = [file for part in ("cli", "inputs", "studies") for file in (ROOT / "margins" / part).glob("*.py")]
    nodes = (node for file in sources for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
    text = " ".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert set(re.findall(r"--[a-z][a-z-]+", text)) <= flags


def test_each_file_has_its_own_lines_to_skip(run, tmp_path):
    rows = CLEAN.to_csv(index=False, header=False)
    (tmp_path / "plain.data").write_text(rows)
    (tmp_path / "titled.data").write_text(f"|Shell survey\n{rows}")
    assert "of 24 rows)" in run("compare titled.data --no-header --target 3 --skip 1 --test plain.data")
    command = "compare plain.data --no-header --target 3 --test titled.data"
    assert "add --test-skip 1." in run(command, 2)
    assert "of 24 rows)" in run(f"{command} --test-skip 1")
    assert "applies to test rows" in run("compare clean.csv --target kind --test-skip 1", 2)


def test_test_labels_are_written_as_the_training_ones(run):
    CLEAN.astype(float).to_csv("test.csv", index=False)
    assert ".0" not in run("compare clean.csv --target kind --test test.csv").partition("of the test rows")[2]


def test_the_target_gives_no_folds(run):
    assert "'kind' is the target" in run("tune clean.csv --target kind --folds kind", 2)


def test_class_weights_move_the_high_end_of_the_budgets(run):
    out = " ".join(run("compare clean.csv --target kind --class-weight {}=2 {}=3".format(*y.unique())).split())
    high = 2 * min(2 * sum(y == y.unique()[0]), 3 * sum(y == y.unique()[1]))
    assert f", {high})" in out and "twice the total weight of the lighter class" in out
