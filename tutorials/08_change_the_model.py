# %% [markdown]
# # 8. Change the model
#
# A dedicated SVM solver solves one problem. Having ours in cvxpy means that a new idea is a new line.
#
# ## The hinge loss
#
# Write $m_i = y_i(b + w \cdot x_i)$. In the canonical primal, $\varepsilon_i$ must be at least $0$ and at least
# $1 - m_i$, and we pay for it, so at the optimum it is $\max(0, 1 - m_i)$. Put that in the objective, and no
# constraint is left:
#
# $$\text{minimise} \quad \tfrac12 \|w\|^2 + \text{cost} \sum_i \max(0, 1 - m_i).$$
#
# This is a *penalty* plus a *loss*, as in ridge regression. Here it is as a model: a function that takes
# the numbers X and the labels ±1, and returns a problem. $f$ is read from the coefficients of the
# rows' terms, so the names `w` and `b` are only for printing. Even with no constraint, the fit has an `alpha_`: how
# hard each row's loss pulls.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import margins as mg
from margins.course import check, show


def hinge(X, y, cost=1.0):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    m = cp.multiply(y, b + X @ w)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(cp.pos(1 - m))))


heart = mg.datasets.heart()
X, y = heart.train
mine = mg.ConvexClassifier(hinge, scale=True).fit(X, y)
standard = mg.SupportVectorClassifier(cost=1, scale=True).fit(X, y)
show(mine.formulation(), mine.certificate_)
print("The same fit as the standard one:", np.allclose(mine.coef_, standard.coef_))
print("The same α:", np.allclose(mine.alpha_, standard.alpha_, atol=1e-6))

# %% [markdown]
# ## Change the loss
#
# The hinge is exactly $0$ once $m_i \ge 1$. That is why points outside the margin have no say, and why there are
# support vectors. Replace it by $\log(1 + e^{-m_i})$, and the model is logistic regression with a ridge penalty.
# The two losses have the same slope far on the wrong side, so the fits are alike. But the logistic loss is never
# $0$, so every point counts; in return, its $f$ estimates the logarithm of the odds.
#
# `margins.models` holds this and other variants, each as short as `hinge` above.

# %%
fits = {}
for name in ("hinge", "squared_hinge", "logistic", "least_squares"):
    fit = fits[name] = mg.ConvexClassifier(getattr(mg.models, name), {"cost": 1}, scale=True).fit(X, y)
    angle = np.degrees(np.arccos(min(1, fit.beta_ @ standard.beta_)))
    print(f"{name:<14} test error {1 - fit.score(*heart.test):.3f}, {angle:4.1f} degrees from the SVM's direction")

# %% [markdown]
# ## Change the penalty
#
# Replace $\tfrac12\|w\|^2$ by $\|w\|_1 = \sum_j |w_j|$. Its ball has corners on the axes, so the optimum tends to set
# coefficients to exactly $0$, and the fit selects its own columns. This is now a linear program. `path` and `tune`
# take any parameter of a model by its name.


# %%
def sparse(X, y, cost=1.0):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    m = cp.multiply(y, b + X @ w)
    return cp.Problem(cp.Minimize(cp.norm1(w) + cost * cp.sum(cp.pos(1 - m))))


selector, costs = mg.ConvexClassifier(sparse, scale=True), [0.03, 0.05, 0.1, 0.3, 1]
tuning = mg.tune(selector, X, y, folds=heart.folds, cost=costs)
columns_used = (mg.path(selector, X, y, cost=costs).filter(like="beta[") != 0).sum(axis=1)
show(tuning.table.assign(columns_used=columns_used).round(3))

# %% [markdown]
# A kernel rests on the representer theorem of tutorial 7, whose proof needs $w$ to enter only through $Xw$ and a
# penalty that grows with $\|w\|_2$. `hinge` passes that test, and `sparse` does not.

# %%
points, signs = mg.datasets.toy("curved").train
curved = mg.ConvexClassifier(hinge, {"cost": 10}, kernel=mg.kernels.Radial(0.5)).fit(points, signs)
mg.plots.boundary(curved).set_title("Our own hinge model, with a radial kernel")
plt.show()
try:
    mg.ConvexClassifier(sparse, kernel=mg.kernels.Radial(0.5)).fit(points, signs)
