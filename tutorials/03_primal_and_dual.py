# %% [markdown]
# # 3. Primal and dual
#
# Any feasible point shows that a minimum is *at most* some number. How could you show that it is *at least* some
# number? We first answer that with one unknown, and then take the same steps for the support vector machine.
#
# ## One unknown, by hand
#
# $$\text{minimise} \quad x^2 + 1 \quad \text{subject to} \quad x^2 - 6x + 8 \le 0.$$
#
# The constraint is $(x - 2)(x - 4) \le 0$, so $2 \le x \le 4$. The point $x = 2$ has the value 5. To prove that no
# point does better, drop the constraint, and charge a price $\lambda \ge 0$ for breaking it. The price is called a
# *multiplier*, and the total is the *Lagrangian*:
#
# $$L(x, \lambda) = x^2 + 1 + \lambda (x^2 - 6x + 8).$$
#
# At a feasible $x$ the charge is not positive, so $L$ is at most the objective there. The least value of $L$ over *all*
# $x$ is no higher. So that least value, $g(\lambda)$, is a lower bound on the optimum. Try some prices:
#
# | $\lambda$ | $L$ | is least at | $g(\lambda)$ |
# |---|---|---|---|
# | 0 | $x^2 + 1$ | $x = 0$ | 1 |
# | 1 | $2x^2 - 6x + 9$ | $x = 1.5$ | 4.5 |
# | 2 | $3x^2 - 12x + 17$ | $x = 2$ | 5 |
# | 5 | $6x^2 - 30x + 41$ | $x = 2.5$ | 3.5 |
#
# $g$ is the *dual function*. Put prices of your own into the list, and try to get a bound above 5.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import margins as mg
from margins.course import check, show
from margins.formulations import canonical_primal, kernel_dual

x = cp.Variable(name="x")
bowl = mg.Formulation("bowl", cp.Minimize(x**2 + 1), {"inside": x**2 - 6 * x + 8 <= 0})
g = mg.dual_function(bowl)
for price in [0, 0.5, 1, 1.5, 2, 3, 5]:
    print(f"λ = {price:<3}  proves that the optimum is at least {g({'inside': price}):.4g}")

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(11, 5.2), layout="compressed")
mg.plots.problem(bowl, ax=left)
mg.plots.dual_function(bowl, "inside", ax=right)
plt.show()

# %% [markdown]
# On the left, each Lagrangian lies below the objective wherever $x$ is feasible. At a low price, its lowest point
# breaks the constraint. At a high price, it goes further inside than it needs to, to collect the refund. At $\lambda =
# 2$ its lowest point is the optimum.
#
# On the right, the bound rises to 5 and falls again. In general $L$ is least at $x = 3\lambda/(1 + \lambda)$, so
#
# $$g(\lambda) = 1 + 8\lambda - \frac{9\lambda^2}{1 + \lambda}.$$
#
# That every price gives a bound is **weak duality**, and it needs no convexity. The *dual problem* asks for the best
# bound: maximise $g(\lambda)$ over $\lambda \ge 0$. The problem that we began with is called the *primal*.
#
# ## The support vector machine
#
# Divide the soft margin through by $M$, and write $w = \beta/M$ and $b = \beta_0/M$. The edges are now at $f = \pm 1$,
# where $f(x) = b + w \cdot x$, and a wide margin is a short $w$. At a cost $c$, this is the *canonical primal*:
#
# $$\text{minimise} \quad \tfrac12 \|w\|^2 + c \sum_i \varepsilon_i
#   \quad \text{subject to} \quad y_i f(x_i) \ge 1 - \varepsilon_i, \quad \varepsilon_i \ge 0.$$
#
# Again, drop the constraints and charge for breaking them: a price $\alpha_i \ge 0$ for each margin constraint, and
# $\mu_i \ge 0$ for each negative slack. The Lagrangian is
#
# $$L = \tfrac12 \|w\|^2 + c \sum_i \varepsilon_i - \sum_i \alpha_i \big(y_i f(x_i) - 1 + \varepsilon_i\big)
#   - \sum_i \mu_i \varepsilon_i.$$
#
# Its minimum over $w$, $b$ and $\varepsilon$ is the dual function. To find it, set each derivative to zero:
#
# $$w = \sum_i \alpha_i y_i x_i, \qquad \sum_i \alpha_i y_i = 0, \qquad \alpha_i + \mu_i = c.$$
#
# The last two are conditions on the prices. $L$ is linear in $b$ and $\varepsilon$, so if they fail, its minimum is
# $-\infty$, a useless bound. Put all three back into $L$, and note that $\mu_i \ge 0$ now says $\alpha_i \le c$. The
# *dual* asks for the best bound:
#
# $$\text{maximise} \quad \sum_i \alpha_i - \tfrac12 \Big\| \sum_i \alpha_i y_i x_i \Big\|^2
#   \quad \text{subject to} \quad 0 \le \alpha_i \le c, \quad \sum_i \alpha_i y_i = 0.$$
#
# `mg.dual` takes the same steps, from the expressions of any convex problem.

