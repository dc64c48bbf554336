"""How a name is spelled, and the notation of an array and of its entries."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from margins.convex.notation.terms import Term, negative, subscripted, transposed, verbatim

_SPELLED = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip(_SPELLED.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
_SPELLING = {letter: name for name, letter in _GREEK.items()}
_MARKS = {"star": ("*", r"\ast"), "plus": ("⁺", "+"), "minus": ("⁻", "-")}


@dataclass(frozen=True)
class Symbol:
    """An array's notation: as a `whole`, and its `entry` at some indices. The sample's matrices have a `row` too."""

    whole: Term
    entry: Callable[[str], Term]
    row: Callable[[str], Term] | None = None
    column: Callable[[str], Term] | None = None

    def at(self, indices: str) -> Term:
        return self.entry(indices) if indices else self.whole

    def transpose(self) -> "Symbol":
        return Symbol(transposed(self.whole), lambda indices: self.entry(indices[::-1]), self.column, self.row)

    def negate(self) -> "Symbol":
        def minus(write: Callable[[str], Term]) -> Callable[[str], Term]:
            return lambda indices: negative(write(indices))

        lines = (line and minus(line) for line in (self.row, self.column))
        return Symbol(negative(self.whole), minus(self.entry), *lines)


def spell(name: str, indices: str = "") -> Term:
    """A name in Greek where it spells a Greek letter, with its last digits and the indices below."""
    base, _, mark = name.rpartition("_")
    if mark in _MARKS and len((letter := spell(base)).text) == 1:
        text, latex = _MARKS[mark]
        return subscripted(Term(letter.text + text, f"{{{letter.latex}^{{{latex}}}}}"), indices)
    match = re.fullmatch(r"([^\W\d_]+)_?([0-9]*)", name)
    stem, digits = (_SPELLING.get(match[1], match[1]), match[2]) if match else ("", "")
    if stem in _GREEK:
        return subscripted(Term(_GREEK[stem], f"\\{'var' * (stem == 'epsilon')}{stem} "), digits + indices)
    if len(stem) == 1 and stem.isascii():
        return subscripted(Term(stem, stem), digits + indices)
    return subscripted(verbatim(name), indices)


def named(name: str) -> Symbol:
    return Symbol(spell(name), lambda indices: spell(name, indices))
