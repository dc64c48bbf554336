"""Pieces of notation, each held as text and as LaTeX, and joined with no more brackets than they need."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from math import prod

SUBSCRIPTS = str.maketrans("0123456789ijklmrt", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₗₘᵣₜ")
SUPERSCRIPTS = str.maketrans("0123456789−×", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ˣ")
_ESCAPES = {"\\": r"\backslash ", "^": r"\hat{\ }", "~": r"\sim ", " ": r"\ ", "<": r"\lt ", ">": r"\gt "}
_FENCES = {"‖": r"\Vert ", "|": r"\vert ", "⟨": r"\langle ", "⟩": r"\rangle ", "{": r"\{", "}": r"\}"}
_RELATIONS = {"≤": r"\le", "≥": r"\ge", "⪰": r"\succeq", "⪯": r"\preceq", "∈": r"\in", "=": "=", ">": r"\gt"}
_LONGEST_SUM = 12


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
    text: str
    latex: str
    binding: Binding = Binding.ATOM
    is_word: bool = False  # a name such as "cost" or "max", which needs a dot between it and another factor
    value: float | None = None  # of a plain number
    opposite: "Term | None" = None  # of a term that starts with a minus sign: the term without it
    transpose: "Term | None" = None  # of a term that ends in ᵀ: the term without it
    parts: tuple["Term", ...] = ()  # of a sum or a product
    ratio: "tuple[Term, Term] | None" = None  # of a quotient: its top and its bottom


def form(text: str, latex: str, *terms: Term, binding: Binding = Binding.ATOM, is_word: bool = False) -> Term:
    """Two templates, with the terms put in place of each #."""
    texts, latexes = iter(terms), iter(terms)
    return Term(
        re.sub("#", lambda _: next(texts).text, text),
        re.sub("#", lambda _: next(latexes).latex, latex),
        binding,
        is_word,
    )


def verbatim(name: str, font: str = "mathrm") -> Term:
    """A user's own name, which must not be read as LaTeX or HTML."""
    escaped = re.sub(r"[\\^~ <>#$%&_{}]", lambda match: _ESCAPES.get(match[0], "\\" + match[0]), name)
    return Term(name, rf"\{font}{{{' '.join(escaped.splitlines())}}}", is_word=True)


def words(template: str, *terms: Term) -> Term:
    """A sentence of our own, with a term in place of each #."""
    latex = "#".join(piece and rf"\text{{{piece}}}" for piece in template.split("#"))
    return form(template, latex, *terms, binding=Binding.SUM)


def number(value: float) -> Term:
    if value < 0:
        return negative(number(-value))
    if value == float("inf"):
        return Term("∞", r"\infty ")
    digits, _, exponent = f"{abs(value):.7g}".partition("e")
    if not exponent:
        return Term(digits, digits, value=float(value))
    scale = power(number(10), number(int(exponent)))
    if digits != "1":
        scale = form(f"{digits}·#", rf"{digits}\cdot #", scale)
    return Term(scale.text, scale.latex, Binding.PRODUCT, True, float(value))


def joined(terms: Iterable[Term], text: str = ", ", latex: str = ", ", binding: Binding = Binding.SUM) -> Term:
    terms = list(terms)
    return Term(text.join(term.text for term in terms), latex.join(term.latex for term in terms), binding)


def fenced(term: Term, left: str = "(", right: str = ")") -> Term:
    opening, closing = (
        (r"\left", r"\right") if re.search(r"\\sum|\\frac", term.latex) else (r"\mathopen", r"\mathclose")
    )
    if left in "([" and opening == r"\mathopen":
        opening = closing = ""
    latex = f"{opening}{_FENCES.get(left, left)}{term.latex}{closing}{_FENCES.get(right, right)}"
    return Term(f"{left}{term.text}{right}", latex)


def tight(term: Term, binding: Binding) -> Term:
    """The term, in brackets if it binds less tightly than this."""
    return term if term.binding >= binding else fenced(term)


def call(name: str | Term, *arguments: Term) -> Term:
    return form("##", "##", verbatim(name) if isinstance(name, str) else name, fenced(joined(arguments)), is_word=True)


def relation(left: Term, sign: str, right: Term) -> Term:
    return form(f"# {sign} #", f"# {_RELATIONS[sign]} #", left, right, binding=Binding.SUM)


