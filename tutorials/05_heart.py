# %% [markdown]
# # 5. Heart: a whole study
#
# From 13 clinical measurements, does a patient have heart disease? We train on 148 patients and keep 149
# for the end. Two text columns have become indicators, which makes 17 columns.
#
# Begin with something simple to beat: linear discriminant analysis.

# %%
import matplotlib.pyplot as plt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix, roc_auc_score

import margins as mg
from margins.kernels import Polynomial, Radial

heart = mg.datasets.heart()
(X, y), (X_test, y_test) = heart.train, heart.test
models = {"LDA": LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(X, y)}
print(confusion_matrix(y, models["LDA"].predict(X)))

# %% [markdown]
# ## Linear
#
# A margin is a distance, so units matter: cholesterol runs into the hundreds, and sex from 0 to 1.
# `scale=True` standardises the columns first.
#
# The cost has to be chosen without looking at the test rows. `tune` holds out each of ten folds in turn,
# and redoes the scaling in each, so that the held-out rows leak nothing.

# %%
linear = mg.SupportVectorClassifier(cost=1, scale=True)
print(linear.fit(X, y).summary())

costs = [0.001, 0.01, 0.1, 1, 5, 10, 100, 1000]
tuned = mg.tune(linear, X, y, folds=heart.folds, cost=costs)
print(tuned)
mg.plots.tuning(tuned).set_title("Linear: two costs tie, and most lie within the noise")
plt.show()

# %% [markdown]
# Costs 0.01 and 0.1 tie. `tune` takes the first; the text, using R, got the second, so we follow it.
#
# ## Polynomial and radial
#
# The text asks e1071 for `order=2`. There is no such argument, and e1071 silently uses its default,
# (x·x′/17)³. To get the printed numbers, we must ask for that cubic.

# %%
models["linear"] = mg.SupportVectorClassifier(cost=0.1, scale=True).fit(X, y)

cubic = mg.SupportVectorMachine(Polynomial(3, gamma=1 / 17, coef0=0), scale=True)
models["polynomial"] = mg.tune(cubic, X, y, folds=heart.folds, cost=costs).best_model

radial = mg.SupportVectorMachine(Radial(), scale=True)
grid = mg.tune(radial, X, y, folds=heart.folds, cost=costs, gamma=[0.1, 0.01, 0.001])
models["radial"] = grid.best_model
mg.plots.tuning(grid)
plt.show()

# %% [markdown]
# The good cells lie along a diagonal. With a small γ the radial kernel is nearly linear, and only the
# product of γ and the cost matters. The data are asking for a straight boundary.
#
# ## The test rows, once

# %%
for name, model in models.items():
    table = confusion_matrix(y_test, model.predict(X_test)).tolist()
    print(f"{name:<11} test error {1 - model.score(X_test, y_test):.3f}   {table}")
mg.plots.roc(models, X_test, y_test).set_title("Heart's test rows")
plt.show()

# %% [markdown]
# An ROC curve moves the threshold away from f = 0, trading missed patients against false alarms. By
# either measure, nothing clearly beats LDA here.
#
# Two more of the text's statements do not survive the check. It gives the split as 207 and 90, though
# its tables add up to 148 and 149. And it prints a test error of 0.25 for the radial model, which is the
# polynomial model's table again; the true one is above. `margins reproduce heart` lists every number.
#
# ## Exercises
#
# 1. Try the degree-2 kernel that was meant, (1 + x·x′/17)², at cost 1. Does it beat the cubic on the test rows?
# 2. Tune the budget over 30, 60 and 100. One of them has no error in the table. Which, and why?
# 3. Does the AUC change if you rank by `signed_distance` in place of `decision_function`?
#
# Predict each answer and try it, then run the last cell to check.

# %%
meant = mg.SupportVectorMachine(Polynomial(2, gamma=1 / 17), cost=1, scale=True).fit(X, y)
assert meant.score(X_test, y_test) > models["polynomial"].score(X_test, y_test)  # 1. Yes: it has linear terms.

by_budget = mg.tune(linear, X, y, folds=heart.folds, budget=[30, 60, 100]).table
assert by_budget["error"].isna().tolist() == [True, False, False]  # 2. 30 cannot pay for the overlap.

scores = models["linear"].decision_function(X_test), models["linear"].signed_distance(X_test)
assert roc_auc_score(y_test, scores[0]) == roc_auc_score(y_test, scores[1])  # 3. No: the order is the same.
print("All three answers check.")
