"""The Lagrange dual of any convex problem, its derivation, and the check of a dual that was derived by hand."""
