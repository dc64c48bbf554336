"""`margins compare --handout`: the primal, the derivation of its dual, the answer and its KKT table, for pdflatex."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from margins.cli.duals import first_dual, kernel_problem
from margins.convex.analysis.kkt import kkt_table
from margins.convex.notation import page
from margins.convex.notation.terms import Term, fenced, joined, number, relation, verbatim, words
from margins.convex.notation.typesetting import Block, LongTable, Row, document
from margins.convex.notation.writer import Writer
from margins.estimators.attributes import fit_of
from margins.estimators.estimator import ConvexEstimator
from margins.learning.formulation import Formulation
from margins.learning.hard_margin import without_slack
from margins.learning.solution import Solution
from margins.learning.solve import solve

_DIGITS, _NOISE = 5, 1e-12
_LONGEST_TABLE, _EXAMPLES = 100, 5


def handout(fitted: ConvexEstimator) -> str:
    d, count = first_dual(fitted), len(fit_of(fitted).machines)
    blocks: list[Block | LongTable | str] = []
    if count > 1:
        blocks.append(words(f"The classifier has {count} machines. This is the problem of the first."))
    blocks += ["From the primal to the dual", *d.derivation.blocks()]
    with_kernel = kernel_problem(fitted)
    solved = with_kernel or without_slack(d.primal)
    writer, solution = Writer(solved), solve(solved)
    if with_kernel is not None:
        blocks += ["With the kernel", words("This is the problem that is solved."), page.rows(solved, writer)]
    values = {x.name(): solution.values[x.name()] for x in solved.problem.variables()}
    blocks += ["The answer", _verdict(solution)]
    blocks += [
        _values(solved, solution, writer),
        "The KKT conditions",
        *_kkt(kkt_table(solved, values, solution.multipliers)),
    ]
    return document(page.title(d.primal), blocks)


def _rounded(value: float) -> Term:
    return number(float(f"{value:.{_DIGITS}g}")) if np.isfinite(value) else verbatim(str(value))


def _without_noise(values: ArrayLike) -> np.ndarray:
    array = np.ravel(values)
    return np.where(np.abs(array) < _NOISE * np.nanmax(np.abs(array), initial=0), 0.0, array)


def _verdict(solution: Solution) -> Term:
    claim = "The optimal value is #." if solution.certificate.ok else "The best value found is #, with no proof."
    return words(f"{claim} Numbers are rounded to {_DIGITS} digits.", _rounded(solution.value))


def _values(f: Formulation, solution: Solution, writer: Writer) -> list[Row]:
    rows: list[Row] = []
    for x in f.problem.variables():
        entries = [_rounded(value) for value in _without_noise(solution.values[x.name()])]
        rows.append(("", relation(writer.write(x), "=", fenced(joined(entries)) if x.shape else entries[0]), ()))
    return rows


def _kkt(table: pd.DataFrame) -> list[Block | LongTable]:
    slack, multiplier = (_without_noise(table[name].astype(float)) for name in ("slack", "multiplier"))
    table = table.assign(slack=slack, multiplier=multiplier, product=np.where(slack * multiplier, table["product"], 0))
    if table.empty:
        return [words("The problem has no constraints, so only stationarity is asked of it.")]
    sentence = words("At an optimum, each product of a slack and its multiplier is 0. Entries count from 0.")
    if len(table) <= _LONGEST_TABLE:
        return [sentence, _rows(table)]
    groups = table.groupby(["constraint", "active"], sort=False)
    summary = [
        [verbatim(str(key)), _yes_or_no(active), number(len(part)), *map(_rounded, _worst(part))]
        for (key, active), part in groups
    ]
    return [
        sentence,
        LongTable(["constraint", "active", "entries", "least slack", "least multiplier", "largest product"], summary),
        words(f"Up to {_EXAMPLES} entries of each kind follow. In Python, a solution's kkt() has all {len(table)}."),
        _rows(groups.head(_EXAMPLES)),
    ]


def _worst(part: pd.DataFrame) -> list[float]:
    return [part["slack"].min(), part["multiplier"].min(), part["product"].abs().max()]


def _yes_or_no(active: object) -> Term:
    return verbatim("yes" if active else "no")


def _rows(table: pd.DataFrame) -> LongTable:
    rows = [
        [verbatim(str(key)), verbatim(str(entry)), *map(_rounded, numbers), _yes_or_no(active)]
        for key, entry, *numbers, active in table.itertuples(index=False)
    ]
    return LongTable(list(table.columns), rows)
