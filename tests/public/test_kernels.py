import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from support import blobs, close

import margins as mg
from margins.kernels import (
    Bilinear,
    Constant,
    Gaussian,
    Kernel,
    KernelFunction,
    Linear,
    Polynomial,
    Radial,
    RankOne,
    check_kernel,
    feature_map,
)

A, B = blobs(0, 12)[0], blobs(1, 7)[0]
G, D = A @ B.T, np.diag([1.0, 0, 2])


def first_column(X):
    return X[:, 0]


RULES = [
    (Linear(), G),
    (Polynomial(), (1 + G) ** 2),
    (Polynomial(3, 0.5, 2), polynomial_kernel(A, B, 3, 0.5, 2)),
    (Radial(), rbf_kernel(A, B, 1 / 3)),
    (Gaussian(2), rbf_kernel(A, B, 1 / 8)),
    (Constant(3), 3 + 0 * G),
    (Bilinear(D), A @ D @ B.T),
    (RankOne(first_column), np.outer(A[:, 0], B[:, 0])),
    (1 + np.float64(2) * Linear() + Linear() * Linear() / 4, 1 + 2 * G + G**2 / 4),
    (Linear() ** 3, G**3),
    (Linear().series([1, 0, 2]), 1 + 2 * G**2),
    (Linear().exp(), np.exp(G)),
    (Linear().compose(np.sin), np.sin(A) @ np.sin(B).T),
    (Linear().on([0]) * Radial(1).on([1, 2]), np.outer(A[:, 0], B[:, 0]) * rbf_kernel(A[:, 1:], B[:, 1:], 1)),
    (Linear().normalized(), G / np.outer(np.linalg.norm(A, axis=1), np.linalg.norm(B, axis=1))),
]


@pytest.mark.parametrize(("kernel", "expected"), RULES, ids=[str(kernel) for kernel, _ in RULES])
def test_values_also_after_copying(kernel, expected):
    for copy in (kernel, clone(kernel), pickle.loads(pickle.dumps(kernel))):
        close(copy(A, B), expected)


def test_formulas():
    assert str(Polynomial()) == "(1 + x·x′)²"
    assert str((Linear() + 1) * Radial(2)) == "(x·x′ + 1)·exp(−2‖x − x′‖²)"


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: -2 * Linear(), "negative"),
        (lambda: -Linear(), "negative"),
        (lambda: Radial() - Linear(), "difference"),
        (lambda: Linear() + -1, "negative"),
        (lambda: Linear() ** 0.5, "whole"),
        (lambda: Linear() / Linear(), "divided"),
        (lambda: Linear().series([1, -1]), "Coefficient 1"),
        (lambda: Bilinear([[1, 2], [2, 1]]), "eigenvalue -1"),
        (lambda: Bilinear([[1, 1], [0, 1]]), "not symmetric"),
        (lambda: Polynomial(coef0=-1), "coef0"),
        (lambda: Radial().set_params(gamma=-1), "gamma"),
        (lambda: Linear().exp()(100 * A), "overflows"),
        (lambda: check_kernel(lambda a, b: np.dot(a, b), A), "two matrices"),
    ],
)
def test_broken_rules_are_refused(build, words):
    with pytest.raises(mg.KernelError, match=words):
        build()


def test_normalisation_is_0_at_a_point_without_features():
    close(Linear().normalized()([[0, 0], [3, 4]]), [[0, 0], [0, 1]])


def test_the_gaussian_from_the_algebra():
    inner = Linear() / 1.5**2
    close(inner.exp().normalized()(A, B), Gaussian(1.5)(A, B), 1e-12)
    partial_sums = [inner.series([1 / math.factorial(j) for j in range(n)]).normalized() for n in (4, 8, 16, 40)]
    errors = [np.abs(kernel(A, B) - Gaussian(1.5)(A, B)).max() for kernel in partial_sums]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 1e-12


@pytest.mark.parametrize("far", [1e3, 1e8])
def test_radial_keeps_its_digits_far_from_the_origin(far):
    X = np.array([[0], [1], [far], [far + 1]])
    close(Radial(1)(X)[[0, 2], [1, 3]], np.exp(-1), 1e-12)


