# %% [markdown]
# # 11. Regression and one class
#
# A support vector classifier is the penalty $\frac12\|w\|^2$ plus a loss that is exactly $0$ for most points. Keep the
# penalty and change the loss, and the same idea predicts a number, or finds unusual rows with no labels at all.
#
# ## A tube in place of a margin
#
# Now $y_i$ is a number, and $r_i = y_i - b - w \cdot x_i$ is its residual. Let an error of up to $\varepsilon$ cost
# nothing, and charge $c$ for each unit beyond:
#
# $$\text{minimise} \quad \tfrac12\|w\|^2 + c \sum_i \max(0,\ |r_i| - \varepsilon).$$
#
# This asks for the flattest $f$ whose *tube*, from $f - \varepsilon$ to $f + \varepsilon$, holds most of the points.
# Here $\varepsilon$ is the tube's half-width, and no longer the slack. $w$ enters only through $w \cdot x_i$ and
# $\|w\|$, so the model takes a kernel.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import margins as mg
from margins.course import check, show
from margins.kernels import Radial


def tube(X, y, cost=1.0, epsilon=0.1):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.pos(cp.abs(y - b - X @ w) - epsilon)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)))


X, y = mg.datasets.toy("wave")
_, panels = plt.subplots(1, 2, figsize=(11, 4.8), layout="compressed")
for ax, epsilon in zip(panels, (0.1, 0.3), strict=True):
    fit = mg.ConvexRegressor(tube, {"epsilon": epsilon}, kernel=Radial(0.5)).fit(X, y)
    mg.plots.tube(fit, ax=ax).set_title(f"{len(fit.support_)} support vectors")
plt.show()

# %% [markdown]
# `SupportVectorRegressor` is this model, ready made. The wider tube rests on fewer points, and the dual says why.

# %%
line = mg.SupportVectorRegressor(cost=1, epsilon=0.3).fit(X, y)
show(mg.dual(line.formulation()))

# %% [markdown]
# Each point has one $\alpha_i$, of either sign, and $w = \sum_i \alpha_i x_i$. At the optimum $v_i = |\alpha_i|$, so
# the dual pays $\varepsilon \sum_i |\alpha_i|$. That is the 1-norm of tutorial 8, and again it makes exact zeros.
# A point inside the tube does not pull on $f$. A point outside pulls with the force $c$, *however far out it lies*.
#
# So one wild $y$ does little harm. Under a squared loss, its pull grows with its residual.

# %%
wild = y.mask(y.index == 30, 8)
for model in (mg.models.svr, mg.models.ridge):
    before, after = (mg.ConvexRegressor(model, kernel=Radial(0.5)).fit(X, each).predict(X) for each in (y, wild))
    print(f"{model.__name__:<6} f moves by up to {np.abs(after - before).max():.2f}")

# %% [markdown]
# $\varepsilon$ is in the units of $y$, which is never scaled. Choose it, and the cost, by cross-validation. For a
# regression, `tune` reports the mean squared error.

# %%
show(mg.tune(mg.SupportVectorRegressor(Radial(0.5)), X, y, folds=5, cost=[1, 10], epsilon=[0.1, 0.3]))

# %% [markdown]
# ## One class
#
# Suppose that all the rows are normal ones, and we want to know whether a new one is like them. With no second class,
# let the origin stand in for it. Ask for $w \cdot x_i \ge \rho$, and reward $\rho$, as the ν-SVM does:
#
# $$\text{minimise} \quad \tfrac12\|w\|^2 - \rho + \frac1{\nu n} \sum_i \max(0,\ \rho - w \cdot x_i).$$
#
# A point is *inside* where $f(x) = w \cdot x - \rho \ge 0$. In the plane that is only a half-plane, which is of little
# use. But with the radial kernel, $w \cdot \varphi(x)$ is a sum of bumps on the support vectors. It falls to $0$ far
# from the data, so the boundary closes around them.

# %%
flowers = mg.datasets.iris().train[0][["Petal.Length", "Petal.Width"]]
_, panels = plt.subplots(1, 2, figsize=(11, 5.6), layout="compressed")
for ax, nu in zip(panels, (0.05, 0.4), strict=True):
    detector = mg.OneClassMachine(Radial(0.5), nu=nu, scale=True).fit(flowers)
    mg.plots.boundary(detector, ax=ax).set_title(f"ν = {nu}")
plt.show()

# %% [markdown]
# Raising $\rho$ earns $1$, and costs $1/(\nu n)$ for each point that is outside. So at most $\nu n$ points end up
# outside, and at least $\nu n$ are support vectors. There is no $y$, and so no error to cross-validate: $\nu$ is the
# share of false alarms that you will put up with on the training rows.

# %%
table = mg.path(detector, flowers, nu=[0.1, 0.2, 0.4])
show(table.assign(nu_n=table["nu"] * len(flowers))[["nu", "outside", "nu_n", "support_vectors"]])

# %% [markdown]
# ## Exercises
#
# Replace each `...` with your answer, and run the cell. Three significant digits are enough.
#
# **11.1** By hand: the points $(x, y)$ are $(0, 0)$, $(2, 5)$ and $(4, 7)$, and $\varepsilon = 1$. The cost is so high
# that no point leaves the tube. Find $f(x) = b + wx$.

# %%
w, b = ..., ...
check("11.1", [w, b])

# %% [markdown]
# **11.2** A shop loses more by running out than by ordering too much. Change `tube` so that each unit by which a point
# lies above the tube costs `above`, and each unit below it costs `below`.


# %%
def lopsided(X, y, epsilon, above, below):
    return ...


check("11.2", lopsided)

# %% [markdown]
# **11.3** Derive the dual of the one-class problem, with no kernel, and return it as a `cp.Problem` that maximises.
# Use the method of tutorial 3.


# %%
def one_class_dual(X, nu):
    return ...


check("11.3", one_class_dual)

# %% [markdown]
# **11.4** By hand: a one-class machine has two points, a distance $1$ apart, the radial kernel with $\gamma = 1$, and
# $\nu = \frac12$. What is $\rho$?

# %%
rho = ...
check("11.4", rho)
