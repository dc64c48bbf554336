"""A linear or quadratic program with exact coefficients, read from the stated expressions in rational arithmetic.

cvxpy's own compilation multiplies floats, and would turn 3 × 0.1 into 0.30000000000000004.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from margins.convex.analysis.slack import EQUALITIES, INEQUALITIES
from margins.convex.internals import (
    AddExpression,
    AffAtom,
    BinaryOperator,
    Concatenate,
    Equality,
    Hstack,
    Inequality,
    QuadForm,
    Vstack,
    Wrap,
)
from margins.convex.notation import term_text
from margins.convex.statement import Statement, declared_bounds
from margins.convex.trees import Node, declared_attributes, is_euclidean_norm
from margins.errors import LimitError, ModelError

MOST_ROWS = 400  # variables and constraints together
Monomial = tuple[int, ...]  # the numbers of the variables that are multiplied


def as_typed(number: float) -> Fraction:
    """The decimal that was typed, or a short fraction such as 1/3 if that gives this very float."""
    decimal = Fraction(repr(number))
    short = decimal.limit_denominator(10_000)
    return short if float(short) == number and float(f"{number:.15g}") != number else decimal


class Polynomial:
    """Rational coefficients by monomial. NumPy's arithmetic, and so cvxpy's, works on arrays of these."""

    def __init__(self, terms: Mapping[Monomial, Fraction]) -> None:
        self.terms = {monomial: k for monomial, k in terms.items() if k}

    @classmethod
    def of(cls, value: Any) -> "Polynomial":
        return value if isinstance(value, cls) else cls({(): as_typed(float(value))})

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    def at(self, x: Any) -> Any:
        return sum((reduce(lambda product, j: product * x[j], monomial, k) for monomial, k in self.terms.items()), 0)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        terms = dict(self.terms)
        for monomial, k in self.of(other).terms.items():
            terms[monomial] = terms.get(monomial, 0) + k
        return Polynomial(terms)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        terms: dict[Monomial, Fraction] = {}
        for right, b in self.of(other).terms.items():
            for left, a in self.terms.items():
                monomial = tuple(sorted(left + right))
                terms[monomial] = terms.get(monomial, 0) + a * b
        return Polynomial(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Polynomial":
        return Polynomial({monomial: -k for monomial, k in self.terms.items()})

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __truediv__(self, other: "Polynomial") -> Any:
        if other.degree or not other.terms:
            raise TypeError("only a constant other than 0 can divide")
        return self * Polynomial({(): 1 / other.terms[()]})


Polynomials = NDArray[np.object_]


def _array(values: Any) -> Polynomials:
    return np.asarray(np.frompyfunc(Polynomial.of, 1, 1)(np.asarray(values, dtype=object)), dtype=object)


@dataclass(eq=False)
class RationalProgram:
    """Minimise `objective`, with each of the `rows` ≤ 0, or = 0 if its number is in `equalities`.

    A piecewise-linear term has a variable of its own. `guess` holds the solver's value of every variable.
    `variables` and `constraints` give the numbers of the stated ones' entries.
    """

    f: Statement
    objective: Polynomial = field(init=False)
    rows: list[Polynomial] = field(default_factory=list)
    equalities: set[int] = field(default_factory=set)
    guess: list[float] = field(default_factory=list)
    variables: dict[int, NDArray[np.intp]] = field(default_factory=dict)
    constraints: dict[str, NDArray[np.intp]] = field(default_factory=dict)

    @classmethod
    def of(cls, f: Statement, point: Mapping[int, Any]) -> "RationalProgram":
        program = cls(f)
        _check_size(sum(each.size for each in (*f.problem.variables(), *f.constraints.values())))
        for x in f.problem.variables():
            if others := set(declared_attributes(x)) - {"nonneg", "nonpos", "pos", "neg", "bounds"}:
                raise _not_quadratic(f"{x.name()} is declared {' and '.join(sorted(others))}")
            program.variables[x.id] = program._add_variables(point[x.id])
            for sign, bounds in zip((-1, 1), declared_bounds(x), strict=True):
                finite = np.isfinite(bounds)
                program._add_rows(sign * (program._read(x)[finite] - _array(bounds[finite])), x)
        for key, each in f.constraints.items():
            if not isinstance(each, EQUALITIES | INEQUALITIES):
                raise _not_quadratic(f"the constraint {key!r} is a cone")
            side = program._read(each.args[0])
            if isinstance(each, Inequality | Equality):
                side = side - program._read(each.args[1])
            program.constraints[key] = program._add_rows(-side if isinstance(each, cp.NonNeg) else side, each)
            if isinstance(each, EQUALITIES):
                program.equalities.update(program.constraints[key].ravel().tolist())
        stated = program._read(f.objective.args[0]).item()
        program.objective = stated if isinstance(f.objective, cp.Minimize) else -stated
        if program.objective.degree > 2:
            raise _not_quadratic(f"the objective has the degree {program.objective.degree}")
        return program

    def _add_variables(self, values: Any) -> NDArray[np.intp]:
        first = len(self.guess)
        self.guess += np.ravel(values).tolist()
        return np.arange(first, len(self.guess)).reshape(np.shape(values))

    def _add_rows(self, sides: Any, source: Node) -> NDArray[np.intp]:
        first, sides = len(self.rows), _array(sides)
        if any(side.degree > 1 for side in sides.flat):
            raise _not_quadratic(f"{term_text(self.f, source)} is not linear or piecewise linear")
        self.rows += sides.flat
        _check_size(len(self.rows) + len(self.guess))
        return np.arange(first, len(self.rows)).reshape(sides.shape)

    def _read(self, node: Node) -> Polynomials:
        if isinstance(node, cp.Variable):
            return _symbols(self.variables[node.id])
        if isinstance(node, cp.Constant | cp.Parameter):
            value = node.value.toarray() if issparse(node.value) else node.value
            if np.iscomplexobj(value) or not np.isfinite(value).all():
                raise ModelError("exact() needs finite real numbers, and this problem holds others.")
            return _array(value)
        try:
            return _array(self._atom(node)).reshape(node.shape)
        except (TypeError, AttributeError, NotImplementedError):
            raise _not_quadratic(f"it cannot write {term_text(self.f, node)} in fractions") from None

    def _atom(self, node: Node) -> Any:
        if isinstance(node, cp.Power) and node.p.value == 2 and is_euclidean_norm(inner := node.args[0]):
            entries = self._read(inner.args[0])
            return np.sum(entries * entries, axis=inner.axis, keepdims=inner.keepdims)
        first, *rest = parts = [self._read(argument) for argument in node.args]
        if isinstance(node, Wrap):
            return first
        if isinstance(node, BinaryOperator | AddExpression):
            return node.numeric(parts)
        if isinstance(node, cp.kron | cp.convolve):
            return (np.kron if isinstance(node, cp.kron) else np.convolve)(first, rest[0])
        if (
            isinstance(node, AffAtom)
            and node.is_atom_affine()
            and (len(parts) == 1 or isinstance(node, Hstack | Vstack | Concatenate))
        ):
            return _linear_map(node, parts)
        if isinstance(node, cp.Power) and node.p.value in (1, 2):
            return first * first if node.p.value == 2 else first
        if isinstance(node, cp.quad_over_lin):
            return _array(np.sum(first * first, axis=node.axis, keepdims=node.keepdims)) / rest[0]
        if isinstance(node, QuadForm):
            return first.ravel() @ rest[0].reshape(first.size, -1) @ first.ravel()
        if isinstance(node, type(cp.huber(0))):  # the least of u² + 2M|x − u|
            bend = self._read(node.M)
            near = _symbols(self._add_variables(self._guessed(first).clip(-node.M.value, node.M.value)))
            return near * near + 2 * bend * self._largest([first - near, near - first], node)
        if isinstance(node, cp.abs | cp.norm1 | cp.norm_inf):
            first = self._largest([first, -first], node)
            if not isinstance(node, cp.norm_inf):
                return first if isinstance(node, cp.abs) else np.sum(first, axis=node.axis)
        if isinstance(node, cp.max | cp.min | cp.norm_inf):
            parts = list(first.ravel() if node.axis is None else np.moveaxis(first, node.axis, 0))
        elif not isinstance(node, cp.maximum | cp.minimum):
            raise NotImplementedError
        sign = -1 if isinstance(node, cp.min | cp.minimum) else 1
        return sign * self._largest([sign * part for part in parts], node)

    def _largest(self, pieces: list[Any], source: Node) -> Polynomials:
        """New variables that lie above each piece. By the rules of convexity, nothing is gained if they rise."""
        stack = np.stack(np.broadcast_arrays(*map(_array, pieces)))
        if not any(each.degree for each in stack.flat):
            largest = np.max(np.frompyfunc(lambda each: Fraction(each.at(())), 1, 1)(stack), axis=0)
            return _array(np.frompyfunc(lambda k: Polynomial({(): k}), 1, 1)(largest))
        above = _symbols(self._add_variables(self._guessed(stack).max(axis=0)))
        self._add_rows(stack - above, source)
        return above

    def _guessed(self, values: Any) -> Any:
        return np.array([float(each.at(self.guess)) for each in values.flat]).reshape(values.shape)


def _linear_map(atom: Node, parts: list[Polynomials]) -> Polynomials:
    """For an atom that only moves and adds entries. Its value at each unit vector is whole, and so exact."""
    result, units = _array(np.zeros(atom.size)), [np.zeros(part.shape) for part in parts]
    for part, unit in zip(parts, units, strict=True):
        for index, entry in np.ndenumerate(part):
            unit[index] = 1
            image = atom.numeric(units)
            image = (image.toarray() if issparse(image) else np.array(image)).ravel()
            result[image != 0] += _array(image[image != 0]) * entry
            unit[index] = 0
    return result


def _symbols(numbers: NDArray[np.intp]) -> Polynomials:
    return _array([Polynomial({(int(j),): Fraction(1)}) for j in numbers.flat]).reshape(numbers.shape)


def _not_quadratic(finding: str) -> ModelError:
    return ModelError(f"exact() takes a linear or quadratic program, but {finding}.")


def _check_size(count: int) -> None:
    if count > MOST_ROWS:
        raise LimitError(
            f"exact() is for small problems, with at most {MOST_ROWS} variables and constraints together; "
            f"this one has at least {count:,}."
        )
