"""Which picture a handout draws. It is saved as a PDF, so the test watches the drawing."""

import pytest

import margins as mg


def test_a_regressor_of_two_values_has_no_boundary(tmp_path, monkeypatch):
    monkeypatch.setattr("margins.plots.boundaries.boundary", lambda *_, **__: pytest.fail("It drew a boundary."))
    X = [[3, 4], [2, 2], [4, 4], [1, 4], [2, 1], [4, 3], [4, 1]]
    mg.handout(mg.ConvexRegressor(mg.models.svr).fit(X, [3.0] * 4 + [-3.0] * 3), tmp_path / "a.tex")
    assert (tmp_path / "a-picture.pdf").exists()
