// The picture: one SVG, as large as its place on the page, and drawn again whenever anything changes.
import { NAME_LINE, drawAxes, namesOf } from "./axes.js";
import { fill, set, svg } from "./dom.js";
import { gridOf } from "./editing.js";
import { drawBeyond, drawFit, drawHulls, drawPoints, drawProof, drawSlack } from "./layers.js";
import { drawLegend, legendHeight } from "./legend.js";
import { View } from "./view.js";

const CROWD = 100; // points, past which the lines are thinner
const RIM = 0.7; // em; the radius of the largest point

export class Picture {
  #clip = svg("rect");
  #border = svg("rect", { class: "border" });
  #axes = svg("g");
  #legend = svg("g", { class: "legend" });
  #plot = svg("g", { "clip-path": "url(#plot)" });
  #box;
  #names;
  #boxedFor;
  #axesFor;
  element = svg(
    "svg",
    { class: "picture", tabindex: 0, role: "application" },
    svg("clipPath", { id: "plot" }, this.#clip),
    this.#axes,
    this.#plot,
    this.#border,
    this.#legend,
  );
  /** Null until the picture has a size, as in a notebook's tab that is not in front. */
  view = null;
  em = 16;
  font = "sans-serif";

  /** Fits the view to the size. Returns whether it now shows another part of the plane. */
  layOut(app) {
    const { state, size } = app;
    if (!size.width || !size.height) return false;
    const { frame, columns, classes, language, alpha, slack, hulls } = state;
    const boxKey = JSON.stringify([size, columns, classes, app.model.task, language, alpha, slack, hulls]);
    if (boxKey !== this.#boxedFor) this.#placePlot(app);
    this.#boxedFor = boxKey;

    const before = String(this.view?.window);
    this.view = new View(frame, this.#box, RIM * this.em);
    const axesKey = [boxKey, this.view.window, gridOf(state)].join();
    if (axesKey !== this.#axesFor) fill(this.#axes, drawAxes(this.view, this.#names, gridOf(state), this));
    this.#axesFor = axesKey;
    return before !== String(this.view.window);
  }

  /** The plot takes what the names and the legend leave. */
  #placePlot(app) {
    const [{ size }, style] = [app, getComputedStyle(this.element)];
    [this.em, this.font] = [parseFloat(style.fontSize), style.fontFamily];
    const { em } = this;
    const below = legendHeight(app, this) + 0.5 * em;
    this.#names = namesOf(app.state.columns, [size.width - 6 * em, size.height - below - 4 * em], this);
    const [under, beside] = this.#names.map((lines) => (lines.length - 1) * NAME_LINE * em);
    const [width, height] = [size.width - 4.7 * em - beside, size.height - below - 3.6 * em - under];
    this.#box = { x: 3.8 * em + beside, y: 0.9 * em, width: Math.max(width, em), height: Math.max(height, em) };

    set(this.element, { viewBox: `0 0 ${size.width} ${size.height}`, "aria-label": app.t("pictureHelp") });
    for (const rectangle of [this.#clip, this.#border]) set(rectangle, { ...this.#box, rx: 0.3 * em });
    set(this.#legend, { transform: `translate(0,${size.height - below})` });
  }

  draw(app) {
    const { state, scene, facts, selected } = app;
    const { view, em } = this;
    if (!view) return;
    const points = app.hasClasses ? state.points : state.points.map((point) => point.with(2, app.signOf(point)));
    // When the hulls are the reason that there is no answer, they are shown unasked.
    const hulls = app.hasClasses && (state.hulls || scene.hulls?.witness) && scene.hulls;
    this.#plot.classList.toggle("no-classes", !app.hasClasses);
    this.#plot.classList.toggle("crowded", state.points.length > CROWD);
    fill(
      this.#plot,
      drawFit(view, scene.shapes),
      hulls && drawHulls(view, hulls),
      state.slack && drawSlack(view, points, facts),
      drawPoints(view, points, facts, { sized: state.alpha, selected, em }),
      drawBeyond(view, points, em),
      hulls && drawProof(view, hulls, em),
    );
    fill(this.#legend, drawLegend(app, this));
  }
}
