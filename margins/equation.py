"""A linear or quadratic f in a table's own columns and units."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from margins.convex.arrays import Array, listed
from margins.inputs.arrays import as_pandas
from margins.inputs.sample import Encoding, as_table
from margins.kernels.quadratic import Expansion, unscaled

_PLAIN_NAME = re.compile(r"[^\W\d²][^\W²]*(\.\w+)*")


@dataclass(frozen=True, eq=False, repr=False)
class Equation:
    """A fitted decision function in your own columns and units, as an estimator's `equation_` gives it.

    It is f = constant + Σ coefficient × term, with any scaling undone. A term is a column, the 0/1 indicator of a
    level, or a product of two of those. Print it to read it, or call it on a table.

    Attributes
    ----------
    constant : float
        The constant term.
    coefficients : pandas.Series
        The coefficient of each term, by name.

    Examples
    --------
    >>> import margins as mg
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [40, 60]})
    >>> print(mg.MaximalMarginClassifier(scale=True).fit(X, ["no", "yes"]).equation_)
    f = −5 + 0.1·age
    """

    constant: float
    coefficients: pd.Series
    _b: float
    _w: Array
    _encoding: Encoding
    _expansion: Expansion | None

    def __call__(self, X: Any) -> Array:
        """Evaluate the decision function.

        Parameters
        ----------
        X : table or array
            A table's columns are found by name, and any others are passed over. An array's are taken in order.

        Returns
        -------
        ndarray of shape (n_samples,)
            f at each row.

        Examples
        --------
        >>> import margins as mg
        >>> equation = mg.MaximalMarginClassifier().fit([[40], [60]], ["no", "yes"]).equation_
        >>> equation([[70]]).round(6).tolist()
        [2.0]
        """
        # The scaled form is the same function, and loses no digits on columns that lie far from 0.
        return self._b + self._terms(self._encoding(_columns(X, self._encoding.columns))) @ self._w

    def __repr__(self) -> str:
        return " ".join(self.parts())

    def parts(self) -> list[str]:
        """The printed equation, piece by piece: the constant, and then each term that is not 0, with its sign."""
        names = [name if _PLAIN_NAME.fullmatch(name) else f"[{name}]" for name in self._encoding.names]
        names = names if self._expansion is None else self._expansion.names(names)
        digits = self._digits()
        terms = zip(names, self.coefficients, strict=True)
        return [
            f"f = {'−' * (self.constant < 0)}{abs(self.constant):.{digits}g}",
            *(f"{'−' if value < 0 else '+'} {abs(value):.{digits}g}·{name}" for name, value in terms if value),
        ]

    def _terms(self, rows: Array) -> Array:
        return rows if self._expansion is None else self._expansion(rows)

    def _digits(self) -> int:
        """Six, and more where large terms cancel, as they do for a column of years."""
        centre = np.broadcast_to(self._encoding.centre, (1, len(self._encoding.names)))
        size = abs(self.constant) + np.abs(self._terms(centre)[0] * self.coefficients.to_numpy()).sum()
        variation = np.abs(self._w).sum()
        return int(min(17, 5 + np.ceil(np.log10(size / variation)))) if size > 10 * variation > 0 else 6


def equation_of(b: float, w: ArrayLike, encoding: Encoding, expansion: Expansion | None = None) -> Equation:
    """b + w·z, where z is a row that has been encoded, scaled and then expanded."""
    w = np.array(w, dtype=float).ravel()
    names = encoding.names if expansion is None else expansion.names(encoding.names)
    if len(w) != len(names):
        raise ValueError(f"w has {len(w):,} entries, but there are {len(names):,} terms: {listed(names)}.")
    ones = np.ones(len(encoding.names))
    constant, coefficients = unscaled(b, w, ones * encoding.centre, ones * encoding.spread)
    return Equation(constant, pd.Series(coefficients, names), float(b), w, encoding, expansion)


def _columns(X: Any, wanted: list[Any]) -> pd.DataFrame:
    X = as_pandas(X)
    if isinstance(X, pd.Series) and len(wanted) > 1:  # one row of a table
        X = X.to_frame().T
    elif not isinstance(X, pd.DataFrame) and np.ndim(X) < 2:
        X = np.array(X, dtype=object).reshape((-1, 1) if len(wanted) == 1 else (1, -1))
    table = as_table(X)
    if table is not X:
        if table.shape[1] != len(wanted):
            raise ValueError(f"X has {table.shape[1]} columns, but the equation has {len(wanted)}: {listed(wanted)}.")
        return table
    if absent := [name for name in wanted if name not in table]:
        raise ValueError(f"X has no column {listed(absent)}. To take its columns in order, pass X.to_numpy().")
    return table[wanted]
