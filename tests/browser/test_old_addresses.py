"""Addresses that the playground of release 0.2 wrote. Add to this file; take nothing out.

The points (0, 0), (1, 0), (3, 0) and (7, 0) have the hard margin 1, and M = 4.5 at budget 2.
"""

import numpy as np
import pytest
from playwright.sync_api import expect
from pytest import approx
from sklearn.svm import SVC

import margins as mg

FOUR = "points=0_0_-1*1_0_-1*3_0_1*7_0_1"


def margin_by_libsvm(sample, **settings):
    fit = SVC(tol=1e-9, **settings).fit(*(part.to_numpy() for part in mg.datasets.toy(sample).train))
    a, f = fit.dual_coef_[0], fit.decision_function(fit.support_vectors_)
    return 1 / np.sqrt(a @ f)


@pytest.mark.parametrize(
    ("address", "margin"),
    [
        ("", margin_by_libsvm("overlapping", kernel="linear")),
        ("sample=islr&model=hinge&set.cost=0.1", margin_by_libsvm("islr", kernel="linear", C=0.1)),
        ("sample=curved&model=kernel_dual&kernel=radial&gamma=0.7", margin_by_libsvm("curved", gamma=0.7)),
        (
            "sample=xor&model=kernel_dual&kernel=polynomial&degree=3",
            margin_by_libsvm("xor", kernel="poly", gamma=1, coef0=1),
        ),
        (f"model=soft_margin&setting=budget&set.budget=2&{FOUR}", 4.5),
        (f"model=hard_margin&scale=true&{FOUR}", 1 / np.std([0, 1, 3, 7], ddof=1)),
        (f"language=zh&controls=false&alpha=false&slack=false&hulls=true&{FOUR}", 1),
    ],
)
def test_an_address_opens_the_same_fit(open_page, address, margin):
    playground = open_page(address=address)
    assert playground.figure("margin") == approx(margin, rel=1e-3)
    expect(playground.banner).to_have_text("")
