"""Evaluating cvxpy's expressions exactly, as arrays of polynomials with rational coefficients.

cvxpy's own compilation multiplies floats, and would turn 3 × 0.1 into 0.30000000000000004. Here each constant is first
read as the number that its author meant, and all arithmetic after that is in fractions.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from fractions import Fraction
from math import prod
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from margins.convex.arrays import EPS, Indices
from margins.convex.internals import AddExpression, AffAtom, BinaryOperator, Concatenate, Hstack, Vstack
from margins.convex.trees import Node

Monomial = tuple[int, ...]  # the numbers of the unknowns that are multiplied, in order; () for the constant term
Polynomials = NDArray[Any]

# A few steps of arithmetic, as in 1/3*5, move a number by less than this share of itself.
_ROUNDING = 4 * EPS
# Decimals and fractions this short lie so far apart that an arbitrary number is next to never that near to one.
_SHORT_DIGITS = 12
_SHORT_DENOMINATOR = 10_000


def as_typed(number: float) -> Fraction:
    """The short decimal or fraction that a float is but for rounding, such as 3/10 or 5/3; or else its own digits."""
    digits = Fraction(repr(number))
    if not number.is_integer():
        for short in (Fraction(f"{number:.{_SHORT_DIGITS}g}"), digits.limit_denominator(_SHORT_DENOMINATOR)):
            if abs(float(short) - number) <= _ROUNDING * abs(number):
                return short
    return digits


class Polynomial:
    """A polynomial in numbered unknowns. `terms` has the coefficients that are not 0, by monomial.

    NumPy's arithmetic, and so cvxpy's, works on arrays of these. An operator that meets an array leaves the work to
    NumPy, which applies it to each entry.
    """

    def __init__(self, terms: Mapping[Monomial, Fraction]) -> None:
        self.terms = {monomial: k for monomial, k in terms.items() if k}

    @classmethod
    def of(cls, value: Any) -> "Polynomial":
        """A number as a constant polynomial. A polynomial stays as it is."""
        if isinstance(value, cls):
            return value
        return cls({(): value if isinstance(value, Fraction) else as_typed(float(value))})

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    def at(self, x: Any) -> Any:
        """Its value where unknown j is x[j]."""
        return sum((k * prod(x[j] for j in monomial) for monomial, k in self.terms.items()), Fraction(0))

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        terms = defaultdict(Fraction, self.terms)
        for monomial, k in self.of(other).terms.items():
            terms[monomial] += k
        return Polynomial(terms)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        terms: dict[Monomial, Fraction] = defaultdict(Fraction)
        for right, b in self.of(other).terms.items():
            for left, a in self.terms.items():
                terms[tuple(sorted(left + right))] += a * b
        return Polynomial(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * Fraction(-1)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __truediv__(self, other: "Polynomial") -> Any:
        if other.degree or not other.terms:
            raise TypeError("only a constant other than 0 can divide")
        return self * (1 / other.terms[()])


def as_polynomials(values: Any) -> Polynomials:
    """An array of numbers or polynomials, which may be sparse, as an array of polynomials."""
    dense = values.toarray() if issparse(values) else values
    return np.asarray(np.frompyfunc(Polynomial.of, 1, 1)(np.asarray(dense, dtype=object)), dtype=object)


def unknowns(numbers: Indices) -> Polynomials:
    """An array of the unknowns that have these numbers."""
    return as_polynomials([Polynomial({(int(j),): Fraction(1)}) for j in numbers.flat]).reshape(numbers.shape)


def exact_entries(node: Node, stand_in: Callable[[Node], Any]) -> Polynomials:
    """Each entry of an expression as a polynomial, in an array of the expression's shape.

    Constants, parameters, sums, products and atoms that only move entries are worked out here. For any other node,
    such as a variable or a norm, `stand_in` gives the polynomials: most often new `unknowns`. Constants must be real
    and finite. A division by an unknown raises TypeError.
    """
    is_arithmetic = isinstance(node, AddExpression | BinaryOperator | cp.kron | cp.convolve)
    is_rearrangement = isinstance(node, Hstack | Vstack | Concatenate) or (
        isinstance(node, AffAtom) and node.is_atom_affine() and len(node.args) == 1
    )
    if isinstance(node, cp.Constant | cp.Parameter):
        entries = node.value
    elif is_arithmetic or is_rearrangement:
        arguments = [exact_entries(argument, stand_in) for argument in node.args]
        if is_rearrangement:
            entries = _linear_map(node, arguments)
        elif isinstance(node, cp.kron):
            entries = np.kron(*arguments)
        elif isinstance(node, cp.convolve):
            entries = np.convolve(arguments[0], arguments[1])
        else:
            entries = node.numeric(arguments)
    else:
        entries = stand_in(node)
    return as_polynomials(entries).reshape(node.shape)


def _linear_map(atom: Node, arguments: list[Polynomials]) -> Polynomials:
    """An atom that only moves and adds entries, applied to polynomials.

    cvxpy applies it only to floats. But its value at each unit vector is whole, and so exact, and it is linear.
    """
    result = as_polynomials(np.zeros(atom.size))
    units = [np.zeros(argument.shape) for argument in arguments]
    for argument, unit in zip(arguments, units, strict=True):
        for index, entry in np.ndenumerate(argument):
            unit[index] = 1
            image = atom.numeric(units)
            image = (image.toarray() if issparse(image) else np.array(image)).ravel()
            result[image != 0] += as_polynomials(image[image != 0]) * entry
            unit[index] = 0
    return result
