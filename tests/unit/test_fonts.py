"""Chinese words in pictures, with a font for them and without."""

import warnings

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import blobs

import margins as mg
from margins import plots
from margins.plots import fonts

X, y = blobs(0, 30, 2)
LINEAR = mg.SupportVectorClassifier()


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize("picture", ["boundary", "comparison", "gram"])
def test_chinese_words_draw_or_one_warning_says_what_to_install(picture, installed, monkeypatch):
    if not installed:
        monkeypatch.setattr(fonts, "_chinese_family", lambda: None)
    table, labels = pd.DataFrame(X, columns=["年龄", "价格 $"]), np.where(y > 0, "患病", "健康")
    draw = {
        "boundary": lambda: plots.boundary(LINEAR.fit(table, labels)),
        "comparison": lambda: plots.comparison(mg.compare(LINEAR, table, labels))[0],
        "gram": lambda: plots.gram(np.eye(30), y=labels),
    }
    settings = dict(plt.rcParams)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        draw[picture]().figure.draw_without_rendering()
    if matplotlib.__version_info__ < (3, 11) and fonts._chinese_family() is None:
        caught = [each for each in caught if "Glyph" not in str(each.message)]  # it has no placeholders to ask for
    assert ["fonts-noto-cjk" in str(each.message) for each in caught] == [True] * (fonts._chinese_family() is None)
    assert dict(plt.rcParams) == settings
