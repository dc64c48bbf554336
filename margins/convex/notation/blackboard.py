"""A small problem written out with its numbers, as 3w₁ + 3w₂ + b ≥ 1.

The table of coefficients gives each entry of an expression as a number plus multiples of some columns. A column is an
entry of a variable, which is written w₁, or an entry of a curved atom, which is written from the entries of its own
arguments in the same way. So Σ max(0, 1 − 2z) becomes max(0, 1 − 2z₁) + max(0, 1 − 2z₂).
"""

from collections.abc import Callable, Iterable
from itertools import combinations_with_replacement
from typing import Self

import cvxpy as cp
import numpy as np
from scipy.sparse import coo_array

from margins.convex.coefficients import CoefficientTable
from margins.convex.internals import AffAtom, Atom, Elementwise
from margins.convex.notation import page
from margins.convex.notation.constraints import comparison, domains, sides_of
from margins.convex.notation.letters import spell
from margins.convex.notation.terms import (
    ZERO,
    Term,
    call,
    fenced,
    joined,
    listing,
    number,
    on_top_of_each_other,
    power,
    product,
    relation,
    root,
    subscripted,
    total,
    transposed,
)
from margins.convex.notation.typesetting import Block, Row, Typeset, rows_as_text
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.notation.writer import COMPARISONS, Writer
from margins.convex.statement import Statement
from margins.convex.trees import Node, evaluate, is_leaf, is_ones, substitute, walk
from margins.errors import LimitError

LONGEST_AXIS, MOST_LINES = 25, 100  # about what a blackboard holds


class WrittenOut(str, Typeset):
    """A problem with its numbers in place, as `Formulation.written_out` returns it.

    It is a string, which a notebook typesets.

    Examples
    --------
    >>> import margins as mg
    >>> f = mg.formulations.canonical_primal([[3, 3], [1, 1]], [1, -1], budget=0)
    >>> "3w₁ + 3w₂ + b ≥ 1" in f.written_out()
    True
    """

    rows: list[Row]

    def __new__(cls, title: str, rows: list[Row]) -> Self:
        made = super().__new__(cls, "\n".join([title, *rows_as_text(rows)]))
        made.heading, made.rows = title, rows
        return made

    def __getnewargs__(self) -> tuple[str, list[Row]]:  # type: ignore[override]
        return self.heading, self.rows

    def __repr__(self) -> str:
        return str(self)

    def blocks(self) -> list[Block]:
        return [self.rows]


def written_out(f: Statement) -> WrittenOut:
    """The problem with a line for each entry of each constraint. A constraint's label is on its first line."""
    shown = vocabulary_of(f).simplest(f)
    _require_small(shown)
    board = _Blackboard(Writer(f), shown.problem.variables())
    objective, lines = board.whole(shown.objective.args[0]), []
    for key, constraint in shown.constraints.items():
        label = page.origin_label(page.origin_of(f, (key,)), board.writer)
        lines += [(line, () if k else (label,)) for k, line in enumerate(board.lines(constraint))]
    limits = (line for limit in domains(shown.roots) for line in board.lines(limit))
    table = page.problem_rows(shown, objective, lines, limits, board.writer)
    if remarks := board.remarks():
        table.append(("where", listing(remarks), ()))
    return WrittenOut(page.title(f), table)


def _require_small(f: Statement) -> None:
    leaves = list(filter(is_leaf, walk(f.roots)))
    longest = max((length for leaf in leaves for length in leaf.shape), default=0)
    lines = sum(each.args[0].size if isinstance(each, cp.SOC) else each.size for each in f.constraints.values())
    unknowns = sum(x.size for x in f.problem.variables())
    if longest > LONGEST_AXIS or max(lines, unknowns) > MOST_LINES:
        raise LimitError(
            f"This problem is too large to write out: the limits are {LONGEST_AXIS} rows or columns in an array, and "
            f"{MOST_LINES} lines or unknowns. Take fewer rows, or print it with its symbols."
        )
    if any(leaf.is_complex() for leaf in leaves):
        raise ValueError("A problem with complex numbers cannot be written out. Print it with its symbols.")
    if unset := [each.name() for each in f.problem.parameters() if each.value is None]:
        raise ValueError(f"The Parameter {unset[0]} has no value to write out. Set its .value first.")


