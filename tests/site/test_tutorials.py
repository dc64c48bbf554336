"""The site's build runs each tutorial, and fails if one raises an error. These tests read what it printed and drew."""

import re

import pytest
from bs4 import BeautifulSoup
from support import ROOT

from margins.course.exercises import EXERCISES

EXPECTED_WARNINGS = {"06_several_classes": ["NoMarginWarning: For versicolor against the rest"]}


@pytest.mark.parametrize("tutorial", sorted((ROOT / "tutorials").glob("*.py")), ids=lambda path: path.stem)
def test_tutorial(tutorial, built):
    html = (built / "html" / "tutorials" / f"{tutorial.stem}.html").read_text(encoding="utf-8")
    page = BeautifulSoup(html, "html.parser")
    out = "\n".join(output.get_text("\n") for output in page.select(".cell_output"))
    assert out.strip()

    own = [name for name in EXERCISES if name.startswith(f"{int(tutorial.stem[:2])}.")]
    assert bool(own) == ("check(" in tutorial.read_text(encoding="utf-8"))
    assert re.findall("Exercise .*", out) == [f"Exercise {name}: not attempted." for name in own]
    assert not re.search(r"[-−]0\.0*(?!\d)", out)  # no negative zero

    warnings = [line for output in page.select(".stderr") for line in output.text.strip().splitlines()]
    expected = EXPECTED_WARNINGS.get(tutorial.stem, [])
    assert len(warnings) == len(expected) and all(map(str.startswith, warnings, expected)), warnings

    for cell in page.select(".cell"):
        if "plt.show()" in cell.text:
            assert cell.select(".cell_output img"), cell.text
