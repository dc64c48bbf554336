"""A small problem written out with its numbers, as 3w₁ + 3w₂ + b ≥ 1.

Each entry of an expression is a row of coefficients: of 1, of the variables' entries, and of the curved terms so far.
"""

from collections.abc import Callable, Iterator
from typing import Self

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.internals import AffAtom, DivExpression, Elementwise, Equality, Inequality, MulExpression
from margins.convex.notation import page, terms, typesetting
from margins.convex.notation.constraints import cone_line, reads_as_at_least
from margins.convex.notation.implicit import attributes, domains
from margins.convex.notation.letters import spell
from margins.convex.notation.terms import Term, call, fenced, joined, number, product, relation, total
from margins.convex.notation.typesetting import Row
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.notation.writer import Writer
from margins.convex.statement import Statement
from margins.convex.trees import Node, constant_value, is_leaf, walk
from margins.errors import LimitError

LONGEST_AXIS, MOST_LINES = 25, 100
_PRODUCTS = (MulExpression, DivExpression, cp.kron, cp.conv, cp.convolve)


class WrittenOut(str):
    """The text, which a notebook typesets."""

    heading: str
    rows: list[Row]

    def __new__(cls, heading: str, rows: list[Row]) -> Self:
        made = super().__new__(cls, "\n".join([heading, *typesetting.rows_as_text(rows)]))
        made.heading, made.rows = heading, rows
        return made

    def __getnewargs__(self) -> tuple[str, list[Row]]:  # type: ignore[override]
        return self.heading, self.rows

    def __repr__(self) -> str:
        return str(self)

    def latex(self, document: bool = False) -> str:
        return typesetting.document(self.heading, [self.rows]) if document else typesetting.formula([self.rows])

    def _repr_latex_(self) -> str:
        return typesetting.for_notebook(self.latex())


def written_out(f: Statement) -> WrittenOut:
    shown = vocabulary_of(f).simplest(f)
    roots = [shown.objective, *shown.constraints.values()]
    _require_small(shown, roots)
    board = _Blackboard(f, shown.problem.variables())
    table: list[Row] = [(f.objective.NAME.replace("z", "s"), board.whole(shown.objective.args[0]), ())]
    lines = []
    for key, constraint in shown.constraints.items():
        origin = f.provenance.origins.get(key)
        label = str(key) if origin is None else page.origin_label(origin, board.writer)
        lines += [(line, (label,) * (k == 0)) for k, line in enumerate(board.lines(constraint))]
    lines += [line for x in shown.problem.variables() for line in attributes(x, board.writer)]
    for limit in domains(roots):
        lines += [(line, ("domain",)) for line in board.lines(limit) if all(line.text != old.text for old, _ in lines)]
    table += [("" if k else "subject to", line, labels) for k, (line, labels) in enumerate(lines)]
    if remarks := board.remarks():
        table.append(("where", terms.listing(remarks), ()))
    return WrittenOut(page.title(f), table)


def _require_small(f: Statement, roots: list[Node]) -> None:
    leaves = [node for node in walk(roots) if is_leaf(node)]
    longest = max((length for leaf in leaves for length in leaf.shape), default=0)
    count = max(
        sum(each.args[0].size if isinstance(each, cp.SOC) else each.size for each in roots[1:]),
        sum(x.size for x in f.problem.variables()),
    )
    if longest > LONGEST_AXIS or count > MOST_LINES:
        raise LimitError(
            f"This problem is too large to write out: the limits are {LONGEST_AXIS} rows or columns in an array, and "
            f"{MOST_LINES} lines or unknowns. Take fewer rows, or print it with its symbols."
        )
    if any(leaf.is_complex() for leaf in leaves):
        raise ValueError("A problem with complex numbers cannot be written out. Print it with its symbols.")
    if unset := [leaf.name() for leaf in leaves if isinstance(leaf, cp.Parameter) and leaf.value is None]:
        raise ValueError(f"The Parameter {unset[0]} has no value to write out. Set its .value first.")


