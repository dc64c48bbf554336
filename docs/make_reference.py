"""Write docs/reference.md from the docstrings. Run it after you change one: `python docs/make_reference.py`.

`SECTIONS` says which names are public, and in what order they appear. A parameter, attribute or method that several
classes share is written out for the first of them, and the others link to it.
"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from textwrap import dedent, indent
from types import FunctionType
from typing import Any

from numpydoc.docscrape import NumpyDocString, Parameter

from margins import course, datasets, formulations, models, plots

PAGE = Path(__file__).with_name("reference.md")

OPENING = """\
<!-- docs/make_reference.py writes this page from the docstrings. Edit those, and run it. -->

# Reference

This page describes every public name, in the words that `help()` shows. Every other name and module is private.
After `import margins as mg`, a heading such as `kernels.Radial` is `mg.kernels.Radial`. The marking functions need an
import of their own: `from margins import course`.
"""


def names_in(module: Any, first: str = "", without: str = "") -> str:
    """A public module's names: those in `first`, and then the rest."""
    names = dict.fromkeys([*first.split(), *module.__all__])
    return " ".join(f"{module.__name__.removeprefix('margins.')}.{name}" for name in names if name != without)


# Each section's title, its opening, and its names. A name with a colon is the class of a result, which users are given
# and never import.
SECTIONS = [
    (
        "Estimators",
        "They are scikit-learn estimators. The first six solve the standard problems. They are presets of the last "
        "three, which solve a model that you write.",
        """SupportVectorClassifier SupportVectorMachine MaximalMarginClassifier QuadraticClassifier
        SupportVectorRegressor OneClassMachine ConvexClassifier ConvexRegressor ConvexDetector""",
    ),
    (
        "Boundaries",
        "A fit gives its decision function in these forms.",
        "Hyperplane equation:Equation kernels.quadratic:Quadratic",
    ),
    (
        "Saving",
        "A saved model keeps what prediction needs, and opens in later releases.",
        "save load estimators.saved_model:SavedModel",
    ),
    (
        "Studies",
        "Each takes an estimator, which it leaves as it is, and then the data.",
        """tune studies.tune:Tuning compare studies.comparison:Comparison path exact_path studies.exact_path:ExactPath
        budget_range""",
    ),
    (
        "Problems and solutions",
        "These work on any convex cvxpy problem, whether or not it learns from data.",
        """Formulation convex.notation.blackboard:WrittenOut solve Solution learning.solution:ModelSolution
        convex.solving.certificate:Certificate convex.analysis.exact:Exact""",
    ),
    (
        "Duality",
        "Each function takes a `Formulation` or a plain cvxpy problem.",
        """dual learning.dual:Dual convex.duality.derivation:Derivation dual_function slater
        convex.analysis.slater:Slater sensitivity handout""",
    ),
    (
        "Formulations",
        "The support vector machine, five ways. Each function states a problem and solves nothing.",
        names_in(formulations, "hard_margin soft_margin quadratic_margin", without="Formulation"),
    ),
    (
        "Models",
        "More models, to give to an estimator or to copy and change. `models.TASKS` gives each one's task: "
        '"classification", "regression", "one-class" or "joint".',
        names_in(models, "hinge"),
    ),
    (
        "Kernels",
        "Kernels, the rules that make new ones from old, their feature maps and their function spaces. "
        "`kernels.check_kernel` is another name for `check_kernel`.",
        """kernels.Kernel kernels.Linear kernels.Polynomial kernels.Radial kernels.Gaussian kernels.Constant
        kernels.Bilinear kernels.RankOne kernels.FromFunction check_kernel kernels.KernelCheck kernels.feature_map
        kernels.FeatureMap kernels.KernelFunction""",
    ),
    (
        "Plots",
        "Each function draws on a new figure, or on the `ax` that you give. None calls `show` or changes a global "
        "setting of matplotlib.",
        names_in(plots, "boundary") + " plots.paths:Film",
    ),
    (
        "Data",
        "The [credits](../data/CREDITS.md) say where the bundled data come from.",
        names_in(datasets, "read heart iris khan toy"),
    ),
    (
        "Teaching",
        "Checks that mark a student's answer, and the playground as a notebook widget.",
        names_in(course, "check mark_exercise mark_number mark_function mark_model")
        + " check_dual marking.check_dual:DualCheck Playground",
    ),
    (
        "Errors and warnings",
        "`SolveError` is a `RuntimeError`, and the other errors are `ValueError`s.",
        "NotSeparableError BudgetError KernelError LimitError ModelError SolveError CertificateWarning NoMarginWarning",
    ),
]

