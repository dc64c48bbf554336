# %% [markdown]
# # 8. Change the model
#
# A dedicated SVM solver solves one problem. Having ours in cvxpy means that a new idea is a new line.
#
# ## Sign constraints
#
# Suppose that we want a risk score in which no measurement may count in a patient's favour, except a
# high maximum heart rate. `subject_to` adds that to the soft margin.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import margins as mg

table, labels = mg.datasets.heart().train
table = table.select_dtypes("number")  # the eleven measurements, without the indicators
classifier = mg.SupportVectorClassifier(budget=70, scale=True).fit(table, labels)
f = classifier.formulation()
X, y = f.X, f.y

allowed = np.where(table.columns == "MaxHR", -1, 1)
constrained = f.subject_to(signs=cp.multiply(allowed, f.variables["beta"]) >= 0)
signed = mg.solve(constrained)
print(f"M falls from {classifier.margin_:.4f} to {signed.margin:.4f}")
coefficients = pd.DataFrame({"free": classifier.beta_, "signed": signed.hyperplane.beta}, table.columns)
coefficients["price of the sign"] = constrained.constraints["signs"].dual_value
print(coefficients.round(3))

# %% [markdown]
# Where the constraint bites, the coefficient is 0 and its multiplier is positive: the multiplier is the
# rate at which M would grow if that coefficient could cross over.
#
# ## An L1 norm
#
# Replace ½‖w‖² by ‖w‖₁ = Σ|wⱼ|. Its ball has corners on the axes, so the optimum tends to set
# coefficients to exactly 0, and the fit selects its own columns. This is now a linear program.

# %%
w, b, epsilon = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
cost = cp.Parameter(nonneg=True)
sparse = cp.Problem(
    cp.Minimize(cp.norm1(w) + cost * cp.sum(epsilon)), [cp.multiply(y, b + X @ w) >= 1 - epsilon, epsilon >= 0]
)
for cost.value in (0.05, 0.07, 0.1, 1):
    sparse.solve(solver="CLARABEL")
    used = table.columns[np.abs(w.value) > 1e-6]
    error = np.mean(mg.Hyperplane(b.value, w.value).predict(X) != y)
    print(f"cost {cost.value:<5g} training error {error:.2f}, with {', '.join(used)}")

# %% [markdown]
# ## The ν-SVM
#
# Neither a budget nor a cost is easy to guess. The ν-SVM makes the position of the edges, ρ, a
# variable, and rewards it at the rate ν:
#
#     minimise ½‖w‖² − νρ + mean(ε)   subject to   yᵢ(b + w·xᵢ) ≥ ρ − εᵢ,   εᵢ ≥ 0.
#
# Raising ρ earns ν, and costs the share of the points that are inside the margin. So at the optimum, at
# most a share ν is inside, and at least a share ν are support vectors.


# %%
def nu_svm(X, y, nu):
    w, b, rho, epsilon = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(), cp.Variable(len(y))
    objective = cp.sum_squares(w) / 2 - nu * rho + cp.mean(epsilon)
    constraints = [cp.multiply(y, b + X @ w) >= rho - epsilon, epsilon >= 0]
    cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL")
    return mg.Hyperplane(b.value, w.value), rho.value / np.linalg.norm(w.value)


points, signs = mg.datasets.toy("overlapping").train
plane, M = nu_svm(points.to_numpy(), signs.to_numpy(), nu=0.32)
heights = signs * plane.signed_distance(points) / M
inside, support = np.mean(heights < 1 - 1e-5), np.mean(heights < 1 + 1e-5)
print(f"inside {inside:.3f} ≤ ν = 0.32 ≤ support vectors {support:.3f}")
mg.plots.boundary(plane, points, signs, margin=M).set_title("ν-SVM, with ν = 0.32")
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Force the Heart hyperplane through the origin. Can M grow?
# 2. Is the ν-SVM a new classifier? Add up the slack of its answer, and fit that as a budget.
# 3. How many columns does the L1 model use at cost 0.001?
#
# Predict each answer and try it, then run the last cell to check.

# %%
through_origin = mg.solve(f.subject_to(f.variables["beta0"] == 0))
assert through_origin.margin < classifier.margin_  # 1. No: a constraint can only take choices away.

same = mg.SupportVectorClassifier(budget=(1 - heights).clip(lower=0).sum()).fit(points, signs)
assert np.isclose(same.margin_, M, rtol=1e-4)  # 2. No: it is a third way to name the same family.

cost.value = 0.001
sparse.solve(solver="CLARABEL")
assert np.abs(w.value).max() < 1e-6  # 3. None: no column saves enough slack to pay for itself.
print("All three answers check.")
