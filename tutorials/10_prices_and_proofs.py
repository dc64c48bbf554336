# %% [markdown]
# # 10. Prices and proofs
#
# Tutorial 3 used multipliers to bound one model. They do more, and for any convex problem: they prove an answer right,
# say what a constraint is costing, and prove that there is no answer. Sometimes they fail, and we end with why.
#
# For the problem of minimising $f_0(x)$ subject to $f_i(x) \le 0$, the Lagrangian is
# $L = f_0 + \sum_i \lambda_i f_i$, and the KKT conditions are
#
# $$f_i(x) \le 0, \qquad \lambda_i \ge 0, \qquad \lambda_i \, f_i(x) = 0, \qquad \nabla_x L = 0.$$
#
# If the problem is convex, any $x$ and $\lambda$ that meet all four are optimal, however you found them. So you may
# guess, as long as you check.
#
# ## KKT by hand, on three points
#
# Class $+1$ is $(3, 3)$ and $(4, 3)$, and class $-1$ is $(1, 1)$. We minimise $\tfrac12\|w\|^2$ subject to
# $y_i(b + w \cdot x_i) \ge 1$, with the multipliers $\alpha_i$.
#
# 1. **Guess which constraints are active.** $(4, 3)$ looks safe, so try $\alpha_2 = 0$.
# 2. **Set the derivatives to zero.** $\sum_i \alpha_i y_i = 0$ makes $\alpha_1 = \alpha_3 = a$, and then
#    $w = \sum_i \alpha_i y_i x_i = (2a, 2a)$.
# 3. **Make the active constraints equalities.** $b + 12a = 1$ and $b + 4a = -1$, so $a = \tfrac14$ and $b = -2$.
# 4. **Check what is left.** No $\alpha_i$ is negative, and $f(4, 3) = \tfrac32 \ge 1$. The guess was right.
#
# A wrong guess shows itself in step 4. A broken constraint should have been active, and one with a negative multiplier
# should not. `exact()` checks the same conditions in fractions, and `kkt()` lays them out.

# %%
import warnings

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import margins as mg
from margins.course import check, show
from margins.formulations import canonical_primal

points, signs = np.array([[3, 3], [4, 3], [1, 1]]), np.array([1, 1, -1])
w, b = cp.Variable(2, name="w"), cp.Variable(name="b")
three = mg.Formulation("three", cp.Minimize(cp.sum_squares(w) / 2), {"margin": cp.multiply(signs, b + points @ w) >= 1})
solution = mg.solve(three)
show(solution.exact(), solution.kkt())

# %% [markdown]
# In each row, the slack or the multiplier is zero. That is complementary slackness.
#
# ## The optimum is a saddle point
#
# Think of a game in which you choose $x$ to make $L$ small, and an opponent chooses $\lambda \ge 0$ to make it large.
# If you move first and break a constraint, its price goes to infinity. So you play the primal. If the opponent moves
# first, your best reply gives the dual function $g(\lambda)$, so the opponent plays the dual. Moving second is never
# worse:
#
# $$\max_{\lambda \ge 0} \min_x L \;\le\; \min_x \max_{\lambda \ge 0} L.$$
#
# That is weak duality. A **saddle point** is a pair from which neither of you wants to move:
#
# $$L(x^*, \lambda) \le L(x^*, \lambda^*) \le L(x, \lambda^*) \quad \text{for all } x \text{ and all } \lambda \ge 0.$$
#
# The right half says that $\nabla_x L = 0$, and the left half is the other three KKT conditions. So a saddle point is
# an optimal $x$ with optimal multipliers, and the two values are equal. Against $\alpha^*$, no $w$ and $b$ get $L$
# below the optimal value:

# %%
print(f"g(α*) = {mg.dual_function(three)(solution.multipliers):.6f}, and the optimal value is {solution.value:.6f}")

