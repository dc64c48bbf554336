"""Any convex problem, solved and certified as the cone program that cvxpy compiles it to.

Read in this order: `program` and `cones` say what the program is; `proof`, `interior` and `rays` say what counts as a
proof of its answer, or that it has none; `search` finds such a proof, with `solvers`, `polish` and `units`.
`integer.best_point` is the way in.
"""
