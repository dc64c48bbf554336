"""The page as a notebook widget."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from margins.estimators import ConvexClassifier
from margins.playground.answers import Answerer
from margins.playground.files import page_files
from margins.playground.offer import AnyModel, make_offer
from margins.playground.state import State, read_state

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError(
        'margins.Playground needs anywidget, which the notebook extra brings: run pip install ".[notebook]" in the '
        "package's folder, or pip install anywidget. The command `margins playground` works without it."
    ) from error

_FILES = page_files()


class Playground(anywidget.AnyWidget):
    """Points to add, drag and relabel, while the fit follows. `X`, `y` and `classifier` read back what it shows.

    X, y       a table and its labels. Or X names a sample: "overlapping", "separable", "curved", "xor" or "islr".
    model      a model's function, the name of one of the package's, or a classifier.
    params, kernel, scale    as for ConvexClassifier. They are where the controls start.
    columns    the two columns to draw, if X has more.
    classes    the two classes to keep, if y has more.
    language   "en" or "zh". By default, the browser's.
    """

    _esm = f"const FILES = {json.dumps(_FILES)};\n{_FILES['widget.js']}"
    _offer = traitlets.Dict().tag(sync=True)
    _state = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        X: Any = None,
        y: Any = None,
        model: AnyModel = None,
        params: Mapping[str, Any] | None = None,
        *,
        kernel: Any = None,
        scale: bool | None = None,
        columns: Sequence[Any] | None = None,
        classes: Sequence[Any] | None = None,
        language: str | None = None,
    ) -> None:
        if language not in (None, "en", "zh"):
            raise ValueError(f'language is "en" or "zh", not {language!r}.')
        offer = make_offer(X, y, model, params, kernel, scale, columns, classes)
        super().__init__(_offer=offer.describe(), _state=offer.opening | ({"language": language} if language else {}))
        self._answerer = Answerer(offer)
        self.on_msg(self._reply)

    @property
    def X(self) -> pd.DataFrame:
        """The points as they are now, in the units of the columns."""
        return self._current().points.X

    @property
    def y(self) -> pd.Series:
        """Their labels."""
        return self._current().points.y

    @property
    def classifier(self) -> ConvexClassifier:
        """The chosen model, fitted to `X` and `y`. A setting that has no answer raises the reason."""
        state = self._current()
        return state.classifier().fit(state.points.X, state.points.y)

    def __repr__(self) -> str:
        state = self._current()
        return f"Playground: {state.choice.model.name} on {len(state.points.rows)} points"

    def _current(self) -> State:
        return read_state(self._answerer.offer, self._state)

    def _reply(self, _: Any, message: dict[str, Any], buffers: Any) -> None:
        self.send({"id": message.get("id"), "answer": self._answerer.answer(message.get("request"))})