class _Blackboard:
    """Writes the expressions of one problem entry by entry."""

    def __init__(self, writer: Writer, variables: list[cp.Variable]) -> None:
        self.writer = writer
        self.variables = sorted(variables, key=lambda x: not x.shape)  # vectors first, as in 3w₁ + 3w₂ + b

    def entries(self, node: Node) -> np.ndarray:
        """An array of the node's shape that holds a Term for each entry."""
        table = CoefficientTable(Statement("", cp.Minimize(0), {"line": cp.NonNeg(node)}))
        if products := {curve.atom.id: _as_product(curve.atom) for curve in table.curves if _is_linear(curve.atom)}:
            return self.entries(substitute(node, products))
        (part,) = (part for part in table.parts if part.key == "line")
        affine = table.affine.taken(part.start + np.arange(node.size)).flattened()
        matrix = coo_array((affine.values, (affine.entries, affine.columns)), (node.size, table.width)).toarray()
        coefficients, units = [], []
        for curve in table.curves:
            if matrix[:, curve.columns].any():
                coefficients += list(matrix.T[curve.columns])
                units += self._curved(curve.atom)
        for x in self.variables:
            if x.id in table.columns_of:
                coefficients += list(matrix.T[table.columns_of[x.id]])
                units += _numbered(self.writer.symbols.peek(x).whole, x.shape)
        sums = [_sum(constant, row, units) for constant, *row in zip(affine.constant, *coefficients, strict=True)]
        return np.reshape(np.array(sums), node.shape)

    def whole(self, node: Node) -> Term:
        """The entries in brackets, as a vector or a matrix."""
        return _literal(self.entries(node))

    def lines(self, constraint: cp.Constraint) -> list[Term]:
        """A line for each entry, if the constraint holds entry by entry, and otherwise one line."""
        if isinstance(constraint, cp.PSD) and constraint.expr.ndim == 2:
            return [relation(self.whole(constraint.expr), "⪰", ZERO)]
        if isinstance(constraint, cp.SOC):
            t, X = constraint.args
            constraint = cp.pnorm(X, 2, axis=constraint.axis if X.ndim > 1 else None) <= t
        if isinstance(constraint, COMPARISONS):
            return [comparison(constraint, *sides) for sides in np.broadcast(*map(self.entries, sides_of(constraint)))]
        return [self._with_whole_arguments(constraint)]

    def _curved(self, atom: Node) -> list[Term]:
        """The entries of an atom that the table does not look into."""
        if isinstance(atom, Elementwise):
            blanks = [cp.Variable() for _ in atom.args]
            single = atom.copy(blanks)
            return [self._with(single, terms) for terms in np.broadcast(*map(self.entries, atom.args))]
        if isinstance(atom, cp.QuadForm):
            x, P = self.entries(atom.args[0]).ravel(), np.atleast_2d(evaluate(atom.args[1], {}))
            pairs = list(combinations_with_replacement(range(len(x)), 2))
            products = [_square(x[i]) if i == j else product([x[i], x[j]]) for i, j in pairs]
            return [_sum(0, [P[i, i] if i == j else P[i, j] + P[j, i] for i, j in pairs], products)]
        if _is_plain_reduction(atom):
            x = self.entries(atom.args[0])
            lines = np.moveaxis(x, atom.axis, -1) if atom.size > 1 else x
            return list(map(_REDUCTIONS[type(atom)], lines.reshape(atom.size, -1)))
        whole = self._with_whole_arguments(atom)
        return _numbered(whole if atom.size == 1 else fenced(whole), atom.shape)

    def _with_whole_arguments(self, node: Node) -> Term:
        """The usual notation, with a vector or a matrix of entries for each argument."""
        if not isinstance(node, Atom | cp.Constraint):
            return self.writer.line(node)
        return self._with(node, list(map(self.whole, node.args)))

    def _with(self, node: Node, arguments: Iterable[Term]) -> Term:
        """The usual notation, with these terms for its arguments."""
        self.writer.stand_ins = dict(zip(map(id, node.args), arguments, strict=True))
        term = self.writer.write(node)
        self.writer.stand_ins = {}
        return term

    def remarks(self) -> list[Term]:
        """The values of the symbols that are left, and which matrices are symmetric."""
        symbols = self.writer.symbols
        known = [(name, leaf) for name, leaf in symbols.legend.items() if not isinstance(leaf, cp.Variable)]
        found = [relation(spell(name), "=", self.whole(leaf)) for name, leaf in known if leaf.value is not None]
        symmetric = [symbols.peek(x).whole for x in self.variables if x.ndim == 2 and x.size > 1 and x.is_symmetric()]
        return found + [relation(letter, "=", transposed(letter)) for letter in symmetric]


