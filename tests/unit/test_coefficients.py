"""The table of coefficients holds what cvxpy's expressions do."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from support import close

import margins as mg
from margins.convex.coefficients import CoefficientTable, same_problem

rng = np.random.default_rng(0)
A, B, a = rng.normal(size=(4, 3)), rng.normal(size=(2, 5)), rng.normal(size=3)
x, M, s = cp.Variable(3), cp.Variable((3, 2)), cp.Variable()
EXPRESSIONS = [
    A @ x + s, x @ A.T - 2, A @ M @ B, M.T @ a, a @ M,
    sp.csr_array(A) @ (x + 1), M.T @ sp.csr_array(A.T), A @ (A.T @ (A @ x)),
    cp.multiply(A, x), cp.multiply(a[:, None], M) / 3, x / a, (A @ x)[[2, 0, 2]], (A @ M)[1:, ::-1], x[a > 0],
    M + x[:, None],
    cp.sum(A @ M, axis=0), cp.sum(A @ M, axis=1, keepdims=True), cp.mean(A @ x + s), cp.vec(M, order="F"),
    cp.reshape(A @ M, (2, 4), order="C"), cp.hstack([A @ x, s, a]), cp.vstack([x, a, A[:3] @ x]), cp.diag(x),
    cp.diag(A[:2] @ M),
    cp.concatenate([M, A[:3]], axis=1), cp.hstack([A[i] @ x for i in range(4)]), cp.bmat([[M, M], [M, -M]]),
    cp.cumsum(x),
    2 * cp.pos(A @ x) - cp.norm1(M) + cp.Parameter(value=3.0) * s, cp.trace(A[:2] @ M), cp.outer(x, a),
]  # fmt: skip


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=range(len(EXPRESSIONS)))
def test_an_entry_has_its_expressions_value(expression):
    table = CoefficientTable(mg.Formulation("any", cp.Minimize(s), {"it": cp.NonNeg(expression)}))
    for variable in (x, M, s):
        variable.value = rng.normal(size=variable.shape)
    point = table.point({variable.id: variable.value for variable in (x, M, s)})
    (part,) = (part for part in table.parts if part.key == "it")
    expected = expression.value.toarray() if sp.issparse(expression.value) else expression.value
    for affine in (table.affine, table.affine.flattened()):
        close(affine.at(point)[part.entries], np.ravel(expected), 1e-12)


@pytest.mark.parametrize(
    "other",
    [
        lambda x: cp.huber(A @ x - 1, 3),
        lambda x: cp.huber(A @ x - 1 - 1e-9, 2),
        lambda x: cp.huber((A + 1e-9 * np.eye(4, 3)) @ x - 1, 2),
        lambda x: cp.square(A @ x - 1),
    ],
)
def test_two_problems_are_the_same_only_in_every_number(other):
    def stated(loss):
        return mg.Formulation("any", cp.Minimize(cp.sum(loss(cp.Variable(3)))))

    first = stated(lambda x: cp.huber(A @ x - 1, 2))
    assert same_problem(first, stated(lambda x: cp.huber(-1 + x @ A.T, 2))) and not same_problem(first, stated(other))


@pytest.mark.parametrize("shape", [(1,), (1, 1)])
def test_an_objective_of_one_entry_is_read_like_a_scalar(shape):
    shaped = cp.reshape(a @ x, shape, order="C") + 2
    table = CoefficientTable(mg.Formulation("any", cp.Maximize(shaped)))
    close(table.affine.at(np.array([1.0, 0, 0])), [-a[0] - 2], 1e-15)


def test_an_atoms_numbers_take_the_atoms_shape():
    """cvxpy gives the (3, 1) of upper_tri a value of shape (3,), which a column would broadcast to 3 × 3."""
    S, T, c = cp.Variable((3, 3)), np.arange(9.0).reshape(3, 3), np.array([[1.0], [2], [3]])
    numbers = cp.sum(cp.multiply(c, cp.upper_tri(cp.Constant(T))))
    table = CoefficientTable(mg.Formulation("any", cp.Minimize(cp.sum(cp.multiply(c, cp.upper_tri(S))) + numbers)))
    expected = 1 * T[0, 1] + 2 * T[0, 2] + 3 * T[1, 2]
    assert table.affine.constant[0] == expected
    assert table.affine.at(T.ravel())[0] == 2 * expected


@pytest.mark.parametrize("scores", [lambda A: cp.multiply(np.arange(4.0), A @ x + s), lambda A: A @ M])
def test_the_table_takes_no_copy_of_a_matrix(scores):
    matrix = cp.Constant(A)
    table = CoefficientTable(mg.Formulation("any", cp.Minimize(s), {"it": scores(matrix) >= 1}))
    assert table.affine.blocks
    assert all(np.shares_memory(block.matrix, matrix.value) for block in table.affine.blocks)


def test_an_expression_that_cannot_be_read_has_a_column_but_no_value():
    stated = mg.Formulation("any", cp.Minimize(s + cp.transforms.indicator([s >= 1])))
    table = CoefficientTable(stated)
    assert np.array_equal(table.point({s.id: 2.0}), [2, np.nan], equal_nan=True)
    assert not same_problem(stated, stated)
