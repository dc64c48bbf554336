# %% [markdown]
# # 7. Building kernels, and the space of their functions
#
# Which functions K(x, x′) are inner products of some features? Exactly the *positive definite* ones:
# those that are symmetric, with ΣΣcᵢcⱼK(xᵢ, xⱼ) ≥ 0 for all points xᵢ and all coefficients cᵢ. One
# direction is quick, since that double sum is ‖Σcᵢφ(xᵢ)‖².
#
# A few points cannot prove that a function is a kernel, but they can prove that it is not.

# %%
import math

import matplotlib.pyplot as plt
import numpy as np

import margins as mg
from margins.kernels import Gaussian, KernelFunction, Linear, Polynomial, Radial, check_kernel


def sigmoid(A, B):
    return np.tanh(A @ B.T)


two = np.array([[1.0], [2.0]])
check = check_kernel(sigmoid, two)
print(check)
print("cᵀKc =", check.witness @ sigmoid(two, two) @ check.witness)

# %% [markdown]
# With that c, the dual would have no maximum or many, so a classifier refuses such a function.
#
# ## New kernels from old
#
# The safe way is to build. A sum of kernels sets their features side by side, and a product multiplies
# each feature of one by each of the other. Positive multiples, whole powers and power series with
# non-negative coefficients follow from those two. A difference does not.

# %%
X, y = (part.to_numpy() for part in mg.datasets.toy("curved").train)
built = Radial(0.5).on([0]) * Polynomial(2).on([1]) + 0.1 * Linear()
print(built)
print(check_kernel(built, X))
try:
    Radial() - Linear()
except mg.KernelError as error:
    print(error)

# %% [markdown]
# ## Why the Gaussian is a kernel
#
# x·x′/ℓ² is a kernel. So is its exponential, the power series with coefficients 1/j!. So is the
# normalisation K(x, x′)/√(K(x, x)K(x′, x′)), which gives every feature vector length 1. Multiply out,
# and what remains is exp(−‖x − x′‖²/(2ℓ²)).

# %%
length = 2
inner = Linear() / length**2
gaussian = Gaussian(length)(X)
print(f"exp, normalised: differs by {np.abs(inner.exp().normalized()(X) - gaussian).max():.1e}")
for terms in (2, 4, 8, 16, 32):
    partial = inner.series([1 / math.factorial(j) for j in range(terms)]).normalized()
    print(f"{terms:2} terms: differs by {np.abs(partial(X) - gaussian).max():.1e}")

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.6), layout="compressed")
mg.plots.gram(Linear(), X, y, ax=left)
mg.plots.gram(Gaussian(length), X, y, ax=right)
plt.show()

# %% [markdown]
# On the right, each cloud of points is a dark block: near means alike. On the left, the two halves of
# class −1 are each other's opposites, which is why no line can gather them.
#
# ## The reproducing kernel Hilbert space
#
# Where do the features come from, in general? Let the feature of x be a whole function, K(x, ·). Sums
# f = ΣcᵢK(xᵢ, ·) form a vector space, with the inner product ⟨K(x, ·), K(z, ·)⟩ = K(x, z). Then an
# inner product with K(x, ·) evaluates f at x. This is the *reproducing property*.

# %%
kernel = Gaussian(1)
f = 2 * KernelFunction(kernel, [0, 0]) - KernelFunction(kernel, [1, 1])
x = [0.5, -0.2]
print(f"f(x) = {f(x)[0]:.10f}, and ⟨f, K(x, ·)⟩ = {f.inner(KernelFunction(kernel, x)):.10f}")

# %% [markdown]
# A fitted machine is such a function, plus an intercept. It plays the part of w, so its norm is 1/M:
# the widest margin is the smallest function that does the job.

# %%
machine = mg.SupportVectorMachine(kernel, cost=10).fit(X, y)
print(f"‖f‖ = {machine.function_.norm():.8f}, and 1/M = {1 / machine.margin_:.8f}")

# %% [markdown]
# ## Exercises
#
# 1. Is the distance ‖x − x′‖ a kernel? Think of its diagonal, and of Cauchy–Schwarz.
# 2. Multiply a kernel by 4, at a fixed budget. What happens to f, and to M?
# 3. Under the Gaussian kernel, show that |f(x)| ≤ ‖f‖ at every x.
#
# Predict each answer and try it, then run the last cell to check.

# %%
distance = check_kernel(lambda A, B: np.linalg.norm(A[:, None] - B, axis=2), X)
assert not distance.ok and not distance.cauchy_schwarz  # 1. No: a zero diagonal forces a zero kernel.

once, fourfold = (mg.SupportVectorMachine(k, budget=3).fit(X, y) for k in (kernel, 4 * kernel))
assert np.allclose(once.decision_function(X), fourfold.decision_function(X))
assert np.isclose(fourfold.margin_, 2 * once.margin_)  # 2. f stays; the features double, and so does M.

anywhere = np.random.default_rng(0).normal(size=(1000, 2))
assert np.abs(f(anywhere)).max() <= f.norm()  # 3. f(x) = ⟨f, K(x, ·)⟩, and K(x, ·) has norm 1.
print("All three answers check.")
