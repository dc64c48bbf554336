# %% [markdown]
# # 9. Duals of other models
#
# Each change to the primal leaves its own mark on the dual. This tutorial follows the budget, the hard margin and two
# changes from tutorial 8. Then you derive a dual yourself.
# Throughout, $m_i = y_i(b + w \cdot x_i)$ and $v = \sum_i \alpha_i y_i x_i$.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import margins as mg
from margins.course import check, show
from margins.formulations import canonical_primal, hard_margin

X, y = (part.to_numpy() for part in mg.datasets.toy("overlapping").train)

# %% [markdown]
# ## The dual by budget
#
# With a budget, slack is free but capped: $\sum_i \varepsilon_i \le C$. That is one more constraint, so it gets one
# more multiplier, $\lambda \ge 0$:
#
# $$L = \tfrac12 \|w\|^2 + \lambda \Big(\sum_i \varepsilon_i - C\Big)
#   - \sum_i \alpha_i \big(y_i f(x_i) - 1 + \varepsilon_i\big) - \sum_i \mu_i \varepsilon_i.$$
#
# This is tutorial 3's Lagrangian with $\lambda$ in the place of $c$, less the constant $C\lambda$. So the same steps
# give
#
# $$\text{maximise} \quad \sum_i \alpha_i - \tfrac12 \Big\| \sum_i \alpha_i y_i x_i \Big\|^2 - C\lambda
#   \quad \text{subject to} \quad 0 \le \alpha_i \le \lambda, \quad \sum_i \alpha_i y_i = 0.$$
#
# Now the dual chooses the cost itself, and pays $C$ for each unit of it. It takes no more than it needs, so
# $\lambda = \max_i \alpha_i$. That is the cost which the budget implies: a fit at that cost has the same $w$.

# %%
by_budget = mg.dual(canonical_primal(X, y, budget=7))
show(by_budget)
answer = mg.solve(by_budget)
implied = answer.values["lambda"]
print(f"λ = {implied:.6f}, and the largest α is {answer.values['alpha'].max():.6f}")
print("w by budget:", answer.primal["w"], " w at the cost λ:", mg.solve(canonical_primal(X, y, cost=implied)).w)

# %% [markdown]
# ## The two convex hulls
#
# The hard margin as we first wrote it, in $M$ and $\beta$, has multipliers on another scale: $M^2$ times those of
# tutorial 3. Call them $\alpha_i$ again. They add up to $\tfrac12$ in each class, so $2 \sum_i \alpha_i x_i$ over a
# class is a weighted average of its points, which lies in its convex hull. The dual minimises half the distance between
# these two averages. They are the closest points of the hulls, and the boundary bisects the segment between them at
# right angles.

# %%
S, signs = (part.to_numpy() for part in mg.datasets.toy("separable").train)
hard = hard_margin(S, signs)
show(mg.dual(hard))
M = mg.solve(hard).margin
weights = 2 * hard.constraints["margin"].dual_value
closest = [weights[signs == sign] @ S[signs == sign] for sign in (-1, 1)]
print(f"distance between the hulls {np.linalg.norm(closest[1] - closest[0]):.6f}, and 2M = {2 * M:.6f}")

_, (left, right) = plt.subplots(1, 2, figsize=(11, 5.6), layout="compressed")
mg.plots.hulls(S, signs, ax=left).set_title("Apart: the widest margin")
mg.plots.hulls(X, y, ax=right).set_title("Overlapping: no margin")
plt.show()

# %% [markdown]
# With slack, $\alpha_i \le c$ caps the weight of each point in its class's average. That shrinks the hulls until they
# part, and $w$ lies along the closest points of these *reduced hulls*.

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(11, 5.6), layout="compressed")
mg.plots.hulls(X, y, cost=0.05, ax=left)
mg.plots.boundary(mg.SupportVectorClassifier(cost=0.05).fit(X, y), size_by_alpha=True, slack=False, ax=right)
plt.show()