def random_kernel(rng, depth):
    if depth == 0:
        return RULES[rng.integers(8)][0]
    k, other = random_kernel(rng, depth - 1), random_kernel(rng, depth - 1)
    unit = k.normalized()
    built = [
        k + other,
        k * other,
        2.5 * k,
        k**2,
        unit,
        unit.exp(),
        unit.series([1, 0, 3]),
        k.compose(np.tanh),
        k.on([2, 0, 0]),
    ]
    return built[rng.integers(len(built))]


@pytest.mark.parametrize("seed", range(40))
def test_random_compositions_are_kernels(seed):
    check = check_kernel(random_kernel(np.random.default_rng(seed), 3), A)
    assert check.ok and check.cauchy_schwarz and check.witness is None


def test_tanh_fails_with_a_true_witness():
    check = check_kernel(lambda a, b: np.tanh(a @ b.T), A)
    assert not check and check.symmetric
    assert check.witness @ np.tanh(A @ A.T) @ check.witness < -0.01


def test_hermitian_matrices():
    assert check_kernel(lambda a, b: np.exp(1j * (a[:, :1] - b[:, 0])), A).ok
    K = np.array([[1, 2j], [-2j, 1]])
    check = check_kernel("precomputed", K)
    assert check.symmetric and not check.cauchy_schwarz
    close(check.witness.conj() @ K @ check.witness, -1)
    assert not check_kernel("precomputed", [[1, 0.5j], [0.5j, 1]]).symmetric


def test_a_classifier_checks_a_subclass_even_inside_a_sum():
    class Sigmoid(Kernel):
        def gram(self, A, B):
            return np.tanh(A @ B.T)

    with pytest.raises(mg.KernelError) as caught:
        mg.SupportVectorMachine(Sigmoid() + Linear()).fit(*blobs(0))
    assert caught.value.eigenvalue < 0


def test_example_17_1():
    features = feature_map(Polynomial(2, coef0=0), [[2, 3]])([[2, 3]])
    assert list(features) == ["x1²", "x2²", "√2·x1·x2"]
    close(features, [[4, 9, 6 * 2**0.5]])


@pytest.mark.parametrize(
    "kernel", [Linear(), Polynomial(1), Polynomial(4, 0.3, 2), Polynomial(3, 2, 0), Radial()], ids=str
)
def test_feature_maps_reproduce_the_kernel(kernel):
    phi = feature_map(kernel, pd.DataFrame(A, columns=list("abc")))
    close(phi(A) @ phi(B).T, kernel(A, B))
    close(phi(pd.DataFrame(B, columns=list("abc"))[list("cba")]), phi(B))


def test_the_reproducing_property_and_the_vector_space():
    kernel, c, d = Radial(0.4), np.arange(12) - 5.0, np.ones(7)
    f, g = KernelFunction(kernel, A, c), KernelFunction(kernel, B, d)
    close([f.inner(KernelFunction(kernel, x)) for x in B], c @ rbf_kernel(A, B, 0.4))
    close((2 * f - g)(B), 2 * c @ rbf_kernel(A, B, 0.4) - d @ rbf_kernel(B, B, 0.4))
    close(f.norm() ** 2, c @ rbf_kernel(A, A, 0.4) @ c)
    with pytest.raises(mg.KernelError, match="different spaces"):
        f + KernelFunction(Radial(0.41), A, c)


@pytest.mark.parametrize("kernel", [None, Polynomial(2), Radial()], ids=str)
def test_a_fitted_function_has_norm_one_over_the_margin(heart, kernel):
    fit = mg.SupportVectorMachine(kernel, budget=60, scale=True).fit(*heart.train)
    close(fit.function_.norm() * fit.margin_, 1)
    close(fit.function_(fit.features(heart.test[0])) + fit.intercept_, fit.decision_function(heart.test[0]))


def test_two_flat_sequences_are_not_guessed_at():
    with pytest.raises(ValueError, match="two points or two columns"):
        Polynomial(2)([1, 2], [3, 4])
    close(Polynomial(2)([[1, 2]], [[3, 4]]), 144)


def test_check_kernel_takes_a_matrix_alone_and_explains_swapped_arguments():
    close(mg.check_kernel([[1, 2], [2, 1]]).eigenvalues, [-1, 3])
    with pytest.raises(ValueError, match="kernel first"):
        mg.check_kernel([[1], [2]], Radial())
