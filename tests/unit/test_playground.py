"""The scenes that the playground draws, and the widget's side in Python. tests/browser/ has the page itself."""

import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC, SVR, OneClassSVM
from support import blobs, close

import margins as mg
from margins.convex.solving import backend
from margins.playground.answers import Answerer
from margins.playground.mathml import pieces_of
from margins.playground.offer import make_offer
from margins.playground.state import read_state

# The classes lie either side of x₁ = 1, and their closest points are (0, 0) and (2, 0).
APART = [[0, 0, -1], [-1, 2, -1], [-1, -2, -1], [2, 1, 1], [2, -1, 1], [4, 0, 1]]
# On a line, with the labels −, +, −, +: the budgets run from 8/3 to 4.
MIXED = [[0, 0, -1], [1, 0, 1], [2, 0, -1], [3, 0, 1]]
XOR = [[1, 1, 1], [-1, -1, 1], [1, -1, -1], [-1, 1, -1]]
NOTES = [[3, 3, 1], [4, 3, 1], [1, 1, -1]]
QUICK = ["formulas", "dual", "hulls"]
STANDARD = make_offer()


def ask(kind="scene", offer=STANDARD, answerer=None, extra=None, **changes):
    """The answer as the page receives it, in strict JSON."""
    request = {"kind": kind, "state": offer.opening | changes, "window": [-5, -4, 5, 4], "spared": [], **(extra or {})}
    return json.loads(json.dumps((answerer or Answerer(offer)).answer(request), allow_nan=False))


def column(scene, name):
    return [fact[name] for fact in scene["facts"]]


def text_of(tree):
    return tree if isinstance(tree, str) else "".join(map(text_of, tree[2:]))


def lines(rows):
    return ["".join(map(text_of, row["pieces"])) for row in rows]


def test_a_hard_margin_by_hand():
    scene = ask(points=APART, model="hard_margin")
    close(scene["figures"]["margin"], 1)
    close(column(scene, "alpha"), [0.5, 0, 0, 0.25, 0.25, 0])
    assert column(scene, "support") == [True, False, False, True, True, False]
    for (curve,), x in zip([scene["shapes"]["boundary"], *scene["shapes"]["edges"]], (1, 0, 2), strict=True):
        close(sorted(curve, key=lambda point: point[1]), [[x, -4], [x, 4]], 1e-5)
    close(scene["hulls"]["closest"], [[0, 0], [2, 0]])
    close(sorted(scene["hulls"]["whole"][1]), [[2, -1], [2, 1], [4, 0]])
    assert "reduced" not in scene["hulls"]
    assert lines(scene["problems"]["written"]) == ["M", "yi(β0+β·xi)≥M", "‖β‖≤1"]


@pytest.mark.parametrize("model", [key for key, each in STANDARD.choices.items() if each.task == "classification"])
def test_the_primal_and_the_dual_meet_in_every_model(model):
    scene = ask(model=model, points=APART, params={"budget": 1, "cost": 0.3})
    close(scene["dualValue"], scene["figures"]["value"], 1e-7)
    senses = {scene["problems"][part][0]["heading"] for part in ("written", "derived")}
    assert senses == {"minimise", "maximise"} and max(column(scene, "alpha")) > 0


@pytest.mark.parametrize("model", [key for key, each in STANDARD.choices.items() if each.task != "classification"])
def test_the_primal_and_the_dual_meet_in_the_other_tasks(model):
    scene = ask(model=model, points=[[x + 3, y, 1] for x, y, _ in APART])
    close(scene["dualValue"], scene["figures"]["value"], 1e-6)
    assert scene["shapes"]["boundary"] and any(column(scene, "size"))


def test_a_regression_and_its_tube_lie_where_another_solver_puts_them():
    X, y = (part.to_numpy() for part in mg.datasets.toy("wave"))
    peer = SVR(gamma=0.5, epsilon=0.2, tol=1e-9).fit(X, y)
    scene = ask(offer=make_offer("wave"), kernel="radial", params={"epsilon": 0.2})
    for (curve,), shift in zip([scene["shapes"]["boundary"], *scene["shapes"]["edges"]], (0, -0.2, 0.2), strict=True):
        close(np.array(curve)[:, 1], peer.predict(np.array(curve)[:, :1]) + shift, 1e-4)
    ends = np.array([end for end in column(scene, "slackEnd") if end])
    close(abs(ends[:, 1] - peer.predict(ends[:, :1])), 0.2, 1e-4)
    assert scene["figures"]["outside"] == len(ends) == (abs(y - peer.predict(X)) > 0.2 + 1e-5).sum()


