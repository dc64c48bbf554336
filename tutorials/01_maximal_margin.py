# %% [markdown]
# # 1. Hyperplanes and the maximal margin
#
# You will write a support vector machine in a few lines of cvxpy, watch cvxpy refuse it, and repair it.
#
# A hyperplane is the set of points $x$ with $\beta_0 + \beta \cdot x = 0$, for some $\beta \ne 0$. The sign of
# $\beta_0 + \beta \cdot x$ tells the side that a point is on. Divided by $\|\beta\|$, it is the *signed distance* from
# the hyperplane. We read a large distance as confidence.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import margins as mg
from margins.course import check, show

plane = mg.Hyperplane(1, [2, 3])
print(plane)
print("sides:    ", plane.predict([[1, 1], [-2, 0]]))
print("distances:", plane.signed_distance([[1, 1], [-2, 0]]))

# %% [markdown]
# ## Which separating line?
#
# With labels $y_i = \pm 1$, a hyperplane separates the classes when every $y_i(\beta_0 + \beta \cdot x_i)$ is
# positive. Its *margin* is the distance to the nearest point. Here is a line guessed by eye. It separates, but it
# passes closer to some points than it need, and a new point near those could well fall on the wrong side.

# %%
table, labels = mg.datasets.toy("separable").train
X, y = table.to_numpy(), labels.to_numpy()

guess = mg.Hyperplane(0, [0, 1])
print("separates:", guess.separates(X, y), " margin:", guess.margin(X, y))
mg.plots.boundary(guess, X, y).set_title("A guess")
plt.show()

# %% [markdown]
# ## Ask for the widest margin
#
# If $\|\beta\| = 1$, then $y_i(\beta_0 + \beta \cdot x_i)$ is the distance of point $i$, counted as negative on the
# wrong side. So the best line solves
#
# $$\text{maximise } M \quad \text{subject to} \quad y_i(\beta_0 + \beta \cdot x_i) \ge M \text{ for every } i,
# \quad \|\beta\| = 1.$$
#
# In cvxpy, the unknowns are `Variable`s, and one line states the constraint for every $i$. `@` is the matrix product,
# as in NumPy. The product entry by entry is `cp.multiply`, and not `*`.

# %%
beta0, beta, M = cp.Variable(), cp.Variable(2), cp.Variable()
outside = cp.multiply(y, beta0 + X @ beta) >= M

try:
    cp.Problem(cp.Maximize(M), [outside, cp.norm(beta) == 1]).solve(solver="CLARABEL")
except cp.DCPError as refusal:
    print("cvxpy refuses:", str(refusal).split(".")[0])

# %% [markdown]
# cvxpy is right to refuse. The constraint describes a circle, which is not convex: $(1, 0)$ and $(-1, 0)$ lie on it,
# and their midpoint does not. The disc $\|\beta\| \le 1$ is convex.
#
# Have we changed the problem? Take an answer with $M > 0$ and $\|\beta\| < 1$, and divide $\beta_0$, $\beta$ and $M$
# by $\|\beta\|$. Every constraint still holds, and $M$ is larger. So if the classes can be separated, the best answer
# lies on the circle. The same argument shows that we cannot drop the constraint: $M$ would then grow without limit.

# %%
cp.Problem(cp.Maximize(M), [outside, cp.norm(beta) <= 1]).solve(solver="CLARABEL")
print(f"M = {M.value:.6f}, and ‖β‖ = {np.linalg.norm(beta.value):.6f}")

mine = mg.Hyperplane(beta0.value, beta.value)
mg.plots.boundary(mine, X, y).set_title("The widest margin")
plt.show()

# %% [markdown]
# ## The same problem, from the package
#
# `hard_margin` is what you just wrote, and `MaximalMarginClassifier` solves it. The points that touch the edges are
# the *support vectors*. They alone decide the line: fit on them, and it does not move.

# %%
show(mg.formulations.hard_margin(X, y))
classifier = mg.MaximalMarginClassifier().fit(X, y)
rows = classifier.support_
print(f"M = {classifier.margin_:.6f}, β = {classifier.beta_}, support vectors: {rows}")
print("from those rows alone, β =", mg.MaximalMarginClassifier().fit(X[rows], y[rows]).beta_)

# %% [markdown]
# ## Move the points yourself
#
# In a notebook, the next cell shows the playground. Drag a point that is far from the line, and nothing changes. Drag
# a support vector, and the line follows. Then drag a point in among the other class: the next section is about that.

# %%
try:
    playground = mg.Playground(table, labels, model="hard_margin")
except ImportError as missing:  # the widget needs the package anywidget
    playground = None
    print(missing)
playground  # noqa: B018

# %% [markdown]
# ## When "optimal" means "impossible"
#
# The argument above needed $M > 0$. If the classes overlap, every line leaves a point on its wrong side, so on the
# circle $M$ is negative. The disc offers something better and useless: $\beta = 0$ and $\beta_0 = 0$, with $M = 0$.
# The solver takes it and reports success. `mg.solve` says what has really happened.

# %%
overlapping = mg.formulations.hard_margin(*mg.datasets.toy("overlapping").train)
overlapping.problem.solve(solver="CLARABEL")
print(f"cvxpy: {overlapping.problem.status}, with M = {overlapping.problem.value:z.6f}")
try:
    mg.solve(overlapping)
except mg.NotSeparableError as error:
    print("margins:", error)

# %% [markdown]
# ## Exercises
#
# Replace each `...` with your answer, and run the cell. Three significant digits are enough.
#
# **1.1** By hand: what is the signed distance of the point $(3, -4)$ from the line $2 - 3x_1 + 4x_2 = 0$?

# %%
distance = ...
check("1.1", distance)

# %% [markdown]
# **1.2** By hand: class $-1$ is the point $(0, 0)$, and class $+1$ is $(4, 0)$ and $(0, 3)$. What is the maximal
# margin $M$?

# %%
margin = ...
check("1.2", margin)

# %% [markdown]
# **1.3** One point can ruin the maximal margin. Find a point of class $+1$ to add to `X`, so that the classes can
# still be separated, but only with $M < 0.1$.

# %%
point = [..., ...]
check("1.3", point)

# %% [markdown]
# **1.4** There is another way to remove the freedom of scale. Write $w = \beta/M$ and $b = \beta_0/M$, so that
# $M = 1/\|w\|$. State the maximal margin problem in $w$ and $b$ alone, with the objective $\frac12\|w\|^2$. Return
# the `cp.Problem` unsolved. It will be tried on several samples, so take the number of columns from `X`. You will need
# `cp.Minimize`, and `cp.sum_squares(w)` for $\|w\|^2$.


# %%
def shortest_w(X, y):
    return ...


check("1.4", shortest_w)

# %% [markdown]
# **1.5** A margin $M$ keeps a disc of radius $M$ about each point clear of the line. Suppose instead that *each
# coordinate* of a point may be wrong by up to $M$, which makes the disc a square. State the problem whose optimal
# value is the largest such $M$. Only one constraint changes.


# %%
def widest_squares(X, y):
    return ...


check("1.5", widest_squares)
