# %% [markdown]
# # 6. Several classes: iris and Khan
#
# A hyperplane has two sides. For more classes we fit several machines and combine them.
#
# *One versus one* fits a machine for each pair of classes, and each machine casts a vote. *One versus
# the rest* fits one for each class against all the others, and the largest f wins.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import confusion_matrix

import margins as mg
from margins.kernels import Radial

iris = mg.datasets.iris()
X, y = iris.train
petals = X[["Petal.Length", "Petal.Width"]]

_, panels = plt.subplots(1, 2, figsize=(11, 5.6), layout="compressed")
for ax, scheme, title in zip(panels, ("ovo", "ovr"), ("One versus one", "One versus the rest"), strict=True):
    model = mg.SupportVectorClassifier(cost=1, scale=True, multiclass=scheme).fit(petals, y)
    mg.plots.boundary(model, ax=ax, rings=False).set_title(f"{title}: {model.score(petals, y):.0%} right")
plt.show()

# %% [markdown]
# Versicolor lies between the other two, so no line parts it from "the rest". That machine gives up with
# w = 0, which is what the warning says, and wins only where both others say no. Pairs are easier.
#
# ## Inside the vote
#
# The two-class fits are in `machines_`, each with its own margin, slack and certificate.

# %%
model = mg.SupportVectorMachine(Radial(0.01), cost=1, scale=True).fit(X, y)
print(model.summary())
print("votes for one flower of each species:\n", model.decision_function(X.iloc[[0, 60, 100]]))
print(model.machines_["versicolor", "virginica"].points()["position"].value_counts())

# %% [markdown]
# Nearly every flower is a support vector, a sign that the cost is too low for so wide a kernel. Tune both.

# %%
tuned = mg.tune(model, X, y, folds=iris.folds, cost=[1, 10, 100], gamma=[0.1, 0.01])
print(tuned)
print(confusion_matrix(y, tuned.best_model.predict(X)))

# %% [markdown]
# ## Khan: 2,308 genes and 63 samples
#
# With more columns than rows, almost any labelling can be separated. So no training errors is no
# achievement, and a curved boundary has nothing to add. Only the test rows can tell us anything.

# %%
khan = mg.datasets.khan()
(genes, tumour), (genes_test, tumour_test) = khan.train, khan.test
dual = mg.SupportVectorMachine(cost=0.001, scale=True).fit(genes, tumour)
print("training error:", 1 - dual.score(genes, tumour))
print(confusion_matrix(tumour_test, dual.predict(genes_test)))

# %% [markdown]
# The primal has a variable for each gene and the dual one for each sample, yet they are one classifier.

# %%
primal = mg.SupportVectorClassifier(cost=0.001, scale=True).fit(genes, tumour)
print("the same predictions:", np.array_equal(primal.predict(genes_test), dual.predict(genes_test)))
for fit in (primal, dual):
    problem = fit.machines_[1, 2].formulation()
    print(f"{problem.name}: {problem.problem.size_metrics.num_scalar_variables} variables for tumours 1 and 2")

# %% [markdown]
# ## Exercises
#
# 1. How many machines does each scheme fit for Khan's four classes?
# 2. Shuffle Khan's labels, so that the genes say nothing about them. What is the hard margin's training error?
# 3. On iris, which pair of species stops `MaximalMarginClassifier`?
#
# Predict each answer and try it, then run the last cell to check.

# %%
against_rest = mg.SupportVectorMachine(multiclass="ovr").fit(genes, tumour)
assert (len(dual.machines_), len(against_rest.machines_)) == (6, 4)  # 1. 4·3/2 pairs, and 4 classes.

shuffled = np.random.default_rng(0).permutation(tumour)
assert mg.MaximalMarginClassifier().fit(genes, shuffled).score(genes, shuffled) == 1  # 2. Still 0.

message = ""
try:
    mg.MaximalMarginClassifier().fit(X, y)
except mg.NotSeparableError as error:
    message = str(error)
assert "versicolor against virginica" in message  # 3. Those two overlap.
print("All three answers check.")
