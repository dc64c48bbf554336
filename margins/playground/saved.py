"""The files that the page saves: its whole state as JSON, and its points as CSV."""

import csv
import json
import re
from codecs import BOM_UTF8
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from margins.playground.offer import VERSION, Json, Offer
from margins.playground.samples import OWN, Points, points_of, source_of, unlabelled_points
from margins.playground.state import BadRequest, read_state

_LARGEST_FILE = 1_000_000  # bytes; the most points, with every digit, take a twentieth of it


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
        raise ValueError(f"{file} is not a file that the playground saved.")
    if state["version"] != VERSION:
        raise ValueError(
            f"{file} has version {state['version']!r}, and this playground reads {VERSION}. Upgrade margins."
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
    except BadRequest as error:
        raise ValueError(f"{file} is damaged. {error}") from None
    samples = {OWN: points, **offer.samples} if state["sample"] == OWN else offer.samples
    return replace(offer, samples=samples, opening=state | own)


def write_state(state: Json, file: Path) -> None:
    file.write_text(json.dumps(state, ensure_ascii=False) + "\n", encoding="utf-8")


def saved_points(file: Path) -> Points | None:
    """The points of a CSV file that is just as the page saves them; None for any other file."""
    if file.suffix.lower() != ".csv" or not file.is_file() or file.stat().st_size > _LARGEST_FILE:
        return None
    if not (content := file.read_bytes()).startswith(BOM_UTF8):
        return None
    try:
        header, *lines = csv.reader(content.decode("utf-8-sig").splitlines(keepends=True))
        *columns, target = map(_unguarded, header)
        X = pd.DataFrame([[float(x1), float(x2)] for x1, x2, _ in lines], columns=columns)
    except (ValueError, csv.Error):
        return None
    labels = pd.Series([_unguarded(line[2]) for line in lines], name=target)
    if not np.isfinite(X).all(axis=None):
        return None
    if set(labels) == {"1"}:  # as the page saves points that have no classes
        return unlabelled_points(X, None)
    if labels.nunique() != 2:
        return None
    numbers = pd.to_numeric(labels, errors="coerce")
    points = points_of(X, numbers if numbers.nunique() == 2 and (numbers % 1 == 0).all() else labels)
    return with_labels_as_typed(points, labels)


def with_labels_as_typed(points: Points, typed: pd.Series) -> Points:
    """`typed` has the label of each point as its file spells it, such as 01 or TRUE."""
    names = [str(typed[points.signs == sign].iloc[0]) for sign in (-1, 1)]
    if points.class_names == ["−1", "+1"]:
        return points
    return replace(points, class_names=names, source=source_of(points.rows, names))


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return re.sub(r"^'(?=[=@]|[-+].)", "", cell)