def negative(term: Term) -> Term:
    if term.opposite is not None or term.value == 0:
        return term.opposite or term
    return replace(form("−#", "-#", tight(term, Binding.DOT), binding=Binding.SUM), opposite=term)


def total(terms: Iterable[Term]) -> Term:
    parts = [part for term in terms for part in (term.binding == Binding.SUM and term.parts or [term])]
    parts = [part for part in parts if part.value != 0] or [number(0)]
    if len(parts) == 1:
        return parts[0]
    if len(parts) > _LONGEST_SUM:
        parts[3:-1] = [Term("…", r"\dots ")]
    rest = [
        form(" − #", " - #", tight(part.opposite, Binding.DOT)) if part.opposite else form(" + #", " + #", part)
        for part in parts[1:]
    ]
    return replace(joined([parts[0], *rest], "", ""), parts=tuple(parts))


def product(terms: Iterable[Term]) -> Term:
    """Factors side by side. Signs and numbers go to the front, and a Σ to the back."""
    terms = list(terms)
    if sum(term.opposite is not None for term in terms) % 2:
        return negative(product(term.opposite or term for term in terms))
    unsigned = [term.opposite or term for term in terms]
    factors = [part for term in unsigned for part in (term.binding > Binding.SUM and term.parts or [term])]
    size = prod(factor.value for factor in factors if factor.value is not None)
    factors = [factor for factor in factors if factor.value is None]
    if size == 0 or not factors:
        return number(size)
    if size != 1:
        fractions = {0.5: Term("½", r"\tfrac12 ", value=0.5), 0.25: Term("¼", r"\tfrac14 ", value=0.25)}
        factors.insert(0, fractions.get(size) or number(size))
    if len(factors) == 1:
        return factors[0]
    factors.sort(key=lambda factor: factor.text.startswith("Σ") and factor.binding == Binding.OPEN)
    shown = [tight(factor, Binding.PRODUCT) for factor in factors[:-1]] + [tight(factors[-1], Binding.OPEN)]
    pieces = shown[:1]
    for left, right in zip(shown, shown[1:], strict=False):
        runs_together = re.match("[A-Za-z] [A-Za-z]", f"{left.text} {right.text}") or re.search(r"\.\d+$", left.text)
        dotted = left.is_word or right.is_word or runs_together or right.text[0].isdigit()
        pieces.append(form("·#", r"\cdot #", right) if dotted else form("#", " #", right))
    return replace(joined(pieces, "", "", min(shown[-1].binding, Binding.PRODUCT)), parts=tuple(factors))


def quotient(top: Term, bottom: Term) -> Term:
    if top.opposite is not None:
        return negative(quotient(top.opposite, bottom))
    if top.ratio is not None:
        return quotient(top.ratio[0], product([top.ratio[1], bottom]))
    if bottom.value in (1, 2, 4):
        return product([number(1 / bottom.value), top])
    text = f"{tight(top, Binding.OPEN).text}/{tight(bottom, Binding.POWER).text}"
    if top.text.startswith("Σ") and top.binding == Binding.OPEN:
        return Term(text, rf"\frac{{1}}{{{bottom.latex}}}{top.latex}", Binding.OPEN, ratio=(top, bottom))
    return Term(text, rf"\frac{{{top.latex}}}{{{bottom.latex}}}", Binding.OPEN, top.is_word, ratio=(top, bottom))


def power(base: Term, exponent: Term) -> Term:
    base = tight(base, Binding.ATOM)
    if re.fullmatch(r"−?\d+", exponent.text):
        raised = exponent.text.translate(SUPERSCRIPTS)
    else:
        raised = "^" + tight(exponent, Binding.ATOM).text
    return Term(base.text + raised, f"{base.latex}^{{{exponent.latex}}}", Binding.POWER, base.is_word)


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
    return Term(term.text + below.translate(SUBSCRIPTS), f"{term.latex}_{{{below}}}", is_word=term.is_word)


def norm(term: Term, kind: str = "2") -> Term:
    bars = fenced(term.opposite or term, "‖", "‖")
    if kind.isdigit():
        return subscripted(bars, "" if kind == "2" else kind)
    return form("#∞", r"#_{\infty}", bars) if kind == "inf" else form(f"#_{kind}", f"#_{{{kind}}}", bars)
