"""Every format gives the rows of clean.csv, and a damaged or oversized file gets one clear message."""

import bz2
import gzip
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import ROOT, close

from margins.cli import main
from margins.datasets import read

INPUTS = ROOT / "tests/inputs"
CLEAN = pd.read_csv(INPUTS / "clean.csv")
ROWS = [list(CLEAN), *map(list, CLEAN.itertuples(index=False))]
CSV, ARFF, LIBSVM, XLSX = (
    (INPUTS / name).read_bytes() for name in ("clean.csv", "table.arff", "pairs.libsvm", "table.xlsx")
)


def is_clean(X, y):
    np.testing.assert_array_equal(np.c_[X, y], CLEAN)
    return y.dtype.kind == "i" and list(X.index) == list(range(24))


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


@pytest.mark.parametrize(
    "arguments",
    [
        "clean.csv --target KIND",
        "no_header.csv --no-header --target 3",
        "spaces.txt --target kind",
        "table.xlsx --target kind",
        "table.arff --target kind",
        "pairs.libsvm",
        "wrapped_header.csv --target kind",
        "wrapped_title.csv --target kind --skip 2",
    ],
)
def test_the_command_gives_the_clean_fit(arguments, capsys, monkeypatch):
    monkeypatch.chdir(INPUTS)
    assert main(["compare", *arguments.split()]) == 0
    out = capsys.readouterr().out
    assert out.startswith("24 rows, 2 columns") and "0.67070407" in out


def test_a_title_on_two_lines():
    with pytest.warns(UserWarning, match="Read line 3 as the header"):
        assert is_clean(*read(INPUTS / "wrapped_title.csv", "kind"))


@pytest.mark.parametrize("target", ["3", "b"])
def test_the_skip_that_is_advised_passes_over_no_data(saved, target):
    with pytest.raises(ValueError, match=r"(?s)add --skip 1\..*\nIn datasets.read, --skip is skip=…"):
        read(saved("data.csv", "My data\n1.5,2,a\n2,3,b\n4,4,a\n5,1,b"), target)


def test_bands_of_age_are_text():
    assert set(read(INPUTS / "age_bands.csv", "kind")[0]["age"]) == {"<30", "30-50", ">50"}


@pytest.mark.parametrize(
    ("name", "format", "wrong"),
    [
        ("clean.csv", "csv", "arff libsvm npz rda"),
        ("spaces.txt", "spaces", "csv arff libsvm"),
        ("table.xlsx", "excel", "csv txt arff libsvm"),
        ("table.arff", "arff", "csv txt xlsx libsvm"),
        ("frame.rda", "r", "csv txt xlsx arff libsvm mat npz"),
        ("pairs.libsvm", "libsvm", "csv txt xlsx arff"),
    ],
)
def test_a_misleading_extension_needs_the_format(saved, name, format, wrong):
    target = None if format == "libsvm" else "kind"
    for extension in wrong.split():
        file = saved(f"data.{extension}", (INPUTS / name).read_bytes())
        with pytest.raises(ValueError, match="--format"):
            read(file, target)
        assert is_clean(*read(file, target, format=format))


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ((INPUTS / "no_header.csv").read_text(), ["1", "3", "kind", None]),
        ("5.1,3.5,setosa\n4.9,3,setosa\n5.1,3.5,setosa\n6,2,other\n7,3,other", ["setosa", "3"]),
        ("5.1,3.5,Setosa\n4.9,3,setosa\n5,3,setosa\n6,2,other\n7,3,other", ["Setosa"]),
        ("p,x,s\ne,x,y\ne,b,s\np,b,y\np,x,y", ["p", "1"]),
        ("ann 5 ? no\nbob 6 1 no\ncy 7 2 yes\ndi 8 2 yes", ["no", "4"]),
        ("5,6;3,3;1\n5,1;3,2;1\n4,1;2,2;0\n4,5;2,1;0", ["1", "3"]),
    ],
)
def test_a_first_line_of_data_is_never_lost(saved, text, targets):
    for target in targets:
        with pytest.raises(ValueError, match="--no-header"):
            read(saved("data.txt", text), target, drop_missing=True)


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,kind", "400.5,401,kind", "a,b,1"])
def test_names_that_are_numbers(saved, header):
    assert is_clean(*read(saved("data.csv", CSV.replace(b"length,width,kind", header.encode())), header.split(",")[2]))


def test_a_header_can_be_insisted_on(saved):
    assert is_clean(*read(saved("data.csv", CSV.replace(b"length,width,kind", b"7,4,1")), 1, header=True))