def _is_linear(atom: Node) -> bool:
    return isinstance(atom, AffAtom) and atom.is_atom_affine() and sum(bool(x.variables()) for x in atom.args) == 1


def _as_product(atom: Node) -> cp.Expression:
    """A linear atom that the table does not look into, such as cumsum or kron, as a matrix times its argument."""
    (x,) = (x for x in atom.args if x.variables())
    blank = cp.Variable(x.shape)
    image = atom.copy([blank if part is x else part for part in atom.args])
    matrix = np.column_stack([evaluate(image, {blank.id: unit}).ravel() for unit in np.eye(x.size)])
    return cp.reshape(matrix @ cp.vec(x, order="C"), atom.shape, order="C")


def _numbered(whole: Term, shape: tuple[int, ...]) -> list[Term]:
    """Each entry of an array, counted from 1 as on a blackboard: w₁, Z₁₂, or (β₂)₁."""
    lengths = [length for length in shape if length > 1]
    if lengths and whole.text[-1] in "₀₁₂₃₄₅₆₇₈₉":
        whole = fenced(whole)
    comma = "," if max(lengths, default=0) > 9 else ""
    return [subscripted(whole, comma.join(str(k + 1) for k in at)) for at in np.ndindex(*lengths)]


def _sum(constant: float, coefficients: list[float], units: list[Term]) -> Term:
    """The multiples of the units, and then the constant. That comes first if it avoids a leading minus: 1 − ε₁."""
    parts = []
    for k, unit in zip(coefficients, units, strict=True):
        if k:
            parts += [product([number(k), part]) for part in (unit.addends if abs(k) == 1 else [unit])]
    if constant > 0 and parts and parts[0].opposite:
        return total([number(constant), *parts])
    return total([*parts, number(constant)])


def _square(term: Term) -> Term:
    return ZERO if term.value == 0 else power(term.unsigned, number(2))


def _literal(entries: np.ndarray) -> Term:
    """(a, b) for a vector, and [a, b; c, d] for a matrix."""
    if entries.size == 1:
        return entries.flat[0]
    if entries.ndim == 1:
        return fenced(joined(entries))
    return on_top_of_each_other(map(joined if entries.ndim == 2 else _literal, entries))


def _sizes(line: Iterable[Term]) -> list[Term]:
    return [fenced(term.unsigned, "|", "|") for term in line]


def _is_plain_reduction(atom: Node) -> bool:
    """Whether `_REDUCTIONS` has it: of the p-norms only the 2-norm, and ‖z‖²/t only for t = 1."""
    if type(atom) not in _REDUCTIONS or not all(map(is_ones, atom.args[1:])):
        return False
    return getattr(atom, "p", 2) == 2 and (atom.size == 1 or isinstance(atom.axis, int))


# How each is written, given the entries that it is taken of.
_REDUCTIONS: dict[type, Callable[[Iterable[Term]], Term]] = {
    cp.quad_over_lin: lambda line: total(map(_square, line)),
    **dict.fromkeys([cp.Pnorm, cp.PnormApprox], lambda line: root(total(map(_square, line)))),
    cp.norm1: lambda line: total(_sizes(line)),
    cp.norm_inf: lambda line: call("max", *_sizes(line)),
    cp.max: lambda line: call("max", *line),
    cp.min: lambda line: call("min", *line),
    cp.log_sum_exp: lambda line: call("log", total(call("exp", term) for term in line)),
}
