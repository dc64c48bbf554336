"""The page's requests, and their answers. The server and the widget only carry them."""

import json
import traceback
from collections.abc import Collection
from typing import Any

from margins.convex.arrays import Array
from margins.errors import SolveError
from margins.playground.film import Film, film_of
from margins.playground.live import ModelFile
from margins.playground.mending import mended
from margins.playground.offer import Json, Offer
from margins.playground.samples import OWN
from margins.playground.saved import points_in
from margins.playground.scene import scene_of
from margins.playground.state import BadRequest, read_state, read_window


class Answerer:
    """It keeps the last path that was played, so that the scenes along it need no solver."""

    def __init__(self, source: Offer | ModelFile) -> None:
        self._source = source
        self._file = source if isinstance(source, ModelFile) else None
        self._film: Film | None = None

    @property
    def offer(self) -> Offer:
        return self._source.offer if isinstance(self._source, ModelFile) else self._source

    def answer(self, request: Any) -> Json:
        """A setting with no answer is a scene like any other. `error` is for a request that makes no sense."""
        try:
            answer = self._answer(request)
            json.dumps(answer, allow_nan=False)  # the page could not read an answer that has overflowed
            return answer
        except (ValueError, SolveError) as error:
            return {"error": str(error)}
        except SystemExit:  # only the user's code does this, and it would end the thread with no answer
            return {"error": "The model called exit() as it ran.", "kind": "model"}
        except Exception as error:  # the page must hear of it, or it would wait for ever
            traceback.print_exc()
            return {"error": f"{type(error).__name__}: {error}"}

    def _answer(self, request: Any) -> Json:
        match request:
            case {"kind": "ping"}:
                return self._revision()
            case {"kind": "offer"}:
                return self._revision() | self.offer.describe()
            case {"kind": "scene", "state": dict(given), "window": window, "spared": list(spared)}:
                return self._scene(given, read_window(window), spared, mend=request.get("mend") is True)
            case {"kind": "path", "state": given, "name": str(name)}:
                self._film = film_of(read_state(self.offer, given), name)
                return {} if self._film is None else self._film.describe()
            case {"kind": "points", "text": str(text)}:
                points = points_in(text)
                return {} if points is None else points.describe() | {"hasClasses": points.has_classes}
        raise BadRequest("A request is an object whose kind is offer, scene, path, points or ping.")

    def _revision(self) -> Json:
        """The page asks for the offer again when this changes."""
        if self._file is None:
            return {}
        self._file.refresh()
        return {"revision": self._file.revision}

    def _scene(self, given: Json, window: Array, spared: Collection[str], mend: bool) -> Json:
        """With `mend`, a setting that has no answer gives way to one that has, and the scene names that state."""
        if self._file is not None and self._file.error is not None and given.get("model") == OWN:
            return {"reason": {"kind": "model", "message": self._file.error}}
        state = read_state(self.offer, given)
        scene = scene_of(state, window, spared, None if self._film is None else self._film.fit_at(state))
        if mend and "reason" in scene and (better := mended(self.offer, given, scene["reason"])) is not None:
            return scene_of(read_state(self.offer, better), window, spared) | {"mended": better}
        return scene