def test_one_class_has_the_boundary_of_another_solver():
    peer = OneClassSVM(gamma=0.5, nu=0.3, tol=1e-9).fit(xy := STANDARD.samples["overlapping"].xy)
    scene = ask(model="one_class", params={"nu": 0.3}, extra={"mend": True})
    assert scene["mended"]["kernel"] == "radial"
    close(peer.decision_function(np.concatenate(scene["shapes"]["boundary"])), 0, 0.01)
    assert scene["figures"]["outliers"] == (peer.decision_function(xy) < -1e-5).sum()


def test_the_widget_opens_on_the_fit_of_a_regressor_or_a_detector():
    (X, y), (points, _) = mg.datasets.toy("wave"), mg.datasets.toy("curved")
    regressor, detector = mg.SupportVectorRegressor(mg.kernels.Radial(), 3), mg.OneClassMachine(nu=0.2)
    widget = mg.Playground(X, y, regressor)
    assert widget.X.equals(X) and widget.y.equals(y)
    close(widget.classifier.predict(X), regressor.fit(X, y).predict(X))
    fitted = mg.Playground(points, model=detector).classifier
    close(fitted.decision_function(points), detector.fit(points).decision_function(points))


@pytest.mark.parametrize("model", ["logistic", "least_squares"])
def test_where_every_point_has_an_alpha_only_those_within_the_margin_are_ringed(model):
    scene = ask(model=model)
    assert column(scene, "support") == [score <= 1 for score in column(scene, "score")]
    assert scene["figures"]["othersCount"]


def test_a_loss_keeps_its_edge_at_1_when_all_points_lie_equally_far_beyond_it():
    scene = ask(model="logistic", points=[[-1, 0, -1], [1, 0, 1]], params={"cost": 100})
    assert min(column(scene, "score")) > 3 and scene["figures"]["edge"] == 1 and not any(column(scene, "support"))


def test_a_constraint_that_asks_more_of_one_class_keeps_its_support_vectors():
    def uneven(X, y):
        w, b = cp.Variable(2, name="w"), cp.Variable(name="b")
        return cp.Problem(cp.Minimize(cp.sum_squares(w)), [cp.multiply(y, b + X @ w) >= np.where(y > 0, 3, 1)])

    scene = ask(offer=make_offer(model=uneven), points=APART)
    assert column(scene, "support") == [True, False, False, True, True, False]


def test_the_robust_model_rings_the_points_on_its_wider_edge():
    scene = ask(model="robust")
    assert column(scene, "support") == [alpha > 1e-6 for alpha in column(scene, "alpha")]
    assert scene["figures"]["edge"] > 1 and not scene["figures"]["othersCount"]


def test_a_loss_takes_its_alpha_from_the_dual_unless_a_drag_is_spared_that():
    scene = ask(model="squared_hinge", points=MIXED, params={"cost": 3})
    close(column(scene, "alpha"), 2 * 3 * np.array(column(scene, "slack")), 1e-6)  # the slope of cost·ε²
    assert "∑iαiyi=0" in lines(scene["problems"]["derived"])
    scene = ask(model="squared_hinge", points=MIXED, extra={"spared": QUICK})
    assert not scene.keys() & {"problems", "dualValue", "hulls"} and column(scene, "alpha") == [None] * 4


@pytest.mark.parametrize("model", ["soft_margin", "quadratic_margin", "canonical_primal", "nu_svm", "robust"])
@pytest.mark.parametrize("spared", [[], QUICK], ids=["whole", "quick"])
def test_alpha_is_that_of_the_dual_on_the_page(model, spared):
    offer = make_offer(*blobs(2, n=16, p=2), model=model)
    shown = column(ask(offer=offer, extra={"spared": spared}), "alpha")
    close(shown, mg.solve(mg.dual(read_state(offer, offer.opening).formulation)).values["alpha"], 1e-5)


