"""A stated problem as a linear or quadratic program whose coefficients are fractions.

    minimise q(x)   subject to   rᵢ(x) ≤ 0, or rᵢ(x) = 0

q is a polynomial of degree 2 at most, and each row rᵢ is affine. Squares are multiplied out. A piecewise-linear term
is put in epigraph form: max(a, b) becomes a new unknown t, with the rows a − t ≤ 0 and b − t ≤ 0. The problem is
convex by cvxpy's rules, so nothing is gained if t rises above the maximum.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.rational import Polynomial, Polynomials, as_polynomials, exact_entries, unknowns
from margins.convex.analysis.slack import EQUALITIES, INEQUALITIES, Values
from margins.convex.arrays import Array, Indices
from margins.convex.internals import HuberAtom, QuadForm
from margins.convex.notation import term_text
from margins.convex.statement import Statement, sense
from margins.convex.trees import Node, attribute_constraints, declared_attributes, is_euclidean_norm, is_square
from margins.errors import LimitError, ModelError

MOST_ROWS = 400  # unknowns and rows together. Fractions lengthen with each pivot, and more would take minutes.
_LINEAR_ATTRIBUTES = {"nonneg", "nonpos", "pos", "neg", "bounds"}


class RationalProgram:
    """Minimise `objective`, with each of the `rows` ≤ 0, or = 0 if its number is in `equalities`.

    `guess` holds the solver's value of every unknown. `variables` gives, by id, the numbers of the unknowns that are a
    stated variable's entries. `constraints` gives, by name, the numbers of a stated constraint's rows.
    """

    def __init__(self, f: Statement, point: Values) -> None:
        self._f = f
        self.rows: list[Polynomial] = []
        self.equalities: set[int] = set()
        self.guess: list[float] = []
        self.variables: dict[int, Indices] = {}
        self.constraints: dict[str, Indices] = {}

        _require_small(sum(each.size for each in (*f.problem.variables(), *f.constraints.values())))
        for x in f.problem.variables():
            self._add_variable(x, point[x.id])
        for key, constraint in f.constraints.items():
            if not isinstance(constraint, EQUALITIES | INEQUALITIES):
                raise _not_quadratic(f"the constraint {key!r} is a cone")
            excess = -constraint.expr if isinstance(constraint, cp.NonNeg) else constraint.expr
            self.constraints[key] = self._add_rows(self._read(excess), constraint)
            if isinstance(constraint, EQUALITIES):
                self.equalities.update(self.constraints[key].ravel().tolist())
        stated = self._read(f.objective.args[0]).item()
        self.objective: Polynomial = sense(f) * stated
        if self.objective.degree > 2:
            raise _not_quadratic(f"the objective has the degree {self.objective.degree}")

    def _add_variable(self, x: cp.Variable, value: Array) -> None:
        """A stated variable's unknowns, and a row for each of its own bounds."""
        if others := set(declared_attributes(x)) - _LINEAR_ATTRIBUTES:
            raise _not_quadratic(f"{x.name()} is declared {' and '.join(sorted(others))}")
        self.variables[x.id] = self._add_unknowns(value)
        for bound in attribute_constraints(x).values():
            self._add_rows(self._read(bound.expr), x)

    def _add_unknowns(self, guess: Array) -> Indices:
        first = len(self.guess)
        self.guess += np.ravel(guess).tolist()
        return np.arange(first, len(self.guess)).reshape(np.shape(guess))

    def _add_rows(self, rows: Polynomials, source: Node) -> Indices:
        if any(row.degree > 1 for row in rows.flat):
            raise _not_quadratic(f"{term_text(self._f, source)} is not linear or piecewise linear")
        first = len(self.rows)
        self.rows += rows.flat
        _require_small(len(self.rows) + len(self.guess))
        return np.arange(first, len(self.rows)).reshape(rows.shape)

    def _read(self, node: Node) -> Polynomials:
        if not all(
            np.isfinite(np.max(abs(each.value))) and each.is_real() for each in (*node.constants(), *node.parameters())
        ):
            raise ModelError("exact() needs finite real numbers, and this problem holds others.")
        try:
            return exact_entries(node, self._stand_in)
        except (TypeError, AttributeError):
            raise _not_quadratic(f"it cannot write {term_text(self._f, node)} in fractions") from None

    def _stand_in(self, node: Node) -> Any:
        """The polynomials for a variable, or for an atom that is quadratic or piecewise linear."""
        if isinstance(node, cp.Variable):
            return unknowns(self.variables[node.id])
        if is_square(node) and is_euclidean_norm(norm := node.args[0]):
            return np.sum(np.square(self._read(norm.args[0])), axis=norm.axis)
        if isinstance(node, cp.norm1):
            return np.sum(self._read(cp.abs(node.args[0])), axis=node.axis)
        if isinstance(node, cp.norm_inf):
            return self._read(cp.max(cp.abs(node.args[0]), axis=node.axis))

        z, *rest = arguments = [self._read(argument) for argument in node.args]
        if isinstance(node, cp.Power) and node.p.value in (1, 2):
            return z * z if node.p.value == 2 else z
        if isinstance(node, cp.quad_over_lin):
            return as_polynomials(np.sum(z * z, axis=node.axis)) / rest[0]
        if isinstance(node, QuadForm):
            return z.ravel() @ rest[0].reshape(z.size, -1) @ z.ravel()
        if isinstance(node, HuberAtom):  # the least of u² + 2M|z − u|, which is at u = z, clipped to ±M
            u = unknowns(self._add_unknowns(self._at_guess(z).clip(-node.M.value, node.M.value)))
            return u * u + 2 * self._read(node.M) * self._maximum([z - u, u - z], node)
        if isinstance(node, cp.abs):
            return self._maximum([z, -z], node)
        if isinstance(node, cp.max | cp.min):
            arguments = list(z.ravel() if node.axis is None else np.moveaxis(z, node.axis, 0))
        if isinstance(node, cp.max | cp.maximum):
            return self._maximum(arguments, node)
        if isinstance(node, cp.min | cp.minimum):
            return -self._maximum([-piece for piece in arguments], node)
        raise _not_quadratic(f"it cannot write {term_text(self._f, node)} in fractions")

    def _maximum(self, pieces: list[Any], source: Node) -> Polynomials:
        """The pieces' maximum, entry by entry: new unknowns that lie above each piece, unless all are constants."""
        stack = np.stack(np.broadcast_arrays(*map(as_polynomials, pieces)))
        largest = np.max(self._at_guess(stack), axis=0)
        if not any(each.degree for each in stack.flat):
            return as_polynomials(largest)
        above = unknowns(self._add_unknowns(largest))
        self._add_rows(stack - above, source)
        return above

    def _at_guess(self, polynomials: Polynomials) -> Array:
        """Their values at the solver's point. Those of constants stay exact."""
        return np.array([each.at(self.guess) for each in polynomials.flat]).reshape(polynomials.shape)


def _not_quadratic(finding: str) -> ModelError:
    return ModelError(f"exact() takes a linear or quadratic program, but {finding}.")


def _require_small(count: int) -> None:
    if count > MOST_ROWS:
        raise LimitError(
            f"exact() is for small problems, with at most {MOST_ROWS} variables and constraints together; "
            f"this one has at least {count:,}."
        )
