"""A whole problem laid out: its title, objective and constraints, and what its symbols stand for."""

import re
from collections.abc import Iterator
from itertools import islice

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Inequality

from margins.convex.notation import constraints, reductions  # noqa: F401  (importing them fills the table of rules)
from margins.convex.notation.symbols import spell
from margins.convex.notation.terms import (
    SUPERSCRIPTS,
    Term,
    call,
    fenced,
    form,
    joined,
    number,
    relation,
    transposed,
    verbatim,
)
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.notation.writer import Writer
from margins.convex.statement import Statement
from margins.convex.trees import Node

Row = tuple[str, Term, tuple[str, ...]]  # a heading, the mathematics, and the names of its constraints
_MOST_CONSTRAINTS = 30


def as_text(f: Statement, writer: Writer | None = None) -> str:
    return "\n".join([title(f), *rows_as_text(rows(f, writer or Writer(f)))])


def as_latex(f: Statement, writer: Writer | None = None) -> str:
    return f"$${rows_as_latex(rows(f, writer or Writer(f)))}$$"


def term_text(f: Statement, node: Node) -> str:
    """One expression, constraint or objective of the problem."""
    return writer_after(f).line(node).text


def writer_after(f: Statement) -> Writer:
    """A writer whose letters are those of the printed problem."""
    writer = Writer(f)
    rows(f, writer)
    writer.symbols.legend.clear()
    return writer


def title(f: Statement) -> str:
    name = re.sub(r"\bsvm\b", "SVM", f.name.replace("_", " "))
    return name[:1].upper() + name[1:] + vocabulary_of(f).subtitle()


def rows(f: Statement, writer: Writer) -> list[Row]:
    table: list[Row] = [(f.objective.NAME.replace("z", "s"), writer.write(f.objective.args[0]), ())]
    lines = list(islice(_constraints(f, writer), _MOST_CONSTRAINTS))
    if hidden := len(f.constraints) - sum(len(keys) for _, keys in lines):
        lines.append((and_more(hidden), ()))
    variables = f.problem.variables()
    said = {line.text for line, _ in lines}
    lines += [line for variable in variables[:_MOST_CONSTRAINTS] for line in _attributes(variable, writer, said)]
    table += [("" if k else "subject to", line, keys) for k, (line, keys) in enumerate(lines)]
    legend = writer.symbols.legend
    is_plain = writer.vocabulary.is_familiar()
    if not is_plain and (own := [name for name, leaf in legend.items() if any(leaf is v for v in variables)]):
        table.append(("over", listing([_space(name, legend[name]) for name in own]), ()))
    if remarks := list(_remarks(f, writer)):
        table.append(("where", listing(remarks), ()))
    return table


def and_more(count: int) -> Term:
    return Term(f"… and {count:,} more", rf"\dots\text{{ and {count:,} more}}")


def listing(terms: list[Term]) -> Term:
    return joined(terms, ", ", r",\ \ ")


def rows_as_text(table: list[Row]) -> list[str]:
    width = max((len(line.text) for _, line, keys in table if keys), default=0)
    indent = 12 * any(heading for heading, _, _ in table)
    return [
        f"  {heading:<{indent}}{line.text:<{width}}   {', '.join(f'({key})' for key in keys)}".rstrip()
        for heading, line, keys in table
    ]


def rows_as_latex(table: list[Row]) -> str:
    has_headings = any(heading for heading, _, _ in table)
    lines = (
        rf"\text{{{heading}}} & " * has_headings
        + f"{line.latex} & "
        + r",\ ".join(verbatim(key, "mathtt").latex for key in keys)
        for heading, line, keys in table
    )
    return rf"\begin{{array}}{{ll{'l' * has_headings}}}" + r" \\[2pt] ".join(lines) + r"\end{array}"


def _constraints(f: Statement, writer: Writer) -> Iterator[tuple[Term, tuple[str, ...]]]:
    """Each constraint, with a variable's lower and upper bound on one line if they come together."""
    waiting = list(f.constraints.items())[::-1]
    while waiting:
        key, constraint = waiting.pop()
        if waiting and _are_bounds(constraint, waiting[-1][1]):
            other, upper = waiting.pop()
            yield _between(constraint.args[0], upper, writer), (str(key), str(other))
        else:
            yield writer.line(constraint), (str(key),)


def _are_bounds(lower: cp.Constraint, upper: cp.Constraint) -> bool:
    if not (isinstance(lower, Inequality) and isinstance(upper, Inequality)):
        return False
    (low, x), (same, _) = lower.args, upper.args
    return x is same and isinstance(x, cp.Variable) and low.is_constant() and low.size == 1 and x.shape == upper.shape


def _between(low: Node, upper: cp.Constraint, writer: Writer) -> Term:
    def write(at: str) -> Term:
        x, high = writer.arguments(upper, at)
        return relation(relation(writer.write(low, at * (low.size > 1)), "≤", x), "≤", high)

    return writer.over(upper.shape if writer.has_rows(upper.shape) else (), write)[0]


def _attributes(x: cp.Variable, writer: Writer, said: set[str]) -> Iterator[tuple[Term, tuple[str, ...]]]:
    """What a variable's attributes demand, each named by its attribute. That Z ⪰ 0 is symmetric goes unsaid."""
    whole, zero = writer.write(x), number(0)
    each, _, _ = writer.over(x.shape, lambda at: writer.write(x, at))
    signed = each if writer.has_rows(x.shape) else whole
    meanings = {
        "nonneg": relation(signed, "≥", zero),
        "pos": relation(signed, "≥", zero),
        "nonpos": relation(signed, "≤", zero),
        "neg": relation(signed, "≤", zero),
        "PSD": relation(whole, "⪰", zero),
        "NSD": relation(whole, "⪯", zero),
        "symmetric": relation(whole, "=", transposed(whole)),
        "boolean": relation(each, "∈", fenced(Term("0, 1", "0, 1"), "{", "}")),
        "integer": relation(each, "∈", Term("ℤ", r"\mathbb{Z}")),
    }
    for key, setting in x.attributes.items():
        if key == "bounds" and setting is not None:
            low, high = map(cp.Expression.cast_to_const, x.bounds)
            yield _between(low, x <= high, writer), (key,)
        elif key == "symmetric" and f"{whole.text} ⪰ 0" in said:
            continue
        elif setting is not None and setting is not False:
            yield meanings[key] if key in meanings and setting is True else call(key, whole), (key,)


def _space(name: str, leaf: Node) -> Term:
    size = "×".join(map(str, leaf.shape)) * (leaf.size > 1)
    text, letter = ("ℂ", "C") if leaf.is_complex() else ("ℝ", "R")
    latex = rf"\mathbb{{{letter}}}^{{{size}}}".replace("×", r" \times ")
    return relation(spell(name), "∈", Term(text + size.translate(SUPERSCRIPTS), latex))


def _remarks(f: Statement, writer: Writer) -> Iterator[Term]:
    yield from writer.vocabulary.remarks()
    if owners := {x.name() for block in f.blocks.values() for x in block.variables()}:
        yield form("# = #", "# = #", joined(map(spell, owners)), fenced(joined(map(spell, f.blocks))))
    for name, leaf in writer.symbols.legend.items():
        if isinstance(leaf, cp.Variable):
            continue
        if leaf.size == 1 and leaf.value is not None and leaf.is_real():
            yield relation(spell(name), "=", number(np.asarray(leaf.value).item()))
        else:
            yield relation(spell(name), "≥", number(0)) if leaf.size == 1 and leaf.is_nonneg() else _space(name, leaf)
