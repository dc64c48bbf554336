"""Fits that are optimal and yet of no use, because a parameter does not suit the units of the data.

Each cause is first looked for in numbers that the fit has already, so an ordinary fit computes nothing more.
"""

import warnings

import numpy as np

from margins.errors import NoMarginWarning
from margins.estimators.fit import Fit, Machine
from margins.kernels.standard import Gaussian, Radial

_FEWEST_ROWS = 8  # fewer are a worked example, which is not meant to predict
_SAMPLED_ROWS = 50
_TRACE = 0.01  # kernel values that add up to less than this, beside K(x, x) = 1, hardly move f
_NEARLY_ALL = 0.9  # a few rows may be repeated, or close together by chance


def warn_if_useless(fit: Fit) -> None:
    """Warn, with the cause, if the fit predicts much the same at every new point."""
    machine, level = fit.any_machine, 3 if fit.spec.task.takes_y else 4  # a detector's fit is one call further out
    solution, y = machine.solution, fit.sample.labels
    if solution.is_flat and solution.tube > 0 and not solution.slack.any() and np.ptp(y):
        message = (
            f"The tube holds every point, so w = 0 and the prediction is the same everywhere: its half-width is "
            f"{solution.tube:.3g}, and y spans only {np.ptp(y):.3g}. Choose a smaller epsilon, or rescale y."
        )
        warnings.warn(message, NoMarginWarning, stacklevel=level)
    elif all(map(_has_identity_gram, fit.machines.values())):
        message = (
            f"The Gram matrix of {machine.spec.kernel} is all but the identity: the rows are so far apart that each is "
            "like no other. So the fit has learnt them by heart, and predicts the same at nearly every new point. "
            'Scale the columns, or choose a smaller gamma, as Radial("scale") does.'
        )
        warnings.warn(message, UserWarning, stacklevel=level)


def _has_identity_gram(machine: Machine) -> bool:
    """Whether a radial kernel sees no likeness between the rows. Then f − b = Ka is a itself, which is tried first."""
    solution, kernel, rows = machine.solution, machine.spec.kernel, machine.sample.rows
    a, n = solution.coefficients, rows.shape[0]
    if not isinstance(kernel, Radial | Gaussian) or a is None or n < _FEWEST_ROWS:
        return False
    if np.median(np.abs(solution.decision_values - solution.b - a)) > _TRACE * np.abs(a).max():
        return False
    likeness = kernel(rows[:: 1 + n // _SAMPLED_ROWS], rows).sum(axis=1) - 1
    return bool(np.mean(likeness < _TRACE) >= _NEARLY_ALL)
