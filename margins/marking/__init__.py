"""Marking a problem that a student wrote, by comparing its optimal value with the teacher's on many trials.

`trials` proposes arguments, `examination` keeps those on which the teacher's problem has a certified optimum, and
`check_dual` gives the mark. For a dual that is wrong, `dual_faults` looks for a hint. `orientation` finds the one
fault that no value shows: a w with the opposite sign. `marks` has the four marks that an answer can get.
"""
