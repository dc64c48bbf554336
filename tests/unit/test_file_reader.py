"""The reader behind the commands: a target for each task, and the limits on a file's size."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from support import ROOT, close

import margins as mg
from margins.cli import files
from margins.datasets import read
from margins.inputs import limits
from margins.inputs.files import FileOptions

INPUTS = ROOT / "tests/inputs"
CSV = (INPUTS / "clean.csv").read_text()
CLEAN = pd.read_csv(INPUTS / "clean.csv")
Y = CLEAN["kind"].to_numpy()


@pytest.mark.parametrize("values", [np.arange(474) % 127 + 0.5, np.minimum(np.arange(474), 126)])
def test_a_regression_takes_any_numbers(tmp_path, values):
    pd.DataFrame({"x": np.sin(np.arange(474)), "pay": values}).to_csv(tmp_path / "in.csv", index=False)
    close(files.read(tmp_path / "in.csv", FileOptions("pay"), task="regression").y, values)


@pytest.mark.parametrize(
    ("cell", "words"), [("long", "line 2 has 'long'"), ("inf", "infinite"), ('"5,6"', "--decimal")]
)
def test_a_target_for_regression_holds_numbers(tmp_path, cell, words):
    (tmp_path / "in.csv").write_text(CSV.replace("5.66", cell, 1))
    with pytest.raises(ValueError, match=words):
        files.read(tmp_path / "in.csv", FileOptions("length"), task="regression")


@pytest.mark.parametrize("name", ["clean.csv", "table.ods", "table.arff", "frame.rda"])
def test_one_class_needs_no_target(name):
    table = files.read(INPUTS / name, FileOptions(), task="one-class")
    assert table.y is None and list(table.X) == list(CLEAN)
    assert list(files.read(INPUTS / name, FileOptions("kind"), task="one-class").X) == ["length", "width"]


def test_one_class_still_keeps_a_first_row_of_data():
    with pytest.raises(ValueError, match="--no-header"):
        files.read(INPUTS / "no_header.csv", FileOptions(), task="one-class")
    assert files.read(INPUTS / "no_header.csv", FileOptions(header=False), task="one-class").X.shape == (24, 3)


def test_each_format_has_a_limit_on_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 20_000)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 5_000)
    zeros = np.zeros((24, 200))
    with zipfile.ZipFile(tmp_path / "in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("in.csv", CSV * 100)
    for name in ("in.rda", "in.tar.gz", "in.arff.gz"):
        (tmp_path / name).write_bytes(gzip.compress(bytes(30_000)))
    savemat(tmp_path / "in.mat", {"data": {"X": zeros, "y": Y}}, do_compression=True)
    np.savez_compressed(tmp_path / "in.npz", X=zeros, y=Y)
    for file in [*tmp_path.iterdir(), INPUTS / "table.ods", INPUTS / "table.xls"]:
        assert file.stat().st_size < 20_000
        with pytest.raises(mg.LimitError):
            read(file, "y")


@pytest.mark.parametrize(("limit", "name"), [("WORKBOOK_BYTES", "table.xlsx"), ("FILE_BYTES", "clean.csv")])
def test_a_file_of_too_many_bytes(monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(mg.LimitError):
        read(INPUTS / name, "kind")
