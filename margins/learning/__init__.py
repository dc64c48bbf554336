"""A convex problem that was built from data: what its f is, and whether the engine can solve it."""
