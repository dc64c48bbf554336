import matplotlib
import matplotlib.pyplot as plt
import pytest
from threadpoolctl import threadpool_limits

import margins as mg
from margins.convex import progress

matplotlib.use("Agg")
threadpool_limits(1)  # the matrices are small, and the test processes would compete for cores
progress.DELAY = 1e9  # or a busy machine would put progress bars into the standard error that tests compare


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def heart():
    return mg.datasets.heart()
