"""Models of every task, composed from a known f. Each fit must have its author's f on new rows, or be refused.

    python tests/generators/composed_models.py 5000 [FIRST_SEED]

The judge is plain cvxpy. With a kernel it states the model on explicit features of that kernel, and computes the
model's constants, such as a cost, from the user's own columns.

To add a form, write a function under `@form(task)` that makes its choices with the recipe and returns a `Stated`.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from seeded import main, refusal

import margins as mg

NEW_ROWS = 6
# Clarabel's variables have about half the digits of its objective, which is asked for to 1e-10.
SAME_F = 1e-4
# The package certifies a model that is solved as written to this relative gap.
SAME_VALUE = 1e-6
# Below this, an edge such as ρ is 0 but for the solver's error, and f = score/edge means nothing.
LEAST_EDGE = 1e-3

FORMS = {}


@dataclass
class Rows:
    """The model's scores are on `X`, and its constants come from `columns`. They differ only for a kernel's judge."""

    X: np.ndarray
    y: np.ndarray | None
    columns: np.ndarray


@dataclass
class Stated:
    """A problem and its author's f, which is scores(Z)/edge. Both are affine in the problem's variables."""

    problem: cp.Problem
    scores: Callable
    edge: cp.Expression | float = 1.0
    written: Callable | None = None  # the model that the package gets, if that is not `problem` but its dual


def form(task):
    def register(state):
        FORMS[state.__name__] = task, state
        return state

    return register


# The parts that the forms share.


def weight_vector(recipe, shape):
    """w, and a maker of its intercept. Only an author who means f = w·x ± b calls them w and b."""
    spelling = recipe.pick("w", "unnamed", "unnamed", "named", "negated")
    names = {"w": "w", "b": "b"} if spelling == "named" else {}
    w = cp.Variable(shape, name=names.get("w"))
    b = cp.Variable((1, shape[1]) if len(shape) == 2 else (), name=names.get("b"))
    return (-w if spelling == "negated" else w), b


def linear_scores(recipe, rows, w, b):
    """Z ↦ Zw + b, perhaps after Z is centred or scaled by numbers from the training rows."""
    centre, spread = 0.0, 1.0
    change = recipe.pick("X", *["as given"] * 7, "centred", "over X.std()", "standardised")
    if change in ("centred", "standardised"):
        centre = rows.X.mean(axis=0)
    if change == "over X.std()":
        spread = rows.columns.std()
    if change == "standardised":
        spread = np.where(np.ptp(rows.X, axis=0) > 1e-9, rows.X.std(axis=0), 1)
    intercept = {"plus": b, "minus": -b, "none": 0.0}[recipe.mostly("b", "plus", "minus", "minus", "none")]
    return lambda Z: (Z - centre) / spread @ w + intercept


def penalised(recipe, w, loss, constraints):
    """The problem of a loss and a penalty on w."""
    flat = cp.vec(w, order="C")
    penalty = recipe.pick("penalty", *["‖w‖²"] * 6, "‖w‖", "‖w‖ ≤ 2", "‖w‖₁")
    if penalty == "‖w‖ ≤ 2":
        return cp.Problem(cp.Minimize(loss), [*constraints, cp.norm(flat) <= 2])
    term = {"‖w‖²": cp.sum_squares(w) / 2, "‖w‖": cp.norm(flat) / 2, "‖w‖₁": cp.norm1(flat) / 2}[penalty]
    return cp.Problem(cp.Minimize(term + loss), constraints)


def row_costs(recipe, rows):
    """A positive cost for each row."""
    columns, y = rows.columns, rows.y
    costs = {
        "one": 1.0,
        "3/p": 3 / columns.shape[1],
        "1/X.var()": 1 / columns.var(),
        "by column 0": np.where(columns[:, 0] > np.median(columns[:, 0]), 3, 1.0),
        "by length": 2 / (1 + np.linalg.norm(columns, axis=1)),
    }
    if y is not None:
        target = y if y.ndim == 1 else y.argmax(axis=1)
        costs["by y"] = np.where(target > target.mean(), 2.5, 1.0)
    return np.ones(len(columns)) * costs[recipe.mostly("costs", *costs)]


def excess(recipe, amount, constraints):
    """max(0, amount), as an atom or as slack variables, whose constraints are added to the list."""
    spelling = recipe.pick("slack", "pos", "maximum", "variables", "nonneg")
    if spelling == "pos":
        return cp.pos(amount)
    if spelling == "maximum":
        return cp.maximum(0, amount)
    slack = cp.Variable(amount.shape, nonneg=spelling == "nonneg")
    constraints.append(slack >= amount)
    if spelling == "variables":
        constraints.append(slack >= 0)
    return slack


def required_margins(recipe, rows):
    """The margin that each row must have, and the edge. Margins that all rows share are the edge, where f = ±1."""
    columns = rows.columns
    options = {
        "2": 2.0,
        "X.std()": columns.std(),
        "by class": np.where(rows.y > 0, 2.0, 1.0),
        "by column 0": 1 + 0.4 * np.tanh(columns[:, 0]),
        "by length": 0.5 + np.linalg.norm(columns, axis=1) / 2,
    }
    margins = np.ones(len(columns)) * options.get(recipe.mostly("margins", "1", *options), 1.0)
    return margins, margins[0] if np.ptp(margins) < 1e-12 else 1.0


def shared_term(recipe, rows, w):
    """A curved term in every row's entry, as when each point may be moved by some distance."""
    term = recipe.pick("shared term", *["none"] * 6, "‖w‖", "‖w‖²", "‖w‖ by row")
    if term == "‖w‖ by row":
        return 0.1 * (1 + np.abs(np.tanh(rows.columns[:, 0]))) * cp.norm(w)
    return {"none": 0.0, "‖w‖": 0.15 * cp.norm(w), "‖w‖²": 0.05 * cp.sum_squares(w)}[term]


