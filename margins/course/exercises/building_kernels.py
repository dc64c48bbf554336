"""Tutorial 7: building kernels, and the space of their functions."""

import cvxpy as cp
import numpy as np
from scipy.linalg import cholesky

from margins import models
from margins.convex.arrays import Array
from margins.course.answers import as_moderate
from margins.course.exercises.costs import mark_cost
from margins.course.exercises.samples import clouds, toy
from margins.course.marking import Function, mark_model, mark_number
from margins.estimators import SupportVectorMachine
from margins.formulations import kernel_dual
from margins.kernels import Gaussian, KernelFunction, Polynomial
from margins.marking.marks import RIGHT, Mark, wrong


def witness_against_distance(answer: object) -> Mark:
    points = np.array([0, 1, 3])
    c = as_moderate(answer, points.shape)
    if c @ np.abs(points[:, None] - points) @ c < 0:
        return RIGHT
    if c.min() >= 0 or c.max() <= 0:
        return wrong("No distance is negative, so coefficients of one sign cannot make the sum negative.")
    return wrong("The sum is not negative. Write out the 3 × 3 matrix, and notice its diagonal.")


def norm_of_a_function(answer: object) -> Mark:
    kernel, points, c = Polynomial(2), [[1], [2]], np.array([3, -1])
    norm, K = KernelFunction(kernel, points, c).norm(), kernel(points)
    mistakes = {
        "That is ⟨g, g⟩, the square of the norm.": norm**2,
        "That is the length of the coefficients. The functions K(x, ·) are not orthonormal.": np.linalg.norm(c),
        "K(1, ·) and K(2, ·) are not at right angles, so there is a cross term.": np.sqrt(c**2 @ np.diag(K)),
        "The cross term comes twice.": np.sqrt(c @ np.triu(K) @ c),
    }
    return mark_number(answer, norm, hint="Multiply out ⟨g, g⟩, with ⟨K(x, ·), K(z, ·)⟩ = K(x, z).", mistakes=mistakes)


def cost_for_a_larger_kernel(answer: object) -> Mark:
    kernel, cost, factor = Gaussian(1), 0.2, 4
    hint = "For f to stay the same, what must happen to each α, and so to the bound on α?"
    mistakes = {
        f"The same budget would give the same f, but the same cost does not. {hint}": cost,
        f"That is the wrong way. {hint}": cost * factor,
        f"The features double, but the objective has the square of w. {hint}": cost / factor**0.5,
    }
    larger, target = SupportVectorMachine(factor * kernel), SupportVectorMachine(kernel, cost=cost)
    return mark_cost(answer, larger, target, toy("curved"), hint, mistakes)


def primal_with_a_kernel(answer: object) -> Mark:
    def on_features(K: Array, y: Array, cost: float) -> object:
        return models.hinge(cholesky(K, lower=True), y, cost)

    def without_intercept(K: Array, y: Array, cost: float) -> cp.Problem:
        f = models.hinge(cholesky(K, lower=True), y, cost)
        return cp.Problem(f.objective, [f.variables["b"] == 0])

    mistakes: dict[str, Function] = {
        "‖g‖² is not the sum of the squared coefficients. Multiply out ⟨g, g⟩.": models.hinge,
        "‖g‖² is not the sum of the squares of g(xᵢ). Multiply out ⟨g, g⟩.": lambda K, y, cost: models.hinge(
            np.eye(len(K)), y, cost
        ),
        "The intercept b is missing.": without_intercept,
        "That is the dual. State the primal, which minimises.": lambda K, y, cost: kernel_dual(K, y, cost=cost),
    }
    samples = ((clouds(12, 2, apart=1), 1, 0.5), (clouds(12, 2, apart=1), -1, 0.6), (clouds(15, 3, apart=1), 1, 3.0))
    trials = [(Gaussian(1)(X), sign * y, cost) for (X, y), sign, cost in samples]  # so that b has both signs
    hint = "Write the values g(xᵢ), and ‖g‖², with the matrix K. cp.quad_form may help."
    return mark_model(answer, on_features, trials, hint=hint, mistakes=mistakes)


EXERCISES = (witness_against_distance, norm_of_a_function, cost_for_a_larger_kernel, primal_with_a_kernel)
