"""The docstrings are the reference: they are complete, their examples run, and docs/reference.md is made from them."""

import doctest
import re
from importlib import import_module
from runpy import run_path
from types import SimpleNamespace

import pytest
from support import ROOT

maker = SimpleNamespace(**run_path(str(ROOT / "docs" / "make_reference.py")))
WITH_EXAMPLES = sorted(
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for file in (ROOT / "margins").rglob("*.py")
    if re.search(r"(?m)^ *>>> ", file.read_text(encoding="utf-8"))
)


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
