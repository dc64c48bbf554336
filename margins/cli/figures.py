"""Draw the text's ten figures, each from a real fit."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where to write them; made if need be")
    parser.add_argument("--format", type=str.lower, choices=["png", "svg", "pdf"], default="png")


def run(arguments: argparse.Namespace) -> int:
    from margins.textbook.figures import FIGURES  # here, so that the other commands start without matplotlib

    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, draw in FIGURES.items():
        file = arguments.folder / f"{name}.{arguments.format}"
        draw().savefig(file, dpi=150)
        print(file)
    return 0
