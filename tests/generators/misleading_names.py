"""Models whose variables, parameters and constraints have misleading names. Nothing may depend on them.

    python tests/generators/misleading_names.py 1000 [FIRST_SEED]

Each case runs `fit` and one of `solve`, `tune`, `path` and `compare` twice: with neutral names, and with misleading
ones. `tune` is also checked against fits of its folds, since a cap on the total slack is shared out under any name.

Three names do decide, so they are not given out where they would: a first argument K, an argument `weights`, and
variables w and b where the coefficients leave a choice of f. A parameter called cost is only reported back, as `cost_`.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from seeded import main, refusal

import margins as mg

NAMES = "budget cost C nu w b beta beta0 M rho epsilon xi alpha margin slack norm balance tube lam".split()  # noqa: SIM905
TITLES = ["soft_margin", "hard_margin", "canonical_primal", "kernel_dual", "hinge", "nu_svm", "svr", "one_class"]
ROWS = 24
FOLDS = np.arange(ROWS) // 2 % 2
REFUSALS = (mg.ModelError, mg.KernelError, mg.BudgetError, mg.NotSeparableError, mg.SolveError)
# Both runs solve the same problem, and the looser of the package's two tolerances is this.
SAME = 1e-6

FORMS = {}


@dataclass
class Form:
    """`state(variable, X, y, *parameters)` returns an objective and a list of constraints.

    The first parameter is the one that is varied, over `values`. `is_cap` says that it is the cap on the total slack.
    """

    state: Callable
    task: str
    values: tuple
    others: tuple = ()
    is_cap: bool = False
    takes_gram: bool = False
    leaves_a_choice: bool = False


def form(*details, **flags):
    def register(state):
        FORMS[state.__name__] = Form(state, *details, **flags)
        return state

    return register


def classifier_parts(variable, X, y):
    """w, each row's margin, and slack. The intercept is subtracted, so a guess from its name has the wrong sign."""
    w, b, slack = variable(X.shape[1]), variable(), variable(len(y))
    return w, cp.multiply(y, X @ w - b), slack


def dual_parts(variable, K, y):
    """α, the dual's objective without a budget, and its constraints without a cost."""
    alpha = variable(len(y))
    value = cp.sum(alpha) - cp.quad_form(cp.multiply(y, alpha), cp.psd_wrap(K)) / 2
    return alpha, value, [alpha >= 0, y @ alpha == 0]


# Parameters that cap the total slack.


@form("classification", (12.0, 16.0), is_cap=True)
def capped_slack(variable, X, y, cap):
    w, m, slack = classifier_parts(variable, X, y)
    return cp.Minimize(cp.sum_squares(w) / 2), [m >= 1 - slack, slack >= 0, cp.sum(slack) <= cap]


@form("classification", (12.0, 16.0), is_cap=True)
def capped_hinges(variable, X, y, cap):
    w, m, _ = classifier_parts(variable, X, y)
    return cp.Minimize(cp.norm1(w)), [cp.sum(cp.pos(1 - m)) <= cap]


@form("classification", (12.0, 16.0), (0.005,), is_cap=True)
def capped_and_priced(variable, X, y, cap, price):
    w, m, slack = classifier_parts(variable, X, y)
    objective = cp.sum_squares(w) / 2 + price * cp.sum(slack)
    return cp.Minimize(objective), [m >= 1 - slack, slack >= 0, cp.sum(slack) <= cap]


@form("classification", (12.0, 16.0), is_cap=True)
def widest_margin(variable, X, y, cap):
    (w, m, slack), M = classifier_parts(variable, X, y), variable()
    return cp.Maximize(M), [m >= M - slack, slack >= 0, cp.sum(slack) <= cap * M, cp.norm(w) <= 1]


@form("classification", (12.0, 16.0), is_cap=True, takes_gram=True)
def dual_of_a_cap(variable, K, y, cap):
    alpha, value, constraints = dual_parts(variable, K, y)
    return cp.Maximize(value - cap * cp.max(alpha)), constraints


@form("classification", (12.0, 16.0), is_cap=True)
def dual_with_the_caps_multiplier(variable, X, y, cap):
    (alpha, value, constraints), price = dual_parts(variable, X @ X.T, y), variable()
    return cp.Maximize(value - cap * price), [*constraints, alpha <= price]


