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
    if recipe.mostly("distances", "multiplied out", "by row") == "multiplied out":
        squares = np.sum(X**2, axis=1) - 2 * X @ a + cp.sum_squares(a)
    else:
        squares = cp.sum(cp.square(X - a[None, :]), axis=1)
    loss = costs @ excess(recipe, squares - R, constraints) / (0.3 * costs.sum())

    def scores(Z):
        # The centre is unique, so its square may be taken at the optimum, which keeps f affine.
        return R - np.sum(Z**2, axis=1) + 2 * Z @ a - a.value @ a.value

    return Stated(cp.Problem(cp.Minimize(R + loss), constraints), scores)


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
        fit = mg.ConvexDetector(lambda X: model(X, None), kernel=kernel).fit(X)
    elif task == "regression":
        fit = mg.ConvexRegressor(model, kernel=kernel).fit(X, y)
    else:
        fit = mg.ConvexClassifier(model, kernel=kernel, multiclass="joint" if task == "joint" else "ovo").fit(X, y)
    return fit.predict(points) if task == "regression" else fit.decision_function(points), fit.certificate_.ok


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
            f, is_certified = fitted_f(task, lambda X, y: state(recipe, Rows(X, y, X)).problem, kernel, X, y, points)
        except (mg.ModelError, mg.KernelError) as error:
            return refusal(error)
        depends_on_axes = recipe.chosen.get("penalty") == "‖w‖₁" or recipe.chosen.get("X") == "standardised"
        assert kernel is None or not depends_on_axes, "a model that depends on the axes took a kernel"
        require_authors_f(stated, features, f)
    return "right" if is_certified else "right, but not certified"


if __name__ == "__main__":
    main(outcome)