CLOSING = """\
## Printing

Where standard output cannot encode a symbol, as when Windows redirects it to a file, the symbol is spelt out: β as
`beta`, and ≤ as `<=`. Importing the package sets this error handler on standard output and error, unless they are
Unicode already. The commands write UTF-8.
"""

# Members that the package's own modules share, by the class that defines them. They are no part of the reference.
INTERNAL = {
    "Answer": "cone_multipliers polished stated statement warning",
    "ClassAttributes": "predict_proba",
    "Comparison": "flat pairs primal_maximises uncertified verdict",
    "Certificate": "one_line verdict",
    "ConvexEstimator": "specification",
    "Derivation": "blocks dual heading lagrangian reduction",
    "Dual": "alpha_variable lagrangian recover reduction",
    "Equation": "parts",
    "ExactPath": "classifier ends_early machines sample",
    "FeatureMap": "apply",
    "Film": "draw_at",
    "FittedAttributes": "penalty",
    "Formulation": "expansion labelled",
    "Kernel": """gram_diagonal is_proved_definite needs_rows require_finite separates_any_labels set_params
        weighted_sums_at write_factor write_formula""",
    "ModelSolution": """M coefficients edge_width expansion features intercept is_flat rule takes_gram task
        with_exact_zeros within_ball""",
    "Quadratic": "unscaled",
    "Solution": "warn why_no_f why_not_engine",
    "Statement": "added provenance roots",
    "Tuning": "best_rows best_value column superlative",
    "WrittenOut": "blocks",
}

CODE_SPAN = re.compile(r"(`[^`]+`)")
LISTS = ["Parameters", "Attributes", "Returns", "Raises", "Warns"]


def heading_of(name: str) -> str:
    return name.rpartition(":")[2]


def find(name: str) -> Any:
    return resolve_name(f"margins.{name}" if ":" in name else f"margins:{name}")


PUBLIC = {heading_of(name): find(name) for _, _, names in SECTIONS for name in names.split()}
RESULTS = {heading_of(name) for _, _, names in SECTIONS for name in names.split() if ":" in name}
RESULTS |= {"Solution", "datasets.Dataset", "kernels.FeatureMap", "kernels.KernelCheck"}


def is_called(name: str) -> bool:
    """Whether users call it, so that its parameters matter. They do not make results or errors."""
    thing = PUBLIC[name]
    return name not in RESULTS and not (inspect.isclass(thing) and issubclass(thing, Exception))


def members(cls: type) -> dict[str, Any]:
    """A class's public methods, properties and fields, without those that it inherits from another library."""
    found, hidden = {}, set()
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("margins."):
            hidden |= set(INTERNAL.get(base.__name__, "").split())
            found |= dict.fromkeys(getattr(base, "__dataclass_fields__", ())) | dict(vars(base))
    hidden |= {name for name in found if name.endswith("_request")}  # scikit-learn adds these to each estimator
    return {name: x for name, x in found.items() if name not in hidden and (name[0] != "_" or name == "__call__")}


def methods(thing: Any) -> dict[str, Any]:
    if not inspect.isclass(thing):
        return {}
    names = [name for name, member in members(thing).items() if isinstance(member, classmethod | FunctionType)]
    return {name: getattr(thing, name) for name in sorted(names, key=lambda name: (name != "fit", name))}


def parameters(thing: Any) -> list[inspect.Parameter]:
    """What a function or a class takes, without `self` and without annotations."""
    function = thing.__init__ if inspect.isclass(thing) else thing
    if function is object.__init__:
        return []
    hidden = {name for base in getattr(thing, "__mro__", ()) for name in INTERNAL.get(base.__name__, "").split()}
    given = inspect.signature(function).parameters.values()
    return [each.replace(annotation=each.empty) for each in given if each.name not in {"self", *hidden}]


def parsed(thing: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(thing) or "")


def title(name: str) -> str:
    """A heading. An anchor has no capitals, so the class `Dual` needs more to tell it from the function `dual`."""
    is_ambiguous = name != name.lower() and name.lower() in PUBLIC
    return f"`{name}` objects" if is_ambiguous else f"`{name}`"


def anchor(heading: str) -> str:
    """The anchor that GitHub and MyST both give a heading."""
    return "#" + re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def link(name: str, words: str = "") -> str:
    return f"[{words or f'`{name}`'}]({anchor(title(name))})"


