"""Pieces of notation, each held as text and as LaTeX, and joined with no more brackets than they need.

    >>> w, b = Term("w", "w"), Term("b", "b")
    >>> product([number(-0.5), power(total([w, b]), number(2))]).text
    '−½(w + b)²'

A term knows how tightly it binds, so whatever takes it in can tell whether it needs brackets. It also remembers a
little of how it was made, so that −(−x) is x and (Aᵀ)ᵀ is A. Nothing here knows of cvxpy.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction
from math import prod

SUBSCRIPTS = str.maketrans("0123456789ijklmrtpnsh×", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₗₘᵣₜₚₙₛₕₓ")
SUPERSCRIPTS = str.maketrans("0123456789−×", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ˣ")
_SPELLED = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
GREEK = dict(zip(_SPELLED.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
_FENCES = {"‖": r"\Vert ", "|": r"\vert ", "⟨": r"\langle ", "⟩": r"\rangle ", "{": r"\{", "}": r"\}"}
_RELATIONS = {"≤": r"\le", "≥": r"\ge", "⪰": r"\succeq", "⪯": r"\preceq", "∈": r"\in", "=": "=", ">": ">", "<": "<"}
_ESCAPES = {
    **{letter: "\\" + letter for letter in "#$%&_{} "},
    **{"\\": r"\backslash ", "^": r"\hat{\ }", "~": r"\sim ", "-": r"\text{-}"},
    **{"−": "-", "′": "'", "·": r"\cdot ", "×": r"\times ", "≤": r"\le ", "≥": r"\ge ", "²": "{}^2", "±": r"\pm "},
    **{"⪰": r"\succeq ", "⪯": r"\preceq "},
    **{"⁺": "{}^+", "⁻": "{}^-", "‖": r"\Vert ", "∞": r"\infty "},
    **{letter: f"\\{name} " for name, letter in GREEK.items()},
    "ε": r"\varepsilon ",
    **{chr(low): f"{{}}_{chr(plain)}" for plain, low in SUBSCRIPTS.items() if chr(plain).isascii()},
}
# LaTeX cannot break a line inside a word, a fraction or a root, so none is longer than this.
LONGEST_PIECE = 24


class Binding(IntEnum):
    """How tightly a term holds together. It needs brackets inside anything that binds more tightly."""

    SUM = 0
    DOT = 1  # w·x and a ∘ b
    OPEN = 2  # Σaᵢ and a/b, which would take in a factor on their right
    PRODUCT = 3
    POWER = 4
    ATOM = 5


@dataclass(frozen=True)
class Term:
    """A piece of notation. The fields after `binding` say how it was made, so that it can be taken apart again."""

    text: str
    latex: str
    binding: Binding = Binding.ATOM
    is_word: bool = False  # a name such as "cost" or "max", which needs a dot between it and another factor
    value: float | None = None  # of a plain number
    opposite: "Term | None" = None  # of a term that starts with a minus sign: the term without it
    transpose: "Term | None" = None  # of a term that ends in ᵀ: the term without it
    parts: tuple["Term", ...] = ()  # of a sum or a product
    ratio: "tuple[Term, Term] | None" = None  # of a quotient: its top and its bottom

    @property
    def unsigned(self) -> "Term":
        """The term without its minus sign, if it has one."""
        return self.opposite or self

    @property
    def addends(self) -> tuple["Term", ...]:
        """The terms of a sum, or else the term alone."""
        return self.parts if self.binding == Binding.SUM and self.parts else (self,)


def form(text: str, latex: str, *terms: Term, binding: Binding = Binding.ATOM, is_word: bool = False) -> Term:
    """Two templates, with the terms put in place of each #."""
    texts, latexes = iter(terms), iter(terms)
    return Term(
        re.sub("#", lambda _: next(texts).text, text),
        re.sub("#", lambda _: next(latexes).latex, latex),
        binding,
        is_word,
    )


def escaped(letter: str) -> str:
    """One character, for LaTeX's mathematics."""
    return _ESCAPES.get(letter, letter if letter.isascii() else rf"\text{{{letter}}}")


def verbatim(name: str, font: str = "mathrm") -> Term:
    """A user's own name, which must not be read as LaTeX or HTML."""
    name = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)
    pieces = (name[start : start + LONGEST_PIECE] for start in range(0, len(name), LONGEST_PIECE))
    return Term(name, "".join(rf"\{font}{{{''.join(map(escaped, piece))}}}" for piece in pieces), is_word=True)


def words(template: str, *terms: Term) -> Term:
    """A sentence of our own, with a term in place of each #."""
    latex = "#".join(piece and rf"\text{{{piece}}}" for piece in template.split("#"))
    # After a word, LaTeX would space a minus sign as a subtraction.
    signed = (replace(term, latex=r"\mathopen{}" + term.latex) if term.opposite else term for term in terms)
    return form(template, latex, *signed, binding=Binding.SUM)


