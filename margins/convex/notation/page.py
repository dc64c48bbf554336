"""A whole problem laid out: its title, objective and constraints, and what its symbols stand for.

    Smallest ball
      minimise    r
      subject to  ‖x − pᵢ‖ ≤ r   (constraint_1 to 4)
      over        r ∈ ℝ, x ∈ ℝ²
      where       pᵢ ∈ ℝ² for i ≤ 4

Each row is a heading, a term and its labels. `typesetting` turns the rows into text or LaTeX.
"""

import re
from collections.abc import Iterable, Iterator

import cvxpy as cp
import numpy as np

from margins.convex.folding import Folded
from margins.convex.internals import Inequality
from margins.convex.notation import arrangement  # noqa: F401  (importing it enters its rules)
from margins.convex.notation.constraints import Line, attributes, between, domains, space, verb
from margins.convex.notation.letters import spell
from margins.convex.notation.terms import ZERO, Term, call, fenced, joined, listing, number, plain, relation, words
from margins.convex.notation.typesetting import Row, as_source, rows_as_text
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.notation.writer import Writer
from margins.convex.statement import Statement
from margins.convex.trees import Node, atom_name, evaluate, is_square

# What a label calls an atom, by `atom_name`, where that is not plain English already.
_ATOM_WORDS = {
    "maximum": "max", "minimum": "min", "pnorm": "norm", "norm1": "1-norm", "norm_inf": "max norm",
    "normnuc": "nuclear norm", "sigma_max": "spectral norm", "abs": "absolute value", "entr": "entropy",
    "quad_over_lin": "square", "quadform": "quadratic form", "lambda_max": "eigenvalue", "logistic": "logistic loss",
    "huber": "Huber loss", "geomean": "geometric mean", "matrixfrac": "matrix fraction",
}  # fmt: skip
_PROPER_NAMES = {"crammer singer": "Crammer–Singer", "weston watkins": "Weston–Watkins"}


def as_text(f: Statement) -> str:
    return "\n".join([title(f), *rows_as_text(rows(f, Writer(f)))])


def as_latex(f: Statement, as_document: bool = False) -> str:
    return as_source(title(f), [rows(f, Writer(f))], as_document)


def term_text(f: Statement, node: Node) -> str:
    """One expression, constraint or objective, in the letters that the printed problem has."""
    return Writer(f).line(node).text


def title(f: Statement) -> str:
    """The problem's name as words: "nu_svm" becomes "Nu SVM on 40 points with 2 features"."""
    name = re.sub(r"\b(svm|svr|svdd|lp|qp|socp|sdp)\b", lambda word: word[0].upper(), f.name.replace("_", " "))
    name = _PROPER_NAMES.get(name, name)
    return name[:1].upper() + name[1:] + vocabulary_of(f).subtitle()


def rows(f: Statement, writer: Writer) -> list[Row]:
    """The rows of the printed problem."""
    vocabulary = vocabulary_of(f)
    shown = vocabulary.simplest(f)
    folded = writer.symbols.folded(shown)
    variables = {*shown.problem.variables(), *folded.lists}
    objective, lines = writer.write(folded.objective), _constraints(shown, folded, writer)
    table = problem_rows(shown, objective, lines, map(writer.line, domains(folded.roots)), writer)
    legend = writer.symbols.legend  # by now it has every name that those rows have used
    own = [_declaration(name, writer) for name, leaf in legend.items() if leaf in variables]
    if own and not vocabulary.is_familiar():
        table.append(("over", listing(own), ()))
    if remarks := [*vocabulary.remarks(writer.line), *_remarks(f, writer)]:
        table.append(("where", listing(remarks), ()))
    return table + _under("note", [(words(note), ()) for note in f.provenance.notes])


def problem_rows(
    f: Statement, objective: Term, lines: Iterable[Line], limits: Iterable[Term], writer: Writer
) -> list[Row]:
    """The objective, the constraints' lines, the attributes, and those limits of domains that are not there already."""
    lines = [*lines, *(line for x in writer.symbols.folded(f).variables(f) for line in attributes(x, writer))]
    for limit in limits:
        if all(limit.text != line.text for line, _ in lines):
            lines.append((limit, ("domain",)))
    return [(verb(f.objective), objective, ()), *_under("subject to", lines)]


def _under(heading: str, lines: list[Line]) -> list[Row]:
    return [("" if k else heading, *line) for k, line in enumerate(lines)]