@pytest.mark.parametrize(
    ("changes", "value", "alpha"),
    [
        ({"setting": "budget", "params": {"budget": 0}}, "1/4", "1/4"),
        ({"model": "hard_margin"}, None, "1/2"),
        ({"model": "kernel_dual"}, "1/4", "1/4"),
        ({"model": "hinge"}, "1/4", "1/4"),
    ],
)
def test_a_small_example_has_fractions(changes, value, alpha):
    scene = ask(points=NOTES, **changes)
    assert scene["exact"] == {"value": value, "w": ["1/2", "1/2"], "b": "−2", "margin": "√2", "slack": "0"}
    assert [(each["alpha"], each["score"]) for each in column(scene, "exact")] == [
        (alpha, "1"),
        ("0", "3/2"),
        (alpha, "1"),
    ]


SPELLINGS = {
    "sorted by class": lambda f, y: [cp.multiply(np.sort(y), f[np.argsort(y)]) >= 1],
    "a constraint for each class": lambda f, y: [f[y < 0] <= -1, f[y > 0] >= 1],
    "a loop, backwards": lambda f, y: [y[i] * f[i] >= 1 for i in reversed(range(len(y)))],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_alpha_goes_to_its_own_point_however_the_constraints_are_listed(spelling):
    def mine(X, y):
        theta = cp.Variable(3)
        return cp.Problem(cp.Minimize(cp.sum_squares(theta[:2])), SPELLINGS[spelling](X @ theta[:2] - theta[2], y))

    # The edges are x₁ = 0 and x₁ = 2, so w = (1, 0). With 2w = Σαᵢyᵢxᵢ and Σαᵢyᵢ = 0, that settles α.
    scene = ask(offer=make_offer(model=mine), points=[[2, 1, 1], [4, 0, 1], [0, 0, -1], [2, -3, 1]])
    assert [each["alpha"] for each in column(scene, "exact")] == ["3/4", "0", "1", "1/4"]
    close(column(scene, "alpha"), [0.75, 0, 1, 0.25])
    assert (scene["exact"]["w"], scene["exact"]["b"]) == (["1", "0"], "−1")


def test_a_regression_through_every_point_has_no_error():
    scene = ask(points=[[0, 0, 1], [2, 2, 1]], model="quantile")
    assert scene["figures"]["error"] == 0 and column(scene, "score") == [0, 0]


def test_only_a_small_example_is_written_out():
    primal, dual = ask(points=NOTES, setting="budget", params={"budget": 0})["writtenOut"]
    assert primal[1]["text"] == "3w₁ + 3w₂ + b ≥ 1" and "α₁ + α₂ − α₃ = 0" in [line["text"] for line in dual]
    assert ask()["writtenOut"] == ask(points=NOTES, kernel="radial")["writtenOut"] == []


def test_fractions_of_other_models_and_none_where_the_answer_is_not_rational():
    # By symmetry b = 0, and ½w² + (1 − w)² is least at w = 2/3.
    scene = ask(points=[[-1, 0, -1], [1, 0, 1]], model="least_squares")
    assert scene["exact"] == {"value": "1/3", "w": ["2/3", "0"], "b": "0", "margin": "3/2", "slack": "2/3"}
    xor = ask(points=XOR, model="kernel_dual", kernel="polynomial")
    assert [each["alpha"] for each in column(xor, "exact")] == ["1/8"] * 4
    for changes in ({"model": "logistic"}, {"scale": True}, {"kernel": "radial"}):
        assert ask(points=NOTES, **changes)["exact"] == {"value": None}


def test_an_intercept_that_is_not_unique_is_given_with_its_range():
    # Both α are at the cost, so w = 0.4, and both points stay inside the margin for b from −1 to −0.6.
    scene = ask(points=[[0, 1, -1], [4, 1, 1]], params={"cost": 0.1})
    close(scene["intercepts"], [-1, -0.6])
    assert scene["exact"]["b"] == "−4/5"
    assert ask(points=[[0, 1, -1], [4, 1, 1]])["intercepts"] is None
    assert ask(points=[[0, 1, -1], [4, 1, 1]], params={"cost": 0.01}, model="squared_hinge")["intercepts"] is None


def test_a_regression_whose_tube_holds_every_point_can_slide():
    scene = ask(points=[[0, 0, 1], [1, 1, 1], [2, 0.5, 1]], model="svr", params={"epsilon": 2})
    close(scene["intercepts"], [-1, 2], 1e-6)
    assert "reason" not in scene


def test_the_robust_models_edges_are_those_of_its_constraint():
    # The constraints are 2w ≥ 1 + w/2 at both points, so w = 2/3, and the edges pass through them.
    scene = ask(points=[[-2, 0, -1], [2, 0, 1]], model="robust", params={"cost": 9, "radius": 0.5})
    close([curve[0][0] for (curve,) in scene["shapes"]["edges"]], [-2, 2], 1e-5)
    close(scene["figures"]["edge"], 4 / 3, 1e-6)


@pytest.mark.parametrize(
    ("changes", "mended"),
    [
        ({"points": MIXED, "model": "soft_margin", "params": {"budget": 20}}, {"params": {"budget": 3}}),
        ({"points": APART, "model": "l1_norm", "params": {"cost": 0.01}}, {"params": {"cost": 1}}),
        ({"points": APART[2:], "model": "nu_svm", "params": {"nu": 0.9}}, {"params": {"nu": 0.5}}),
        ({"model": "l1_norm", "kernel": "radial"}, {"kernel": "linear"}),
    ],
)
def test_a_model_that_has_just_been_chosen_gets_a_setting_with_an_answer(changes, mended):
    scene = ask(extra={"mend": True}, **changes)
    assert "reason" in ask(**changes) and "reason" not in scene
    assert scene["mended"] == STANDARD.opening | changes | mended
    assert "mended" not in ask(extra={"mend": True}) and "mended" not in ask(points=XOR, extra={"mend": True})


def test_on_many_points_a_problem_in_k_is_certified_but_its_derived_problem_is_only_shown():
    scene = ask(offer=make_offer(*blobs(0, n=121, p=2)), model="kernel_dual", kernel="radial")
    assert scene["figures"]["certified"] and scene["problems"]["derived"] and "dualValue" not in scene


def test_an_integer_model_is_drawn_with_the_reason_that_it_has_no_dual():
    def whole(X, y):
        w, b = cp.Variable(2, name="w", integer=True), cp.Variable(name="b")
        return cp.Problem(cp.Minimize(cp.sum(w)), [cp.multiply(y, b + X @ w) >= 1, w >= 0])

    scene = ask(offer=make_offer(model=whole), points=APART)
    assert scene["figures"]["margin"] == 1 and not scene["figures"]["certified"]
    assert "integer" in scene["problems"]["whyNoDual"]


@pytest.mark.parametrize("scale", [False, True])
def test_slack_segments_end_on_their_own_edge(scale):
    X, y = blobs(1, p=2)
    X = X * [1, 3] + [2, 0]
    scene = ask(offer=make_offer(X, y, scale=scale))
    centre, spread = (X.mean(axis=0), X.std(axis=0, ddof=1)) if scale else (0, 1)
    peer = SVC(kernel="linear", tol=1e-10).fit((X - centre) / spread, y)
    short = np.flatnonzero(y * peer.decision_function((X - centre) / spread) < 1 - 1e-4)
    assert len(short) > 5 and [i for i, end in enumerate(column(scene, "slackEnd")) if end] == short.tolist()
    ends = np.array([scene["facts"][i]["slackEnd"] for i in short])
    close(peer.decision_function((ends - centre) / spread), y[short], 1e-4)
    close((ends - X[short]) / spread @ [peer.coef_[0, 1], -peer.coef_[0, 0]], 0, 1e-4)


def test_a_curved_boundary_lies_where_another_solver_puts_it():
    peer = SVC(gamma=0.5, tol=1e-9).fit(*(part.to_numpy() for part in mg.datasets.toy("curved")))
    scene = ask(offer=make_offer("curved"), model="kernel_dual", kernel="radial")
    close(peer.decision_function(np.concatenate(scene["shapes"]["boundary"])), 0, 0.01)
    slack = [
        (fact["slackEnd"], row[2]) for fact, row in zip(scene["facts"], STANDARD.samples["curved"].rows, strict=True)
    ]
    ends, signs = zip(*[each for each in slack if each[0]], strict=True)
    close(peer.decision_function(ends), signs, 0.01)


@pytest.mark.parametrize(
    ("model", "has"),
    [("soft_margin", True), ("nu_svm", True), ("hinge", True), ("l1_norm", False), ("squared_hinge", False)],
)
def test_reduced_hulls_are_drawn_only_where_the_dual_finds_their_closest_points(model, has):
    scene = ask(model=model)
    assert ("reduced" in scene["hulls"]) == ("closest" in scene["hulls"]) == has
    if has:
        along = np.subtract(*scene["shapes"]["boundary"][0][:: len(scene["shapes"]["boundary"][0]) - 1])
        close(np.subtract(*scene["hulls"]["closest"]) @ along, 0, 1e-4)


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({"points": []}, "one_class"),
        ({"points": APART[:3]}, "one_class"),
        ({"points": XOR, "model": "hard_margin"}, "overlap"),
        ({"points": XOR, "model": "hard_margin", "scale": True}, "overlap"),
        ({"points": XOR, "model": "quadratic_margin", "params": {"budget": 0}}, "overlap_in_features"),
        ({"points": XOR, "model": "soft_margin"}, "no_budget"),
        ({"points": XOR}, "flat"),
        ({"points": MIXED, "model": "soft_margin", "params": {"budget": 2}}, "budget_low"),
        ({"points": MIXED, "model": "soft_margin", "params": {"budget": 4}}, "budget_high"),
        ({"model": "l1_norm", "kernel": "radial"}, "kernel"),
        ({"params": {"cost": -1}}, "parameter"),
        ({"kernel": "radial", "gamma": -1}, "parameter"),
        ({"kernel": "polynomial", "degree": 1e6}, "parameter"),
        ({"model": "elastic_net", "params": {"mix": 2}}, "parameter"),
        ({"points": APART[2:], "model": "nu_svm", "params": {"nu": 0.9}}, "nu_high"),
    ],
)
def test_a_setting_with_no_answer_says_why(changes, kind):
    scene = ask(**changes)
    assert scene["reason"]["kind"] == kind
    if kind in ("overlap", "no_budget", "flat"):
        close(scene["hulls"]["witness"], [0, 0])
    if kind in ("budget_low", "budget_high"):
        close(scene["range"], [8 / 3, 4])
        assert "reason" not in ask(**changes | {"params": {"budget": scene["reason"]["suggestion"]}})