def prose(lines: list[str], own_words: set[str]) -> str:
    """Docstring text as Markdown. A public name becomes a link, unless it is one of the entry's `own_words`."""

    def converted(part: str) -> str:
        if not part.startswith("`"):
            return re.sub(r"([*<$\\])", r"\\\1", part)
        name = part.strip("`").removeprefix("margins.")
        return link(name, part) if name in PUBLIC and name not in own_words else part

    def as_markdown(paragraph: str) -> str:
        if paragraph.startswith("    "):  # a formula, which Markdown shows as it stands
            return paragraph
        # On one line, so that no wrapped line can begin like a list or a quotation.
        return "".join(map(converted, CODE_SPAN.split(paragraph.replace("\n", " "))))

    return "\n\n".join(map(as_markdown, "\n".join(lines).strip("\n").split("\n\n")))


def bullet(item: Parameter, own_words: set[str]) -> str:
    classes = {name.rpartition(".")[2]: name for name, thing in PUBLIC.items() if inspect.isclass(thing)}
    kind = re.sub(
        r"\b[A-Z]\w+", lambda word: link(classes[word[0]], word[0]) if word[0] in classes else word[0], item.type
    )
    names = ", ".join(f"`{name}`" for name in item.name.split(", "))
    head = f"**{names if item.name else kind}**"  # a result or an error has a type and no name
    if item.name and kind:
        head += f" ({kind})"
    text = indent(prose(item.desc, own_words), "  ").lstrip()
    return f"- {head}: {text}" if text else f"- {head}"


def examples(lines: list[str], own_words: set[str]) -> Iterator[str]:
    for paragraph in dedent("\n".join(lines)).strip().split("\n\n"):
        yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else prose([paragraph], own_words)


class Page:
    """Writes the entries in order, and remembers what it has written, so that shared text stands once."""

    def __init__(self) -> None:
        self.first_owner: dict[Any, str] = {}

    def entry(self, name: str) -> Iterator[str]:
        thing = PUBLIC[name]
        yield f"### {title(name)}"
        yield from self.body(name, thing, shows_call=is_called(name))
        own, shared = [], []
        for method, function in methods(thing).items():
            owner = self.first_owner.setdefault((method, inspect.getdoc(function)), name)
            if owner == name:
                own += [f"#### `{name}.{method}`", *self.body(f"{name}.{method}", function, shows_call=True)]
            else:
                shared.append(f"[`{method}`]({anchor(f'{owner}.{method}')})")
        if shared:
            yield f"**{'Other methods' if own else 'Methods'}:** {', '.join(shared)}."
        yield from own

    def body(self, name: str, thing: Any, shows_call: bool) -> Iterator[str]:
        doc = parsed(thing)
        own_words = {name, *(item.name for item in doc["Parameters"] + doc["Attributes"])}
        if shows_call:
            yield f"`{name.rpartition('.')[2]}{inspect.Signature(parameters(thing))}`".replace("=<factory>", "={}")
        yield from (prose(doc[part], own_words) for part in ("Summary", "Extended Summary") if doc[part])
        for part in filter(doc.get, LISTS):
            yield f"**{part}**"
            yield "\n".join(self.bullets(name, part, doc[part], own_words))
        if doc["Notes"]:
            yield from ("**Notes**", prose(doc["Notes"], own_words))
        if doc["See Also"]:
            yield "**See also**"
            yield "\n".join(f"- {link(names[0][0])}: {prose(text, own_words)}" for names, text in doc["See Also"])
        if doc["Examples"]:
            yield from ("**Example**", *examples(doc["Examples"], own_words))

    def bullets(self, name: str, part: str, items: list[Parameter], own_words: set[str]) -> Iterator[str]:
        shared: dict[str, list[str]] = {}
        for item in items:
            owner = name
            if inspect.isclass(PUBLIC.get(name)):
                owner = self.first_owner.setdefault((part, item.name, item.type, *item.desc), name)
            if owner == name:
                yield bullet(item, own_words)
            else:
                shared.setdefault(owner, []).append(f"`{item.name}`")
        for owner, names in shared.items():
            yield f"- **{', '.join(names)}**: as for {link(owner)}."


def contents() -> str:
    rows = ["| section | names |", "|---|---|"]
    for section, _, names in SECTIONS:
        links = [link(name, f"`{name.rpartition('.')[2]}`") for name in map(heading_of, names.split())]
        rows.append(f"| [{section}]({anchor(section)}) | {', '.join(links)} |")
    return "\n".join(rows)


def reference() -> str:
    """The whole page."""
    page, blocks = Page(), [OPENING.strip(), contents()]
    for section, opening, names in SECTIONS:
        blocks += [f"## {section}", opening]
        for name in names.split():
            blocks += page.entry(heading_of(name))
    return "\n\n".join([*blocks, CLOSING])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
