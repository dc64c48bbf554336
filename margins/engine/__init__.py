"""Box duals on arrays. `box` says what one is, and `box_solver` solves it.

The hinge loss is a box dual that also has a budget, a range of budgets and an exact path: see `hinge`.
"""
