# %% [markdown]
# # 4. From quadratic features to kernels
#
# When one class lies on both sides of the other, no line will do. But we may add columns. A hyperplane
# in x₁, x₂, x₁², x₂² is a curve in x₁ and x₂, and the problem to solve is the same as before.

# %%
import matplotlib.pyplot as plt
import numpy as np

import margins as mg
from margins.kernels import Polynomial, Radial, feature_map

X, y = mg.datasets.toy("curved").train
linear = mg.SupportVectorClassifier(cost=1).fit(X, y)
quadratic = mg.QuadraticClassifier(cost=1).fit(X, y)
print(quadratic.features(X).head(3))
print("boundary:", quadratic.quadratic_)

_, (left, right) = plt.subplots(1, 2, figsize=(11, 5.4), layout="compressed")
mg.plots.boundary(linear, ax=left, slack=False).set_title(f"Linear: {linear.score(X, y):.0%} right")
mg.plots.boundary(quadratic, ax=right).set_title(f"With squares: {quadratic.score(X, y):.0%} right")
plt.show()

# %% [markdown]
# ## XOR needs a product
#
# The four corners (±1, ±1), labelled by whether the signs differ. Every square is 1, so squares add
# nothing. The product x₁x₂ is the label itself, up to sign.

# %%
corners, parity = mg.datasets.toy("xor").train
try:
    mg.QuadraticClassifier(budget=0).fit(corners, parity)
except mg.NotSeparableError as error:
    print("squares only:", error)

crossed = mg.QuadraticClassifier(budget=0, cross_terms=True).fit(corners, parity)
print("with the product:", dict(zip(crossed.terms_, crossed.beta_.round(9).tolist(), strict=True)))
print(f"M = {crossed.margin_:.6f}")

# %% [markdown]
# ## The kernel trick
#
# Features multiply quickly: degree 3 in 100 columns has 176,851. But the dual, and f itself, use the
# points only through inner products, and some feature maps φ have a shortcut for those. Expand
# (x·x′)² and you find the inner product of the vectors (x₁², x₂², √2·x₁x₂).

# %%
kernel = Polynomial(2)
phi = feature_map(kernel, corners)
features = phi(corners)
print(kernel, "has the features", phi.names)
print("φ(x)·φ(x′) equals K(x, x′):", np.allclose(features @ features.T, kernel(corners)))

machine = mg.SupportVectorMachine(kernel, budget=0).fit(corners, parity)
print(f"M = {machine.margin_:.6f}, α = {machine.alpha_}")

# %% [markdown]
# M is √2 here and was 1 above. The kernel's features carry weights, here √2 on x₁x₂, so it is not quite
# the quadratic classifier, even with cross terms.
#
# `compare` puts the trick to the test: the primal on the written-out features, the dual on the kernel.

# %%
print(mg.compare(mg.SupportVectorMachine(Polynomial(3), cost=1), X, y))

# %% [markdown]
# ## The radial kernel is local
#
# exp(−γ‖x − x′‖²) has infinitely many features, and the dual does not mind. f is a sum of bumps, one on
# each support vector, so a distant training point has almost no say. γ sets what counts as distant.

# %%
_, panels = plt.subplots(1, 3, figsize=(13, 4.4), layout="compressed")
for ax, gamma in zip(panels, (0.05, 0.5, 8), strict=True):
    radial = mg.SupportVectorMachine(Radial(gamma), cost=1).fit(X, y)
    mg.plots.boundary(radial, ax=ax, legend=False).set_title(f"γ = {gamma}: {len(radial.support_)} support vectors")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. How many features has `Polynomial(3)` on two columns?
# 2. `Polynomial(1)` is 1 + x·x′. Does the added constant change the linear classifier?
# 3. What value does a radial machine's f approach, far from all the training points?
#
# Predict each answer and try it, then run the last cell to check.

# %%
assert len(feature_map(Polynomial(3), X).names) == 10  # 1. 1 + 2 + 3 + 4, for the degrees 0 to 3.

first_degree = mg.SupportVectorMachine(Polynomial(1), cost=1).fit(X, y)
assert np.allclose(first_degree.decision_function(X), linear.decision_function(X))  # 2. No: Σαy = 0 cancels it.

assert np.allclose(radial.decision_function(X + 100), radial.intercept_)  # 3. The intercept b.
print("All three answers check.")