@form("regression", (14.0, 20.0), (0.2,), is_cap=True)
def capped_errors(variable, X, y, cap, width):
    w, b, slack = variable(X.shape[1]), variable(), variable(len(y))
    constraints = [cp.abs(X @ w - b - y) <= width + slack, slack >= 0, cp.sum(slack) <= cap]
    return cp.Minimize(cp.sum_squares(w) / 2), constraints


# Parameters that do not.


@form("classification", (0.02, 1.0))
def priced_slack(variable, X, y, price):
    w, m, slack = classifier_parts(variable, X, y)
    return cp.Minimize(cp.sum_squares(w) / 2 + price * cp.sum(slack)), [m >= 1 - slack, slack >= 0]


@form("classification", (0.5, 0.7))
def capped_mean_slack(variable, X, y, mean):
    w, m, slack = classifier_parts(variable, X, y)
    return cp.Minimize(cp.sum_squares(w) / 2), [m >= 1 - slack, slack >= 0, cp.sum(slack) <= mean * len(y)]


@form("classification", (1.5, 3.0), (0.3,))
def each_slack_capped(variable, X, y, most, price):
    w, m, slack = classifier_parts(variable, X, y)
    return cp.Minimize(cp.sum_squares(w) / 2 + price * cp.sum(slack)), [m >= 1 - slack, slack >= 0, slack <= most]


@form("classification", (0.3, 0.8))
def capped_length(variable, X, y, length):
    w, m, _ = classifier_parts(variable, X, y)
    return cp.Minimize(cp.sum_squares(cp.pos(1 - m))), [cp.norm(w) <= length]


@form("classification", (0.6, 0.8))
def variable_edge(variable, X, y, share):
    (w, m, slack), edge = classifier_parts(variable, X, y), variable()
    objective = cp.sum_squares(w) / 2 - share * edge + cp.sum(slack) / len(y)
    return cp.Minimize(objective), [m >= edge - slack, slack >= 0]


@form("classification", (0.1, 1.0))
def logistic(variable, X, y, price):
    w, m, _ = classifier_parts(variable, X, y)
    return cp.Minimize(cp.sum_squares(w) / 2 + price * cp.sum(cp.logistic(-m))), []


@form("classification", (0.1, 1.0), leaves_a_choice=True)
def uneven_margins(variable, X, y, price):
    w, m, _ = classifier_parts(variable, X, y)
    return cp.Minimize(cp.sum_squares(w) / 2 + price * cp.sum(cp.pos(1 + np.arange(len(y)) % 3 - m))), []


@form("classification", (0.02, 1.0), takes_gram=True)
def dual_of_a_price(variable, K, y, price):
    alpha, value, constraints = dual_parts(variable, K, y)
    return cp.Maximize(value), [*constraints, alpha <= price]


@form("regression", (1.0, 2.0))
def lasso(variable, X, y, length):
    w, b = variable(X.shape[1]), variable()
    return cp.Minimize(cp.sum_squares(X @ w - b - y)), [cp.norm1(w) <= length]


@form("regression", (0.2, 0.6), (1.0,))
def tube(variable, X, y, width, price):
    w, b, above, below = variable(X.shape[1]), variable(), variable(len(y)), variable(len(y))
    r = X @ w - b - y
    objective = cp.sum_squares(w) / 2 + price * cp.sum(above + below)
    return cp.Minimize(objective), [r <= width + above, -r <= width + below, above >= 0, below >= 0]


@form("regression", (0.3, 0.6), (1.0,))
def variable_tube(variable, X, y, share, price):
    w, b, width = variable(X.shape[1]), variable(), variable()
    loss = share * len(y) * width + cp.sum(cp.pos(cp.abs(X @ w - b - y) - width))
    return cp.Minimize(cp.sum_squares(w) / 2 + price * loss), [width >= 0]


@form("one-class", (0.2, 0.45))
def half_space(variable, X, y, share):
    w, level, slack = variable(X.shape[1]), variable(), variable(len(X))
    objective = cp.sum_squares(w) / 2 - level + cp.sum(slack) / (share * len(X))
    return cp.Minimize(objective), [X @ w >= level - slack, slack >= 0]