# Two classes.


@form("classification")
def margin_loss(recipe, rows):
    """A penalty, and a loss of what each row's margin lacks. A second term may hold the scores too."""
    w, b = weight_vector(recipe, rows.X.shape[1:])
    scores, constraints = linear_scores(recipe, rows, w, b), []
    f, (margins, edge) = scores(rows.X), required_margins(recipe, rows)
    m = cp.multiply(rows.y, f)
    kind = recipe.mostly("loss", "hinge", "squared hinge", "huber", "pinball", "least squares")
    if kind == "least squares":
        losses = cp.square(f - rows.y * margins)
    elif kind == "pinball":
        losses = cp.maximum(margins - m, 0.3 * (m - margins))
    else:
        slack = excess(recipe, margins - m + shared_term(recipe, rows, w), constraints)
        losses = {"hinge": slack, "squared hinge": cp.square(slack), "huber": cp.huber(slack, 0.5)}[kind]
    loss = row_costs(recipe, rows) @ losses

    second = {
        "squared hinge": 0.3 * cp.sum_squares(cp.pos(margins - m)),
        "hinge at 0": 0.5 * cp.sum(cp.pos(-m)),
        "logistic": 0.3 * cp.sum(cp.logistic(-m)),
        "f²": 0.02 * cp.sum_squares(f),
        "mean margin": -0.3 * cp.sum(cp.minimum(m, 3 * margins)) / len(margins),
        "worst row": cp.max(cp.pos(margins - m)),
    }
    loss += second.get(recipe.pick("second term", *["none"] * 9, *second, "|f| ≤ 3"), 0)
    if recipe.chosen["second term"] == "|f| ≤ 3":
        constraints.append(cp.abs(f) <= 3)
    return Stated(penalised(recipe, w, loss, constraints), scores, edge)


