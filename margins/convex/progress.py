"""A progress bar that appears only if the work turns out to be long."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from time import monotonic

from joblib import Parallel
from tqdm import tqdm

DELAY = 2.0  # seconds


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook. In a file or a pipe, a bar is only clutter."""
    is_notebook = type(sys.stderr).__module__.startswith(("ipykernel", "google.colab"))
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


def progress(total: int | None, label: str, unit: str) -> tqdm:
    """A count of one says nothing, and its bar would push the work's own onto a second line."""
    is_hidden = total == 1 or not _is_watched()
    return tqdm(
        total=total, desc=label, unit=f" {unit}", delay=DELAY, mininterval=DELAY / 4, leave=False, disable=is_hidden
    )


def parallel(n_jobs: int | None) -> Parallel:
    """joblib's runner, which gives each result as soon as it is ready."""
    try:
        return Parallel(n_jobs=n_jobs, return_as="generator")
    except ValueError:  # the multiprocessing backend gives its results only at the end, so it shows no progress
        return Parallel(n_jobs=n_jobs)


def watch(call: Callable[[], object], label: str) -> None:
    """Make one long call of compiled code on a thread, so that this one can show a clock and hear Ctrl-C.

    An interrupted call cannot be cancelled. It runs on unheard, and does not keep Python from exiting.
    """
    outcome: Future[object] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()
    with tqdm(desc=label, bar_format="{desc}: {elapsed}", delay=DELAY, leave=False, disable=not _is_watched()) as clock:
        while not wait([outcome], timeout=DELAY / 4).done:
            clock.update()
    outcome.result()


class Ticker:
    """Shows the time, and a note, while a loop of unknown length runs. A short one never pays for making the bar."""

    def __init__(self, label: str) -> None:
        self._label, self._start = label, monotonic()
        self._bar: tqdm | None = None

    def tick(self, note: str | None = None) -> None:
        if self._bar is None:
            if monotonic() - self._start < DELAY or not _is_watched():
                return
            self._bar = tqdm(
                desc=self._label, bar_format="{desc}: {elapsed}{postfix}", delay=DELAY, miniters=0, leave=False
            )
            if not self._bar.disable:
                self._bar.start_t -= monotonic() - self._start  # so that it counts from the start of the work
        if self._bar.disable:  # by the user, with TQDM_DISABLE
            return
        if note is not None:
            self._bar.set_postfix_str(note, refresh=not self._bar.postfix)
        self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
