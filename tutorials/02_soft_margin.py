# %% [markdown]
# # 2. The soft margin
#
# Real classes overlap. We give each point a slack εᵢ ≥ 0, ask only for yᵢ(β₀ + β·xᵢ) ≥ M(1 − εᵢ), and
# cap the total: Σεᵢ ≤ C. The cap C is the *budget*.
#
# Slack is measured in margins. ε = 0 is on the edge or beyond it, 0 < ε < 1 is inside the margin, and
# ε > 1 is on the wrong side. So a budget of C allows at most ⌊C⌋ mistakes.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import margins as mg

table, labels = mg.datasets.toy("overlapping").train
X, y = table.to_numpy(), labels.to_numpy()

classifier = mg.SupportVectorClassifier(budget=7).fit(X, y)
print(classifier.formulation())
print(classifier.points().sort_values("slack", ascending=False).head(6))
mg.plots.boundary(classifier).set_title("Budget 7: each grey segment has the length Mε")
plt.show()

# %% [markdown]
# The printed problem has ξ where we wrote Mε. A product of two unknowns is not convex, but giving the
# product a name removes it, and Σε ≤ C becomes the linear Σξ ≤ C·M.
#
# ## Not every budget has an answer
#
# Too small a budget cannot pay for the overlap. At the other end, predicting one class everywhere costs
# 2 for each point of the other class; with that much to spend, the margin grows without limit.

# %%
low, high = mg.budget_range(classifier, X, y)
print(f"Budgets from {low:.4f} up to, but not including, {high:g}")
try:
    mg.SupportVectorClassifier(budget=2).fit(X, y)
except mg.BudgetError as error:
    print(error)

path = mg.path(classifier, X, y)
_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.6), layout="compressed")
mg.plots.path(path, ax=left).set_title("The margin widens with the budget")
mg.plots.path(path, ax=right, show="counts").set_title("and more points have a say")
plt.show()

# %% [markdown]
# ## Bias and variance
#
# A small budget rests on a few points, so the line changes from sample to sample. A large one averages
# over many, so it is steady; but it tends to the direction between the class means, which is the wrong
# one when the columns are correlated. Here the best β points at 0°, and the means at 39°.

# %%
rng = np.random.default_rng(0)
covariance = np.array([[1, 0.8], [0.8, 1]])
signs = np.repeat([-1, 1], 30)
angles = {share: [] for share in (0.01, 0.2, 0.9)}
for _ in range(30):
    sample = rng.multivariate_normal([0, 0], covariance, 60) + np.outer(signs, covariance[0])
    least, most = mg.budget_range(classifier, sample, signs)
    for share, found in angles.items():
        beta = mg.SupportVectorClassifier(budget=least + share * (most - least)).fit(sample, signs).beta_
        found.append(np.degrees(np.arctan2(beta[1], beta[0])))
for share, found in angles.items():
    print(f"budget at {share:4.0%} of its range: bias {np.mean(found):5.1f}°, spread {np.std(found):4.1f}°")

# %% [markdown]
# ## Budget against cost
#
# scikit-learn and e1071 also have a C, and it pulls the other way: it is a *cost*, the price of a unit
# of slack. A high price buys little slack. Every fit has both descriptions, and reports both.

# %%
print(f"Budget 7 implies the cost {classifier.cost_:.5f}")
peer = SVC(kernel="linear", C=classifier.cost_, tol=1e-9).fit(X, y)
print("w, by budget:       ", classifier.coef_[0])
print("w, from SVC at cost:", peer.coef_[0])

# %% [markdown]
# ## Which points matter?
#
# Take the point that is most safely classified, and move it much farther into its own side. LDA uses
# every point's position, through the means and the covariance. Logistic regression's loss fades with
# distance. The SVM's is exactly 0 beyond the margin.

# %%
safest = np.argmax(y * classifier.decision_function(X))
moved = X.copy()
moved[safest] += y[safest] * np.array([10, 2])
for model in (LinearDiscriminantAnalysis(), LogisticRegression(tol=1e-10), mg.SupportVectorClassifier(budget=7)):
    before, after = model.fit(X, y).coef_.copy(), model.fit(moved, y).coef_
    print(f"{type(model).__name__:<28} w changes by {np.linalg.norm(after - before) / np.linalg.norm(before):.4%}")

# %% [markdown]
# ## Exercises
#
# 1. What is the most training errors that budget 5.5 could allow? How many does it make?
# 2. Fit at costs 0.1, 1 and 10. In which order are their budgets, and their margins?
# 3. Give every row the weight 2. Which budget now gives the fit that budget 7 gave?
#
# Predict each answer and try it, then run the last cell to check.

# %%
errors = np.sum(mg.SupportVectorClassifier(budget=5.5).fit(X, y).predict(X) != y)
assert 0 < errors <= 5  # 1. At most 5, since each error spends more than 1.

by_cost = mg.path(classifier, X, y, cost=[0.1, 1, 10])
assert by_cost["budget"].is_monotonic_decreasing and by_cost["margin"].is_monotonic_decreasing  # 2. Both fall.

doubled = mg.SupportVectorClassifier(budget=14).fit(X, y, sample_weight=np.full(len(y), 2))
assert np.allclose(doubled.coef_, classifier.coef_)  # 3. 14: every unit of slack counts twice.
print(f"All three answers check. Budget 5.5 makes {errors} errors.")
