"""A convex problem that was built from data: what its decision function f is, and how it is solved.

Start at `route`, which shows the whole way from a stated problem to its solution.

    formulation, model   a stated problem; a function that states one
    matching, scores     which entries of the problem hold a row's score, and what stands beside it
    levels               what stands beside a score that is inside a maximum or a minimum
    tasks                what those terms mean, for two classes, several, regression and one class
    reading              the problem's meaning, and the way back from its variables to f. There are also
                         `dual_reading` with `dual_form`, `joint_reading`, and `own_rule` for a model with decide=
    box_dual, dual_box   the reduction of a primal, or of a stated dual, to the engine's box. `penalty` is its first
                         step for the text's unit-norm forms, and `hinge` has what only that one loss needs
    invariance           whether w enters only through the scores and ‖w‖, as `kernel_trick` requires
    solution, refusals   the answer, or why there is none
    solve, dual          the two public functions for a script's own problem
    vocabulary           the letters in which such a problem prints, from its `roles`, `sample_data` and `hard_margin`
"""
