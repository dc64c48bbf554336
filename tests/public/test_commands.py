"""margins compare on Heart."""

import re

import pandas as pd
import pytest

from margins.cli import main


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("", ["convex hulls", "[49.587944, 130)", "1.288632", "kernel_dual", "quadratic", "radial", "test error"]),
        ("--budget 100", ["4.069452"]),
        ("--cost 0.1", ["0.908783", "(24/149)"]),
        ("--kernel radial --gamma 0.001 --cost 100", ["radial classifier", "(23/149)"]),
        ("--kernel polynomial --degree 3 --budget 20", ["polynomial classifier", "no answer: its budgets"]),
    ],
)
def test_compare_on_heart(capsys, arguments, shown):
    assert main(["compare", *arguments.split()]) == 0
    out = capsys.readouterr().out
    assert [words for words in shown if words not in out] == []
    assert float(re.search(r"decision values: (\S+)", out)[1]) < 1e-6


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--budget 10", "[49.587944, 130)"),
        ("--budget 130", "too large"),
        ("--budget 0", "No hyperplane separates"),
        ("--budget nan", "must be a number"),
        ("--cost -1", "above 0"),
        ("--kernel linear --gamma 1", "--gamma"),
        ("--gamma 0", "above 0"),
        ("--target AHD", "no FILE"),
        ("--plot fit.bmp", ".png"),
    ],
)
def test_an_impossible_value_gets_one_message(capsys, arguments, words):
    assert main(["compare", *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and words in err


def test_compare_writes_points_and_a_plot(tmp_path):
    assert main(["compare", "--points", str(tmp_path / "p.csv"), "--plot", str(tmp_path / "p.png")]) == 0
    assert (pd.read_csv(tmp_path / "p.csv")["position"] != "outside").sum() == 43 + 41
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
