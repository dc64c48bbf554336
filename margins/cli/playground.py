"""Open a page in which to add, drag and relabel points while the fit follows.

The page is served to this computer only, until Ctrl-C. A file's columns are standardised, as in `margins compare`.
"""

import argparse
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any
from unicodedata import normalize

from margins.cli import files, models
from margins.convex.arrays import listed
from margins.inputs.header import column_named
from margins.playground.offer import Offer, make_offer
from margins.playground.samples import TOYS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = f"the points to start from: {', '.join(TOYS)}; or a data file"
    parser.add_argument("sample", nargs="?", default=TOYS[0], metavar="SAMPLE | FILE", help=about)
    parser.add_argument("--columns", nargs=2, metavar="COLUMN", help="the two columns to draw, if FILE has more")
    parser.add_argument("--classes", nargs=2, metavar="CLASS", help="the two classes to keep, if FILE has more")
    parser.add_argument("--port", type=int, default=0, help="default: any that is free")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    models.add_arguments(parser)
    files.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from margins.playground.server import PlaygroundServer  # here, so that the other commands start without it

    if not 0 <= arguments.port <= 65535:
        raise ValueError(f"--port takes a number from 1 to 65535, not {arguments.port}.")
    offer = _offer(arguments)
    try:
        server = PlaygroundServer(offer, arguments.port)
    except OSError as error:
        raise ValueError(f"Port {arguments.port} cannot be used: {error.strerror}. Choose another --port.") from None
    with server, suppress(KeyboardInterrupt):
        print(f"The playground is at {server.url}\nPress Ctrl-C to stop it.", flush=True)
        if not arguments.no_browser:
            # Some browsers keep their caller waiting, and the page must be served meanwhile.
            Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
    return 0


def _offer(arguments: argparse.Namespace) -> Offer:
    if arguments.sample in TOYS:
        files.refuse_flags(arguments, "columns", "classes")
        return make_offer(arguments.sample, **_model(arguments, scale=False))
    file = Path(arguments.sample)
    if not file.exists():
        raise ValueError(f"There is no file {file}, and no such sample. The samples are {listed(TOYS)}.")
    table = files.read(file, files.options_of(arguments))
    model = _model(arguments, scale=not arguments.no_scale)
    columns = arguments.columns and [column_named(list(table.X), normalize("NFC", name)) for name in arguments.columns]
    return make_offer(table.X, table.y, columns=columns, classes=arguments.classes, **model)


def _model(arguments: argparse.Namespace, scale: bool) -> dict[str, Any]:
    """The model's flags, as the arguments of `make_offer`."""
    kind, classifier = models.chosen_classifier(arguments, None)
    if kind == "quadratic":
        return {"model": classifier.set_params(scale=scale)}
    given = classifier.get_params(deep=False)
    params = given["params"] if arguments.model else {"budget": arguments.budget, "cost": arguments.cost}
    return {"model": given.get("model"), "params": params, "kernel": given.get("kernel"), "scale": scale}
