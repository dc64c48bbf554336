"""Every solution of the soft margin, followed from one fit as the cost rises. This is the regularisation path.

`trace` follows it, on the rows as `points` prepares them, and `free_set` solves its linear equations. Nothing here is
trusted: the caller certifies every knot.
"""
