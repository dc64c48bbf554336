"""`handout`: a problem, the derivation of its dual, its answer and its KKT table, as a document for pdflatex.

Nothing is worked out here. Each section sets what another part of the package gives: the printed problem, a picture,
the derivation, the certified answer. A section that does not apply, or would not fit on a page, is left out.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd

from margins.convex.analysis.kkt import kkt_table
from margins.convex.analysis.slack import has_integers
from margins.convex.analysis.uniqueness import not_unique
from margins.convex.notation import page
from margins.convex.notation.letters import spell
from margins.convex.notation.terms import Term, fenced, joined, negative, number, relation, verbatim, words
from margins.convex.notation.typesetting import Block, LongTable, Row, document, width_of
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.notation.writer import Writer
from margins.convex.solving.as_written import InfeasibleError, UnboundedError, solve_as_written
from margins.convex.solving.causes import NO_INTERIOR, NOT_ATTAINED
from margins.convex.statement import numbers_of, on_new_variables
from margins.convex.trees import ORDER_RELATIONS, is_declared, is_named
from margins.engine.kkt import SMALL_ROWS
from margins.errors import BudgetError, LimitError, NotSeparableError, SolveError
from margins.estimators.attributes import fit_of
from margins.estimators.estimator import ConvexEstimator
from margins.inputs.arrays import dense
from margins.learning.dual import Dual, dual
from margins.learning.formulation import Formulation, as_formulation
from margins.learning.hard_margin import without_slack
from margins.learning.roles import may_be_regression
from margins.learning.sample_data import are_classes
from margins.learning.solution import ModelSolution, Solution
from margins.learning.solve import solve
from margins.learning.vocabulary import SampleVocabulary
from margins.studies.first_machine import first_primal, kernel_problem

Blocks = Iterator[Block | LongTable | str]  # a string is the heading of a section

_DIGITS = 4
_NOISE = 1e-11  # a number below this share of the largest beside it is a solver's 0
_SAME_NUMBER = 1e-12  # a slack is computed in floats, even from an exact answer
_LARGEST_DENOMINATOR = 1000  # a longer fraction says less than its decimals do
_MOST_ROWS, _MOST_COLUMNS = 30, 8  # of an array that is shown
_WIDEST_MATRIX = 38  # ems, which leaves room on the line for its name
_LONGEST_WRITTEN_OUT = 600  # characters. Beyond that, the numbers hide the problem
_SHORT_LINE = 12  # characters, as in a bound on one entry
_LONGEST_TABLE, _EXAMPLES = 60, 5
_MOST_SEARCHED = 500  # unknowns. The search for a second optimum takes several linear programs
_PICTURE = "In a picture"
_KERNEL_FEATURES = "Below, # stands for features of a point whose inner products are the values of that kernel."
_DOUBTS = {
    NO_INTERIOR: " Slater's condition seems to fail, so it may be that no multipliers exist, or that there is a gap.",
    NOT_ATTAINED: " The variables are very large, so the optimum may not be attained.",
}
_BEGIN = r"\begin{document}"
# A page may end early, so that no step of the derivation is split.
_PREAMBLE = r"""\usepackage{graphicx}
\allowdisplaybreaks[1]
\setlength{\topskip}{10pt plus 5cm}
"""


def handout(
    thing: Formulation | cp.Problem | ConvexEstimator,
    path: str | PathLike[str] | None = None,
    *,
    names: Mapping[str, Any] | None = None,
) -> str | None:
    """Write a lecture's handout, for pdflatex: the problem, its data, the derivation of its dual, and the answer.

    Parameters
    ----------
    thing : cvxpy.Problem, Formulation or fitted estimator
        A problem is solved, as by `margins.solve`. Of an estimator with several machines, the first is shown.
    path : str or Path, optional
        The file to write, such as "lecture.tex". A picture goes beside it, as "lecture-picture.pdf".
    names : mapping, optional
        Usually `locals()`. It gives arrays and unnamed variables the names that they have in your program.

    Returns
    -------
    str or None
        With no `path`, the source, which then has no picture.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable(name="x")
    >>> "The KKT conditions" in mg.handout(cp.Problem(cp.Minimize(x**2), [3 * x >= 1]))
    True
    """
    file = None if path is None else Path(path)
    if file is not None and file.suffix.lower() != ".tex":
        raise ValueError(f"A handout is LaTeX, so name the file {file.stem or 'lecture'}.tex.")
    if file is not None and not file.parent.is_dir():
        raise ValueError(f"There is no folder {file.parent} to write {file.name} in.")
    blocks: list[Block | LongTable | str] = []
    if isinstance(thing, ConvexEstimator):
        primal = first_primal(thing)
        f = kernel_problem(thing) or primal
        has_classes = fit_of(thing).spec.task.has_classes
        if (count := len(fit_of(thing).machines)) > 1:
            blocks.append(words(f"The classifier has {count} machines. This is the problem of the first."))
        if (kernel := fit_of(thing).spec.kernel) is not None:
            blocks.append(words("The kernel is #.", verbatim(str(kernel))))
            if f.K is None:
                blocks.append(words(_KERNEL_FEATURES, spell("x", "i")))
    elif isinstance(thing, Formulation | cp.Problem):
        f = primal = as_formulation(thing, "handout", names)
        has_classes = not may_be_regression(f.primal if isinstance(f, Dual) else f)
    else:
        raise TypeError(
            f"handout takes a cvxpy.Problem, a Formulation or a fitted estimator, not a {type(thing).__name__}."
        )

    d = None if has_integers(f.problem) else dual(primal)
    derivation = [words("With integer variables there is no dual.")] if d is None else d.derivation.blocks()
    # `solve` takes any y of two values for labels, so it does not get one that may be numbers.
    solution, why_none = _solved(f if has_classes else Formulation(f.name, f.objective, f.constraints))
    X, y = _sample(primal)
    figure = None if file is None else _picture(thing, f, solution, X, y)
    if isinstance(thing, ConvexEstimator) and f.K is not None and fit_of(thing).spec.kernel != "precomputed":
        rows = fit_of(thing).any_machine.sample.rows  # the problem has only K, but the kernel's formula has these
        X = rows if rows.shape[0] == len(f.K) else X
    writer = Writer(f)
    problem = page.rows(f, writer)
    blocks += [problem, *_data(f, X, y, writer), *_with_numbers("The problem", f)]
    if figure is not None:
        blocks.append(_PICTURE)
    if f is not primal:
        note = words("The problem above is the dual that is derived here, with the kernel for each inner product.")
        derivation.insert(0, note)
        d = None
    blocks += ["From the primal to the dual", *derivation, *([] if d is None else _with_numbers("The dual", d))]
    blocks += ["The answer", *([words(why_none)] if solution is None else _answer(f, d, solution))]
    if _has_python_index(blocks):
        blocks.insert(blocks.index(problem) + 1, words("An index in square brackets is Python's, and counts from 0."))

    source = document(page.title(f), blocks).replace(_BEGIN, _PREAMBLE + _BEGIN)
    if file is None:
        return source
    if figure is not None:
        name = re.sub(r"[^A-Za-z0-9_-]", lambda odd: f"{ord(odd[0]):x}", file.stem) + "-picture.pdf"  # for any LaTeX
        figure.savefig(file.with_name(name), bbox_inches="tight")
        source = _with_picture(source, name)
    file.write_text(source, encoding="utf-8")
    return None


def _solved(f: Formulation) -> tuple[Solution | None, str]:
    """The solution, or else a sentence on why there is none."""
    try:
        solution = solve(f)
    except (InfeasibleError, NotSeparableError):
        return None, "There is none: no point meets all the constraints."
    except UnboundedError:
        return None, "There is none: the objective improves without limit."
    except BudgetError:
        return None, "There is none: this budget leaves no margin."
    if solution.certificate.status == "failed":
        return None, f"None was found: the solver stopped at a point that may not be feasible.{_why_no_proof(solution)}"
    return solution, ""


def _why_no_proof(solution: Solution) -> str:
    """For the reader. The author has had a warning, which also says what to do."""
    return _DOUBTS.get(solution.certificate.cause, "")


def _sample(f: Formulation) -> tuple[Any, Any]:
    """The X and y that the printed problem calls so: given or found in it, and without the terms of an expansion."""
    vocabulary = vocabulary_of(f)
    assert isinstance(vocabulary, SampleVocabulary)
    return next((rows for rows, _ in vocabulary.tables()), f.X), vocabulary.f.y


def _has_python_index(blocks: list[Block | LongTable | str]) -> bool:
    """Whether a formula has something like w[0] or u[:2]."""
    lines = (line.text for block in blocks if isinstance(block, list) for _, line, _ in block)
    return any(re.search(r"\w\[[^]]*\d", line) for line in lines)


# The picture


def _picture(thing: object, f: Formulation, solution: Solution | None, X: Any, y: Any) -> Any:
    """A Figure of a fit, of a classifier in a plane, or of a problem in one or two unknowns. Otherwise None."""
    from matplotlib.figure import Figure  # these are slow to import

    from margins.plots import boundaries, comparing, problems

    figure = Figure((6.4, 5.6), layout="compressed")
    if isinstance(solution, ModelSolution) and solution.w is not None and X is not None and X.shape[1] <= 2:
        numbers: Any = X.shape[0] <= _MOST_ROWS and range(1, X.shape[0] + 1)  # as in the table of data
        boundaries.boundary(solution, X, y, ax=figure.subplots(), numbers=numbers)
    elif isinstance(thing, ConvexEstimator):
        return comparing.overview(fit_of(thing), "")
    elif sum(x.size for x in f.problem.variables()) > 2 or has_integers(f.problem):
        return None
    elif problems.has_one_line(f):
        figure.set_figwidth(12)
        left, right = figure.subplots(1, 2)
        problems.problem(f, ax=left)
        problems.dual_function(f, *f.constraints, ax=right)
    else:
        problems.problem(f, ax=figure.subplots())
    return figure


def _with_picture(source: str, name: str) -> str:
    """The picture goes under its heading. The document still compiles if it is sent on without that file."""
    heading = rf"\subsection*{{{_PICTURE}}}"
    picture = rf"\includegraphics[width=\linewidth,height=8.5cm,keepaspectratio]{{{name}}}"
    shown = rf"\IfFileExists{{{name}}}{{{heading}\centerline{{{picture}}}}}{{}}"
    return source.replace(heading, shown)


# Numbers


def _number(value: Any) -> Term:
    """A Fraction as it is, and any other number rounded."""
    if isinstance(value, Fraction) and value.denominator > 1:
        top, bottom = abs(value).as_integer_ratio()
        size = Term(f"{top}/{bottom}", f"{top}/{bottom}")
        return negative(size) if value < 0 else size
    if isinstance(value, Fraction) or float(value).is_integer():
        return number(value)
    return verbatim("none") if np.isnan(value) else number(float(f"{value:.{_DIGITS}g}"))


def _without_noise(values: Any) -> Any:
    """Fractions have none."""
    array = np.asarray(values)
    if array.dtype == object:
        return array
    return np.where(np.abs(array) < _NOISE * np.abs(array[np.isfinite(array)]).max(initial=0), 0, array)


def _equation(name: Term, values: Any, *labels: str) -> Row:
    """A name and its number, vector or matrix. One that is too large is only described."""
    array = np.squeeze(values)
    if not array.ndim:
        return "", relation(name, "=", _number(array.item())), labels
    if array.ndim == 1 and len(array) <= _MOST_ROWS:
        return "", relation(name, "=", fenced(joined(map(_number, array)))), labels
    if array.ndim == 2 and len(array) <= _MOST_ROWS and array.shape[1] <= _MOST_COLUMNS:
        cells = [[_number(entry).latex for entry in line] for line in array]
        if sum(1 + max(map(width_of, column)) for column in zip(*cells, strict=True)) <= _WIDEST_MATRIX:
            lines = r" \\ ".join(map(" & ".join, cells))
            # The outer braces keep the line from being broken.
            return "", Term("", rf"{{{name.latex} = \begin{{bmatrix}}{lines}\end{{bmatrix}}}}"), labels
    zeros = array.size - np.count_nonzero(array)
    sentence = "# has # entries, from # to #" + (f", and 0 in {zeros} of them" if zeros else "")
    return "", words(sentence, name, *map(_number, [array.size, array.min(), array.max()])), labels


def _numbered(columns: Mapping[str, Any]) -> LongTable:
    rows = enumerate(zip(*columns.values(), strict=True), 1)
    return LongTable(["i", *columns], [list(map(_number, (i, *row))) for i, row in rows])


def _data(f: Formulation, X: Any, y: Any, writer: Writer) -> Blocks:
    """The sample as a table, and each other array of the printed problem under its letter."""
    columns: dict[str, Any] = {}
    if X is not None and X.ndim == 2 and X.shape[0] <= _MOST_ROWS and X.shape[1] <= _MOST_COLUMNS:
        columns = {spell("x", f"i{j}").text: column for j, column in enumerate(dense(X).T, 1)}
    if y is not None and y.ndim == 1:
        columns["yᵢ"] = y
    elif y is not None and are_classes(y):
        columns["class"] = y.argmax(axis=1) + 1
    if f.weights is not None and (f.weights != 1).any():
        columns["sᵢ"] = f.weights
    has_table = any(len(column) <= _MOST_ROWS for column in columns.values())

    arrays = [] if f.K is None else [_equation(spell("K"), f.K)]
    for name, leaf in writer.symbols.legend.items():
        if isinstance(leaf, cp.Variable) or leaf.size == 1:
            continue
        values = numbers_of(leaf)
        if leaf.ndim == 3 and len(values) <= _MOST_COLUMNS:
            arrays += [_equation(spell(name, str(k)), member) for k, member in enumerate(values, 1)]
        elif isinstance(values, np.ndarray):
            arrays.append(_equation(spell(name), values))
    if arrays or has_table:
        yield "The data"
        yield words(f"Here and below, decimals are rounded to {_DIGITS} digits, and entries count from 1.")
    if has_table:
        yield _numbered(columns)
    if arrays:
        yield arrays


def _with_numbers(heading: str, f: Formulation) -> Blocks:
    """Every line of a small problem, unless its symbols are single numbers already."""

    def rounded(source: str) -> str:
        return re.sub(r"\d+\.\d{4,}", lambda found: _number(float(found[0])).latex, source)

    try:
        rows = f.written_out().rows
    except LimitError:
        return
    has_arrays = any(x.size > 1 for x in f.problem.variables())
    if has_arrays and sum(len(rounded(line.text)) for _, line, _ in rows) <= _LONGEST_WRITTEN_OUT:
        yield f"{heading}, with its numbers"
        lines: list[Row] = []
        for head, line, labels in rows:
            if not (head or labels) and len(line.text) <= _SHORT_LINE:  # a bound follows on its constraint's line
                head, before, labels = lines.pop()
                line = replace(before, latex=rf"{before.latex},\ \ {line.latex}")
            lines.append((head, replace(line, latex=rounded(line.latex)), labels))
        yield lines


# The answer


def _answer(f: Formulation, d: Dual | None, solution: Solution) -> Blocks:
    """The value, the variables and the multipliers; whether those are unique; and the KKT table."""
    shown, writer = without_slack(f), Writer(d or f)
    answer = _in_fractions(solution) or solution
    if answer is not solution:
        yield words("The optimal value is #. The KKT conditions hold in exact arithmetic.", _number(answer.value))
    else:
        claim = "The optimal value is #." if solution.certificate.ok else "The best value found is #, with no proof."
        yield words(f"{claim} Decimals are rounded to {_DIGITS} digits.", _number(solution.value))
    by_variable = dict(zip(f.problem.variables(), answer.values.values(), strict=True))
    values = {x: by_variable[x] for x in shown.problem.variables()}
    rows = [_equation(writer.write(x), _without_noise(value)) for x, value in values.items()]
    if has_integers(f.problem):
        yield rows
        return
    if answer is solution and not solution.certificate.ok:  # there may be no multipliers, whatever the solver gave
        yield rows
        yield words(f"With no proof, no multipliers are shown.{_why_no_proof(solution)}")
        return

    multipliers = {key: answer.multipliers[key] for key in shown.constraints}
    table = kkt_table(shown, *({str(k): _as_floats(v) for k, v in each.items()} for each in (values, multipliers)))
    table["slack"] = table["slack"].mask(table["active"], 0.0)  # what is left of these three is rounding error
    table["multiplier"] = _without_noise(table["multiplier"].where(table["active"], 0.0))
    table["product"] = 0.0
    table["constraint"] = table["constraint"].replace(
        {rf"^{x.name()} ": f"{writer.write(x).text} " for x in values if not is_named(x)}, regex=True
    )
    tidy = _fraction if answer is not solution else float
    if d is not None:
        rows += _multipliers(d, writer, table, multipliers, tidy)
    elif isinstance(solution, ModelSolution) and solution.intercept is not None:  # a kernel's dual has no b of its own
        rows.append(_equation(spell("b"), solution.intercept, "the intercept"))
    yield rows
    at_dual, free = _dual_optimum(d) if d is not None and solution.certificate.ok else ({}, [])
    if d is not None and _has_tangents(d) and at_dual:
        yield words("The dual reaches the same value at:")
        yield [_equation(writer.write(x), value) for x, value in at_dual.items()]
    if free:
        letters = joined(map(writer.write, free))
        yield words("The dual's optimum is not unique in #, so other multipliers prove this answer too.", letters)
    is_by_engine = isinstance(solution, ModelSolution) and not solution.why_not_engine
    if is_by_engine and f.budget is not None and len(solution.support) <= SMALL_ROWS:
        yield words("The least cost that gives this same fit is #.", _number(tidy(solution.cost)))
    yield "The KKT conditions"
    if table.empty:
        yield from _without_constraints(f, solution, at_dual, writer)
        return
    yield from _kkt(table, tidy)
    is_semidefinite = any(is_declared(x, "PSD", "NSD") for x in values)
    if is_semidefinite or any(isinstance(each, cp.PSD) for each in f.constraints.values()):
        yield words("A matrix inequality has an entry for each eigenvalue of its slack.")


def _in_fractions(solution: Solution) -> Any:
    """The exact answer, if there is one and its fractions are short."""
    with suppress(ValueError, SolveError):
        exact = solution.exact()
        parts: list[Any] = [exact.value, *exact.values.values(), *exact.multipliers.values()]
        if all(entry.denominator <= _LARGEST_DENOMINATOR for part in parts for entry in np.ravel(part)):
            return exact
    return None


def _as_floats(value: Any) -> Any:
    """A cone's multiplier is a list of parts, and never exact."""
    return value if isinstance(value, list) else np.asarray(value, dtype=float)


