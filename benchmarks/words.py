"""Invented documents with the shape of real ones: 80 words each, drawn by Zipf's law, tilted by the class."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

WORDS = 80


def documents(n, p, seed=0):
    """A sparse matrix of tf-idf weights, and labels ±1."""
    rng = np.random.default_rng(seed)
    y, tilt = np.where(rng.random(n) < 0.5, 1, -1), np.exp(0.35 * rng.normal(size=p))
    words = np.empty((n, WORDS), int)
    for sign in (1, -1):
        chance = tilt**sign / np.arange(1, p + 1) ** 1.05
        words[y == sign] = rng.choice(p, ((y == sign).sum(), WORDS), p=chance / chance.sum())
    counts = sparse.csr_matrix((np.ones(n * WORDS), (np.repeat(np.arange(n), WORDS), words.ravel())), shape=(n, p))
    return TfidfTransformer().fit_transform(counts), y
