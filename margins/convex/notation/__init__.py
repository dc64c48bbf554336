"""Mathematical notation, as text and as LaTeX, read from cvxpy's expressions.

What is printed is the problem itself: two different problems must never print alike. Read the modules in this order:

    terms         a piece of notation, and how pieces are joined with few brackets
    letters       how a name is spelt, and which letters a course would choose
    symbols       what each variable and array of one problem is called; a `vocabulary` adds a field's own letters
    writer        writes a tree, by a rule for each type of node. The rules are in
                  `atoms`, `arrangement` and `constraints`
    page          lays out a whole problem; `blackboard` does so with the numbers in place
    typesetting   sets the result as text or LaTeX
"""

from margins.convex.notation.page import as_latex, as_text, term_text
from margins.convex.notation.typesetting import for_notebook

__all__ = ["as_latex", "as_text", "for_notebook", "term_text"]
