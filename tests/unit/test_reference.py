"""The docstrings are the reference: they are complete, their examples run, and docs/reference.md is made from them."""

import doctest
import inspect
import re
from importlib import import_module
from runpy import run_path
from types import SimpleNamespace

import pytest
from support import ROOT

import margins as mg

maker = SimpleNamespace(**run_path(str(ROOT / "docs" / "make_reference.py")))
WITH_EXAMPLES = sorted(
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for file in (ROOT / "margins").rglob("*.py")
    if re.search(r"(?m)^ *>>> ", file.read_text(encoding="utf-8"))
)
MODULES = ["course", "datasets", "formulations", "kernels", "models", "plots"]


def described(doc, section):
    """The names that a section of a docstring has a description for."""
    return [name.lstrip("*") for item in doc[section] if item.desc for name in item.name.split(", ")]


def faults(thing, is_called=True):
    """What the docstring of a function or a class lacks, or has too much of."""
    if inspect.isclass(thing) and not thing.__doc__:  # it would inherit another class's
        return ["no docstring"]
    doc, found = maker.parsed(thing), []
    if not doc["Summary"]:
        return ["no docstring"]
    if not any(line.startswith(">>> ") for line in doc["Examples"]):
        found.append("no example")
    if is_called:
        taken, listed = [each.name for each in maker.parameters(thing)], described(doc, "Parameters")
        found += [f"no parameter {name}" for name in taken if name not in listed]
        found += [f"unknown parameter {name}" for name in listed if name not in taken]
    if inspect.isclass(thing):
        docs = [doc, *(maker.parsed(base) for base in thing.__mro__ if base in maker.PUBLIC.values())]
        known = [name for each in docs for section in ("Attributes", "Parameters") for name in described(each, section)]
        known += maker.methods(thing)
        found += [f"no attribute {name}" for name in maker.members(thing) if name not in known]
    elif inspect.signature(thing).return_annotation is not None and not doc["Returns"]:
        found.append("no result")
    return found


def test_every_public_name_is_on_the_page():
    exported = [getattr(mg, name) for name in [*mg.__all__, "Playground"] if name not in MODULES]
    for module in (import_module(f"margins.{name}") for name in MODULES):
        exported += [getattr(module, name) for name in module.__all__]
    assert [thing for thing in exported if thing not in maker.PUBLIC.values()] == []


def test_every_public_name_is_described_in_full():
    """A member of a class that is not meant for users belongs in INTERNAL, in docs/make_reference.py."""
    found = []
    for name, thing in maker.PUBLIC.items():
        found += [f"{name}: {fault}" for fault in faults(thing, maker.is_called(name))]
        for method, function in maker.methods(thing).items():
            found += [f"{name}.{method}: {fault}" for fault in faults(function)]
    assert not found, "\n".join(found)


def test_the_faults_of_a_docstring_are_found():
    def bare():
        pass

    def partial(a, b):
        """Add two numbers.

        Parameters
        ----------
        a, c : float
            The numbers.
        b : float
        """

    class Result(mg.Hyperplane):
        """A result."""

        width = property(lambda self: 1)

    class Heir(mg.Hyperplane):
        pass

    Result.__module__ = "margins.results"  # other libraries' members need no description
    assert faults(bare) == faults(Heir) == ["no docstring"]
    assert faults(partial) == ["no example", "no parameter b", "unknown parameter c", "no result"]
    assert faults(Result, is_called=False) == ["no example", "no attribute width"]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_print_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(module), verbose=False, optionflags=doctest.ELLIPSIS)
    assert attempted and not failed


def test_the_page_is_up_to_date():
    is_current = maker.PAGE.read_text(encoding="utf-8") == maker.reference()
    assert is_current, "A docstring has changed. Run: python docs/make_reference.py"


def test_every_link_to_the_page_finds_one_heading():
    text = maker.reference()
    anchors = [maker.anchor(heading) for heading in re.findall(r"(?m)^#+ (.*)", text)]
    assert sorted(anchors) == sorted(set(anchors))
    links = set(re.findall(r"\]\((#[^)]*)\)", text))
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        links |= set(re.findall(r"reference\.md(#[^)]*)\)", page.read_text(encoding="utf-8")))
    assert links - set(anchors) == set()