# %%
table, labels = mg.datasets.toy("overlapping").train
X, y = table.to_numpy(), labels.to_numpy()

primal = canonical_primal(X, y, cost=1)
dual = mg.dual(primal)
show(dual.derivation)

# %%
fit, bound = mg.solve(primal), mg.solve(dual)
alpha = bound.values["alpha"]
print(f"primal minimum {fit.value:.10f}\ndual maximum   {bound.value:.10f}")

# %% [markdown]
# The bound is reached, as it was with one unknown. This is **strong duality**. It holds for every feasible convex
# problem whose constraints are linear. Tutorial 10 says when it holds for others.
#
# Two equal values are a proof: no $w$ can do better than any $\alpha$'s bound, so this $w$ is optimal. Every fit in the
# package carries such a proof, its `certificate_`. The dual's variables are the primal's multipliers, and $w$ can be
# rebuilt from them. So $w$ is a combination of the training points: the simplest case of the *representer theorem*,
# which tutorial 7 proves for any kernel and any loss.

# %%
print("α is the multipliers:", np.allclose(alpha, fit.multipliers["margin"]))
print("w:", fit.w, " Σαyx:", (alpha * y) @ X)

# %% [markdown]
# Multiplied out, the dual's square is $\sum_i \sum_j \alpha_i \alpha_j y_i y_j \, x_i \cdot x_j$, so the points enter
# only through their inner products. `kernel_dual` is written in that form, and tutorial 4 builds on it.

# %%
show(kernel_dual(X @ X.T, y, cost=1))
comparison = mg.compare(mg.SupportVectorClassifier(cost=1), X, y)
show(comparison)
mg.plots.comparison(comparison)
plt.show()

# %% [markdown]
# ## The KKT conditions, point by point
#
# The two values can be equal only if every subtracted term of $L$ is zero. This is **complementary slackness**:
#
# $$\alpha_i \big(y_i f(x_i) - 1 + \varepsilon_i\big) = 0, \qquad (c - \alpha_i) \, \varepsilon_i = 0.$$
#
# So a point outside the margin does not push ($\alpha_i = 0$), a point with slack pushes as hard as it may
# ($\alpha_i = c$), and only a point on the edge can be in between. With the zero derivatives and the constraints of
# both problems, these are the Karush–Kuhn–Tucker (KKT) conditions.

# %%
classifier = mg.SupportVectorClassifier(cost=1).fit(X, y)
show(classifier.points().groupby("position")[["alpha", "slack"]].agg(["count", "min", "max"]), classifier.certificate_)

# %% [markdown]
# With a budget in place of the cost, $\sum_i \varepsilon_i \le C$ is one more constraint. Its multiplier $\lambda$
# stands in $L$ just where $c$ stood, so it is the cost that the budget implies. Tutorial 9 derives that dual and shows
# the geometry behind it, and tutorial 10 reads each multiplier as a force and as a price.

# %%
print(f"the multiplier of the budget 7 is {mg.solve(canonical_primal(X, y, budget=7)).multipliers['budget']:.6f}")

# %% [markdown]
# ## Exercises
#
# Replace each `...` with your answer, and run the cell. Three significant digits are enough.
#
# **3.1** By hand: class $-1$ is the point $(1, 1)$, and class $+1$ is $(3, 2)$. Solve the dual for a hard margin, which
# has no cap on $\alpha$. What is $\alpha_1$?

# %%
alpha_1 = ...
check("3.1", alpha_1)

# %% [markdown]
# **3.2** Any feasible $\alpha$ proves a bound. The classes of `X` are of equal size, so we may give every point the
# same $\alpha_i$. What is the best lower bound on the primal, at the cost 1, that you can prove in this way?

# %%
lower_bound = ...
check("3.2", lower_bound)

# %% [markdown]
# **3.3** The dual has no $b$. Recover it from an optimal `alpha`, by the KKT conditions. Some $\alpha_i$ will lie
# strictly between 0 and `cost`.


# %%
def intercept(X, y, alpha, cost):
    return ...


check("3.3", intercept)

# %% [markdown]
# **3.4** Leave $b$ out of the canonical primal, so that the hyperplane passes through the origin. Derive the dual on
# paper, and return it as a `cp.Problem` that maximises. cvxpy takes $\|v\|^2$ as `cp.sum_squares(v)`, and
# $\alpha^\top Q \alpha$ as `cp.quad_form(alpha, Q)`.


# %%
def dual_through_origin(X, y, cost):
    return ...


check("3.4", dual_through_origin)

# %% [markdown]
# **3.5** Without fitting again: if the budget rises from 7 to 7.01, by about how much does $\frac12\|w\|^2$ fall?

# %%
fall = ...
check("3.5", fall)