@form("classification")
def smooth_loss(recipe, rows):
    """A loss with no edge, whose f is the score itself."""
    w, b = weight_vector(recipe, rows.X.shape[1:])
    scores = linear_scores(recipe, rows, w, b)
    f, y = scores(rows.X), rows.y
    losses = {
        "logistic": cp.logistic(-cp.multiply(y, f)),
        "likelihood": cp.logistic(f) - cp.multiply((y + 1) / 2, f),
        "exponential": cp.exp(-cp.multiply(y, f)),
    }
    loss = row_costs(recipe, rows) @ losses[recipe.pick("loss", *losses)]
    return Stated(cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)), scores)


@form("classification")
def variable_edge(recipe, rows):
    """The edge is a variable: the ρ of the ν-SVM, or the text's M."""
    w, b = weight_vector(recipe, rows.X.shape[1:])
    scores, edge, constraints = linear_scores(recipe, rows, w, b), cp.Variable(), []
    slack = excess(recipe, edge - cp.multiply(rows.y, scores(rows.X)) + shared_term(recipe, rows, w), constraints)
    costs = row_costs(recipe, rows)
    if recipe.pick("edge", "ρ", "M") == "ρ":
        objective = cp.Minimize(cp.sum_squares(w) / 2 - 0.5 * edge + costs @ slack / costs.sum())
    else:
        objective = cp.Maximize(edge)
        constraints += [cp.norm(w) <= 1, costs @ slack <= 0.45 * costs.sum() * edge]
    return Stated(cp.Problem(objective, constraints), scores, edge)


# Regression.


def regression_scores(recipe, rows):
    """w; the model's own scores and its target, which may be y centred or standardised; and f in y's units."""
    w, b = weight_vector(recipe, rows.X.shape[1:])
    scores = linear_scores(recipe, rows, w, b)
    change = recipe.pick("y", *["as given"] * 6, "centred", "standardised")
    centre = 0.0 if change == "as given" else rows.y.mean()
    spread = rows.y.std() if change == "standardised" else 1.0
    return w, scores(rows.X), (rows.y - centre) / spread, lambda Z: centre + spread * scores(Z)


@form("regression")
def tube(recipe, rows):
    """An error costs nothing while y − below ≤ f ≤ y + above."""
    w, f, y, scores = regression_scores(recipe, rows)
    constraints, loss, costs = [], 0.0, row_costs(recipe, rows)
    by_row = 0.3 + 0.2 * np.tanh(rows.columns[:, 0])
    widths = {
        "even": (0.3, 0.3),
        "from y.std()": (0.2 * y.std(), 0.2 * y.std()),
        "by column 0": (by_row, by_row),
        "uneven": (0.1, 0.6),
        "relative": (0.1 * np.abs(y), 0.1 * np.abs(y)),
        "relative and uneven": (0.05 * np.abs(y), 0.2 * np.abs(y)),
        "relative, above only": (0.0, 0.2 * np.abs(y)),
        "a variable": (cp.Variable(nonneg=True),) * 2,
        "two variables": (cp.Variable(nonneg=True), cp.Variable(nonneg=True)),
    }
    kind = recipe.pick("tube", *widths)
    below, above = widths[kind]
    if kind == "a variable":
        loss = 0.4 * costs.sum() * above
    if kind == "two variables":
        loss = costs.sum() * (cp.square(below) + 0.3 * cp.square(above))
    shared = shared_term(recipe, rows, w)
    if kind in ("even", "relative", "a variable") and recipe.pick("sides", "apart", "abs") == "abs":
        slack = excess(recipe, cp.abs(f - y) - above + shared, constraints)
    else:
        slack = excess(recipe, f - y - above + shared, constraints)
        slack += recipe.mostly("price below", 1, 3) * excess(recipe, y - below - f + shared, constraints)
    loss += costs @ (slack if recipe.mostly("loss", "linear", "squared") == "linear" else cp.square(slack))
    return Stated(penalised(recipe, w, loss, constraints), scores)


