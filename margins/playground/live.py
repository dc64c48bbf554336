"""A model's file, which is run again whenever it is saved."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from margins.playground.offer import Offer


class ModelFile:
    """`load` runs the file and makes the offer. While that fails, the last good `offer` stays, and `error` says why."""

    def __init__(self, path: Path, load: Callable[[], Offer]) -> None:
        self._path, self._load = path, load
        self._text = self._read()
        self.offer = load()
        self.error: str | None = None
        self.revision = 0

    def refresh(self) -> None:
        if (text := self._read()) == self._text:
            return
        self._text, self.revision = text, self.revision + 1
        try:
            self.offer, self.error = self._load(), None
        except ValueError as error:
            self.error = str(error)
        except SystemExit:
            self.error = f"{self._path.name} called exit() as it ran."

    def _read(self) -> bytes | None:
        with suppress(OSError):  # `load` says what is wrong
            return self._path.read_bytes()
        return None
