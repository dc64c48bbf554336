"""Pictures of fits and studies.

Each function takes `ax=None`, returns what it drew on, never calls `show`, and changes no global setting.
"""

from margins.plots.boundaries import boundary
from margins.plots.charts import gram, roc, tuning
from margins.plots.comparing import comparison
from margins.plots.convex_hulls import hulls
from margins.plots.lifting import lift
from margins.plots.loss_curves import losses
from margins.plots.paths import animate, path
from margins.plots.prices import sensitivity
from margins.plots.problems import dual_function, problem
from margins.plots.tubes import tube

__all__ = [
    "animate",
    "boundary",
    "comparison",
    "dual_function",
    "gram",
    "hulls",
    "lift",
    "losses",
    "path",
    "problem",
    "roc",
    "sensitivity",
    "tube",
    "tuning",
]
