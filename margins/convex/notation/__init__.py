"""Mathematical notation, as text and as LaTeX, read from cvxpy's expressions.

`terms` joins pieces of notation, `symbols` names the variables and arrays, and `writer` holds the table of rules,
which `atoms`, `products`, `arrangement`, `reductions`, `constraints` and `calls` fill. `page` lays out a whole
problem, and `typesetting` sets it as text or LaTeX.
"""

from margins.convex.notation.page import as_latex, as_text, term_text
from margins.convex.notation.typesetting import for_notebook

__all__ = ["as_latex", "as_text", "for_notebook", "term_text"]