class _Blackboard:
    def __init__(self, f: Statement, variables: list[cp.Variable]) -> None:
        self.writer = Writer(f)
        self.units: list[Term] = [number(1)]
        self._known: dict[int, tuple[np.ndarray, Node]] = {}
        self._stand_ins: list[Node] = []
        # A vector's entries come before a single number, as in 3w₁ + 3w₂ + b.
        for x in sorted(variables, key=lambda x: not x.shape):
            self._known[id(x)] = self._new(x.shape, [self._entry(x, at) for at in np.ndindex(x.shape)]), x
        self._variables = len(self.units)

    def _entry(self, x: cp.Variable, at: tuple[int, ...]) -> Term:
        """Counted from 1, as on a blackboard."""
        whole = self.writer.symbols.peek(x).whole
        if x.size == 1:
            return whole
        places = [str(k + 1) for k, length in zip(at, x.shape, strict=True) if length > 1]
        if whole.text[-1] in "₀₁₂₃₄₅₆₇₈₉":
            whole = fenced(whole)
        below = ("," if max(x.shape) > 9 else "").join(places)
        return terms.subscripted(whole, below)

    def _new(self, shape: tuple[int, ...], entries: list[Term]) -> np.ndarray:
        rows = np.zeros((len(entries), len(self.units) + len(entries)))
        rows[:, len(self.units) :] = np.eye(len(entries))
        self.units += entries
        return rows.reshape(*shape, -1)

    def coefficients(self, node: Node) -> np.ndarray:
        """An array of the node's shape, with one more axis for the units."""
        if id(node) not in self._known:
            self._known[id(node)] = self._work_out(node), node
        found = self._known[id(node)][0]
        return np.pad(found, [(0, 0)] * node.ndim + [(0, len(self.units) - found.shape[-1])])

    def _work_out(self, node: Node) -> np.ndarray:
        if not node.variables():
            return np.reshape(constant_value(node), (*node.shape, 1))  # type: ignore[arg-type]
        is_product = isinstance(node, _PRODUCTS)
        varying = [bool(part.variables()) for part in node.args if isinstance(part, cp.Expression)]
        if isinstance(node, AffAtom) and node.is_atom_affine() and not (is_product and all(varying)):
            return self._linear(node, [not is_product or varies for varies in varying])
        if isinstance(node, cp.QuadForm):
            return self._quadratic(node)
        if isinstance(node, Elementwise):
            return self._new(node.shape, list(self._entrywise(node)))
        if (reduce := _REDUCTIONS.get(type(node))) is not None and self._is_plain_reduction(node):
            x, axis = self.entries(node.args[0]), node.axis if node.size > 1 else None
            lines = [x.ravel()] if axis is None else np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis])
            return self._new(node.shape, [reduce(list(line)) for line in lines])
        whole = self._with_whole_arguments(node)
        places = (",".join(str(k + 1) for k in at) for at in np.ndindex(node.shape))
        return self._new(
            node.shape, [whole if node.size == 1 else terms.subscripted(fenced(whole), at) for at in places]
        )

    def _linear(self, node: Node, is_operand: list[bool]) -> np.ndarray:
        for part in node.args:
            self.coefficients(part)  # so that no unit is added below
        arguments = [self.coefficients(part) for part in node.args]
        columns = []
        for k in range(len(self.units)):
            value = node.numeric([a[..., k * moves] for a, moves in zip(arguments, is_operand, strict=True)])
            columns.append(np.reshape(value.toarray() if issparse(value) else value, node.shape))
        return np.stack(columns, axis=-1)

    def _is_plain_reduction(self, node: Node) -> bool:
        is_plain = not isinstance(node, cp.Pnorm) or node.p == 2
        is_plain &= not isinstance(node, cp.quad_over_lin) or bool(np.all(constant_value(node.args[1]) == 1))
        return is_plain and (node.size == 1 or isinstance(node.axis, int))

    def _quadratic(self, node: Node) -> np.ndarray:
        x, P = self.entries(node.args[0]).ravel(), np.atleast_2d(constant_value(node.args[1]))  # type: ignore[arg-type]
        pairs = [(i, j) for i in range(len(x)) for j in range(i, len(x))]
        products = [_square(x[i]) if i == j else product([x[i], x[j]]) for i, j in pairs]
        weights = np.array([P[i, i] if i == j else P[i, j] + P[j, i] for i, j in pairs])
        return (weights @ self._new((len(pairs),), products)).reshape(*node.shape, -1)

    def _entrywise(self, node: Node) -> Iterator[Term]:
        arguments = [np.broadcast_to(self.entries(part), node.shape) for part in node.args]
        for at in np.ndindex(node.shape):
            yield self.writer.write(node.copy([self._stand_in(each.item(at)) for each in arguments]))

    def _with_whole_arguments(self, node: Node) -> Term:
        """The usual notation, with a vector or a matrix of entries for each argument."""
        if not isinstance(node, cp.atoms.atom.Atom | cp.Constraint) or not all(map(_is_expression, node.args)):
            return self.writer.line(node)
        before = dict(self.writer.stand_ins)
        self.writer.stand_ins |= {id(part): self.whole(part) for part in node.args}
        term = self.writer.write(node)
        self.writer.stand_ins = before
        return term

    def _stand_in(self, term: Term) -> cp.Variable:
        self._stand_ins.append(x := cp.Variable())
        self.writer.stand_ins[id(x)] = term
        return x

    def entries(self, node: Node) -> np.ndarray:
        rows, found = self.coefficients(node), np.empty(node.shape, dtype=object)
        for at in np.ndindex(node.shape):
            found[at] = self._sum(rows[at])
        return found

    def _sum(self, row: np.ndarray) -> Term:
        """Curved terms, then the variables, then the number, which comes first to avoid a leading minus: 1 − ε₁."""
        order = [*range(self._variables, len(row)), *range(1, self._variables)]
        parts = [_times(row[k], self.units[k]) for k in order if row[k]]
        leads = row[0] > 0 and bool(parts) and parts[0].opposite is not None
        return total([number(row[0]), *parts] if leads else [*parts, number(row[0])])

    def whole(self, node: Node) -> Term:
        return _literal(self.entries(node))

    def lines(self, constraint: cp.Constraint) -> list[Term]:
        if isinstance(constraint, cp.PSD) and constraint.args[0].ndim == 2:
            return [relation(self.whole(constraint.args[0]), "⪰", number(0))]
        if isinstance(constraint, cp.SOC):
            t, X = constraint.args
            constraint = cp.pnorm(X, 2, axis=constraint.axis if X.ndim > 1 else None) <= t
        if isinstance(constraint, cp.NonNeg | cp.NonPos | cp.Zero):
            sign = "≥" if isinstance(constraint, cp.NonNeg) else "≤" if isinstance(constraint, cp.NonPos) else "="
            return [relation(each, sign, number(0)) for each in self.entries(constraint.args[0]).flat]
        if isinstance(constraint, cp.ExpCone | cp.PowCone3D):
            return list(self._cones(constraint))
        if not isinstance(constraint, Inequality | Equality):
            return [self._with_whole_arguments(constraint)]
        left, right = (np.broadcast_to(self.entries(side), constraint.shape).flat for side in constraint.args)
        if isinstance(constraint, Inequality) and reads_as_at_least(constraint):
            return [relation(large, "≥", small) for small, large in zip(left, right, strict=True)]
        return [
            relation(a, "=" if isinstance(constraint, Equality) else "≤", b) for a, b in zip(left, right, strict=True)
        ]

    def _cones(self, cone: Node) -> Iterator[Term]:
        """A line for each entry, since each is a cone of its own."""
        columns = [self.entries(part).ravel() for part in cone.args]
        for k, sides in enumerate(zip(*columns, strict=True)):
            share = [np.ravel(cone.alpha.value)[k % cone.alpha.size]] if isinstance(cone, cp.PowCone3D) else []
            yield cone_line(*sides, *map(number, share))

    def remarks(self) -> list[Term]:
        """The sizes of the symbols that are left, and which matrices are symmetric."""
        found = []
        for name, leaf in self.writer.symbols.legend.items():
            if not isinstance(leaf, cp.Variable) and leaf.value is not None:
                found.append(relation(spell(name), "=", self.whole(leaf)))
        for _, x in self._known.values():
            if isinstance(x, cp.Variable) and x.ndim == 2 and x.size > 1 and x.is_symmetric():
                letter = self.writer.symbols.peek(x).whole
                found.append(relation(letter, "=", terms.transposed(letter)))
        return found


