"""The engine: it solves box duals, on arrays, and knows nothing of how a model was written.

Read `box` first, which says what a box dual is, and then `solver`, which shows the way that one takes.

    box           the problem and its answer; and the same problem in units near 1
    solver        `BoxSolver`, the engine's interface
    spaces        the rows and their inner product: features, a Gram matrix, or a kernel
    programs      the cvxpy problems on which every answer rests
    kkt           the certificate, and the polish that makes a rough answer exact
    working_sets  a large problem, a few rows at a time
    newton        Newton's method on a smoothed loss, which guesses and refines for the working sets
    budget        a budget, met by a search on the cost
    ranges        which budgets have an answer
    refusals      why a budget has none, in the user's terms
    path          every solution of the hinge, followed from one
"""
