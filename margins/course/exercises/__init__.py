"""The tutorials' exercises: a module for each tutorial, and in it a function that marks each answer.

The questions are in the tutorials. No function holds a figure that it can compute, and where many answers are
right, it tries the student's in the problem.
"""

from collections.abc import Callable
from dataclasses import replace

from margins.convex.display import show
from margins.course.exercises import (
    building_kernels,
    change_the_model,
    features_to_kernels,
    heart,
    maximal_margin,
    other_duals,
    prices_and_proofs,
    primal_and_dual,
    regression_and_one_class,
    several_classes,
    soft_margin,
)
from margins.marking.marks import Mark, is_blank, marking

_TUTORIALS = {
    1: maximal_margin,
    2: soft_margin,
    3: primal_and_dual,
    4: features_to_kernels,
    5: heart,
    6: several_classes,
    7: building_kernels,
    8: change_the_model,
    9: other_duals,
    10: prices_and_proofs,
    11: regression_and_one_class,
}

EXERCISES: dict[str, Callable[[object], Mark]] = {
    f"{tutorial}.{place}": marker
    for tutorial, module in _TUTORIALS.items()
    for place, marker in enumerate(module.EXERCISES, 1)
}


def mark_exercise(exercise: str, answer: object) -> Mark:
    """Mark an answer to one of the tutorials' exercises, and return the mark that `course.check` would show.

    Parameters
    ----------
    exercise : str
        The exercise's name, such as "2.3".
    answer : object
        What the exercise asks for, such as a number or a function.

    Returns
    -------
    Mark
        The mark, with a hint if the answer is not right.

    Examples
    --------
    >>> from margins.course import mark_exercise
    >>> mark_exercise("1.1", -23).status
    'wrong'
    """
    name = str(exercise)
    if name not in EXERCISES:
        spans = ", ".join(f"{k}.1 to {k}.{len(module.EXERCISES)}" for k, module in _TUTORIALS.items())
        raise ValueError(f"There is no exercise {name!r}. The exercises are {spans}.")
    mark = Mark("not attempted") if is_blank(answer) else marking(EXERCISES[name])(answer)
    return replace(mark, exercise=name)


def check(exercise: str, answer: object) -> None:
    """Show whether an answer to one of the tutorials' exercises is right, and a hint if it is not.

    Parameters
    ----------
    exercise : str
        The exercise's name, such as "2.3".
    answer : object
        What the exercise asks for, such as a number or a function. `...` leaves it blank.

    Examples
    --------
    >>> from margins.course import check
    >>> check("1.1", ...)
    Exercise 1.1: not attempted.
    >>> check("1.1", -23)
    Exercise 1.1: wrong. That is β₀ + β·x, which is a distance only if ‖β‖ = 1.
    """
    show(mark_exercise(exercise, answer))