except mg.KernelError as error:
    print(error)

# %% [markdown]
# ## Add a constraint
#
# Suppose that we want a risk score in which no measurement may count in a patient's favour, except a
# high maximum heart rate. `subject_to` adds that to the soft margin, and the new problem gets its own proof.

# %%
measurements = X.select_dtypes("number")  # the eleven measurements, without the indicators
free = mg.SupportVectorClassifier(budget=70, scale=True).fit(measurements, y)
f = free.formulation()
allowed = np.where(measurements.columns == "MaxHR", -1, 1)
signed = mg.solve(f.subject_to(signs=cp.multiply(allowed, f.variables["beta"]) >= 0))

print(f"M falls from {free.margin_:.4f} to {signed.margin:.4f}, and is {signed.certificate.status}")
table = {"free": free.beta_, "signed": signed.values["beta"], "price of the sign": signed.multipliers["signs"]}
show(pd.DataFrame(table, measurements.columns).map("{:z.3f}".format))

# %% [markdown]
# Where the constraint bites, the coefficient is $0$ and its multiplier is positive: the multiplier is the
# rate at which $M$ would grow if that coefficient could cross over.
#
# ## Move the edges: the ν-SVM
#
# Neither a budget nor a cost is easy to guess. The ν-SVM makes the position of the edges, $\rho$, a
# variable, and rewards it at the rate $\nu$:
#
# $$\text{minimise} \quad \tfrac12\|w\|^2 - \nu\rho + \tfrac1n \sum_i \varepsilon_i
#   \quad \text{subject to} \quad m_i \ge \rho - \varepsilon_i, \quad \varepsilon_i \ge 0.$$
#
# Raising $\rho$ earns $\nu$, and costs the share of the points that are inside the margin. So at the optimum, at
# most a share $\nu$ is inside, and at least a share $\nu$ are support vectors.

# %%
points, signs = mg.datasets.toy("overlapping").train
by_nu = mg.ConvexClassifier(mg.models.nu_svm, {"nu": 0.32}).fit(points, signs)
inside, support = np.mean(by_nu.slack_ > 0), len(by_nu.support_) / len(signs)
print(f"inside {inside:.3f} ≤ ν = 0.32 ≤ support vectors {support:.3f}")
mg.plots.boundary(by_nu).set_title("ν-SVM, with ν = 0.32")
plt.show()

# %% [markdown]
# ## When a model is wrong
#
# Not every change is convex. Capping each point's loss at 2 would make the fit shrug off outliers, but a capped
# hinge bends the wrong way at the cap. The error names the term.


# %%
def capped(X, y):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.minimum(2, cp.pos(1 - cp.multiply(y, b + X @ w)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(loss)))


try:
    mg.ConvexClassifier(capped).fit(points, signs)
except mg.ModelError as error:
    print(error)

# %% [markdown]
# ## Exercises
#
# Replace each `...` with your answer, and run the cell. Three significant digits are enough.
#
# **8.1** Find a cost at which `sparse` uses exactly six of Heart's scaled columns.

# %%
six_columns = ...
check("8.1", six_columns)

# %% [markdown]
# **8.2** Round off the hinge's corner. State the model with the penalty $\frac12\|w\|^2$ and `cost` times the sum of
# this loss: $0$ for $m \ge 1$, then $\frac12(1 - m)^2$ down to $m = 0$, and $\frac12 - m$ below that. Look up
# `cp.huber`.


# %%
def smoothed(X, y, cost):
    return ...


check("8.2", smoothed)

# %% [markdown]
# **8.3** A screening test must miss nobody. Change `hinge` so that every point of class $+1$ lies on its edge or
# beyond it, and only class $-1$ can buy slack.


# %%
def no_misses(X, y, cost):
    return ...


check("8.3", no_misses)

# %% [markdown]
# **8.4** Is the ν-SVM a new classifier? Find the cost at which `SupportVectorClassifier` has the same $f$ as `by_nu`.

# %%
same_cost = ...
check("8.4", same_cost)

# %% [markdown]
# **8.5** By hand: the classes have 30 and 10 points. Above which $\nu$ does the ν-SVM's objective fall without limit?

# %%
largest_nu = ...
check("8.5", largest_nu)
