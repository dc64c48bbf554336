"""Solving any convex problem as it is written. `as_written` is the way in, and `certificate` says what comes out."""