def _is_expression(node: Node) -> bool:
    return isinstance(node, cp.Expression)


def _times(k: float, unit: Term) -> Term:
    """A number times each term of a sum of squares, and else times the whole."""
    is_sum = unit.binding == terms.Binding.SUM and unit.parts
    return total(product([number(k), part]) for part in (unit.parts if is_sum and abs(k) == 1 else [unit]))


def _square(term: Term) -> Term:
    return number(0) if term.value == 0 else terms.power(term.opposite or term, number(2))


def _literal(entries: np.ndarray) -> Term:
    if entries.size == 1:
        return entries.flat[0]
    if entries.ndim == 1:
        return fenced(joined(entries))
    rows = (joined(row) if entries.ndim == 2 else _literal(row) for row in entries)
    return fenced(joined(rows, "; ", r";\ "), "[", "]")


def _sizes(line: list[Term]) -> list[Term]:
    return [fenced(term.opposite or term, "|", "|") for term in line]


_REDUCTIONS: dict[type, Callable[[list[Term]], Term]] = {
    cp.quad_over_lin: lambda line: total(map(_square, line)),
    **dict.fromkeys([cp.Pnorm, cp.PnormApprox], lambda line: terms.root(total(map(_square, line)))),
    cp.norm1: lambda line: total(_sizes(line)),
    cp.norm_inf: lambda line: call("max", *_sizes(line)),
    cp.max: lambda line: call("max", *line),
    cp.min: lambda line: call("min", *line),
    cp.log_sum_exp: lambda line: call("log", total(call("exp", term) for term in line)),
}
