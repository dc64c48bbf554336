# %% [markdown]
# # 1. Hyperplanes and the maximal margin
#
# You will write a support vector machine in a few lines of cvxpy, watch cvxpy refuse it, and repair it.
#
# A hyperplane is the set of points with β₀ + β·x = 0. The sign of β₀ + β·x tells the side that a point
# is on. Divided by ‖β‖, it is also the distance, which we read as confidence.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import margins as mg

plane = mg.Hyperplane(1, [2, 3])
print(plane)
print("sides:    ", plane.predict([[1, 1], [-2, 0]]))
print("distances:", plane.signed_distance([[1, 1], [-2, 0]]))

# %% [markdown]
# ## Which separating line?
#
# With labels yᵢ = ±1, a hyperplane separates the classes when every yᵢ(β₀ + β·xᵢ) is positive. Its
# margin is the distance to the nearest point. Here is a line guessed by eye: it separates, but one
# small nudge to a point would put that point on the wrong side.

# %%
table, labels = mg.datasets.toy("separable").train
X, y = table.to_numpy(), labels.to_numpy()

guess = mg.Hyperplane(0, [0, 1])
print("separates:", guess.separates(X, y), " margin:", guess.margin(X, y))
mg.plots.boundary(guess, X, y).set_title("A guess")
plt.show()

# %% [markdown]
# ## Ask for the widest margin
#
# If ‖β‖ = 1, then yᵢ(β₀ + β·xᵢ) is a distance, and the best line solves
#
#     maximise M   subject to   yᵢ(β₀ + β·xᵢ) ≥ M for every i,   ‖β‖ = 1.

# %%
beta0, beta, M = cp.Variable(), cp.Variable(2), cp.Variable()
outside = cp.multiply(y, beta0 + X @ beta) >= M

try:
    cp.Problem(cp.Maximize(M), [outside, cp.norm(beta) == 1]).solve(solver="CLARABEL")
except cp.DCPError as refusal:
    print("cvxpy refuses:", str(refusal).splitlines()[0])

# %% [markdown]
# cvxpy is right to refuse. (1, 0) and (−1, 0) both have norm 1 and their midpoint does not, so the
# constraint describes a circle, which is not convex. The disc ‖β‖ ≤ 1 is.
#
# Have we changed the problem? Suppose that an answer had M > 0 and ‖β‖ = ½. Double β₀, β and M: every
# constraint still holds, and M is larger. So the best answer always lies on the circle.

# %%
cp.Problem(cp.Maximize(M), [outside, cp.norm(beta) <= 1]).solve(solver="CLARABEL")
print(f"M = {M.value:.6f}, and ‖β‖ = {np.linalg.norm(beta.value):.6f}")

mine = mg.Hyperplane(beta0.value, beta.value)
mg.plots.boundary(mine, X, y).set_title("The widest margin")
plt.show()

# %% [markdown]
# ## The same problem, from the package
#
# `hard_margin` is what you just wrote, and `MaximalMarginClassifier` solves it. The points that touch
# the edges are the support vectors.

# %%
print(mg.formulations.hard_margin(X, y))
classifier = mg.MaximalMarginClassifier().fit(X, y)
print(f"M = {classifier.margin_:.6f}, β = {classifier.beta_},", "support vectors:", classifier.support_)

# %% [markdown]
# ## When "optimal" means "impossible"
#
# The argument above needed M > 0. If the classes overlap, the disc has a way out that the circle
# lacked: β = 0 with M = 0. The solver takes it and reports success. `mg.solve` knows better.

# %%
overlapping = mg.formulations.hard_margin(*mg.datasets.toy("overlapping").train)
overlapping.problem.solve(solver="CLARABEL")
print(f"cvxpy: {overlapping.problem.status}, with M = {overlapping.problem.value:.1e}")
try:
    mg.solve(overlapping)
except mg.NotSeparableError as error:
    print("margins:", error)

# %% [markdown]
# ## Exercises
#
# 1. Leave out the constraint on ‖β‖ altogether. What status does cvxpy report, and why?
# 2. Fit on the three support vectors alone. How much does the line move?
# 3. Multiply X by 10. What happens to M, to β and to β₀?
#
# Predict each answer and try it, then run the last cell to check.

# %%
unconstrained = cp.Problem(cp.Maximize(M), [outside])
unconstrained.solve(solver="CLARABEL")
assert unconstrained.status == "unbounded"  # 1. Doubling β₀ and β doubles M, without end.

three = mg.MaximalMarginClassifier().fit(X[classifier.support_], y[classifier.support_])
assert np.allclose(three.decision_function(X), classifier.decision_function(X))  # 2. Not at all.

larger = mg.MaximalMarginClassifier().fit(10 * X, y)
assert np.allclose(larger.beta_, classifier.beta_)  # 3. The direction stays; both lengths grow tenfold.
assert np.allclose([larger.margin_, larger.beta0_], [10 * classifier.margin_, 10 * classifier.beta0_])
print("All three answers check.")