def test_a_target_named_like_one_of_its_classes(saved):
    assert len(read(saved("mail.csv", "words,spam\n3.5,spam\n9,ham\n2,spam\n8,ham"), "spam")[1]) == 4


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.csv.gz", gzip.compress(CSV)),
        ("DATA.CSV", CSV.replace(b"\n", b"\r")),
        ("typeset.txt", CSV.decode().replace("-", "−").replace(",", "\u00a0").encode()),
        ("numpy.txt", b"# " + CSV.replace(b",", b" ")),
        ("data.dat", CSV.replace(b",", b"  \t ", 20).replace(b",", b"   ")),
        ("data.arff", b"\xef\xbb\xbf" + ARFF.upper().replace(b",", b", ").replace(b"\n", b"\r\n") + b"% end"),
        ("data.libsvm.bz2", bz2.compress(b"# shells\n" + LIBSVM.replace(b" 1:", b" 0:").replace(b" 2:", b" 1:"))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_ways_to_save_text(saved, name, content):
    assert is_clean(*read(saved(name, content), None if "libsvm" in name else "kind"))


def test_unicode_forms_are_one_level_and_one_name(saved):
    text = "x,th\u00e9,cafe\u0301\n1.5,\u00e9,a\n2,e\u0301,a\n3,o,\u00e0\n4,o,a\u0300"
    X, y = read(saved("data.csv", text), "caf\u00e9")
    assert set(X["th\u00e9"]) == {"\u00e9", "o"} and y.nunique() == 2


def test_arff_levels_quotes_and_missing_cells(saved):
    header = "@relation r\n@attribute 'the size' real\n@attribute grade {1,2,3}\n@attribute note string\n"
    file = saved("data.arff", header + "@attribute y {thé,'a, b'}\n@data\n1.5,1,u,thé\n?,1,u,thé\n2,2,v,'a, b'\n")
    with pytest.warns(UserWarning, match="Dropped 1 of 3"):
        X, y = read(file, "y", drop_missing=True)
    assert y.to_dict() == {0: "thé", 2: "a, b"} and X["the size"].tolist() == [1.5, 2]
    assert list(X["grade"].cat.categories) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("sheets", "options"),
    [
        ({"notes": [["Measured in spring"]], "data": ROWS}, {}),
        ({"data": [[], [], *([None, *row] for row in ROWS), [" "]]}, {}),
        ({"data": [["Shell survey"], [], *ROWS]}, {"skip": 2}),
        ({"data": [[f" {cell}" for cell in row] for row in ROWS]}, {}),
        ({"data": [*ROWS[:-1], [str(cell).replace(".", ",") for cell in ROWS[-1]]]}, {"decimal": ","}),
        ({"data": [[k or None, *row] for k, row in enumerate(ROWS)]}, {}),
        ({"old": ROWS[:9], "data": ROWS}, {"sheet": "Data"}),
        ({"old": ROWS[:9], "data": ROWS}, {"sheet": 3}),
        ({"data": ROWS[1:]}, {"header": False, "target": 3}),
    ],
)
def test_workbooks_as_people_lay_them_out(workbook, sheets, options):
    assert is_clean(*read(workbook(**sheets), **{"target": "kind"} | options))


@pytest.mark.parametrize("above", [[["Shell survey"], []], [["size", None, "class"]]])
def test_a_title_in_a_workbook(workbook, above):
    with pytest.warns(UserWarning, match="passed over what is above it"):
        assert is_clean(*read(workbook(data=[*above, *ROWS]), "kind"))


def test_a_workbooks_numbers_have_no_thousands_marks(workbook):
    close(read(workbook(data=[["x", "y"], [1.125, 0], [800, 0], [2.375, 1], [5, 1]]), "y")[0]["x"][0], 1.125)


