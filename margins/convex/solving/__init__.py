"""Solving any convex problem as it is written. The certificate is computed from the answer's own numbers."""
