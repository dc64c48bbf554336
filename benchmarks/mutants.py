"""Whether the marks can be relied on. It fails if any is wrong.

    python benchmarks/mutants.py [--hints] [MODEL … | exercises | spellings]

check_dual must fail every wrong mutant of the catalogue's duals, and pass every right one. The exercises must fail
every near miss, pass every other spelling of a worked answer, and fail one whose sign is flipped.
Hints do not change a mark and take most of the time, so they are found only with --hints.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import margins as mg
from margins.course import mark_exercise
from margins.course.exercises import EXERCISES

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/generators"))
from dual_mutants import DUALS, mutants
from near_misses import NEAR_MISSES
from respelt_answers import respelt
from written_answers import written

_OUTCOMES = {"right": "passed", "wrong": "failed"}
EXPECTED = {"right and passed", "wrong and failed"}


def marks(subject: str) -> Iterator[tuple[str, str, str]]:
    """Each answer's name, how it fared, and what it was told."""
    if subject == "exercises":
        for how, answer in NEAR_MISSES.items():
            mark = mark_exercise(how.split()[0], answer)
            yield how, "wrong and failed" if mark.status == "wrong" else f"wrong and {mark.status}", mark.hint
        return
    if subject == "spellings":
        changed = ((exercise, *each) for exercise in EXERCISES for each in respelt(exercise))
        for exercise, how, answer, status in chain(changed, written()):
            mark = mark_exercise(exercise, answer)
            yield f"{exercise} {how}", f"{status} and {_OUTCOMES.get(mark.status, mark.status)}", mark.hint
        return
    for how, my_dual, is_right in mutants(subject):
        try:
            result = mg.check_dual(getattr(mg.models, subject), my_dual, *mg.datasets.toy("overlapping").train)
        except mg.SolveError as error:
            yield how, "not marked", str(error)
        else:
            outcome = f"{'right' if is_right else 'wrong'} and {_OUTCOMES.get(result.status, result.status)}"
            yield how, outcome, " ".join(result.findings)


def main() -> int:
    outcomes: set[str] = set()
    for subject in [each for each in sys.argv[1:] if each != "--hints"] or [*DUALS, "exercises", "spellings"]:
        counts: Counter[str] = Counter()
        for how, outcome, hints in marks(subject):
            counts[outcome] += 1
            if "--hints" in sys.argv or outcome not in EXPECTED:
                print(f"  {how}: {outcome}. {hints}", flush=True)
        print(f"{subject}: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}", flush=True)
        outcomes |= counts.keys()
    return int(not outcomes <= EXPECTED)


if __name__ == "__main__":
    with nullcontext() if "--hints" in sys.argv else patch("margins.marking.check_dual.faults", return_value=[]):
        sys.exit(main())
