"""The files that the page saves: its whole state as JSON, and its points as CSV."""

import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from margins.inputs.arrays import is_number
from margins.playground.offer import VERSION, Json, Offer
from margins.playground.samples import OWN, Points, points_of, source_of, unlabelled_points
from margins.playground.state import BadRequest, read_state

_LARGEST_FILE = 1_000_000  # bytes; the most points, with every digit, take a twentieth of it
_VERSIONS = (2, VERSION)  # version 1 had no such file
_SWITCHES = ("controls", "alpha", "slack", "hulls", "table", "written", "snap")
_BYTE_ORDER_MARK = "\ufeff"
_TRUTH_VALUES = {"False": False, "True": True}
_NAMES_OF_NO_TARGET = ("y", "class", "label")
SAMPLE_NAMES = ["x1", "x2", "y"]  # as the page saves a sample's points


def is_saved_state(name: Any) -> bool:
    return isinstance(name, str | Path) and Path(name).suffix.lower() == ".json"


def read_saved_state(file: Path) -> Json:
    if not file.is_file():
        raise ValueError(f"There is no file {file}.")
    try:
        state = json.loads(file.read_bytes()) if file.stat().st_size <= _LARGEST_FILE else None
    except (ValueError, RecursionError):
        state = None
    if not isinstance(state, dict) or not {"version", "points", "model"} <= state.keys():
        raise ValueError(f"{file} is damaged, or is not a file that the playground saved.")
    if state["version"] not in _VERSIONS:
        raise ValueError(
            f"{file} has version {state['version']!r}, and this playground reads up to {VERSION}. Upgrade margins."
        )
    return state


def reopened(offer: Offer, file: Path) -> Offer:
    """The offer, opening as the file was saved. A file holds no code, so a model of the user's must be in the offer."""
    state, own = read_saved_state(file), {key: offer.opening[key] for key in ("ownModel", "ownKernel")}
    for part, key in [("model", "ownModel"), ("kernel", "ownKernel")]:
        if state.get(part) == OWN and (state.get(key) != own[key] or not own[key]):
            raise ValueError(
                f"{file} was saved with your own {part}, {state.get(key)}, and a saved file holds no code. "
                f"Give that {part} again, with the same flags or arguments as then."
            )
    try:
        points = read_state(offer, state).points
        _check_view(state)
    except BadRequest as error:
        raise ValueError(f"{file} is damaged. {error}") from None
    samples = {OWN: points, **offer.samples} if state["sample"] == OWN else offer.samples
    return replace(offer, samples=samples, opening=state | points.describe() | own | {"version": VERSION})


def _check_view(state: Json) -> None:
    """No fit reads these fields, but the page starts from them. A widget that was never shown saves none."""
    match state.get("frame"):
        case None:
            pass
        case [_, _, _, _, _] as frame if all(map(is_number, frame)) and np.isfinite(frame).all() and min(frame[2:]) > 0:
            pass
        case _:
            raise BadRequest("The frame is a middle, a width, a height and a stretch.")
    grid, has_switches = state.get("grid", 1), all(isinstance(state.get(key, True), bool) for key in _SWITCHES)
    if not (has_switches and is_number(grid) and grid > 0 and state.get("language", "en") in ("en", "zh")):
        raise BadRequest("Its language, its grid or one of its switches cannot be read.")


def write_state(state: Json, file: Path) -> None:
    file.write_text(json.dumps(state, ensure_ascii=False) + "\n", encoding="utf-8")


def saved_points(file: Path) -> Points | None:
    """The points of a CSV file that is just as the page saves them; None for any other file."""
    if file.suffix.lower() != ".csv" or not file.is_file() or file.stat().st_size > _LARGEST_FILE:
        return None
    return points_in(file.read_bytes().decode(errors="replace"))


def points_in(text: str) -> Points | None:
    """The same for a file's text.

    It starts with a byte order mark, and so does Excel's. But Excel ends a line with CR LF, and the page with LF. Only
    version 1 on Windows wrote CR LF too, and its samples are known by their names.
    """
    if not text.startswith(_BYTE_ORDER_MARK) or "\ufffd" in text:
        return None
    try:
        header, *lines = csv.reader(io.StringIO(text[1:], newline=""))
        *columns, target = names = [_unguarded(cell) for cell in header]
        X = pd.DataFrame([[float(x1), float(x2)] for x1, x2, _ in lines], columns=columns)
    except (ValueError, csv.Error):
        return None
    labels = [_unguarded(line[2]) for line in lines]
    ends_as_ours = text.endswith("\n") and (names == SAMPLE_NAMES or not text.endswith("\r\n"))
    if not (ends_as_ours and len(set(labels)) in (1, 2) and np.isfinite(X).all(axis=None)):
        return None
    if set(labels) == {"1"} and target in _NAMES_OF_NO_TARGET and names != SAMPLE_NAMES:
        return unlabelled_points(X, None)
    return _labelled_points(X, labels, target)


def _labelled_points(X: pd.DataFrame, labels: list[str], target: str) -> Points:
    """The page needs two classes, even if one has no point. So the classes are read apart from the rows."""
    names = sorted(set(labels))
    if len(names) == 1:
        others = {"-1": "1", "1": "-1", "+1": "-1", "0": "1", "False": "True", "True": "False", "other": "another"}
        names.append(others.get(names[0], "0" if names[0].isdigit() else "other"))
    typed = pd.Series(names, name=target)
    numbers = pd.to_numeric(typed, errors="coerce")
    if numbers.nunique() == 2 and (numbers % 1 == 0).all():
        values = numbers
    else:
        values = typed.map(_TRUTH_VALUES) if typed.isin(_TRUTH_VALUES).all() else typed
    pair = with_labels_as_typed(points_of(X.iloc[[0, 0]].reset_index(drop=True), values), typed)
    signs = pair.signs[[names.index(label) for label in labels]]
    rows = np.column_stack([unlabelled_points(X, None).xy, signs])
    return replace(pair, rows=rows, source=source_of(rows, pair.class_names))


def with_labels_as_typed(points: Points, typed: pd.Series) -> Points:
    """`typed` has the label of each point as its file spells it, such as 01 or TRUE."""
    names = [str(typed[points.signs == sign].iloc[0]) for sign in (-1, 1)]
    if points.class_names == ["−1", "+1"]:
        return points
    return replace(points, class_names=names, source=source_of(points.rows, names))


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return re.sub(r"^'(?=[=@\t\r]|[-+].)", "", cell)
