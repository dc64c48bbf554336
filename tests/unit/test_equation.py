"""f in a table's own columns and units."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from support import ROOT, close

import margins as mg
from margins.cli import main
from margins.equation import equation_of
from margins.inputs.sample import Encoding
from margins.kernels.quadratic import Expansion

TABLE = pd.DataFrame({"age": [10.0, 20, 30], "soil": ["clay", "sand", "clay"], "leaf size": [1.0, 5, 3]})


def scaled(table):
    encoding = Encoding.of(table)
    return encoding.scaled_on(encoding(table), np.ones(len(table)))


def as_printed(text, table):
    """The printed formula, evaluated by Python."""
    columns = pd.get_dummies(table, dtype=float)
    code = re.sub(r"\[(.+?)\]", r"columns['\1']", " ".join(text.split()).removeprefix("f = "))
    return eval(code.replace("−", "-").replace("·", "*").replace("²", "**2"), {"columns": columns, **columns})


def test_a_linear_equation():
    # 1 + 2(age − 20)/10 + 3·clay − (size − 3)/2
    equation = pickle.loads(pickle.dumps(equation_of(1, [2, 3, 0, -1], scaled(TABLE), None)))
    assert str(equation) == "f = −1.5 + 0.2·age + 3·soil_clay − 0.5·[leaf size]"
    assert equation.coefficients.to_dict() == {"age": 0.2, "soil_clay": 3, "soil_sand": 0, "leaf size": -0.5}
    for table in (TABLE, TABLE.iloc[:, ::-1].assign(label="oak"), TABLE.to_numpy(), TABLE.to_numpy().tolist()):
        close(equation(table), [3, 0, 6])
    close([equation([30, "clay", 3]), equation(TABLE.iloc[2, ::-1])], [[6], [6]])


def test_a_quadratic_in_one_column():
    # z + z², where z = (age − 20)/10
    equation = equation_of(0, [1, 1], scaled(TABLE[["age"]]), Expansion(False))
    assert str(equation) == "f = 2 − 0.3·age + 0.01·age²"
    close([equation([0, 40]), equation(pd.Series([0, 40]))], [[2, 6], [2, 6]])


@pytest.mark.parametrize("offset", [0, 2000, 1e5])
@pytest.mark.parametrize("expansion", [None, Expansion(False), Expansion(True)])
def test_the_printed_formula_is_f_even_far_from_the_origin(expansion, offset):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(offset, [1, 3], (9, 2)), columns=["year", "2 a"]).assign(soil=list("uvw") * 3)
    numbers = table.iloc[:, :2]
    z = np.c_[(numbers - numbers.mean()) / numbers.std(), pd.get_dummies(table["soil"])].astype(float)
    terms = z if expansion is None else expansion(z)
    w = rng.normal(size=terms.shape[1])
    equation = equation_of(0.5, w, scaled(table), expansion)
    close(equation(table), 0.5 + terms @ w, 1e-8)
    close(as_printed(str(equation), table), 0.5 + terms @ w, 2e-3)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (TABLE.drop(columns="age"), "no column 'age'"),
        (TABLE.to_numpy()[:, :2], "2 columns, but the equation has 3"),
        (TABLE.assign(soil="peat"), "'peat'"),
        (TABLE.assign(age=np.nan), "missing"),
    ],
)
def test_a_table_that_does_not_suit(table, words):
    with pytest.raises(ValueError, match=words):
        equation_of(1, [2, 3, 0, -1], scaled(TABLE), None)(table)


def test_w_needs_an_entry_for_each_term():
    with pytest.raises(ValueError, match="4 entries, but there are 8 terms"):
        equation_of(1, [2, 3, 0, -1], scaled(TABLE), Expansion(False))


def printed_equations(capsys, *arguments):
    assert main(["compare", *map(str, arguments)]) == 0
    return re.findall(r"class is (\S+) where f > 0:\n((?:  .*\n)+)", capsys.readouterr().out)


def test_the_command_shows_each_machine_in_the_files_units(capsys):
    X, y = mg.datasets.iris().train
    X = X.rename(columns=lambda name: name.replace(".", "_"))
    z = (X - X.mean()) / X.std()
    shown = printed_equations(capsys, ROOT / "data/iris.csv", "--target", "Species", "--ignore", "fold")
    assert [label for label, _ in shown] == ["versicolor", "virginica", "virginica"]
    for (_, text), absent in zip(shown, ["virginica", "versicolor", "setosa"], strict=True):
        peer = SVC(kernel="linear", tol=1e-9).fit(z[y != absent], y[y != absent])
        close(as_printed(re.sub(r"(?<=[a-z])\.", "_", text), X), peer.decision_function(z), 1e-3)


def test_the_command_shows_a_quadratic_but_no_kernel(capsys):
    arguments = ROOT / "tests/inputs/clean.csv", "--target", "kind", "--kernel"
    assert "·width²" in printed_equations(capsys, *arguments, "quadratic")[0][1]
    assert printed_equations(capsys, *arguments, "radial") == []


def test_the_wave_is_a_noisy_sine():
    wave = mg.datasets.toy("wave")
    X, y = wave
    assert list(X) == ["x"] and 0.1 < np.std(y - np.sin(X["x"])) < 0.2
    assert "60 training rows, 1 column, y from" in repr(wave)
