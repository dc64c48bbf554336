# %% [markdown]
# # 6. Several classes: iris and Khan
#
# A hyperplane has two sides. For more classes we fit several machines and combine them.
#
# *One versus one* fits a machine for each pair of classes, on the rows of those two, and each machine casts a vote.
# *One versus the rest* fits one for each class against all the others, and the largest $f$ wins.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import margins as mg
from margins.course import check, show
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
# Versicolor lies between the other two, so no line parts it from "the rest". That machine gives up with $w = 0$, which
# is what the warning says. Its $f$ is $-1$ everywhere, so it wins only where both others are below $-1$. Pairs are
# easier.
#
# ## All classes at once
#
# A third scheme has no vote. A *joint* machine gives each class $k$ its own $f_k(x) = b_k + w_k \cdot x$, and the
# largest wins. One problem asks that a point's own class beat every other by 1, and charges for the worst rival:
#
# $$\text{minimise } \tfrac12\sum_k \|w_k\|^2 + c\sum_i \max_{k \ne y_i} \max\bigl(0,\ 1 - f_{y_i}(x_i) +
# f_k(x_i)\bigr).$$
#
# This is the model of Crammer and Singer. Only differences of scores count, so versicolor needs no line that parts it
# from the rest. The price is one large problem in place of several small ones.

# %%
joint = mg.SupportVectorClassifier(cost=1, scale=True, multiclass="joint").fit(petals, y)
show(joint.summary())
mg.plots.boundary(joint).set_title(f"All classes at once: {joint.score(petals, y):.0%} right")
plt.show()

# %% [markdown]
# ## Inside the vote
#
# The two-class fits are in `machines_`, each with its own margin, slack and certificate.

# %%
model = mg.SupportVectorMachine(Radial(0.01), cost=1, scale=True).fit(X, y)
show(model.summary())
flowers = [0, 60, 100]
votes = pd.DataFrame(model.decision_function(X.iloc[flowers]), y.iloc[flowers], model.classes_)
show(votes.astype(int).rename_axis(index="a flower of", columns="votes for"))

# %% [markdown]
# Most of the flowers are support vectors, a sign that the cost is too low for so wide a kernel. Tune both.

# %%
tuned = mg.tune(model, X, y, folds=iris.folds, cost=[1, 10, 100], gamma=[0.1, 0.01])
show(tuned)
show(pd.crosstab(y, tuned.best_model.predict(X), rownames=["truth"], colnames=["predicted"]))

# %% [markdown]
# ## Khan: 2,308 genes and 63 samples
#
# If the rows $x_i$ are linearly independent, the equations $w \cdot x_i = y_i$ have a solution whatever the labels
# are. With more columns than rows they nearly always are, so even random labels can be separated. A training error of
# 0 is then no achievement, and we need no curved boundary to reach it. Only held-out rows can tell us anything.

# %%
khan = mg.datasets.khan()
(genes, tumour), (genes_test, tumour_test) = khan.train, khan.test
dual = mg.SupportVectorMachine(cost=0.001, scale=True).fit(genes, tumour)
print("training error:", 1 - dual.score(genes, tumour))
show(pd.crosstab(tumour_test, dual.predict(genes_test), rownames=["truth"], colnames=["predicted"]))

coin = np.random.default_rng(0).choice([-1, 1], len(genes))
print("training error on random labels:", 1 - mg.MaximalMarginClassifier().fit(genes, coin).score(genes, coin))

# %% [markdown]
# The primal has a variable for each gene, besides the intercept and the slacks. The dual has one for each sample. Yet
# they are one classifier: by the *representer theorem* of tutorial 7, the best $w$ is a combination of the samples.

# %%
primal = mg.SupportVectorClassifier(cost=0.001, scale=True).fit(genes, tumour)
print("the same predictions:", np.array_equal(primal.predict(genes_test), dual.predict(genes_test)))
for fit in (primal, dual):
    problem = fit.machines_[1, 2].formulation()
    print(f"{problem.name}: {problem.problem.size_metrics.num_scalar_variables} variables for tumours 1 and 2")

# %% [markdown]
# ## Exercises
#
# Replace each `...` with your answer, and run the cell. Three significant digits are enough.
#
# **6.1** By hand: there are ten classes of 50 rows each, and a machine on $n$ rows has a Gram matrix of $n^2$ entries.
# How many entries have all the machines together, under each scheme?

# %%
one_versus_one, one_versus_rest = ..., ...
check("6.1", [one_versus_one, one_versus_rest])

# %% [markdown]
# **6.2** One pair of species stops `MaximalMarginClassifier` on the four columns of `X`. What is the least total slack
# that a hyperplane needs for that pair?

# %%
slack = ...
check("6.2", slack)

# %% [markdown]
# **6.3** By hand: 16 samples are the 16 unit vectors of $\mathbb R^{16}$, and eight of them, picked at random, are
# class $+1$. The labels mean nothing. What is the maximal margin $M$?

# %%
margin = ...
check("6.3", margin)

# %% [markdown]
# **6.4** Change the joint machine, so that a point pays for every rival that comes close, and not only for the worst:
#
# $$\text{minimise } \tfrac12\sum_k \|w_k\|^2 + c\sum_i \sum_{k \ne y_i} \max\bigl(0,\ 1 - f_{y_i}(x_i) +
# f_k(x_i)\bigr).$$
#
# State it, and return the `cp.Problem` unsolved. Here `y` holds the class numbers 0, 1, 2 and so on. In cvxpy,
# $\max(0, z)$ is `cp.pos(z)`.


# %%
def all_classes(X, y, cost):
    return ...


check("6.4", all_classes)