@form("regression")
def residual_loss(recipe, rows):
    """A loss of f − y, or of the relative error. A second term may hold the scores too."""
    w, f, y, scores = regression_scores(recipe, rows)
    constraints, r = [], y - f
    if recipe.pick("residual", "plain", "plain", "plain", "relative") == "relative":
        r = r / (1 + np.abs(y))
    losses = {
        "squared": cp.square(r),
        "absolute": cp.abs(r),
        "huber": cp.huber(r, 0.5),
        "quantile": cp.maximum(0.8 * r, -0.2 * r),
    }
    loss = row_costs(recipe, rows) @ losses[recipe.pick("loss", *losses)]
    second = {
        "absolute": 0.3 * cp.norm1(r),
        "worst row": cp.norm_inf(r),
        "f²": 0.05 * cp.sum_squares(f),
        "towards the mean": 0.2 * cp.sum_squares(f - y.mean()),
        "over 1.1y": cp.sum(cp.pos(f - 1.1 * y)),
    }
    loss += second.get(recipe.pick("second term", *["none"] * 6, *second, "f ≥ least y"), 0)
    if recipe.chosen["second term"] == "f ≥ least y" and recipe.chosen["b"] != "none":
        constraints.append(f >= y.min() + 0.3)
    return Stated(penalised(recipe, w, loss, constraints), scores)


# One class.


@form("one-class")
def half_space(recipe, rows):
    """The hyperplane that sets the points apart from the origin, with f = w·x − ρ."""
    w, rho = weight_vector(recipe, rows.X.shape[1:])
    constraints, costs = [], row_costs(recipe, rows)
    slack = excess(recipe, rho - rows.X @ w + shared_term(recipe, rows, w), constraints)
    losses = slack if recipe.mostly("loss", "linear", "squared") == "linear" else cp.square(slack)
    loss = costs @ losses / (0.3 * costs.sum())
    if recipe.pick("second term", "none", "none", "none", "f²") == "f²":
        loss += 0.02 * cp.sum_squares(rows.X @ w - rho)
    return Stated(cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - rho + loss), constraints), lambda Z: Z @ w - rho)


@form("one-class")
def ball(recipe, rows):
    """The smallest ball, with f = R − ‖x − a‖². A row's ‖xᵢ‖² is an inner product, so it follows the kernel."""
    X, constraints, costs = rows.X, [], row_costs(recipe, rows)
    a, R = cp.Variable(X.shape[1]), cp.Variable()
    spellings = {
        "multiplied out": lambda: np.sum(X**2, axis=1) - 2 * X @ a + cp.sum_squares(a),
        "by row": lambda: cp.sum(cp.square(X - a[None, :]), axis=1),
        "in a loop": lambda: cp.hstack([cp.sum_squares(a - x) for x in X]),
        "squared norms": lambda: cp.norm(X.T - a[:, None], axis=0) ** 2,
    }
    squares = spellings[recipe.pick("distances", *spellings)]()
    loss = costs @ excess(recipe, squares - R, constraints) / (0.3 * costs.sum())

    def scores(Z):
        # The centre is unique, so its square may be taken at the optimum, which keeps f affine.
        return R - np.sum(Z**2, axis=1) + 2 * Z @ a - a.value @ a.value

    return Stated(cp.Problem(cp.Minimize(R + loss), constraints), scores)


# Models on the Gram matrix, and duals. The judge solves the primal that they stand for.


def quadratic_term(recipe, data, a):
    """½aᵀKa, where the data are K or, for a dual on the rows, X."""
    if recipe.chosen["data given"] == "K":
        return cp.quad_form(a, cp.psd_wrap(data)) / 2
    if recipe.pick("quadratic term", "‖Xᵀa‖²", "aᵀXXᵀa") == "‖Xᵀa‖²":
        return cp.sum_squares(data.T @ a) / 2
    return cp.quad_form(a, cp.psd_wrap(data @ data.T)) / 2


def dual_problem(recipe, gain, constraints):
    factor = recipe.pick("objective", 1, 1, -1, 0.2, -3)
    return cp.Problem((cp.Maximize if factor > 0 else cp.Minimize)(factor * gain), constraints)


