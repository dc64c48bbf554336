"""The playground, driven by synthetic mouse events."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent
from support import close, drawn

import margins as mg
from margins.cli import main
from margins.plots.playground import Playground


@pytest.fixture
def playground():
    return Playground(plt.figure(figsize=(11, 7)), "xor")


def send(ax, name, point, button=1):
    ax.figure.canvas.callbacks.process(name, MouseEvent(name, ax.figure.canvas, *ax.transData.transform(point), button))


def click(ax, point, button=1):
    send(ax, "button_press_event", point, button)
    send(ax, "button_release_event", point, button)


def figures(playground):
    return {line[:18].strip(): float(line[18:]) for line in playground.report.get_text().splitlines()}


def test_add_drag_and_delete(playground):
    ax = playground.ax
    click(playground.clear.ax, (0.5, 0.5))
    assert "both classes" in playground.report.get_text()
    playground.formulation.set_active(0)
    click(ax, (-1, 0))
    playground.new_class.set_active(1)
    click(ax, (1, 0))
    close(figures(playground)["margin M"], 1, 0.02)

    send(ax, "button_press_event", (1, 0))
    send(ax, "motion_notify_event", (3, 0))
    send(ax, "button_release_event", (3, 0))
    send(ax, "motion_notify_event", (0, 3))
    close(figures(playground)["margin M"], 2, 0.02)
    close(drawn(ax, "boundary")[0].get_xdata(), 1, 0.02)

    click(ax, (3, 0), button=3)
    assert playground.y.tolist() == [-1] and playground.model is None


def test_controls_choose_the_model(playground):
    assert "w = 0" in playground.report.get_text()
    playground.kernel.set_active(1)
    close(figures(playground)["margin M"], 2**0.5, 1e-6)
    click(playground.budget.ax, (2, 0.5))
    shown = figures(playground)
    close([shown["total slack Σε"], shown["margin M"]], [2, 2 * 2**0.5], 0.05)
    close([shown["primal value"], shown["dual value"]], 0.5 / shown["margin M"] ** 2, 1e-6)
    click(playground.cost.ax, (-2, 0.5))
    close(playground.model.cost_, 0.01, 1e-3)
    click(playground.gamma.ax, (0, 0.5))
    assert isinstance(playground.model.kernel, mg.kernels.Radial)


def test_an_impossible_setting_is_explained_in_the_window(playground):
    playground.formulation.set_active(0)
    assert "No hyperplane separates" in playground.report.get_text()
    close(drawn(playground.ax, "witness")[0].get_xydata(), np.zeros((1, 2)))


def test_no_display(capsys):
    assert main(["playground"]) == 2
    assert "no display" in capsys.readouterr().err
