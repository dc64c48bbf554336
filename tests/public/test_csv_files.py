"""margins compare FILE, on files as people save them."""

import re
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import pandas as pd
import pytest

from margins.cli import main

CLEAN = """length,width,soil,kind
1.5,3,clay,fern
2.25,1,sand,fern
0.5,2,clay,fern
3.5,4,sand,fern
2.75,2,clay,fern
4.5,3,sand,moss
3.25,5,clay,moss
5.5,4,sand,moss
2.5,6,sand,moss
6.75,2,clay,moss
"""
HEADER, *ROWS = CLEAN.splitlines()


def lines(header, rows):
    return "\n".join([header, *rows]) + "\n"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("csv") / "in.csv"


@pytest.fixture(scope="module")
def run(file):
    def run(text, *flags, encoding="utf-8", target="kind"):
        file.write_bytes(text.encode(encoding))
        with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
            status = main(["compare", str(file), "--target", target, *flags])
        return status, re.sub(r"seconds.*", "", out.getvalue()), err.getvalue()

    return run


@pytest.fixture(scope="module")
def clean_result(run):
    return run(CLEAN)


SAME = {
    "semicolons": (CLEAN.replace(",", ";"), []),
    "tabs": (CLEAN.replace(",", "\t"), []),
    "byte-order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), []),
    "blank lines": ("\n \n" + CLEAN.replace("\n", "\n\n") + ",,,\n", []),
    "spaces": (CLEAN.replace(",", " , ").replace("\n", " \n "), []),
    "quotes": (re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN), []),
    "trailing separators": (lines(HEADER, [row + "," for row in ROWS]), []),
    "R's write.csv": (lines('"",' + HEADER, [f'"{k}",{row}' for k, row in enumerate(ROWS, 1)]), []),
    "R's write.table": (lines(HEADER, [f'"{k}",{row}' for k, row in enumerate(ROWS, 1)]), []),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), ["--decimal", ","]),
    "title": ("Plants, 2024\n\n" + CLEAN, ["--skip", "2"]),
    "identifiers": (lines("id," + HEADER, [f"p{k},{row}" for k, row in enumerate(ROWS)]), ["--ignore", "id"]),
}


@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_result(run, name, clean_result):
    assert clean_result[0] == 0 and "Cross-validated error" in clean_result[1] and "predicted" in clean_result[1]
    assert run(SAME[name][0], *SAME[name][1]) == clean_result