@form("regression")
def tube_dual(recipe, rows):
    """The dual of a tube whose width is given, or is paid for as in ν-regression."""
    y, n, costs = rows.y, len(rows.y), row_costs(recipe, rows)
    recipe.pick("data given", "K", "X")
    kind = recipe.mostly("tube", "even", "ν", "none", "uneven", "relative")
    has_b, is_split = recipe.mostly("b", True, False), kind == "uneven" or recipe.pick("α", "one", "two") == "two"
    below = {"none": 0.0, "ν": cp.Variable(nonneg=True), "relative": 0.1 * np.abs(y)}.get(kind, 0.3)
    above = 0.1 if kind == "uneven" else below
    w, b = cp.Variable(rows.X.shape[1]), cp.Variable() if has_b else 0.0
    f = rows.X @ w + b
    loss = costs @ (cp.pos(y - f - below) + cp.pos(f - y - above)) + (0.4 * costs.sum() * below if kind == "ν" else 0)

    def written(data):
        unit = recipe.mostly("unit", 1, -1, 4)
        up, down = (abs(unit) * cp.Variable(n, nonneg=True) for _ in range(2))
        a = up - down if is_split else unit * cp.Variable(n)
        size = up + down if is_split else cp.abs(a)
        constraints = [up <= costs, down <= costs] if is_split else [size <= costs]
        gain = y @ a - quadratic_term(recipe, data, a)
        if kind == "ν":
            constraints.append(cp.sum(size) <= 0.4 * costs.sum())
        else:
            gain -= below * cp.sum(up) + above * cp.sum(down) if kind == "uneven" else cp.sum(cp.multiply(below, size))
        return dual_problem(recipe, gain, constraints + [cp.sum(a) == 0] * has_b)

    return Stated(cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)), lambda Z: Z @ w + b, written=written)


@form("one-class")
def one_class_dual(recipe, rows):
    """The dual of a hyperplane, or of a ball."""
    X, costs = rows.X, row_costs(recipe, rows)
    on_gram, is_ball = recipe.pick("data given", "K", "X") == "K", recipe.pick("shape", "plane", "ball") == "ball"
    total = 1 if is_ball else recipe.pick("Σα", 1, 3)
    caps, w, rho = total * costs / (0.3 * costs.sum()), cp.Variable(X.shape[1]), cp.Variable()

    def scores(Z):
        return 2 * (Z @ w - rho) - np.sum(Z**2, axis=1) if is_ball else Z @ w - rho

    def written(data):
        a, squares = cp.Variable(len(X)), np.diag(data) if on_gram else np.sum(data**2, axis=1)
        gain = is_ball * squares @ a / 2 - quadratic_term(recipe, data, a)
        return dual_problem(recipe, gain, [a >= 0, a <= caps, cp.sum(a) == total])

    loss = caps @ cp.pos(-scores(X)) / (2 if is_ball else 1)
    return Stated(cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - total * rho + loss)), scores, written=written)


def representer(recipe, rows, loss):
    """f = Kc + b, with the penalty ½cᵀKc, which is ½‖w‖²."""
    recipe.pick("data given", "K")
    costs, w, b = row_costs(recipe, rows), cp.Variable(rows.X.shape[1]), cp.Variable()
    sign = recipe.pick("b", 1, -1)

    def written(K):
        c, level = cp.Variable(len(K)), cp.Variable()
        if rows.y is not None and set(rows.y) == {-1, 1} and recipe.pick("c", "c", "αy") == "αy":
            c = cp.multiply(rows.y, c)
        return cp.Problem(cp.Minimize(quadratic_term(recipe, K, c) + loss(K @ c, sign * level, costs)))

    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss(rows.X @ w, b, costs)))
    return Stated(problem, lambda Z: Z @ w + b, written=written)


