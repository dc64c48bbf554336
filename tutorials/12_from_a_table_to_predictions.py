# %% [markdown]
# # 12. From a table to predictions
#
# A project starts with a file, and ends with predictions for rows that nobody has labelled. On the way it has to say
# what a good prediction is.
#
# Which of a bank's customers will fail to repay? Our table is invented, so that we know the true chance of each. Put
# your own file in its place.

# %%
import tempfile
from pathlib import Path

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import cross_val_predict, train_test_split

import margins as mg
from margins.course import show

rng = np.random.default_rng(1)
loans = pd.DataFrame(
    {
        "balance": rng.gamma(4, 200, 1200).round(),
        "income": rng.normal(35_000, 9_000, 1200).round(),
        "student": rng.choice(["no", "yes"], 1200),
    }
)
chance = expit(-7.5 + loans["balance"] / 180 - loans["income"] / 20_000 - 0.5 * (loans["student"] == "yes"))
loans["default"] = np.where(rng.random(1200) < chance, "yes", "no")

scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
loans.to_csv(folder / "loans.csv", index=False)

# %% [markdown]
# ## Read it, and set some rows aside
#
# `read` takes the file as the commands do. The column of text needs no work from us: a fit gives each of its levels an
# indicator.

# %%
table, labels = mg.datasets.read(folder / "loans.csv", target="default")
X, X_test, y, y_test = train_test_split(table, labels, test_size=0.5, stratify=labels, random_state=0)
show(y.value_counts())

# %% [markdown]
# ## A score that suits unequal classes
#
# Few customers default. So a rule that says "no" to every row is seldom wrong, and is of no use. `tune` looks for the
# least error unless it is told otherwise, and here that leads it close to such a rule.
#
# *Balanced accuracy* is the mean of two shares: of the defaulters who are caught, and of the others who are cleared.
# Always saying "no" scores $\frac12$. We offer both searches the same choices, among them `class_weight="balanced"`,
# which makes slack dearer in the small class.

# %%
linear = mg.SupportVectorClassifier(scale=True)
grid = {"cost": [0.01, 1], "class_weight": [None, "balanced"]}
by_error = mg.tune(linear, X, y, folds=5, **grid)
by_score = mg.tune(linear, X, y, folds=5, scoring="balanced_accuracy", **grid)
show(by_error, by_score)

# %%
for tuned in (by_error, by_score):
    predicted = tuned.best_model.predict(X_test)
    show(pd.crosstab(y_test, predicted, rownames=["truth"], colnames=[f"chosen by {tuned.measure}"]))

# %% [markdown]
# The second model makes more errors, and catches far more of the defaulters. Which is better depends on what each
# kind of error costs the bank. The data cannot say that.
#
# ## Probabilities
#
# $f(x)$ ranks the customers, but it is no probability: the hinge loss never asked for one. *Platt's scaling* fits a
# curve from $f$ to a probability,
#
# $$P(\text{yes} \mid x) = \frac1{1 + e^{-z}}, \qquad z = a f(x) + b.$$
#
# A machine is too sure of the rows that it was fitted on, so $a$ and $b$ are fitted to values of $f$ from
# cross-validation. scikit-learn does all of this for any classifier.

# %%
best = by_score.best_model
calibrated = CalibratedClassifierCV(best, cv=5, ensemble=False).fit(X, y)
from_library = calibrated.predict_proba(X_test)[:, 1]

# %% [markdown]
# Inside is one more convex problem, with two unknowns. Let $t_i$ be $1$ for a default and $0$ otherwise. The most
# likely $a$ and $b$ solve
#
# $$\text{minimise} \quad \sum_i \log(1 + e^{z_i}) - t_i z_i.$$
#
# If $f$ separated the classes, $a$ would grow for ever. So Platt moves each $t_i$ a little away from $0$ and $1$: with
# $n_+$ defaults and $n_-$ others, to $(n_+ + 1)/(n_+ + 2)$ and $1/(n_- + 2)$.

# %%
f = cross_val_predict(best, X, y, cv=5, method="decision_function")
defaults, others = (y == "yes").sum(), (y == "no").sum()
t = np.where(y == "yes", (defaults + 1) / (defaults + 2), 1 / (others + 2))

a, b = cp.Variable(name="a"), cp.Variable(name="b")
z = a * f + b
platt = mg.solve(cp.Problem(cp.Minimize(cp.sum(cp.logistic(z)) - t @ z)))
slope, shift = float(platt.values["a"]), float(platt.values["b"])

f_test = best.decision_function(X_test)
by_hand = expit(slope * f_test + shift)
print(f"a = {slope:.3f}, b = {shift:.3f}, {platt.certificate.status}")
print(f"The two sets of probabilities differ by at most {np.abs(by_hand - from_library).max():.0e}.")

# %%
order = np.argsort(f_test)
plt.plot(f_test, chance[X_test.index], ".", color="grey", markersize=4, label="a test row's true chance")
plt.plot(f_test[order], by_hand[order], label="Platt's scaling")
plt.axvline(0, color="black", linestyle=":", label="the boundary, f = 0")
plt.gca().set(xlabel="f(x)", ylabel="probability of default")
plt.legend()
plt.show()

# %% [markdown]
# On the boundary the probability is far below $\frac12$. The class weights moved the boundary there on purpose, and
# $b$ undoes them.
#
# ## Save it, and predict
#
# A saved model is a small JSON file. It has the levels, the scaling, the classes and the coefficients, and no code. It
# gives $f$, so keep $a$ and $b$ too if you want probabilities.

# %%
mg.save(best, folder / "model.json")
model = mg.load(folder / "model.json")

new = pd.DataFrame({"balance": [400, 1300, 2200], "income": [40_000, 30_000, 25_000], "student": ["no", "yes", "no"]})
answers = new.assign(prediction=model.predict(new), probability=expit(slope * model.decision_function(new) + shift))
answers.to_csv(folder / "predictions.csv", index=False)
show(answers.round(3))

# %% [markdown]
# The folder was only for this lesson. For your own files, two commands tune, save and predict:
#
# ```
# margins tune loans.csv --target default --class-weight balanced --scoring balanced_accuracy --save model.json
# margins predict model.json new.csv --out predictions.csv
# ```

# %%
scratch.cleanup()
