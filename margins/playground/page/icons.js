// Line drawings on a 24 × 24 grid, and the buttons that carry them.
import { html, svg } from "./dom.js";

const PATHS = {
  undo: "M9 14 4 9l5-5M4 9h10a6 6 0 0 1 0 12h-3",
  redo: "m15 14 5-5-5-5M20 9H10a6 6 0 0 0 0 12h3",
  save: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  controls: "M4 7h9m4 0h3M4 17h3m4 0h9M15 4v6M9 14v6",
  play: "M7 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  relabel: "M4 8h15m-4-4 4 4-4 4M20 16H5m4-4-4 4 4 4",
  add: "M12 5v14M5 12h14",
  zoomIn: "M10 2a8 8 0 1 0 .01 0M16 16l6 6M6.5 10h7M10 6.5v7",
  zoomOut: "M10 2a8 8 0 1 0 .01 0M16 16l6 6M6.5 10h7",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  more: "m9 5 7 7-7 7",
  remove: "M6 6l12 12M18 6 6 18",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));

export const button = (attributes, ...children) => html("button", { type: "button", ...attributes }, ...children);

export const iconButton = (name, label, onclick) =>
  button({ onclick, title: label, "aria-label": label, "data-name": name }, icon(name));

/** A heading that shows or hides `content`, as the state's field `key` says. */
export function disclosure(app, key, content) {
  const onclick = () => app.store.amend({ [key]: !app.state[key] });
  const element = button({ class: "disclosure", onclick }, icon("more"), app.t(`show.${key}`));
  function update() {
    content.hidden = !app.state[key];
    element.setAttribute("aria-expanded", String(app.state[key]));
  }
  return { element, update };
}

/** The classes differ in shape as well as in colour. A square of the same area as the circle is 0.89 as wide. */
export function mark(sign, x, y, radius, classes = "") {
  const attributes = { class: `mark ${sideOf(sign)} ${classes}` };
  if (sign < 0) return svg("circle", { ...attributes, cx: x, cy: y, r: radius });
  const half = 0.89 * radius;
  return svg("rect", { ...attributes, x: x - half, y: y - half, width: 2 * half, height: 2 * half, rx: half / 6 });
}

export const sideOf = (sign) => (sign < 0 ? "negative" : "positive");

export const classIcon = (sign) =>
  svg("svg", { class: "swatch", viewBox: "0 0 24 24", "aria-hidden": "true" }, mark(sign, 12, 12, 9));