@form("joint", (0.1, 1.0))
def joint(variable, X, Y, price):
    W, b, slack = variable((X.shape[1], Y.shape[1])), variable((1, Y.shape[1])), variable((len(X), 1))
    S = X @ W - b
    leads = cp.sum(cp.multiply(Y, S), axis=1, keepdims=True) - S
    return cp.Minimize(cp.sum_squares(W) / 2 + price * cp.sum(slack)), [leads >= 1 - Y - slack]


# The names.


@dataclass
class Names:
    """The lists are longer than any form needs."""

    title: str
    data: list
    parameters: list
    variables: list
    constraints: list


NEUTRAL = Names("mine", ["X", "y"], ["p1", "p2"], ["v1", "v2", "v3", "v4"], ["c1", "c2", "c3", "c4"])


def misleading_names(recipe, form):
    rng = recipe.generator("names")

    def shuffled(likely, count, without=()):
        """Half of the time the names come from those that usually play such a part, in the wrong order."""
        pool = likely.split() if rng.random() < 0.5 else NAMES
        return rng.permutation([name for name in pool if name not in without])[:count].tolist()

    parameters = shuffled("budget cost", 2)
    names = Names(
        str(rng.choice(TITLES)),
        shuffled("A b w alpha", 2, without=parameters),
        parameters,
        shuffled("w b beta beta0 M xi alpha K weights", 4, without=("w", "b") if form.leaves_a_choice else ()),
        shuffled("margin slack budget cost norm", 4),
    )
    recipe.chosen["names"] = names
    return names


def model_with(names, form):
    """The form as a user's function, with these names for itself and for all that it holds."""

    def state(*arguments):
        unused = iter(names.variables)
        if form.task == "one-class":
            arguments = (arguments[0], None, *arguments[1:])
        objective, constraints = form.state(lambda shape=(): cp.Variable(shape, name=next(unused)), *arguments)
        return mg.Formulation(names.title, objective, dict(zip(names.constraints, constraints, strict=False)))

    data = ["K" if form.takes_gram else names.data[0], names.data[1]][: 1 if form.task == "one-class" else 2]
    defaults = dict(zip(names.parameters, (form.values[0], *form.others), strict=False))
    signature = ", ".join([*data, *(f"{name}={value}" for name, value in defaults.items())])
    scope = {"state": state}
    exec(f"def {names.title}({signature}): return state({', '.join([*data, *defaults])})", scope)
    return scope[names.title]


# What is observed. Each study returns its findings by name.


@dataclass
class Case:
    form: Form
    names: Names
    kernel: object
    X: np.ndarray
    y: np.ndarray | None

    def estimator(self, value=None):
        model = model_with(self.names, self.form)
        params = {} if value is None else {self.names.parameters[0]: value}
        if self.form.task == "joint":
            return mg.ConvexClassifier(model, params, kernel=self.kernel, multiclass="joint")
        kinds = {"classification": mg.ConvexClassifier, "regression": mg.ConvexRegressor}
        return kinds.get(self.form.task, mg.ConvexDetector)(model, params, kernel=self.kernel)

    @property
    def grid(self):
        return {self.names.parameters[0]: list(self.form.values)}


def attributes(result, names):
    return {name: getattr(result, name, None) for name in names.split()}


def fit(case):
    fitted = case.estimator().fit(case.X, case.y)
    f = fitted.predict if case.form.task == "regression" else fitted.decision_function
    found = attributes(fitted, "support_ slack_ alpha_ margin_ coef_ intercept_ dual_coef_ budget_ cost_ tube_")
    return found | {"f": f(case.X + 0.5), "value": fitted.solution_.value, "ok": fitted.certificate_.ok}


def solve(case):
    """As a script does: the bare formulation, and then its problem with the sample."""
    X, y, found = case.X, case.y, {}
    if case.form.task == "joint":
        y = np.eye(3)[y]
    data = {"K": X @ X.T} if case.form.takes_gram else {"X": X}
    if y is not None:
        data["y"] = y
    bare = model_with(case.names, case.form)(*data.values())
    for label, stated in [("bare", bare), ("with its sample", mg.Formulation.from_problem(bare.problem, **data))]:
        solution = attributes(mg.solve(stated), "value margin w b alpha slack support decision_values budget cost")
        found |= {f"{name} ({label})": value for name, value in solution.items()}
    return found


