"""Results as a notebook shows them."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from support import blobs

import margins as mg

MARKUP = "<b>a & b</b> $x$"


def shown(result):
    return ElementTree.fromstring(result._repr_html_())


def cells(page):
    return [[cell.text or "" for cell in row] for row in page.iter("tr")]


def test_a_summary_has_the_rows_that_it_prints_and_labels_stay_text():
    X, y = blobs(0)
    summary = mg.SupportVectorClassifier(cost=2).fit(X, np.where(y > 0, MARKUP, "plain")).summary()
    page = shown(summary)
    assert [f"  {label:<17}{value}" for label, value in cells(page)] == summary.splitlines()[1:]
    assert ["classes", f"2: {MARKUP}, plain"] in cells(page)
    assert not list(page.iter("b")) and "mathjax_ignore" in page.get("class")
    assert pickle.loads(pickle.dumps(summary))._repr_html_() == summary._repr_html_()


def test_a_certificate_lists_a_constraint_under_its_own_name():
    f = mg.formulations.canonical_primal(*blobs(0), cost=1)
    page = shown(mg.solve(f.subject_to(**{MARKUP: f.variables["w"] >= 0})).certificate)
    assert page.find("p/strong").text.startswith("Certified")
    assert any(MARKUP in label for label, _ in cells(page)) and not list(page.iter("b"))


def test_a_tuning_table_marks_its_best_rows_and_keeps_its_notes(heart):
    clf = mg.SupportVectorClassifier(scale=True)
    page = shown(mg.tune(clf, *heart.train, folds=heart.folds, cost=[0.01, 0.1, 1]))
    header, *rows = cells(page)
    assert header == ["cost", "error", "dispersion"]
    assert [float(row[0]) for row in rows] == pytest.approx([0.01, 0.1, 1])
    assert ["bold" in row[0].get("style") for row in page.find("table/tbody")] == [True, True, False]

    page = shown(mg.tune(clf, *heart.train, folds=2, budget=[1, 100]))
    assert page.findall("p")[-1].text.startswith("budget=1: Fold")
