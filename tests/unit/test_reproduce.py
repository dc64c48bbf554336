"""margins reproduce, against the values that the text prints."""

import pytest

from margins import datasets
from margins.cli import main
from margins.textbook import printed


@pytest.mark.slow
def test_reproduce(capsys):
    assert main(["reproduce"]) == 0
    out = capsys.readouterr().out
    assert "70 of 72" in out and "Known differences: 4. Errata: 4. Mismatches: 0." in out
    assert all(subject in out for study in printed.PRINTED.values() for subject in study)


def test_reproduce_fails_when_printed_values_are_altered(capsys, monkeypatch):
    monkeypatch.setitem(printed.PRINTED["iris"], "radial, tuned: training table", [[50, 0, 0], [0, 48, 2], [0, 0, 50]])
    monkeypatch.setitem(printed.PRINTED["iris"], "radial, γ 0.01, cost 1: support vectors", [19, 49, 40])
    tuning, read = datasets.packaged("printed_tuning.csv"), datasets.packaged
    tuning = tuning.query("study == 'iris_radial' and cost == 10 and gamma == 0.1")  # the best row alone, for speed
    tuning = tuning.assign(dispersion=tuning["dispersion"] + 1e-6)
    monkeypatch.setattr(datasets, "packaged", lambda file: tuning if "tuning" in file else read(file))
    assert main(["reproduce", "iris"]) == 1
    assert "Mismatches: 3." in capsys.readouterr().out


def test_reproduce_checks_what_it_expects_of_a_known_difference(capsys, monkeypatch):
    subject = "cost 0.1: the other rows, from 1"
    wrong = printed.Departure("erratum", [6, 8, 11, 19], [6, 8], "")
    monkeypatch.setitem(printed.DEPARTURES, ("islr", subject), wrong)
    assert main(["reproduce", "islr"]) == 1
