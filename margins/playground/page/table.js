// The table of the points, with what the fit says of each. Its selected row is the picture's selected point.
import { fill, html, set, write } from "./dom.js";
import { move, relabel } from "./editing.js";
import { button, classIcon, disclosure } from "./icons.js";
import { numberBox } from "./inputs.js";
import { shown } from "./numbers.js";
import { columnName } from "./axes.js";

const FACTS = ["alpha", "slack", "score"];
const SCORES = { classification: "y·f", regression: "y − f", "one-class": "f" };

export const headingsOf = ({ model, scene }) => [
  scene.alphaName ?? "α",
  model.task === "classification" ? "ε" : "ξ",
  SCORES[model.task],
];

/** As fractions, where Python has proved them. */
export const factsOf = (fact) =>
  FACTS.map((key) => fact?.exact?.[key] ?? (fact?.[key] == null ? "" : shown(fact[key], 3)));

/** Boxes for the two coordinates of the point at `index()`. */
export function coordinateBoxes(app, index, name) {
  const boxes = [0, 1].map((k) =>
    numberBox(app, app.t("coordinate", { k: k + 1, point: name }), (value) => {
      const point = app.state.points[index()];
      if (point) move(app, index(), point.slice(0, 2).with(k, value));
    }),
  );
  return {
    elements: boxes.map((box) => box.element),
    update: () => boxes.forEach((box, k) => box.show(shown(app.state.points[index()][k], 7))),
  };
}

export function pointTable(app) {
  const [head, body] = [html("tr"), html("tbody")];
  const scroller = html("div", { class: "scroller" }, html("table", {}, html("thead", {}, head), body));
  const opener = disclosure(app, "table", scroller);
  const rows = [];
  let [headed, selected] = [];

  function update() {
    const { state, facts } = app;
    opener.update();
    if (!state.table) return;
    const headings = ["i", ...state.columns.map(columnName), app.hasClasses ? "y" : "", ...headingsOf(app)];
    if (headed !== String(headings)) {
      headed = String(headings);
      fill(
        head,
        headings.map((text) => html("th", { scope: "col", title: text }, text)),
      );
    }
    while (rows.length > state.points.length) rows.pop().element.remove();
    while (rows.length < state.points.length) body.append(rows[rows.push(row(app, rows.length)) - 1].element);
    rows.forEach((each, i) => each.update(facts[i]));
    if (selected !== app.selected && rows[app.selected]) reveal(rows[app.selected].element, scroller, head);
    selected = app.selected;
  }
  return { element: html("section", { class: "points" }, opener.element, scroller), update };
}

function row(app, i) {
  const name = app.t("pointNumber", { i: i + 1 });
  const boxes = coordinateBoxes(app, () => i, name);
  const label = button({ onclick: () => relabel(app, i), "aria-label": app.t("relabelPoint", { point: name }) });
  const cells = FACTS.map((key) => html("td", { class: key }));
  const select = () => app.selected !== i && app.select(i);
  const element = html(
    "tr",
    { onclick: select, onfocusin: select },
    html("th", { scope: "row" }, String(i + 1)),
    [...boxes.elements, label].map((each) => html("td", {}, each)),
    cells,
  );
  let sign;
  function update(fact) {
    const point = app.state.points[i];
    boxes.update();
    if (sign !== point[2]) fill(label, classIcon((sign = point[2])));
    set(label, { hidden: !app.hasClasses, title: app.state.classes[(sign + 1) / 2] });
    factsOf(fact).forEach((text, k) => write(cells[k], text));
    element.classList.toggle("selected", app.selected === i);
    element.classList.toggle("support", Boolean(fact?.support));
  }
  return { element, update };
}

/** Scrolls the table alone. `scrollIntoView` would scroll the page too, away from the picture. */
function reveal(element, scroller, head) {
  const [top, bottom] = [element.offsetTop - head.offsetHeight, element.offsetTop + element.offsetHeight];
  scroller.scrollTop = Math.max(Math.min(scroller.scrollTop, top), bottom - scroller.clientHeight);
}
