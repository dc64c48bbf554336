"""Any convex problem: stating, printing, dualising, solving and certifying it. Nothing here knows of rows or labels.

statement, trees      a problem with named constraints, and its expressions
convexity             whether it can be solved as it is written
notation/             how it prints
duality/              its Lagrangian and its dual
solving/, conic/      its answer and certificate, by way of a cone program
analysis/             what the answer says: the KKT table, prices, fractions and uniqueness
internals             all that reaches inside cvxpy
"""
