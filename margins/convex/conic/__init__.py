"""Any convex problem, as the cone program that cvxpy compiles it to. `search` is the way in."""
