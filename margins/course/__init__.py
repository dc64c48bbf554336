"""Checks that mark a student's answer, for the tutorials' exercises and for a teacher's own."""

from margins.convex.display import show
from margins.course.exercises import check, mark_exercise
from margins.course.marking import mark_function, mark_model, mark_number
from margins.marking.marks import Mark

__all__ = ["Mark", "check", "mark_exercise", "mark_function", "mark_model", "mark_number", "show"]
