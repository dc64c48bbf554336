"""The Lagrange dual of any convex problem, derived from its expressions as a person would derive it.

To minimise f₀(x) subject to fᵢ(x) ≤ 0, form the Lagrangian L(x, λ) = f₀(x) + Σλᵢfᵢ(x) with λ ≥ 0. Its least value over
x, the dual function g(λ), is a lower bound on the optimum, and the dual asks for the best such bound (Boyd and
Vandenberghe, chapter 5). Read the modules in this order:

    lagrangian    writes L as a function that is linear in x, by three tables of rules:
      cones         a constraint's multiplier
      adjoints      how an affine atom passes its weight on
      conjugates    a curved atom as the largest of its tangents
    squares       completes the square in all the quadratic terms of one variable together
    elimination   solves the stationarity conditions for the variables that a person would eliminate
    derivation    prints the steps

`linear`, `rewriting` and `entries` are the algebra that these share.
"""