def test_the_path_has_the_known_breakpoints_and_its_scenes_call_no_solver(monkeypatch):
    state = {"answerer": Answerer(STANDARD), "points": [[0, 0, -1], [1, 0, -1], [3, 0, 1], [7, 0, 1]]}
    close(ask("path", extra={"name": "cost"}, **state)["breakpoints"], [2 / 63, 1 / 7, 1 / 2])
    moved = state | {"points": APART}
    close(ask(params={"cost": 1}, **moved)["figures"]["margin"], 1)
    monkeypatch.setattr(backend, "run", None)
    close(ask(params={"cost": 0.1}, extra={"spared": QUICK}, **state)["figures"]["margin"], 7 / 2)


def test_a_model_with_no_exact_path_is_swept_and_one_with_no_answer_is_refused():
    assert ask("path", extra={"name": "cost"}, model="logistic") == {}
    for name in ("budget", "cost"):
        assert "error" in ask("path", extra={"name": name}, points=XOR, setting=name)


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "mine.py:mine"},
        {"model": ["hinge"]},
        {"sample": "data/iris.csv"},
        {"kernel": "own"},
        {"source": "another", "classes": ["a", "a"]},
        {"params": {"cost": "1 + 1"}},
        {"params": {"cost": 10**400}},
        {"points": [[0, float("nan"), 1]]},
        {"points": [[0, 0, 2]]},
        {"points": [[0, 0, 1]] * 501},
        {"scale": "yes"},
        {"extra": {"window": [0, 0, 0, 0]}},
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_a_state_that_the_page_would_not_send_is_refused(changes, capsys):
    assert list(ask(**changes)) == ["error"] and not capsys.readouterr().err


