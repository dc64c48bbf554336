"""Tutorial 1: hyperplanes and the maximal margin."""

from functools import partial

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.course.answers import as_moderate
from margins.course.exercises.samples import clouds, mirrored, toy
from margins.course.marking import Function, mark_model, mark_number
from margins.errors import NotSeparableError
from margins.estimators import MaximalMarginClassifier
from margins.formulations import canonical_primal, hard_margin
from margins.hyperplane import Hyperplane
from margins.marking.marks import RIGHT, Mark, wrong


def signed_distance(answer: object) -> Mark:
    plane = Hyperplane(2, [-3, 4])
    distance, length = plane.signed_distance([[3, -4]])[0], np.linalg.norm(plane.beta)
    mistakes = {
        "The distance has a sign. Is the point on the side to which β points?": -distance,
        "That is β₀ + β·x, which is a distance only if ‖β‖ = 1.": distance * length,
        "You divided by ‖β‖², not by ‖β‖.": distance / length,
        "The intercept β₀ is no part of ‖β‖.": distance * length / np.hypot(plane.beta0, length),
    }
    return mark_number(answer, distance, hint="Begin with β₀ + β·x at the point.", mistakes=mistakes)


def margin_of_three_points(answer: object) -> Mark:
    X, y = np.array([[0, 0], [4, 0], [0, 3]]), np.array([-1, 1, 1])
    M = MaximalMarginClassifier().fit(X, y).margin_
    mistakes = {
        "That is the width from edge to edge. M runs from the line to one edge.": 2 * M,
        "That line suits the nearest two points, but leaves the third too close.": np.linalg.norm(X[2] - X[0]) / 2,
    }
    hint = "Draw it. One edge passes through both points of class +1; how far away is the other edge?"
    return mark_number(answer, M, hint=hint, mistakes=mistakes)


def point_that_narrows_the_margin(answer: object) -> Mark:
    point, (X, y) = as_moderate(answer, (2,)), toy("separable")
    if MaximalMarginClassifier().fit(X, y).decision_function([point])[0] >= 1:
        return wrong("That point is on or beyond its own edge, so the line does not move at all.")
    try:
        M = MaximalMarginClassifier().fit(np.vstack([X, point]), np.append(y, 1)).margin_
    except NotSeparableError:
        return wrong("With that point, no line separates the classes.")
    return RIGHT if M < 0.1 else wrong("The margin narrows, but not enough. Go nearer to the other class.")


def shortest_w(answer: object) -> Mark:
    def through_origin(X: Array, y: Array) -> object:
        f = canonical_primal(X, y, budget=0)
        return f.subject_to(f.variables["b"] == 0)

    return mark_model(
        answer,
        partial(canonical_primal, budget=0),
        _separable_samples(),
        hint="Divide each constraint of the maximal margin problem by M. What is left on its right-hand side?",
        mistakes={
            "Your line has to pass through the origin. It needs an intercept.": through_origin,
            "That is the problem in M and β. This one has only w and b.": hard_margin,
        },
    )


def margin_against_squares(answer: object) -> Mark:
    def widest(X: Array, y: Array, norm: float) -> cp.Problem:
        f = hard_margin(X, y)
        return cp.Problem(f.objective, [f.constraints["margin"], cp.norm(f.variables["beta"], norm) <= 1])

    hint = "How much can β·x fall, at worst, when each coordinate of x moves by up to M?"
    mistakes: dict[str, Function] = {
        f"That keeps a disc about each point clear of the line, and we need a square. {hint}": hard_margin,
        f"The square is a ball of the ∞-norm, but that is a bound on x, not on β. {hint}": partial(widest, norm=np.inf),
    }
    return mark_model(answer, partial(widest, norm=1), _separable_samples(), hint=hint, mistakes=mistakes)


def _separable_samples() -> list[tuple[Array, Array]]:
    """The last has so narrow a margin that a soft one would cross it, even at a high cost."""
    X, y = clouds(15, 3, apart=5)
    return [toy("separable"), (X, y), mirrored(X / 300, y)]


EXERCISES = (
    signed_distance,
    margin_of_three_points,
    point_that_narrows_the_margin,
    shortest_w,
    margin_against_squares,
)
