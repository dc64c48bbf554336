"""Pictures of fits and studies.

Each function takes `ax=None`, returns what it drew on, never calls `show`, and changes no global setting.
"""

from margins.plots.boundaries import boundary
from margins.plots.charts import gram, path, roc, tuning
from margins.plots.comparing import comparison
from margins.plots.convex_hulls import hulls

__all__ = ["boundary", "comparison", "gram", "hulls", "path", "roc", "tuning"]