@form("classification")
def classifier_on_gram(recipe, rows):
    loss = {"hinge": lambda m: cp.pos(1 - m), "logistic": lambda m: cp.logistic(-m)}
    loss = loss[recipe.pick("loss", *loss)]
    return representer(recipe, rows, lambda g, b, costs: costs @ loss(cp.multiply(rows.y, g + b)))


@form("regression")
def regression_on_gram(recipe, rows):
    loss = {"squared": cp.square, "tube": lambda r: cp.pos(cp.abs(r) - 0.3)}
    loss = loss[recipe.pick("loss", *loss)]
    return representer(recipe, rows, lambda g, b, costs: costs @ loss(g + b - rows.y))


@form("one-class")
def one_class_on_gram(recipe, rows):
    return representer(recipe, rows, lambda g, b, costs: b + costs @ cp.pos(-g - b) / (0.3 * costs.sum()))


# Several classes at once.


@form("joint")
def joint(recipe, rows):
    """A score for each class, in which a row's own class should lead."""
    Y, constraints, edge = rows.y, [], 1.0
    W, b = weight_vector(recipe, (rows.X.shape[1], Y.shape[1]))
    scores = linear_scores(recipe, rows, W, b)
    S = scores(rows.X)
    own = cp.sum(cp.multiply(Y, S), axis=1, keepdims=True)
    kind = recipe.pick("loss", "largest hinge", "summed hinges", "softmax", "each against the rest")
    if kind == "softmax":
        losses = cp.log_sum_exp(S, axis=1) - own[:, 0]
    elif kind == "each against the rest":
        losses = cp.sum(excess(recipe, 1 - cp.multiply(2 * Y - 1, S), constraints), axis=1)
    else:
        options = {"1": 1.0, "by class": np.array([1, 2, 1.5]), "by column 0": 1.0 + (rows.columns[:, :1] > 0)}
        leads = options[recipe.mostly("margins", *options)]
        edge = np.max(leads) if np.ptp(leads) == 0 else 1.0
        slack = excess(recipe, (1 - Y) * leads + S - own, constraints)
        losses = cp.max(slack, axis=1) if kind == "largest hinge" else cp.sum(slack, axis=1)
    loss = row_costs(recipe, rows) @ losses
    if recipe.pick("second term", "none", "none", "none", "f²") == "f²":
        loss += 0.02 * cp.sum_squares(S)
    return Stated(penalised(recipe, W, loss, constraints), scores, edge)


# The data, and the judge.


def sample(recipe, task):
    """X, y, and new rows on which the data's coincidence does not hold."""
    rng = recipe.generator("sample")
    n, p = rng.integers(10, 17), rng.integers(2, 4)
    classes = rng.permutation(np.arange(n) % (3 if task == "joint" else 2))
    X = rng.normal(size=(n, p)) + 1.5 * np.eye(3)[classes, :p] + rng.choice([0, 1])
    coincidence = recipe.pick("data", "plain", "plain", "equal lengths", "indicators", "y as a column", "constant")
    if coincidence == "equal lengths":
        X *= rng.choice([1, 2]) / np.linalg.norm(X, axis=1, keepdims=True)
    if coincidence == "indicators":
        X = np.c_[np.eye(p)[X.argmax(axis=1)], np.eye(2)[rng.permutation(np.arange(n) % 2)]]
    if coincidence == "constant":
        X[:, rng.integers(p)] = rng.choice([1, 2.5])

    y = {"classification": 2.0 * classes - 1, "joint": classes, "one-class": None}.get(task)
    if task == "regression":
        y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=n) + rng.choice([0, 10])
    if coincidence == "y as a column" and y is not None:
        X[:, rng.integers(p)] = y
    return X, y, X.mean(axis=0) + rng.normal(size=(NEW_ROWS, X.shape[1]))