def _fraction(value: float) -> Fraction | float:
    """The short fraction that a figure of an exact answer stands for, if it has one."""
    near = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR) if np.isfinite(value) else value
    return near if abs(near - value) <= _SAME_NUMBER * abs(value) else value


def _multipliers(d: Dual, writer: Writer, table: pd.DataFrame, given: Mapping[str, Any], tidy: Any) -> Iterator[Row]:
    """Each multiplier under its letter in the derivation, and with its sign there, which the table is given too."""
    L = d.lagrangian
    for first, keys in L.folded.keys.items():
        found, label = L.multipliers[first], page.origin_label(L.origins[first], writer)
        variables = [side.variables()[0] for side, _ in found.pairs]
        if isinstance(L.f.constraints[keys[0]], ORDER_RELATIONS):
            own = table["constraint"].isin(keys)
            table.loc[own, "multiplier"] *= 1 if found.conditions else found.sign
            values = [np.array(list(map(tidy, table["multiplier"][own])))]
        else:
            members = [given[key] if len(variables) > 1 else [given[key]] for key in keys]
            values = [_without_noise(parts) for parts in zip(*members, strict=True)]
        for u, value in zip(variables, values, strict=True):
            # A constraint that is stated several times has one letter, for the sum of its copies' multipliers.
            yield _equation(writer.write(u), value.reshape(-1, *u.shape).sum(axis=0), label)


