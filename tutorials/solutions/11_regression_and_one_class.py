# %% [markdown]
# # Solutions to tutorial 11

# %%
import cvxpy as cp
import numpy as np

from margins.course import check

# %% [markdown]
# **11.1** The first point asks for $b \le 1$, and the second for $b + 2w \ge 4$. So $w \ge \frac32$, with equality only
# at $b = 1$. Then $f(4) = 7$, and the third point is inside the tube.

# %%
check("11.1", [1.5, 1])

# %% [markdown]
# **11.2** $\max(0, |r| - \varepsilon)$ is the sum of two hinges, one for each side. Give each its own price.


# %%
def lopsided(X, y, epsilon, above, below):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    r = y - b - X @ w
    loss = above * cp.pos(r - epsilon) + below * cp.pos(-r - epsilon)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(loss)))


check("11.2", lopsided)

# %% [markdown]
# **11.3** Each hinge is the largest $\alpha_i(\rho - w \cdot x_i)$ over $0 \le \alpha_i \le 1/(\nu n)$. The derivative
# in $\rho$ gives $\sum_i \alpha_i = 1$, and that in $w$ gives $w = \sum_i \alpha_i x_i$. So $w$ is the point of the
# reduced hull that is nearest to the origin.


# %%
def one_class_dual(X, nu):
    alpha = cp.Variable(len(X))
    constraints = [alpha >= 0, alpha <= 1 / (nu * len(X)), cp.sum(alpha) == 1]
    return cp.Problem(cp.Maximize(-cp.sum_squares(X.T @ alpha) / 2), constraints)


check("11.3", one_class_dual)

# %% [markdown]
# **11.4** By symmetry each $\alpha_i$ is $\frac12$, which is below the cap of $1$. So both points are on the boundary,
# and $\rho = \frac12 K(x_1, x_1) + \frac12 K(x_1, x_2)$.

# %%
check("11.4", (1 + np.exp(-1)) / 2)