def number(value: float) -> Term:
    """To the 15 digits that a float is sure to hold, or as the small fraction that has those digits: 1/3."""
    value = float(value)
    if value < 0:
        return negative(number(-value))
    if value == float("inf"):
        return Term("∞", r"\infty ")
    digits, _, exponent = f"{abs(value):.15g}".partition("e")
    if len(digits) > 10 and f"{float(ratio := Fraction(value).limit_denominator(1000)):.15g}" == digits != str(ratio):
        top, bottom = ratio.as_integer_ratio()
        return Term(f"{top}/{bottom}", rf"\tfrac{{{top}}}{{{bottom}}}", Binding.OPEN, value=value)
    if value >= 1e7 and float(f"{value:.3g}") == float(f"{value:.15g}"):  # 2.5·10⁸ is easier than counting zeros
        digits, _, exponent = f"{value:.3g}".partition("e")
    if not exponent:
        return Term(digits, digits, value=value)
    scale = power(number(10), number(int(exponent)))
    if digits != "1":
        scale = form(f"{digits}·#", rf"{digits}\cdot #", scale)
    return Term(scale.text, scale.latex, Binding.PRODUCT, is_word=True, value=value)


ZERO, ONE = Term("0", "0", value=0.0), Term("1", "1", value=1.0)
_FRACTIONS = {0.5: Term("½", r"\tfrac12 ", value=0.5), 0.25: Term("¼", r"\tfrac14 ", value=0.25)}


def joined(terms: Iterable[Term], text: str = ", ", latex: str = ", ", binding: Binding = Binding.SUM) -> Term:
    """The terms with a separator between them, which is given as text and as LaTeX."""
    terms = list(terms)
    return Term(text.join(term.text for term in terms), latex.join(term.latex for term in terms), binding)


def fenced(term: Term, left: str = "(", right: str = ")") -> Term:
    """The term in brackets or bars. In LaTeX they grow only around a sum or a fraction."""
    if re.search(r"\\sum|\\frac", term.latex):
        opening, closing = r"\left", r"\right"
    else:  # a bar does not know which side it is on
        opening, closing = ("", "") if left in "([" else (r"\mathopen", r"\mathclose")
    latex = f"{opening}{_FENCES.get(left, left)}{term.latex}{closing}{_FENCES.get(right, right)}"
    return Term(f"{left}{term.text}{right}", latex)


def tight(term: Term, binding: Binding) -> Term:
    """The term, in brackets if it binds less tightly than this."""
    return term if term.binding >= binding else fenced(term)


def call(name: str | Term, *arguments: Term) -> Term:
    """A function of its arguments: name(a, b)."""
    return form("##", "##", verbatim(name) if isinstance(name, str) else name, fenced(joined(arguments)), is_word=True)


def relation(left: Term, sign: str, right: Term) -> Term:
    return form(f"# {sign} #", f"# {_RELATIONS[sign]} #", left, right, binding=Binding.SUM)


def such_that(term: Term, condition: Term) -> Term:
    return form("# : #", "# : #", term, condition)


def on_top_of_each_other(rows: Iterable[Term]) -> Term:
    """[A; B]."""
    return fenced(joined(rows, "; ", r";\ "), "[", "]")


def with_sign_of(factors: Iterable[Term], term: Term) -> Term:
    """The term, negated if an odd number of these factors have a minus sign."""
    return negative(term) if sum(factor.opposite is not None for factor in factors) % 2 else term


def negative(term: Term) -> Term:
    """−term. Two minus signs cancel, and 0 has none."""
    if term.opposite is not None or term.value == 0:
        return term.unsigned
    return replace(form("−#", "-#", tight(term, Binding.DOT), binding=Binding.SUM), opposite=term)


def total(terms: Iterable[Term]) -> Term:
    """The sum. Sums inside it lose their brackets, zeros are left out, and a + (−b) is written a − b."""
    parts = [part for term in terms for part in term.addends if part.value != 0] or [ZERO]
    if len(parts) == 1:
        return parts[0]
    rest = [
        form(" − #", " - #", tight(part.opposite, Binding.DOT)) if part.opposite else form(" + #", " + #", part)
        for part in parts[1:]
    ]
    return replace(joined([parts[0], *rest], "", ""), parts=tuple(parts))


def product(terms: Iterable[Term]) -> Term:
    """Numbers multiplied, written side by side. Signs and plain numbers go to the front, and a Σ to the back."""
    terms = list(terms)
    if any(term.opposite for term in terms):
        return with_sign_of(terms, product(term.unsigned for term in terms))
    factors = [part for term in terms for part in (term.binding > Binding.SUM and term.parts or [term])]
    size = prod(factor.value for factor in factors if factor.value is not None)
    factors = [factor for factor in factors if factor.value is None]
    if not factors:
        return number(size)
    if size != 1:
        factors.insert(0, _FRACTIONS.get(size) or number(size))
    *first, last = factors
    if not first:
        return last
    if last.ratio and last.ratio[0].value == 1 and all(factor.binding > Binding.OPEN for factor in first):  # a·(1/b)
        return quotient(product(first), last.ratio[1])
    if last.ratio and len(first) == 1 and size != 1 and float(size).is_integer():  # or it looks like a mixed number
        return quotient(product([*first, last.ratio[0]]), last.ratio[1])
    factors.sort(key=_is_sum)
    shown = [tight(factor, Binding.PRODUCT) for factor in factors[:-1]] + [tight(factors[-1], Binding.OPEN)]
    pieces = [shown[0], *map(_following, shown, shown[1:])]
    return replace(joined(pieces, "", "", min(shown[-1].binding, Binding.PRODUCT)), parts=tuple(factors))


