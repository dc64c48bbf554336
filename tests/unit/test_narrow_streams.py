"""Symbols are spelt out where a stream cannot encode them."""

import io
from contextlib import redirect_stdout

import pytest
from support import SEPARATE, Y

import margins as mg
from margins.printing import transliterate_on_narrow_streams


@pytest.mark.parametrize(
    ("encoding", "spelt"), [("cp1252", "é ||beta||² <= epsilon_i - x_1"), ("gbk", "é ‖β‖^2 ≤ ε_i - x_1")]
)
def test_output_in_an_encoding_that_lacks_the_symbols(encoding, spelt):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)) as stream:
        transliterate_on_narrow_streams()
        print(mg.formulations.soft_margin(SEPARATE, Y, 1), "é ‖β‖² ≤ εᵢ − x₁")
    out = stream.buffer.getvalue().decode(encoding)
    assert "subject to" in out and spelt in out and "\\" not in out