@pytest.mark.parametrize(
    ("sheets", "words"),
    [
        ({"old": ROWS, "new": ROWS}, "'old', 'new'. Choose one with --sheet"),
        ({"data": [["size", "size", "class"], *ROWS]}, "--skip 1"),
        ({"data": ROWS[1:]}, "--no-header"),
        ({"data": [*ROWS, ["#DIV/0!", 1, 1]]}, "'length' at line 26"),
        ({"data": [*ROWS, ["=A2*2", 1, 1]]}, "'length' at line 26"),
        ({"data": [*ROWS, [pd.Timestamp("2024-03-05"), 1, 1]]}, "line 26 has '2024-03-05"),
        ({"data": [*ROWS[:5], [*ROWS[5], None, "check"], *ROWS[6:]]}, "Column 5 has values but no name"),
        ({"data": []}, "empty"),
        ({"data": [*ROWS, *[[]] * 2000, {"XFD": 1}]}, "16,384 columns, past the limit"),
    ],
)
def test_a_workbook_that_cannot_be_read_says_why(workbook, sheets, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        read(workbook(**sheets), "kind")


BAD = {
    "cut.xlsx": (XLSX[:3000], "damaged"),
    "scrambled.xlsx": (XLSX[:700] + bytes(2000) + XLSX[2700:], "damaged"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
    "cut.csv.gz": (gzip.compress(CSV)[:90], "damaged"),
    "scrambled.csv.bz2": (b"BZh9" + CSV, "damaged"),
    "zeros.csv": (CSV[:100] + bytes(100), "binary or damaged"),
    "quote.csv": (CSV.replace(b"3.69", b'"3.69'), "Line 4 opens a quote"),
    "last quote.csv": (CSV.replace(b"2.58,-1", b'2.58,"-1'), "Line 4 opens a quote"),
    "names.txt": (CSV.replace(b",", b" ").replace(b"length", b"shell length"), "such as a space, needs quotes"),
    "page.csv": (b"<!DOCTYPE html>\n<html>", "web page"),
    "zeros first.libsvm.csv": (b"-1\n" + LIBSVM, "--format libsvm"),
    "cut.arff": (ARFF[:60], "no @data"),
    "bare.arff": (ARFF.partition(b"5.66")[0], "no rows"),
    "type.arff": (ARFF.replace(b"numeric", b"nomeric"), "damaged"),
    "long.arff": (ARFF.replace(b"3.33,1", b"3.33,1,1"), "in line 7: 5.66,3.33,1,1"),
    "short.arff": (ARFF.replace(b"3.33,1", b"3.33"), "in line 7: 5.66,3.33."),
    "level.arff": (ARFF.replace(b"3.33,1", b"3.33,2"), "2 not found in nominal declaration, at line 7"),
    "sparse.arff": (ARFF.partition(b"5.66")[0] + b"{0 5.66, 3 1}", "in line 7"),
    "bags.arff": (ARFF.replace(b"numeric", b"relational"), "does not declare a numeric"),
    "brace.arff": (ARFF.replace(b"}", b",a" * 99), "does not declare a numeric"),
    "cut.libsvm": (LIBSVM + b"+1 1:5.1 2:", "damaged"),
    "order.libsvm": (LIBSVM + b"+1 2:1 1:1", "sorted"),
    "nan.libsvm": (b"\n" + LIBSVM.replace(b"3.33", b"nan"), "'2' at line 2"),
    "wide.libsvm": (LIBSVM + b"+1 2000000000:1", "past the limit"),
    "tall.libsvm": (b"1 1:1\n" * 502_000, "limit of 500,000 rows"),
    "tall.csv": (CSV + b"1,1,1\n" * 502_000, "limit of 500,000 rows"),
    "tall.arff": (ARFF + b"1,1,1\n" * 502_000, "limit of 500,000 rows"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_damaged_or_oversized_file_gets_one_message(saved, capsys, name):
    target = [] if "libsvm" in name else ["--target", "kind"]
    assert main(["compare", str(saved(name, BAD[name][0])), *target]) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.partition("\nIf these choices")[0].strip().count("\n") == 0 and BAD[name][1] in err


def with_notes(notes, place):
    rows = [[*row[:place], notes.get(k, "note"), *row[place:]] for k, row in enumerate(ROWS)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("notes", [{3: '"', 4: '"'}, {3: '"big', 4: '"big'}, {3: '"', 9: '"'}, {3: '"big'}])
def test_stray_quotes_swallow_no_row(saved, notes, place):
    with pytest.raises(ValueError, match="Line 4 opens a quote"):
        read(saved("in.csv", with_notes(notes, place)), "kind", ignore="note")


@pytest.mark.parametrize("place", range(4))
def test_a_note_on_several_lines_may_hold_separators(saved, place):
    text = with_notes({3: '"seen\n\nlate, cold, wet, tired, ""cross""" '}, place)
    assert is_clean(*read(saved("in.csv", text), "kind", ignore="note"))


@pytest.mark.parametrize("separator", [",\t", "\t,", ";\t"])
def test_tabs_that_pad_another_separator(saved, separator):
    assert is_clean(*read(saved("in.csv", CSV.decode().replace(",", separator)), "kind"))


def test_falling_wavenumbers_are_names_beside_a_named_target(saved):
    table = CLEAN.set_axis([4000, 3998, "kind"], axis=1).assign(kind=["oak", "ash"] * 12)
    X, _ = read(saved("in.csv", table.to_csv(index=False)), "kind")
    assert list(X) == ["4000", "3998"] and len(X) == 24


def test_a_zip_of_one_file(saved, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "in.zip", "w") as archive:
        archive.writestr("in.csv", CSV)
        archive.writestr("__MACOSX/._in.csv", b"\0")
    assert is_clean(*read(path, "kind"))
    with pytest.raises(ValueError, match="damaged"):
        read(saved("cut.zip", path.read_bytes()[:100]), "kind")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("test.csv", CSV)
    with pytest.raises(ValueError, match="'in.csv', 'test.csv'.*Unpack"):
        read(path, "kind")


def test_a_column_is_named_in_any_case_and_spacing(saved):
    text = CLEAN.assign(**{"Field  note": "x"}).to_csv(index=False)
    assert is_clean(*read(saved("in.csv", text), "kind", ignore="field  note", keep="WIDTH"))


def test_a_spreadsheet_error_in_a_csv_is_no_level(saved):
    with pytest.raises(ValueError, match=r"missing cells: 'note' at line 4 \(written '#REF!'\)"):
        read(saved("in.csv", with_notes({3: "#REF!"}, 0)), "kind")


def test_formulas_that_were_never_computed(workbook):
    with pytest.raises(ValueError, match="'area'.*formulas"):
        read(workbook(data=[[*ROWS[0], "area"], *([*row, "=A2*B2"] for row in ROWS[1:])]), "kind")