def _has_tangents(d: Dual) -> bool:
    """Whether the dual has a variable that is no constraint's multiplier, such as the α of a hinge loss."""
    L = d.lagrangian
    priced = {x.id for first in L.folded.keys for side, _ in L.multipliers[first].pairs for x in side.variables()}
    return any(x.id not in priced for x in d.problem.variables())


def _dual_optimum(d: Dual) -> tuple[dict[cp.Variable, Any], list[cp.Variable]]:
    """The dual's variables with their values, and those that are not unique. Both are empty if it is not certified."""
    if 0 < sum(x.size for x in d.problem.variables()) <= _MOST_SEARCHED:
        with suppress(SolveError):
            bound = solve_as_written(on_new_variables(d), explain=False)
            if bound.certificate.ok:
                by_name = dict(zip(bound.values, d.problem.variables(), strict=True))
                values = {by_name[name]: _without_noise(value) for name, value in bound.values.items()}
                return values, [by_name[name] for name in not_unique(d, bound.values)]
    return {}, []


def _without_constraints(
    f: Formulation, solution: Solution, at_dual: Mapping[cp.Variable, Any], writer: Writer
) -> Blocks:
    """What stands in place of the KKT table: for a classifier, each point's margin beside its dual variables."""
    yield words("There are no constraints, so the only conditions are those in the derivation.")
    y = f.y
    if isinstance(solution, ModelSolution) and y is not None and len(y) <= _MOST_ROWS:
        columns = {writer.write(x).text: values for x, values in at_dual.items() if x.shape == y.shape}
        if columns:
            yield words("They tie each point's dual variable to that point's margin.")
            yield _numbered({"yᵢf(xᵢ)": y * solution.decision_values, **columns})