# %% [markdown]
# ## The L1 penalty
#
# $$\text{minimise} \quad \|w\|_1 + c \sum_i \max(0, 1 - m_i).$$
#
# There is no constraint to price, and both terms have corners, where they have no derivative. One idea deals with
# both: a convex function is the largest of its tangents.
#
# $$c \max(0, z) = \max_{0 \le \alpha \le c} \alpha z, \qquad \|w\|_1 = \max_{\|u\|_\infty \le 1} u \cdot w.$$
#
# Fix any such $\alpha_i$ and $u$ instead of the best ones, and you have a function that lies below the objective
# everywhere. It serves as the Lagrangian:
#
# $$L = u \cdot w + \sum_i \alpha_i (1 - m_i) = \sum_i \alpha_i + (u - v) \cdot w - b \sum_i \alpha_i y_i.$$
#
# It is linear in $w$ and $b$, so its minimum is $-\infty$ unless $u = v$ and $\sum_i \alpha_i y_i = 0$. The dual is
#
# $$\text{maximise} \quad \sum_i \alpha_i
#   \quad \text{subject to} \quad \|v\|_\infty \le 1, \quad 0 \le \alpha_i \le c, \quad \sum_i \alpha_i y_i = 0.$$

# %%
table, labels = mg.datasets.heart().train
sparse = mg.ConvexClassifier(mg.models.l1_norm, {"cost": 0.1}, scale=True).fit(table, labels)
dual = mg.dual(sparse.formulation())
show(dual.derivation)

# %% [markdown]
# The dual shows why this model selects columns. At the optimum $v \cdot w = \|w\|_1$, while every $|v_j| \le 1$. That
# is possible only if $w_j = 0$ wherever $|v_j| < 1$. A column enters only when its pull $v_j$ reaches the limit.

# %%
X, y = sparse.features(table).to_numpy(), np.where(labels == "Yes", 1, -1)
answer = mg.solve(dual)
v, w = (answer.values["alpha"] * y) @ X, answer.primal["w"]
print(f"primal minimum {sparse.solution_.value:.7f}, dual maximum {answer.value:.7f}")

_, ax = plt.subplots(figsize=(6.4, 4), layout="compressed")
ax.axhline(0, color="lightgrey", zorder=0)
ax.scatter(v, w)
ax.set(xlabel="the column's pull, v", ylabel="its coefficient, w", title="A coefficient leaves 0 only where |v| = 1")
plt.show()

# %% [markdown]
# It also shows why there is no kernel here. $\|v\|_2^2$ can be computed from the inner products $x_i \cdot x_j$, but
# $\|v\|_\infty$ needs the coordinates themselves. Nor does the representer theorem hold: $w$ need not be a combination
# of the points.
#
# ## Conjugates
#
# Those tangents have a general form. The tangent of a convex function $h$ that has the slope $u$ is $uz - h^*(u)$,
# where
#
# $$h^*(u) = \max_z \big( uz - h(z) \big)$$
#
# says how far the line $uz$ must be lowered to lie under $h$. $h^*$ is the **conjugate** of $h$. It is $+\infty$ for a
# slope that $h$ never has. That $h$ is the largest of its tangents now reads $h(z) = \max_u \big( uz - h^*(u) \big)$.
#
# | $h(z)$ | $h^*(u)$ | where that is finite |
# |---|---|---|
# | $\tfrac12 z^2$ | $\tfrac12 u^2$ | everywhere |
# | $c \max(0, z)$ | $0$ | $0 \le u \le c$ |
# | $c \max(0, z)^2$ | $u^2/(4c)$ | $u \ge 0$ |
# | $\Vert z \Vert_1$ | $0$ | $\Vert u \Vert_\infty \le 1$ |
#
# So each term of the primal leaves two marks: its conjugate is subtracted from the dual's objective, and the slopes
# that it can have become the dual's constraints. The first two rows give all of tutorial 3's dual but $\sum_i \alpha_i$
# and the condition from $b$.
#
# ## The ν-SVM
#
# $$\text{minimise} \quad \tfrac12\|w\|^2 - \nu\rho + \tfrac1n \sum_i \varepsilon_i
#   \quad \text{subject to} \quad m_i \ge \rho - \varepsilon_i, \quad \varepsilon_i \ge 0.$$
#
# Each variable in which $L$ is linear gives the dual a constraint. The new one is $\rho$, and its derivative is
# $\sum_i \alpha_i - \nu$. The constant $1$ has gone from the margin constraints, and with it the dual's
# $\sum_i \alpha_i$:
#
# $$\text{maximise} \quad -\tfrac12 \|v\|^2 \quad \text{subject to} \quad 0 \le \alpha_i \le \tfrac1n,
#   \quad \sum_i \alpha_i = \nu, \quad \sum_i \alpha_i y_i = 0.$$

