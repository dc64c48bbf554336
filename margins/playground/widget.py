"""The page as a notebook widget."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from margins.playground.answers import Answerer
from margins.playground.files import page_files
from margins.playground.offer import AnyModel, Json, make_offer
from margins.playground.saved import is_saved_state, reopened, saved_points, write_state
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
    """A notebook widget in which you add, drag and relabel points while the fit follows.

    It shows as the last line of a cell. It needs anywidget, which the package's `notebook` extra brings. The command
    `margins playground` serves the same page without a notebook.

    Parameters
    ----------
    X : table, str or path, optional
        The points. Or the name of a sample, as for `datasets.toy`; the default is "overlapping". Or a .json or .csv
        file that the playground saved, which opens as it was.
    y : array-like, optional
        The labels of a table's rows.
    model : callable, str or estimator, optional
        A model's function, the name of one of the package's, or an estimator. Give a regression or a one-class model of
        your own inside a `ConvexRegressor` or a `ConvexDetector`.
    params : dict, optional
        Where the controls of the model's parameters start, as `{"nu": 0.3}`.
    kernel : Kernel, optional
        The kernel to start with.
    scale : bool, optional
        Whether to standardise the columns, as in `ConvexClassifier`.
    columns : pair of names, optional
        The two columns to draw, if X has more. A regression takes one.
    classes : pair of classes, optional
        The two classes to keep, if y has more.
    language : {"en", "zh"}, optional
        English or Chinese. By default, the browser's.

    Attributes
    ----------
    X : pandas.DataFrame
        The points as they are now, in the units of the columns.
    y : pandas.Series or None
        Their labels. For a regression it is the second coordinate, which X then lacks. For one class it is None.
    classifier : estimator
        The chosen model, fitted to those points. If the setting has no answer, it raises the error that `fit` would.

    Examples
    --------
    >>> import margins as mg
    >>> playground = mg.Playground("overlapping", model=mg.models.nu_svm, params={"nu": 0.3})
    >>> playground.X.shape, playground.classifier.certificate_.ok
    ((40, 2), True)
    """

    _esm = f"const FILES = {json.dumps(_FILES)};\n{_FILES['widget.js']}"
    _offer = traitlets.Dict().tag(sync=True)
    _board = traitlets.Dict().tag(sync=True)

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
        if is_saved_state(X):
            if any(given is not None for given in (y, scale, columns, classes)):
                raise ValueError(
                    "A saved playground brings its own points and scaling, so give no y, scale or columns."
                )
            offer = reopened(make_offer(None, None, model, params, kernel), Path(X).expanduser())
        elif isinstance(X, str | Path) and Path(X).suffix.lower() == ".csv":
            points = saved_points(Path(X).expanduser())
            if points is None or any(given is not None for given in (y, columns, classes)):
                raise ValueError(
                    f"{X} opens only if the playground saved it, and with no y, columns or classes. "
                    "Read any other file with margins.datasets.read, and give its X and y."
                )
            offer = make_offer(points, None, model, params, kernel, scale)
        else:
            offer = make_offer(X, y, model, params, kernel, scale, columns, classes)
        state = offer.opening | ({"language": language} if language else {})
        super().__init__(_offer=offer.describe(), _board={"state": state, "revision": 0})
        self._answerer, self._announced = Answerer(offer), self._board
        # With the fits in a thread of their own, news of an edit never waits behind one.
        self._solver = ThreadPoolExecutor(1)
        self.on_msg(self._receive)

    @property
    def X(self) -> pd.DataFrame:
        """The points as they are now, in the units of the columns."""
        return self._current().data[0]

    @property
    def y(self) -> Any:
        """Their labels. For a regression it is the second coordinate, which X then lacks; for one class, None."""
        return self._current().data[1]

    @property
    def classifier(self) -> Any:
        """The chosen model, fitted to `X` and `y`. A setting that has no answer raises the reason."""
        state = self._current()
        return state.estimator().fit(*state.data)

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that the page shows to a file, which `Playground(path)` and `margins playground` open.

        Parameters
        ----------
        path : str or path
            The file, whose name ends in .json.

        Examples
        --------
        >>> import tempfile
        >>> import margins as mg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mg.Playground("overlapping").save(f"{folder}/lecture.json")
        ...     len(mg.Playground(f"{folder}/lecture.json").X)
        40
        """
        if not is_saved_state(file := Path(path).expanduser()):
            raise ValueError(f"A saved playground's name ends in .json, and {file.name!r} does not.")
        write_state(self._newest(), file)

    def __repr__(self) -> str:
        state = self._current()
        return f"Playground: {state.choice.model.name} on {len(state.points.rows)} points"

    def _newest(self) -> Json:
        """The notebook holds a trait's changes back while the kernel is busy, so the page also announces each one."""
        return dict(max(self._board, self._announced, key=itemgetter("revision"))["state"])

    def _current(self) -> State:
        return read_state(self._answerer.offer, self._newest())

    def _receive(self, _: Any, message: Json, buffers: Any) -> None:
        if "board" in message:
            self._announced = message["board"]
        else:
            self._solver.submit(self._reply, message)

    def _reply(self, message: Json) -> None:
        self.send({"id": message.get("id"), "answer": self._answerer.answer(message.get("request"))})