def _kkt(table: pd.DataFrame, tidy: Any) -> Blocks:
    """Every entry's slack and multiplier. A long table is summed up, with some examples."""

    def cells(key: str, entry: Any, *rest: Any) -> list[Term]:
        *figures, active = rest
        place = joined(map(number, np.ravel(entry)))
        return [verbatim(key), place, *(_number(tidy(each)) for each in figures), verbatim("yes" if active else "no")]

    yield words("At an optimum, each product of a slack and its multiplier is 0. Entries count from 1.")
    if len(table) > _LONGEST_TABLE:
        groups = table.assign(product=table["product"].abs()).groupby(["constraint", "active"], sort=False)
        worst = groups.agg({"entry": "size", "slack": "min", "multiplier": "min", "product": "max"})
        header = ["constraint", "entries", "least slack", "least multiplier", "largest product", "active"]
        yield LongTable(header, [cells(key, *figures, active) for (key, active), *figures in worst.itertuples()])
        yield words(f"Up to {_EXAMPLES} entries of each kind follow, out of {len(table)}.")
        table = table.loc[groups.head(_EXAMPLES).index]
    rows = [cells(key, np.add(entry, 1), *rest) for key, entry, *rest in table.itertuples(index=False)]
    yield LongTable(list(table.columns), rows)