def own(X, y, price=2.0, count=3, intercept=True, note="<b>"):
    w, b = cp.Variable(2, name="w"), cp.Variable(name="b")
    extra = cp.Variable(name=r"<img src=x>\href{a}{b}&amp;")
    loss = cp.sum(cp.pos(1 - cp.multiply(y, b + X @ w)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + price * loss + extra**2), [] if intercept else [b == 0])


def test_ones_own_model_gets_sliders_and_its_names_stay_text():
    offer = make_offer(model=own)
    sliders = offer.describe()["models"]["own"]["sliders"]
    assert {each["name"]: each["scale"] for each in sliders} == {
        "price": "log",
        "count": "whole",
        "intercept": "switch",
    }
    scene = ask(offer=offer, points=APART, params={"price": 100, "intercept": False})
    close(scene["shapes"]["boundary"][0][0][0], 0, 1e-5)
    assert "<img\xa0src=x>\\href{a}{b}&amp;" in lines(scene["problems"]["written"])[0]
    assert "href" not in json.dumps(pieces_of(r"\href{a}{b}"))


@pytest.mark.parametrize(("points", "kind"), [(XOR, "infeasible"), (APART, "unbounded")])
def test_ones_own_model_with_no_answer_gets_a_reason_that_the_page_has_words_for(points, kind):
    def steepest(X, y):
        w, b = cp.Variable(2, name="w"), cp.Variable(name="b")
        return cp.Problem(cp.Maximize(w[0]), [cp.multiply(y, b + X @ w) >= 1])

    assert ask(offer=make_offer(model=steepest), points=points)["reason"]["kind"] == kind


