"""How a name is spelled, and the notation of an array and of its entries."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from margins.convex.notation.terms import (
    GREEK,
    Term,
    escaped,
    fenced,
    negative,
    number,
    product,
    subscripted,
    transposed,
    verbatim,
)

_MARKS = {"star": ("*", r"\ast"), "plus": ("⁺", "+"), "minus": ("⁻", "-")}

Write = Callable[[str], Term]


@dataclass(frozen=True)
class Symbol:
    """An array's notation: as a `whole`, and its `entry` at some indices.

    A matrix of points has a `row` too, so that Xw is written w·xᵢ. `member` is what a loop takes from the array.
    A multiple of I does not show its size, so it has a `sized` form too.
    """

    whole: Term
    entry: Write
    row: Write | None = None
    column: Write | None = None
    member: Write | None = None
    sized: Term | None = None

    def at(self, indices: str) -> Term:
        return self.entry(indices) if indices else self.whole

    def transpose(self, ndim: int = 2) -> "Symbol":
        """Of a stack of matrices, each is transposed."""
        order = (lambda at: at[:1] + at[:0:-1]) if ndim > 2 else (lambda at: at[::-1])
        return Symbol(transposed(self.whole), lambda indices: self.entry(order(indices)), self.column, self.row)

    def negate(self) -> "Symbol":
        def minus(write: Write) -> Write:
            return lambda indices: negative(write(indices))

        row, column, member = (line and minus(line) for line in (self.row, self.column, self.member))
        return Symbol(negative(self.whole), minus(self.entry), row, column, member)


def spell(name: str, indices: str = "") -> Term:
    """A name in Greek where it spells a Greek letter, with its last digits and the indices below."""
    if name.endswith("′"):
        stem = spell(name.rstrip("′"))
        primes = len(name) - len(name.rstrip("′"))
        marked = Term(stem.text + "′" * primes, f"{{{{{stem.latex}}}{chr(39) * primes}}}", is_word=stem.is_word)
        return subscripted(marked, indices)
    base, _, mark = name.rpartition("_")
    if mark in _MARKS and len((letter := spell(base)).text) == 1:
        text, latex = _MARKS[mark]
        return subscripted(Term(letter.text + text, f"{{{letter.latex}^{{{latex}}}}}"), indices)
    match = re.fullmatch(r"([^\W\d_]+)_?([0-9]*)", name)
    stem_text, digits = (GREEK.get(match[1], match[1]), match[2]) if match else ("", "")
    if stem_text == "Σ":  # in text, Σu would read as a sum
        return subscripted(Term("Sigma", escaped("Σ"), is_word=True), digits + indices)
    if stem_text in GREEK.values() or (len(stem_text) == 1 and stem_text.isascii()):
        return subscripted(Term(stem_text, escaped(stem_text)), digits + indices)
    # A name such as "x + 1" or "2" would read as mathematics.
    return subscripted(verbatim(name if name.isidentifier() or not name else f"'{name}'"), indices)


def named(name: str) -> Symbol:
    return Symbol(spell(name), partial(spell, name), member=partial(spell, name))


def symbol_for(term: Term) -> Symbol:
    """For an array that is written as a term with no subscript, such as X[3]."""
    return Symbol(term, partial(subscripted, term))


def identity(k: float, size: int) -> Symbol:
    """For k times the identity matrix."""
    whole, sized = spell("I"), subscripted(spell("I"), str(size))
    return Symbol(
        product([number(k), whole]),
        lambda indices: product([number(k), subscripted(fenced(sized), indices)]),
        sized=product([number(k), sized]),
    )


def uniform(value: float) -> Symbol:
    """For an array whose entries are all one number."""
    return Symbol(number(value), lambda _: number(value))