# %% [markdown]
# ## Multipliers are forces
#
# Think of the margin as a plank. Point $i$ pushes on it with the force $\alpha_i$, at right angles, towards the
# other class. $\sum_i \alpha_i y_i = 0$ says that the forces cancel, and $w = \sum_i \alpha_i y_i x_i$ says that they
# do not turn it.

# %%
X, y = (part.to_numpy() for part in mg.datasets.toy("overlapping").train)
fit = mg.solve(canonical_primal(X, y, cost=1))
alpha = fit.multipliers["margin"]
along = X @ [-fit.w[1], fit.w[0]]  # each point's position along the plank
print(f"net force {alpha @ y:z.8f}, net torque {alpha * y @ along:z.8f}")

# %% [markdown]
# In any problem, $\nabla_x L = 0$ is such a balance. The objective pulls the optimum downhill, and each active
# constraint pushes back at right angles to its own boundary, as hard as its multiplier says.

# %%
z = cp.Variable(2, name="z")
limits = {"disc": cp.norm(z) <= 2, "ceiling": z[1] <= 0.8}
mg.plots.problem(mg.Formulation("nearest", cp.Minimize(cp.sum_squares(z - [3, 2])), limits))
plt.show()

# %% [markdown]
# ## A multiplier is a price
#
# Loosen one constraint to $f_i(x) \le u$, and call the new optimal value $p(u)$. The old multipliers are still at least
# 0, so they still give a bound, and the Lagrangian has only changed by $-\lambda u$:
#
# $$p(u) \ge p(0) - \lambda u.$$
#
# So loosening gains at most $\lambda$ a unit, and tightening costs at least that. The line touches $p$ at $u = 0$, so
# where $p$ has a slope, it is $-\lambda$. A constraint that is not active has the price 0: more of what you are not
# using is worth nothing. Here the constraint is the soft margin's budget of 7.

# %%
table = mg.sensitivity(canonical_primal(X, y, budget=7), "budget", shifts=np.linspace(-1.5, 3, 19))
show(table.iloc[::3])
mg.plots.sensitivity(table)
plt.show()

# %% [markdown]
# The price is good for small changes only. It is the cost that the budget implies, and it falls as the budget grows.
#
# ## A proof that there is no answer
#
# No point has $x_1 + x_2 \le 1$, $x_1 \ge 1$ and $x_2 \ge 1$. To prove it, write each as $f_i \le 0$, and add them:
#
# $$(x_1 + x_2 - 1) + (1 - x_1) + (1 - x_2) = 1.$$
#
# At a feasible point the left side would be at most 0. Any multipliers $\lambda_i \ge 0$ will do that cancel the
# variables and leave a positive number. **Farkas' lemma** says that linear constraints with no solution always have
# such multipliers. The error carries them.

# %%
x1, x2 = cp.Variable(name="x1"), cp.Variable(name="x2")
conflict = mg.Formulation("conflict", cp.Minimize(x1), {"total": x1 + x2 <= 1, "first": x1 >= 1, "second": x2 >= 1})
try:
    mg.solve(conflict)
except mg.SolveError as error:
    print(error)
    print({name: round(multiplier, 6) for name, multiplier in error.certificate.items()})

# %% [markdown]
# ## When the multipliers fail
#
# The KKT conditions are enough for an optimum, but an optimum need not meet them. Two discs of radius 1, about $(1, 1)$
# and $(1, -1)$, share only the point $(1, 0)$. So that point minimises $\|x\|^2$ over both. But there the objective's
# gradient is $(2, 0)$, and those of the constraints are $(0, -2)$ and $(0, 2)$. No multipliers can cancel it.
#
# **Slater's condition** rules this out. It asks for a feasible point that meets each constraint which is not linear
# *strictly*. For a convex problem that is enough for strong duality, and for optimal multipliers to exist. Slightly
# larger discs have such a point.