def _constraints(f: Statement, folded: Folded, writer: Writer) -> Iterator[Line]:
    """Each constraint, with a variable's lower and upper bound on one line if they come together."""

    def labels(*keys: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(origin_label(origin_of(f, folded.keys[key]), writer) for key in keys))

    waiting = list(folded.constraints.items())[::-1]
    while waiting:
        key, constraint = waiting.pop()
        if waiting and _are_bounds(constraint, waiting[-1][1]):
            other, upper = waiting.pop()
            yield between(constraint.args[0], upper, writer), labels(key, other)
        else:
            yield writer.line(constraint), labels(key)


def _are_bounds(lower: cp.Constraint, upper: cp.Constraint) -> bool:
    """Whether these are a number ≤ x, and x ≤ something."""
    if not (isinstance(lower, Inequality) and isinstance(upper, Inequality)):
        return False
    (low, x), (same, _) = lower.args, upper.args
    return x is same and isinstance(x, cp.Variable) and low.is_constant() and low.size == 1 and x.shape == upper.shape


# Labels


def origin_of(f: Statement, keys: tuple[str, ...]) -> object:
    """Where the constraint, or the loop, with these keys came from. If f was not derived, that is just a label."""
    return f.provenance.origins.get(keys[0], _loop_label(list(map(str, keys))))


def _loop_label(keys: list[str]) -> str:
    """One label for all the lines of a loop: "constraint_1 to 8", or "row[0] to 8 by 2"."""
    stems = {re.sub(r"[_ ]?\[?\d+\]?$", "", key) for key in keys}
    if len(keys) == 1 or len(stems) > 1:
        return ", ".join(keys)
    numbers = [int(found[1]) for key in keys if (found := re.search(r"(\d+)\]?$", key))]
    steps = set(np.diff(numbers))
    if len(numbers) < len(keys) or len(steps) > 1:
        return f"{len(keys)} of {keys[0]} to {keys[-1]}"
    span = f"{keys[0]} to {numbers[-1]}"
    return span if steps == {1} else f"{span} by {min(steps)}"


def origin_label(origin: object, writer: Writer) -> str:
    """The words for one of a Provenance's origins: "margin", "x nonneg", "from b" or "from the norm"."""
    if isinstance(origin, str):
        return origin
    if isinstance(origin, tuple):
        return f"{writer.symbols.peek(origin[0]).whole.text} {origin[1]}"
    if isinstance(origin, cp.Variable):
        return f"from {writer.symbols.peek(origin).whole.text}"
    return f"from the {atom_words(origin)}"


def atom_words(atom: Node) -> str:
    name = "square" if is_square(atom) else atom_name(atom)
    return _ATOM_WORDS.get(name, name.replace("_", " "))


# What the symbols stand for


def _declaration(name: str, writer: Writer) -> Term:
    """A ∈ ℝ³ˣ⁵, or "pᵢ ∈ ℝ² for i ≤ 4" for an array that is written only by its members."""
    leaf = writer.symbols.legend[name]
    is_stack = leaf.ndim > 2 or (leaf.ndim == 2 and (name[0].islower() or isinstance(leaf, cp.Variable)))
    if not (is_stack and spell(name).text in writer.families):
        return relation(spell(name), "∈", space(leaf, leaf.shape))
    each = relation(spell(name, "i"), "∈", space(leaf, leaf.shape[1:]))
    return words("# for #", each, relation(plain("i"), "≤", number(leaf.shape[0])))


def _remarks(f: Statement, writer: Writer) -> Iterator[Term]:
    """What the blocks are parts of, the value of each named number, and the size of each array."""
    if owners := {x.name() for block in f.blocks.values() for x in block.variables()}:
        yield relation(joined(map(spell, owners)), "=", fenced(joined(map(spell, f.blocks))))
    for name, leaf in writer.symbols.legend.items():
        if isinstance(leaf, cp.Variable):
            continue
        if leaf.size == 1 and leaf.value is not None:
            z = evaluate(leaf, {}).item()
            yield relation(
                spell(name), "=", number(z) if leaf.is_real() else call("complex", number(z.real), number(z.imag))
            )
        elif leaf.size == 1 and leaf.is_nonneg():
            yield relation(spell(name), "≥", ZERO)
        else:
            yield _declaration(name, writer)
