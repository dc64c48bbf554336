"""The only caller of a solver: it prepares a problem, has cvxpy solve it, then polishes and checks.

`trainer` is the way in for classifiers and studies, and `direct` for a bare formulation.
"""
