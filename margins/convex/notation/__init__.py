"""Mathematical notation, as text and as LaTeX, read from cvxpy's expressions.

`terms` joins pieces of notation, `symbols` names the variables and arrays, `writer` holds the table of rules,
which `atoms`, `reductions` and `constraints` fill, and `page` lays out a whole problem.
"""

from margins.convex.notation.page import as_latex, as_text, term_text

__all__ = ["as_latex", "as_text", "term_text"]
