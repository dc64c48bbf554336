"""The page's requests, and their answers. The server and the widget only carry them."""

import json
import traceback
from typing import Any

import pandas as pd

from margins.convex.display import without_formulas
from margins.errors import SolveError
from margins.playground.film import Film, film_of
from margins.playground.offer import Json, Offer
from margins.playground.samples import Points
from margins.playground.scene import scene_of
from margins.playground.state import BadRequest, read_state, read_window


class Answerer:
    """It keeps the last path that was played, so that the scenes along it need no solver."""

    def __init__(self, offer: Offer) -> None:
        self.offer = offer
        self._film: Film | None = None

    def answer(self, request: Any) -> Json:
        """A setting with no answer is a scene like any other. `error` is for a request that makes no sense."""
        try:
            answer = self._answer(request)
            json.dumps(answer, allow_nan=False)  # the page could not read an answer that has overflowed
            return answer
        except (ValueError, SolveError) as error:
            return {"error": str(error)}
        except Exception as error:  # the page must hear of it, or it would wait for ever
            traceback.print_exc()
            return {"error": f"{type(error).__name__}: {error}"}

    def _answer(self, request: Any) -> Json:
        match request:
            case {"kind": "ping"}:
                return {}
            case {"kind": "offer"}:
                return self.offer.describe()
            case {"kind": "scene", "state": given, "window": window, "spared": list(spared)}:
                state = read_state(self.offer, given)
                fitted = None if self._film is None else self._film.fit_at(state)
                return scene_of(state, read_window(window), spared, fitted)
            case {"kind": "path", "state": given, "name": str(name)}:
                self._film = film_of(read_state(self.offer, given), name)
                return {} if self._film is None else self._film.describe()
            case {"kind": "table", "state": given}:
                return {"csv": _as_csv(read_state(self.offer, given).points)}
        raise BadRequest("A request is an object whose kind is offer, scene, path, table or ping.")


def _as_csv(points: Points) -> str:
    table = pd.concat([points.X, points.y], axis=1)
    lines = pd.DataFrame([table.columns.tolist(), *table.to_numpy(dtype=object).tolist()], dtype=object)
    return str(without_formulas(lines).to_csv(index=False, header=False))