def _following(left: Term, right: Term) -> Term:
    """A factor as it follows another: after a dot, if the two would otherwise read as one word or one number."""
    runs_together = re.match("[A-Za-z] [A-Za-z]", f"{left.text} {right.text}")
    if left.is_word or right.is_word or runs_together or right.text[0] in "0123456789":
        return form("·#", r"\cdot #", right)
    if re.search(r"\.\d+$", left.text):  # in type, a thin space is enough to end a decimal
        return form("·#", r"\,#", right)
    return form("#", " #", right)


def _is_sum(term: Term) -> bool:
    return term.text.startswith("Σ") and term.binding == Binding.OPEN


def quotient(top: Term, bottom: Term) -> Term:
    """top/bottom. Halves and quarters are factors in front, and LaTeX gets a fraction if the parts are short."""
    if top.opposite is not None:
        return negative(quotient(top.opposite, bottom))
    if top.ratio is not None and (top.ratio[1].value or bottom.value):  # two arrays would need a ∘ between them
        return quotient(top.ratio[0], product([top.ratio[1], bottom]))
    if bottom.binding == Binding.PRODUCT and bottom.parts and (share := bottom.parts[0].value) in (0.5, 0.25):
        return quotient(product([number(1 / share), top]), product(bottom.parts[1:]))  # 2/n, and not 1/(½n)
    if bottom.value in (1, 2, 4):
        return product([number(1 / bottom.value), top])
    slashed = form("#/#", "#/#", tight(top, Binding.OPEN), tight(bottom, Binding.POWER))
    if len(bottom.text) > LONGEST_PIECE or (len(top.text) > LONGEST_PIECE and not _is_sum(top)):
        latex = slashed.latex
    elif _is_sum(top):
        latex = rf"\frac{{1}}{{{bottom.latex}}}{top.latex}"
    else:
        latex = rf"\frac{{{top.latex}}}{{{bottom.latex}}}"
    return Term(slashed.text, latex, Binding.OPEN, top.is_word, ratio=(top, bottom))


def power(base: Term, exponent: Term) -> Term:
    """A whole exponent is raised in text too, as in x². Any other follows a ^."""
    base = tight(base, Binding.ATOM)
    if re.fullmatch(r"−?\d+", exponent.text):
        raised = exponent.text.translate(SUPERSCRIPTS)
    else:
        raised = "^" + tight(exponent, Binding.ATOM).text
    return Term(base.text + raised, f"{base.latex}^{{{exponent.latex}}}", Binding.POWER, base.is_word)


def inverse(matrix: Term) -> Term:
    return power(matrix, number(-1))


def root(term: Term) -> Term:
    """√term. LaTeX cannot break a line under a root, so a long one is written as a power."""
    text = "√" + tight(term, Binding.ATOM).text
    is_short = len(term.text) <= LONGEST_PIECE
    return Term(text, rf"\sqrt{{{term.latex}}}" if is_short else fenced(term).latex + "^{1/2}", Binding.POWER)


def transposed(term: Term) -> Term:
    if term.opposite is not None:
        return negative(transposed(term.opposite))
    if term.transpose is not None:
        return term.transpose
    turned = form("#ᵀ", r"#^{\top}", tight(term, Binding.ATOM), binding=Binding.POWER, is_word=term.is_word)
    return replace(turned, transpose=term)


def subscripted(term: Term, below: str) -> Term:
    """With indices or digits below. The term must have no subscript yet."""
    if not below:
        return term
    lowered = below.replace("×", r" \times ")
    return Term(term.text + below.translate(SUBSCRIPTS), f"{term.latex}_{{{lowered}}}", is_word=term.is_word)


def norm(term: Term, kind: str = "2") -> Term:
    """‖term‖, with the kind below unless it is the 2-norm: "1", "inf", "F", "*", or a p such as "3/2"."""
    bars = fenced(term.unsigned, "‖", "‖")
    if kind.isdigit():
        return subscripted(bars, "" if kind == "2" else kind)
    if kind == "inf":
        return form("#∞", r"#_{\infty}", bars)
    return form(f"#_({kind})" if "/" in kind else f"#_{kind}", f"#_{{{kind}}}", bars, is_word=kind[0].isdigit())


def indexed(x: Term, keys: list[Term]) -> Term:
    """Python's notation for a part of an array."""
    return form("#[#]", "#[#]", tight(x, Binding.ATOM), joined(keys), is_word=x.is_word)


def plain(text: str) -> Term:
    """A number, an index or a slice."""
    return Term(text, text.replace(":", "{:}"))


def listing(terms: Iterable[Term]) -> Term:
    """Several statements on one line."""
    return joined(terms, ", ", r",\ \ ")