def kernel_and_features(recipe, points):
    """A kernel, and features of the points whose inner products are that kernel's values, computed without it."""
    name = recipe.mostly("kernel", "none", "radial", "polynomial")
    if name == "none":
        return None, points
    if name == "radial":
        kernel, gram = mg.kernels.Radial(0.3), np.exp(-0.3 * np.sum((points[:, None] - points) ** 2, axis=2))
    else:
        gamma = 1 / np.mean(np.sum(points**2, axis=1))
        kernel, gram = mg.kernels.Polynomial(2, gamma), (1 + gamma * points @ points.T) ** 2
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-12 * values[-1]
    return kernel, vectors[:, kept] * np.sqrt(values[kept])


def fitted_f(task, model, kernel, X, y, points):
    """The package's f at the points, and whether it is certified."""
    if task == "one-class":
        fit = mg.ConvexDetector(model, kernel=kernel).fit(X)
    elif task == "regression":
        fit = mg.ConvexRegressor(model, kernel=kernel).fit(X, y)
    else:
        fit = mg.ConvexClassifier(model, kernel=kernel, multiclass="joint" if task == "joint" else "ovo").fit(X, y)
    return fit.predict(points) if task == "regression" else fit.decision_function(points), fit.certificate_.ok


def model_of(recipe, state, stated):
    """The function that the package is given. Its first argument's name says whether it takes X or K."""
    if stated.written is None:
        return lambda X, y=None: state(recipe, Rows(X, y, X)).problem
    if recipe.chosen["data given"] == "K":
        return lambda K, y=None: stated.written(K)
    return lambda X, y=None: stated.written(X)


def is_solved(problem):
    try:
        problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    except cp.SolverError:
        return False
    return problem.status in ("optimal", "optimal_inaccurate")


def require_authors_f(stated, features, f):
    """Assert that some optimum of the solved problem has this f at these features."""
    difference = stated.scores(features) - f * stated.edge
    if f.ndim == 2:  # adding one function to every class's score changes nothing
        difference = difference[:, 1:] - difference[:, :1]
    distance = cp.max(cp.abs(difference))
    miss = distance.value / cp.Expression.cast_to_const(stated.edge).value
    if miss <= SAME_F * max(1, np.abs(f).max()):
        return

    # The optimum need not be unique. If one has this f, then a price on the distance from f costs nothing.
    problem = stated.problem
    minimised = problem.objective.expr if isinstance(problem.objective, cp.Minimize) else -problem.objective.expr
    least = minimised.value
    nearest = cp.Problem(cp.Minimize(minimised + distance), problem.constraints)
    assert is_solved(nearest), f"f is {miss:.3g} from the author's, and the judge could not look for another optimum"
    loss = nearest.value - least
    assert loss <= SAME_VALUE * max(1, abs(least)), f"f is {miss:.3g} from the author's, and {loss:.3g} from optimal"


def outcome(recipe):
    """Whether this case is right, refused, or beyond the judge. A wrong fit is an AssertionError."""
    task, state = FORMS[recipe.pick("form", *FORMS, "margin_loss", "margin_loss", "tube")]
    X, y, new = sample(recipe, task)
    points = np.vstack([X, new])
    kernel, features = kernel_and_features(recipe, points)
    stated = state(recipe, Rows(features[: len(X)], np.eye(3)[y] if task == "joint" else y, X))
    with warnings.catch_warnings(action="ignore"):
        if not is_solved(stated.problem) or cp.Expression.cast_to_const(stated.edge).value < LEAST_EDGE:
            return "not judged: the author's problem has no f"
        try:
            f, is_certified = fitted_f(task, model_of(recipe, state, stated), kernel, X, y, points)
        except (mg.ModelError, mg.KernelError) as error:
            return refusal(error)
        depends_on_axes = recipe.chosen.get("penalty") == "‖w‖₁" or recipe.chosen.get("X") == "standardised"
        assert kernel is None or not depends_on_axes, "a model that depends on the axes took a kernel"
        require_authors_f(stated, features, f)
    return "right" if is_certified else "right, but not certified"


if __name__ == "__main__":
    main(outcome)
