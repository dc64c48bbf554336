import matplotlib
import matplotlib.pyplot as plt
import pytest
from threadpoolctl import threadpool_limits

import margins as mg

matplotlib.use("Agg")
threadpool_limits(1)  # the matrices are small, and the test processes would compete for cores


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def heart():
    return mg.datasets.heart()