def test_a_formula_is_cut_only_outside_brackets():
    pieces = pieces_of(r"-a + \Vert b - c\Vert ^{2} \le (d + e)^{2} - 1")
    assert list(map(text_of, pieces)) == ["−a", "+‖b−c‖2", "≤(d+e)2", "−1"]


def test_a_vector_of_ones_is_not_shown_as_the_number():
    assert list(map(text_of, pieces_of(r"b\mathbf{1} - 1"))) == ["b𝟏", "−1"]


def test_the_widget_reads_back_the_state_of_the_page():
    X = pd.DataFrame({"a": [0.0, 2], "name": ["u", "v"], "b": [0.0, 0]})
    widget = mg.Playground(X, ["no", "yes"], "hard_margin", columns=["a", "b"])
    close(widget.classifier.margin_, 1)
    state = widget.get_state()["_board"]["state"] | {"points": [[0, 0, 1], [6, 0, -1], [9, 1, -1]]}
    widget.set_state({"_board": {"state": state, "revision": 1}})
    assert widget.X.to_dict("list") == {"a": [0, 6, 9], "b": [0, 0, 1]} and widget.y.tolist() == ["yes", "no", "no"]
    close(widget.classifier.margin_, 3)
    assert X["a"].tolist() == [0, 2]
    with pytest.raises(mg.NotSeparableError):
        _ = mg.Playground("xor", model="hard_margin").classifier


@pytest.mark.parametrize(
    "classifier",
    [
        mg.SupportVectorClassifier(budget=12, scale=True),
        mg.QuadraticClassifier(cost=3, cross_terms=True, class_weight={1: 3}),
        mg.SupportVectorMachine(mg.kernels.Radial(), budget=9),
        mg.SupportVectorMachine(mg.kernels.Polynomial(3, coef0=0) + mg.kernels.Radial(2)),
        mg.ConvexClassifier(mg.models.elastic_net, {"mix": 0.9}),
    ],
    ids=range(5),
)
def test_the_widget_opens_on_the_fit_of_a_classifier(classifier):
    X, y = mg.datasets.toy("overlapping")
    close(mg.Playground(X, y, classifier).classifier.decision_function(X), classifier.fit(X, y).decision_function(X))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"X": np.eye(3), "y": [1, 1, 2]}, "columns="),
        ({"X": np.eye(3)[:, :2], "y": [1, 2, 3]}, "classes="),
        ({"X": pd.DataFrame({"a": [1, 2], "b": ["u", "v"]}), "y": [1, 2]}, "'b' holds levels"),
        ({"X": [[0, 1], [np.nan, 1]], "y": [1, 2]}, "missing|NaN"),
        ({"X": np.zeros((502, 2)), "y": [1, 2] * 251}, "at most 500"),
        ({"X": "moons"}, "no sample 'moons'"),
        ({"y": [1, 2]}, "give X too"),
        ({"model": "svm"}, "no model 'svm'"),
        ({"model": mg.models.hinge, "params": {"C": 1}}, "no parameter 'C'"),
        ({"params": {"budget": 1, "cost": 1}}, "not both"),
        ({"model": mg.SupportVectorMachine("precomputed")}, "precomputed"),
        ({"model": mg.SupportVectorClassifier(), "scale": True}, "brings its own"),
        ({"model": "crammer_singer"}, "no joint machines"),
        ({"X": np.eye(3), "y": [1, 2, 3], "model": "svr"}, "on one other column"),
        ({"language": "fr"}, '"en" or "zh"'),
    ],
)
def test_the_widget_explains_bad_arguments(arguments, words):
    with pytest.raises(ValueError, match=words):
        mg.Playground(**arguments)
