"""Open a window in which to add, drag and delete points while the fit follows."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    samples = ["overlapping", "separable", "curved", "xor", "islr"]
    parser.add_argument("sample", nargs="?", choices=samples, default=samples[0], help="the points to start from")


def run(arguments: argparse.Namespace) -> int:
    import matplotlib.pyplot as plt  # here, so that the other commands start without matplotlib

    from margins.plots.playground import Playground

    try:
        figure = plt.figure("margins playground", figsize=(11, 7))
    except ImportError:  # a windowed backend was asked for, and cannot start
        figure = None
    if figure is None or figure.canvas.required_interactive_framework is None:
        raise ValueError(
            "There is no display to open a window on. Run this on a desktop, with Tk or Qt installed "
            "(pip install PyQt6). Without one, `margins figures DIR` writes pictures to files."
        )
    playground = Playground(figure, arguments.sample)
    plt.show()
    del playground  # matplotlib holds its callbacks weakly, so the name had to last until now
    return 0