INCOMES = lines("income;" + HEADER.replace(",", ";"), [
    f"{income};{row.replace(',', ';')}"
    for income, row in zip(["800", "950", "1.100", "900", "1.250"] * 2, ROWS, strict=True)
])  # fmt: skip
YEARS = lines("year," + HEADER, [f"{['7', '8', '9', '10+', 'adult'][k % 5]},{row}" for k, row in enumerate(ROWS)])
REFUSED = {
    "thousands point": (INCOMES, "'1.100' (line 4) beside '950'"),
    "thousands comma": (INCOMES.replace("1.100", "1,100").replace("1.250", "1,250"), "thousands"),
    "dates": (CLEAN.replace("clay", "03/01/2024").replace("sand", "04/01/2024"), "dates or times"),
    "durations": (CLEAN.replace("clay", "0:35").replace("sand", "1:10"), "dates or times"),
    "levels that are mostly numbers": (YEARS, "--keep"),
    "a column of notes": (lines(HEADER + ",notes", [ROWS[0] + ",wet", *ROWS[1:]]), "--ignore 'notes'"),
    "empty": ("", "empty"),
    "only quotes": ('""\n""\n', "empty"),
    "header only": (HEADER, "no rows"),
    "a row above the header": (lines(ROWS[0], [HEADER, *ROWS[1:]]), "--skip 1"),
    "missing cell": (CLEAN.replace("0.5,2", "0.5,"), "'width' at line 4"),
    "question mark": (CLEAN.replace("0.5,2", "0.5,?"), "'?'"),
    "short row": (CLEAN.replace("0.5,2,clay,fern", "0.5,2"), "line 4"),
    "stray cell": (CLEAN.replace("0.5,2", "0.5,two"), "line 4 has 'two'"),
    "decimal commas between commas": (re.sub(r"(\d)\.(\d+)", r'"\1,\2"', CLEAN), "--decimal"),
    "unquoted decimal commas": (CLEAN.replace(".", ","), "more cells"),
    "long row": (CLEAN.replace("0.5,2", "0,5,2,0"), "quotes"),
    "letter case": (CLEAN.replace("3,sand,moss", "3,sand,Moss"), "letter case"),
    "full stop": (CLEAN.replace("3,sand,moss", "3,sand.,moss"), "full stop"),
    "Unicode form": (CLEAN.replace("3,sand,moss", "3,\uff53and,moss"), "letter is stored"),
    "text identifiers": (SAME["identifiers"][0], "--ignore 'id'"),
    "row numbers": (lines("n," + HEADER, [f"{k},{row}" for k, row in enumerate(ROWS)]), "identifiers"),
    "repeated name": (CLEAN.replace("width", "length"), "'length'"),
    "repeated header": (CLEAN + CLEAN, "Line 12 repeats"),
    "total row": (CLEAN + "33,32,all,Total\n", "line 12"),
    "misspelt target": (CLEAN.replace("kind", "Kinds"), "Did you mean 'Kinds'? The columns are 'length', 'width'"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_names_the_cause(run, name):
    status, out, err = run(REFUSED[name][0])
    assert (status, out) == (2, "") and REFUSED[name][1] in err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_flag(run, encoding):
    text = CLEAN.replace("fern", "fougère")
    assert "--encoding" in run(text, encoding=encoding)[2]
    assert run(text, "--encoding", encoding, encoding=encoding) == run(text)


def test_a_thousands_point_is_not_guessed(run):
    assert "ambiguous" in run(CLEAN.replace(",", ";"), "--decimal", ",")[2]


def test_a_thousands_comma_is_not_taken_for_a_decimal_comma(run):
    assert "may stand for thousands" in run(INCOMES.replace(".", ","), "--decimal", ",")[2]


def test_keep_uses_a_doubtful_column_as_written(run):
    assert run(INCOMES, "--keep", "income") == run(INCOMES.replace("1.100", "1.1"))
    assert "'year' (5 levels)" in " ".join(run(YEARS, "--keep", "year")[1].split())
    assert "no column 'yaer'" in run(YEARS, "--keep", "yaer")[2]


def test_a_rare_level_is_named(run):
    assert "one row only: 'snad'" in " ".join(run(CLEAN.replace("3,sand", "3,snad"))[1].split())


@pytest.mark.filterwarnings("default::margins.CertificateWarning")
def test_an_uncertified_comparison_is_not_called_optimal(run):
    far = lines(HEADER, [f"1000{row}" for row in ROWS])
    out = run(far, "--degree", "3", "--no-scale")[1]
    assert "NOT certified" in out and "proves" not in out


def test_a_target_of_measurements(run):
    assert "measurements" in run(CLEAN, target="length")[2]


def test_points_in_ascii_have_no_byte_order_mark(run, tmp_path):
    run(CLEAN, "--points", str(tmp_path / "out.csv"))
    assert (tmp_path / "out.csv").read_bytes().startswith(b"row,label,")


def test_dropped_rows_are_counted_and_points_keep_their_numbers(run, tmp_path):
    text = CLEAN.replace("0.5,2", "0.5,NA").replace("moss", "=moss()")
    assert "Dropped 1 of 10 rows" in run(text, "--drop-missing", "--points", str(tmp_path / "out.csv"))[1]
    points = pd.read_csv(tmp_path / "out.csv")
    assert points["row"].tolist() == [1, 2, *range(4, 11)]
    assert set(points["label"]) == {"fern", "'=moss()"}


def test_scaling_is_the_default(run):
    larger = lines(HEADER, [re.sub(r",(\d),", r",\g<1>000,", row) for row in ROWS])

    def margin(*arguments):
        return re.search(r"margin M +(\S+)", run(*arguments)[1])[1]

    assert margin(larger) == margin(CLEAN) != margin(CLEAN, "--no-scale")


def test_the_data_are_never_overwritten(run, file):
    assert "replace the data" in run(CLEAN, "--points", str(file))[2]
    assert file.read_text() == CLEAN
