"""Recompute every result that the text prints, and show the two side by side.

Each line is a match, a known difference or an erratum. Anything else is a mismatch, and exit status 1.
"""

import argparse
from collections import Counter
from textwrap import fill

from margins.textbook.results import STUDIES, Line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", nargs="?", choices=list(STUDIES), help="default: all of them")


def run(arguments: argparse.Namespace) -> int:
    lines: list[Line] = []
    for name in [arguments.study] if arguments.study else STUDIES:
        print(f"{name:<46}{'printed':<24}{'computed':<24}verdict")
        for line in STUDIES[name]():
            lines.append(line)
            print(_written(line), flush=True)
        print()
    tuning = [line.verdict for line in lines if line.is_tuning_row]
    counts = Counter(line.verdict for line in lines)
    print(f"Tuning rows that match in error and dispersion: {tuning.count('match')} of {len(tuning)}")
    print(
        f"Matches: {counts['match']}. Known differences: {counts['known difference']}. "
        f"Errata: {counts['erratum']}. Mismatches: {counts['MISMATCH']}."
    )
    return 1 if counts["MISMATCH"] else 0


def _written(line: Line) -> str:
    printed, computed = line.shown(line.printed), line.shown(line.computed)
    if max(len(printed), len(computed)) < 23:
        text = f"  {line.subject:<44}{printed:<24}{computed:<24}{line.verdict}"
    else:
        text = f"  {line.subject:<92}{line.verdict}\n{'printed':>44}  {printed}\n{'computed':>44}  {computed}"
    if line.exception is not None:
        note = f"Expected {line.shown(line.exception.expected)}. {line.exception.reason}"
        text += "\n" + fill(note, 104, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return text
