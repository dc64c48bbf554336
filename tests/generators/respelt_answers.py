"""The worked answers with signs flipped and in other spellings, each with the mark that it should get."""

from functools import partial

import cvxpy as cp
import numpy as np
from near_misses import PRIMALS, solutions

from margins.convex.trees import substitute

WITH_W = [*PRIMALS, "6.4", "11.2"]
MODELS = [*WITH_W, "3.4", "9.1", "9.2", "9.3", "11.3"]
EITHER_SIGN = ["4.2", "7.1"]  # features, and the coefficients of a quadratic form


def w_of(problem):
    """In every worked primal, w is the first variable that was made with more than one entry."""
    return min((x for x in problem.variables() if x.size > 1), key=lambda x: x.id)


def put(problem, replacements):
    objective, *constraints = (substitute(each, replacements) for each in (problem.objective, *problem.constraints))
    return cp.Problem(objective, constraints)


def times(problem, of_w, of_others):
    """Each variable is replaced by a multiple of a new one. A dual's α takes the place of w."""
    w = w_of(problem)
    return put(problem, {x.id: (of_w if x is w else of_others) * cp.Variable(x.shape) for x in problem.variables()})


def in_two_parts(problem):
    w = w_of(problem)
    v, u = cp.Variable(w.shape, nonneg=True), cp.Variable(w.shape, nonneg=True)
    return put(problem, {w.id: u - v})


def as_epigraph(problem):
    t, (value,) = cp.Variable(), problem.objective.args
    bound = value <= t if isinstance(problem.objective, cp.Minimize) else value >= t
    return cp.Problem(type(problem.objective)(t), [*problem.constraints, bound])


# Each change, and whether it turns w round.
CHANGES = {
    "w negated": (partial(times, of_w=-1, of_others=1), True),
    "all negated": (partial(times, of_w=-1, of_others=-1), True),
    "w negated, as an epigraph": (lambda problem: as_epigraph(times(problem, -1, 1)), True),
    "all but w negated": (partial(times, of_w=1, of_others=-1), False),
    "in other units": (partial(times, of_w=2, of_others=0.5), False),
    "w in two parts": (in_two_parts, False),
    "as an epigraph": (as_epigraph, False),
}


def respelt(exercise):
    """How each answer is changed, the answer, and its status. No function keeps the names of its parameters."""
    worked = solutions(int(exercise.split(".")[0]))[exercise]
    negative = "right" if exercise in EITHER_SIGN else "wrong"
    if exercise in MODELS:
        for how, (change, turns) in CHANGES.items():
            status = "wrong" if turns and exercise in WITH_W else "right"
            yield how, lambda *arguments, change=change: change(worked(*arguments)), status
    elif callable(worked):
        yield "as a list", lambda *arguments: np.asarray(worked(*arguments)).tolist(), "right"
        yield "negated", lambda *arguments: -np.asarray(worked(*arguments)), negative
    else:
        numbers = np.asarray(worked, dtype=float)
        yield "as a column", numbers.reshape(-1, 1), "right"
        yield "from a solver", numbers * (1 - 1e-10) + 1e-10, "right"
        yield "negated", -numbers, negative