# %%
by_nu = mg.ConvexClassifier(mg.models.nu_svm, {"nu": 0.5}, scale=True).fit(table, labels)
show(mg.dual(by_nu.formulation()).derivation)

# %% [markdown]
# Now the meaning of $\nu$ takes one line. The $\alpha_i$ add up to $\nu$ and none exceeds $1/n$, so at least $\nu n$ of
# them are positive, and at most $\nu n$ are at the cap, as those of all points with slack must be. Here $\nu n = 74$.
# Find both counts in the table of constraints.

# %%
show(mg.compare(by_nu, table, labels))

# %% [markdown]
# ## Check a dual of your own
#
# Write your dual as a function with the model's arguments. Here is a first attempt at the dual of the *squared* hinge,
# $\tfrac12 \|w\|^2 + c \sum_i \max(0, 1 - m_i)^2$. It uses
#
# $$c \max(0, z)^2 = \max_{\alpha \ge 0} \Big( \alpha z - \frac{\alpha^2}{4c} \Big),$$
#
# and copies the constraints from tutorial 3.


# %%
def first_attempt(X, y, cost):
    alpha = cp.Variable(len(y), name="alpha")
    v = X.T @ cp.multiply(alpha, y)
    objective = cp.sum(alpha) - cp.sum_squares(v) / 2 - cp.sum_squares(alpha) / (4 * cost)
    return cp.Problem(cp.Maximize(objective), [alpha >= 0, y @ alpha == 0, alpha <= cost])


points, signs = (part.to_numpy() for part in mg.datasets.toy("separable").train)
values = [mg.solve(model(points, signs, 10)).value for model in (mg.models.squared_hinge, first_attempt)]
print(f"primal minimum {values[0]:.7f}, our maximum {values[1]:.7f}")
show(mg.check_dual(mg.models.squared_hinge, first_attempt, points, signs, cost=10))

# %% [markdown]
# The two values agree, and the dual is wrong all the same. On these separable points no $\alpha_i$ comes near the cap,
# so `check_dual` tries other samples too. The cap came from the hinge's slope, which is at most $c$. The squared
# hinge has no steepest slope, so its dual has no cap.


# %%
def second_attempt(X, y, cost):
    problem = first_attempt(X, y, cost)
    return cp.Problem(problem.objective, problem.constraints[:2])


show(mg.check_dual(mg.models.squared_hinge, second_attempt, points, signs, cost=10))

# %% [markdown]
# ## Exercises
#
# Derive each dual on paper, and return it as a `cp.Problem` that maximises. `check` gives only a hint. If you are
# stuck, `mg.check_dual` says more, and `mg.dual` shows the whole derivation.
#
# **9.1** `mg.models.least_squares` minimises $\tfrac12 \|w\|^2 + \tfrac{c}{2} \sum_i (1 - m_i)^2$. What is its dual?


# %%
def least_squares_dual(X, y, cost):
    return ...


check("9.1", least_squares_dual)

# %% [markdown]
# **9.2** Replace $\|w\|_1$ by $\|w\|_\infty = \max_j |w_j|$ in the L1 model. What is the dual now?


# %%
def largest_coefficient_dual(X, y, cost):
    return ...


check("9.2", largest_coefficient_dual)

# %% [markdown]
# **9.3** Add the constraint $w \ge 0$ to the canonical primal of tutorial 3, by cost. What is its dual?


# %%
def nonnegative_dual(X, y, cost):
    return ...


check("9.3", nonnegative_dual)

# %% [markdown]
# **9.4** By hand: class $-1$ is $(0, 1)$ and $(1, 3)$, and class $+1$ is $(4, 2)$ and $(3, 5)$. What is the largest
# cost at which $w = 0$ is optimal for the L1 model? Use its dual.

# %%
largest_cost = ...
check("9.4", largest_cost)