def tune(case):
    result = mg.tune(case.estimator(), case.X, case.y, folds=FOLDS, **case.grid)
    return {"errors": result.table["error"], "best": list(result.best_params.values()), "held out": result.predictions}


def tune_by_hand(case):
    """The errors that `tune` should find. Each fold has half of the rows, and so gets half of a cap."""
    errors = np.zeros((len(case.form.values), 2))
    for row, value in enumerate(case.form.values):
        for fold in (0, 1):
            estimator = case.estimator(value / 2 if case.form.is_cap else value)
            held = np.equal(FOLDS, fold)
            try:
                predicted = estimator.fit(case.X[~held], case.y[~held]).predict(case.X[held])
            except REFUSALS:
                errors[row, fold] = np.nan
                continue
            losses = (predicted - case.y[held]) ** 2 if case.form.task == "regression" else predicted != case.y[held]
            errors[row, fold] = losses.mean()
    return errors.mean(axis=1)


def path(case):
    """The varied parameter is the first column, where it takes the place of any other column of its name."""
    table = mg.path(case.estimator(), case.X, case.y, **case.grid)
    return {"varied": table.iloc[:, 0]} | {name: table[name] for name in table.columns[1:]}


def compare(case):
    result = mg.compare(case.estimator(), case.X, case.y)
    found = {name: result.table.get(name) for name in ("value", "margin", "budget", "cost", "support_vectors")}
    return found | attributes(result, "same_support alpha_is_unique max_difference")


def observed(study, case):
    try:
        return study(case)
    except REFUSALS as error:
        return error


def are_same(one, other):
    if one is None or other is None:
        return one is other
    return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=SAME, atol=SAME, equal_nan=True)


def require_same(study, neutral, misled, varied, has_cost):
    if isinstance(neutral, Exception) or isinstance(misled, Exception):
        told = [repr(each)[:120] if isinstance(each, Exception) else "an answer" for each in (neutral, misled)]
        assert type(neutral) is type(misled), f"{study} gives {told[0]}, but with these names {told[1]}"
        return
    names = {*neutral, *misled} - ({varied} if study == "path" else set())
    if has_cost:
        names -= {"cost_"}
    differing = sorted(name for name in names if not are_same(neutral.get(name), misled.get(name)))
    assert not differing, f"{study} differs in {', '.join(differing)}"


def sample(recipe, task):
    rng = recipe.generator("sample")
    classes = np.arange(ROWS) % (3 if task == "joint" else 2)
    X = rng.normal(size=(ROWS, 3)) + 2 * np.eye(3)[classes] + 1
    if task == "regression":
        return X, X @ [1, -0.5, 0.3] + 2 + rng.normal(size=ROWS) / 2
    return X, {"classification": 2.0 * classes - 1, "joint": classes, "one-class": None}[task]


def outcome(recipe):
    """Whether this case is the same under both sets of names. A difference is an AssertionError."""
    form = FORMS[recipe.pick("form", *FORMS)]
    studies = {"solve": solve, "path": path, "compare": compare, "tune": tune}
    if form.task == "one-class":
        del studies["tune"]
    study = studies[recipe.pick("study", *studies)]
    kernel = mg.kernels.Radial(0.1) if recipe.pick("kernel", "none", "none", "none", "radial") == "radial" else None
    names = misleading_names(recipe, form)
    neutral, misled = (Case(form, each, kernel, *sample(recipe, form.task)) for each in (NEUTRAL, names))
    with warnings.catch_warnings(action="ignore"):
        for each in (fit, study):
            expected = observed(each, neutral)
            require_same(
                each.__name__, expected, observed(each, misled), names.parameters[0], "cost" in names.parameters
            )
        if study is tune:
            errors = np.full(len(form.values), np.nan) if isinstance(expected, Exception) else expected["errors"]
            by_hand = tune_by_hand(neutral)
            assert are_same(errors, by_hand), f"tune's errors are {np.array(errors)}, and its folds' are {by_hand}"
    return refusal(expected) if isinstance(expected, Exception) else "right"


if __name__ == "__main__":
    main(outcome)
