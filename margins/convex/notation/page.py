"""A whole problem laid out: its title, objective and constraints, and what its symbols stand for."""

import re
from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from margins.convex.folding import Folded
from margins.convex.internals import Inequality
from margins.convex.notation import arrangement, constraints, reductions  # noqa: F401  (they fill the table of rules)
from margins.convex.notation.implicit import Line, attributes, between, domains, space
from margins.convex.notation.letters import spell
from margins.convex.notation.terms import Term, fenced, form, joined, listing, number, plain, relation, words
from margins.convex.notation.typesetting import Row, document, formula, rows_as_text
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.notation.writer import Writer
from margins.convex.statement import Statement
from margins.convex.trees import Node, atom_name

_ATOM_WORDS = {
    "maximum": "max", "minimum": "min", "pnorm": "norm", "norm1": "1-norm", "norm_inf": "max norm",
    "normnuc": "nuclear norm", "sigma_max": "spectral norm", "abs": "absolute value", "entr": "entropy",
    "quad_over_lin": "square", "quadform": "quadratic form", "lambda_max": "eigenvalue", "logistic": "logistic loss",
    "huber": "Huber loss", "geomean": "geometric mean", "matrixfrac": "matrix fraction",
}  # fmt: skip


def as_text(f: Statement) -> str:
    return "\n".join([title(f), *rows_as_text(rows(f, Writer(f)))])


def as_latex(f: Statement, as_document: bool = False) -> str:
    table = rows(f, Writer(f))
    return document(title(f), [table]) if as_document else formula([table])


def term_text(f: Statement, node: Node) -> str:
    """One expression, constraint or objective of the problem."""
    return Writer(f).line(node).text


def writer_after(f: Statement) -> Writer:
    """A writer whose letters are those of the printed problem."""
    return Writer(f)


def title(f: Statement) -> str:
    name = re.sub(r"\b(svm|svr|svdd|lp|qp|socp|sdp)\b", lambda word: word[0].upper(), f.name.replace("_", " "))
    return name[:1].upper() + name[1:] + vocabulary_of(f).subtitle()


def rows(f: Statement, writer: Writer) -> list[Row]:
    vocabulary = vocabulary_of(f)
    shown = vocabulary.simplest(f)
    folded, variables = writer.symbols.folded(shown), shown.problem.variables()
    table: list[Row] = [(f.objective.NAME.replace("z", "s"), writer.write(folded.objective.args[0]), ())]
    lines = [*_constraints(shown, folded, writer), *(line for x in variables for line in attributes(x, writer))]
    for line in map(writer.line, domains(folded.roots)):
        if not any(line.text == other.text for other, _ in lines):
            lines.append((line, ("domain",)))
    table += [("" if k else "subject to", line, labels) for k, (line, labels) in enumerate(lines)]
    legend = writer.symbols.legend
    own = [_declaration(name, writer) for name, leaf in legend.items() if any(leaf is x for x in variables)]
    if own and not vocabulary.is_familiar():
        table.append(("over", listing(own), ()))
    if remarks := [*vocabulary.remarks(writer.line), *_remarks(f, writer)]:
        table.append(("where", listing(remarks), ()))
    return table + [("" if k else "note", words(note), ()) for k, note in enumerate(f.provenance.notes)]


def label_of(keys: tuple[str, ...]) -> str:
    """One label for all the lines of a loop."""
    if len(keys) == 1:
        return str(keys[0])
    stems = {re.sub(r"[_ ]?\[?\d+\]?$", "", str(key)) for key in keys}
    numbers = [int(found[1]) for key in keys if (found := re.search(r"(\d+)\]?$", str(key)))]
    if len(stems) > 1 or len(numbers) < len(keys) or len(steps := set(np.diff(numbers))) > 1:
        return ", ".join(map(str, keys)) if len(stems) > 1 else f"{len(keys)} of {keys[0]} to {keys[-1]}"
    return f"{keys[0]} to {numbers[-1]}" + f" by {min(steps)}" * (steps != {1})


def origin_label(origin: object, writer: Writer) -> str:
    """Where a constraint of a derived problem came from."""
    if isinstance(origin, str):
        return origin
    if isinstance(origin, tuple):
        return f"{writer.symbols.peek(origin[0]).whole.text} {origin[1]}"
    if isinstance(origin, cp.Variable):
        return f"from {writer.symbols.peek(origin).whole.text}"
    return f"from the {atom_words(origin)}"


def atom_words(atom: Node) -> str:
    if isinstance(atom, cp.Power) and atom.p.value == 2:
        return "square"
    return _ATOM_WORDS.get(atom_name(atom), atom_name(atom).replace("_", " "))


def _constraints(f: Statement, folded: Folded, writer: Writer) -> Iterator[Line]:
    """Each constraint, with a variable's lower and upper bound on one line if they come together."""

    def labels(*keys: str) -> tuple[str, ...]:
        origins = (f.provenance.origins.get(key) for key in keys)
        found = (
            label_of(folded.keys[key]) if origin is None else origin_label(origin, writer)
            for key, origin in zip(keys, origins, strict=True)
        )
        return tuple(dict.fromkeys(found))

    waiting = list(folded.constraints.items())[::-1]
    while waiting:
        key, constraint = waiting.pop()
        if waiting and _are_bounds(constraint, waiting[-1][1]):
            other, upper = waiting.pop()
            yield between(constraint.args[0], upper, writer), labels(key, other)
        else:
            yield writer.line(constraint), labels(key)


def _are_bounds(lower: cp.Constraint, upper: cp.Constraint) -> bool:
    if not (isinstance(lower, Inequality) and isinstance(upper, Inequality)):
        return False
    (low, x), (same, _) = lower.args, upper.args
    return x is same and isinstance(x, cp.Variable) and low.is_constant() and low.size == 1 and x.shape == upper.shape


def _declaration(name: str, writer: Writer) -> Term:
    leaf = writer.symbols.legend[name]
    is_stack = leaf.ndim > 2 or (leaf.ndim == 2 and (name[0].islower() or isinstance(leaf, cp.Variable)))
    if not (is_stack and spell(name).text in writer.families):
        return relation(spell(name), "∈", space(leaf, leaf.shape))
    each = relation(spell(name, "i"), "∈", space(leaf, leaf.shape[1:]))
    return words("# for #", each, relation(plain("i"), "≤", number(leaf.shape[0])))


def _remarks(f: Statement, writer: Writer) -> Iterator[Term]:
    if owners := {x.name() for block in f.blocks.values() for x in block.variables()}:
        yield form("# = #", "# = #", joined(map(spell, owners)), fenced(joined(map(spell, f.blocks))))
    for name, leaf in writer.symbols.legend.items():
        if isinstance(leaf, cp.Variable):
            continue
        if leaf.size == 1 and leaf.value is not None and leaf.is_real():
            yield relation(spell(name), "=", number(np.asarray(leaf.value).item()))
        elif leaf.size == 1 and leaf.value is not None:
            value = complex(np.asarray(leaf.value).item())
            yield form(
                "# = complex(#, #)", r"# = \mathrm{complex}(#, #)", spell(name), number(value.real), number(value.imag)
            )
        else:
            yield (
                relation(spell(name), "≥", number(0))
                if leaf.size == 1 and leaf.is_nonneg()
                else _declaration(name, writer)
            )
