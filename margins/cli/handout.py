"""`margins compare --handout`."""

from margins import handouts
from margins.estimators.estimator import ConvexEstimator


def handout(fitted: ConvexEstimator) -> str:
    return str(handouts.handout(fitted))