# %%
def discs(radius):
    x = cp.Variable(2, name="x")
    inside = {"upper": cp.sum_squares(x - [1, 1]) <= radius**2, "lower": cp.sum_squares(x - [1, -1]) <= radius**2}
    return mg.Formulation("discs", cp.Minimize(cp.sum_squares(x)), inside)


for radius in (1.1, 1.01, 1.001, 1.0001):
    price = mg.solve(discs(radius)).multipliers["upper"]
    print(f"radius {radius:<6}  Slater: {mg.slater(discs(radius)).holds}  multiplier {float(np.squeeze(price)):.2f}")
print("radius 1       Slater:", mg.slater(discs(1)).holds)

# %% [markdown]
# The price grows without limit as the overlap shrinks. At radius 1, ever larger multipliers give bounds that tend to
# the optimum, but none reaches it. Worse can happen:
#
# $$\text{minimise} \quad e^{-x} \quad \text{subject to} \quad x^2/z \le 0, \qquad \text{over } z > 0.$$
#
# The constraint forces $x = 0$, so the optimum is 1. Yet $L = e^{-x} + \lambda x^2/z$ comes as near to 0 as we like,
# whatever $\lambda \ge 0$ is: take $x$ large, and $z$ far larger. So the best bound is 0. The problem is convex, and
# has a **duality gap** of 1.

# %%
for x in (1, 10, 100):
    z = 1000 * x**3
    print(f"x = {x:<4} misses the constraint by {x**2 / z:.0e}, and the objective is {np.exp(-x):.1e}")

# %% [markdown]
# A point that all but meets the constraint can be far better than any that meets it. A solver works to a tolerance, so
# it cannot tell the two apart, and a small residual proves nothing here. The package does not call such an answer
# optimal.

# %%
x, z = cp.Variable(name="x"), cp.Variable(name="z")
gap = cp.Problem(cp.Minimize(cp.exp(-x)), [cp.quad_over_lin(x, z) <= 0])
print("Slater:", mg.slater(gap).holds)
with warnings.catch_warnings(record=True) as warned:
    warnings.simplefilter("always", mg.CertificateWarning)
    print("certified:", mg.solve(gap).certificate.ok)
print(*(each.message for each in warned), sep="\n")

# %% [markdown]
# ## Exercises
#
# Do each by hand, and then replace each `...` with your answer. Three significant digits are enough.
#
# **10.1** Class $-1$ is $(0, 0)$, and class $+1$ is $(2, 0)$ and $(0, 1)$. Find the hard margin's three $\alpha_i$, in
# that order. Check your guess of the active constraints.

# %%
alpha = [..., ..., ...]
check("10.1", alpha)

# %% [markdown]
# **10.2** A workshop makes $t \ge 0$ tables and $s \ge 0$ shelves a day, for a profit of $4t + 3s$. Wood allows
# $2t + s \le 10$, labour allows $t + 2s \le 8$, and demand allows $t \le 4.5$. What is the price of each of these
# three constraints, in profit for each unit?

# %%
wood, labour, demand = ..., ..., ...
check("10.2", [wood, labour, demand])

# %% [markdown]
# **10.3** How many more units of wood can the workshop get before the price of wood changes?

# %%
more_wood = ...
check("10.3", more_wood)

# %% [markdown]
# **10.4** On a line, the points 0 and 3 are of class $+1$, and the point 1 is of class $-1$. Prove that no $w$ and $b$
# meet $y_i(b + w x_i) \ge 1$ at all three. Give a multiplier for each point, in the order 0, 1, 3.

# %%
multipliers = [..., ..., ...]
check("10.4", multipliers)

# %% [markdown]
# **10.5** Minimise $(x_2 - 2)^2 + 1$ subject to $\sqrt{x_1^2 + x_2^2} - x_1 \le 0$. What is the optimal value, and
# what is the best bound that a multiplier on this constraint gives?

# %%
optimal_value, best_bound = ..., ...
check("10.5", [optimal_value, best_bound])
