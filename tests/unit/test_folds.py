"""The folds that `tune` draws."""

import numpy as np
from support import blobs

from margins.studies.folds import make_folds


def test_drawn_folds_keep_groups_whole():
    (X, y), groups = blobs(0, 36), np.repeat(list("abcdefghijkl"), 3)
    folds = make_folds(4, X, y, 0, groups)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(36))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)
