"""How long the playground takes to redraw while one of 60 points is dragged, in Chromium.

    python benchmarks/playground.py

Each time runs from the mouse's move to the frame that shows the new fit. The peer is the usual demonstration, in the
same run: scikit-learn's SVC, drawn again by matplotlib, without a window. It needs the `browser` extra.
"""

import sys
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from margins.playground.offer import make_offer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "browser"))
from driving import Playground, chromium, serving  # noqa: E402

TARGET = 60  # milliseconds, at the median
MOVES = 60
CASES = {
    "canonical primal, by cost": "",
    "soft margin, with hulls": "model=soft_margin&set.budget=30&hulls=true",
    "quadratic margin": "model=quadratic_margin&set.budget=30",
    "kernel dual, radial": "model=kernel_dual&kernel=radial",
    "hard margin, no answer": "model=hard_margin",
    "ν-SVM": "model=nu_svm",
    "L1 norm": "model=l1_norm",
    "logistic": "model=logistic",
    "hinge, radial": "model=hinge&kernel=radial",
}
STOPWATCH = """() => {
    window.redrawn = new Promise((resolve) => addEventListener("pointermove", (move) => {
        const stop = () => resolve(performance.now() - move.timeStamp);
        addEventListener("refitted", () => requestAnimationFrame(stop), { once: true });
    }, { once: true }));
}"""


def circle(radius: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, MOVES, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def drag(playground: Playground) -> list[float]:
    """Takes a point round the middle of the picture, through both classes."""
    page, plot, times = playground.page, playground.root.locator(".border").bounding_box(), []
    page.mouse.move(*playground.place_of(0))
    page.mouse.down()
    for x, y in circle(plot["height"] / 5) + [plot["x"] + plot["width"] / 2, plot["y"] + plot["height"] / 2]:
        page.evaluate(STOPWATCH)
        page.mouse.move(x, y)
        times.append(page.evaluate("redrawn"))
    page.mouse.up()
    return times


def peer(X: np.ndarray, y: np.ndarray) -> list[float]:
    canvas, X, times = FigureCanvasAgg(Figure((7, 7))), X.copy(), []
    ax = canvas.figure.add_subplot()
    for X[0] in circle(1.5):
        start = perf_counter()
        ax.clear()
        fit = SVC(kernel="linear").fit(X, y)
        DecisionBoundaryDisplay.from_estimator(fit, X, ax=ax, plot_method="contour", levels=[-1, 0, 1])
        ax.scatter(*X.T, c=y)
        canvas.draw()
        times.append(1000 * (perf_counter() - start))
    return times


def main() -> None:
    y = np.repeat([-1, 1], 30)
    X = np.random.default_rng(0).normal(size=(60, 2)) + 0.8 * y[:, None]
    usual = median(peer(X, y))
    print(f"SVC and matplotlib: {usual:.0f} ms\n\n{'milliseconds':<28}{'median':>8}{'90%':>8}{'ratio':>8}   target")
    with chromium() as browser, serving(make_offer(X, y)) as server:
        for name, address in CASES.items():
            page = browser.new_page(viewport={"width": 1440, "height": 810})
            page.goto(f"{server.url}#{address}")
            times = drag(Playground(page).settled())
            page.close()
            middle, verdict = median(times), "met" if median(times) <= TARGET else "MISSED"
            figures = f"{middle:8.0f}{quantiles(times, n=10)[-1]:8.0f}{middle / usual:8.2f}"
            print(f"{name:<28}{figures}   ≤ {TARGET} {verdict}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
