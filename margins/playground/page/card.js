// The card of the selected point: where it is, what the fit says of it, and buttons to relabel or delete it.
// It stands under the plot, where it covers no point.
import { fill, html, write } from "./dom.js";
import { relabel, remove } from "./editing.js";
import { button, classIcon, icon } from "./icons.js";
import { coordinateBoxes, factsOf, headingsOf } from "./table.js";

export function pointCard(app) {
  const { t } = app;
  const [swatch, position, numbers] = [html("span"), html("strong"), html("span")];
  const boxes = coordinateBoxes(app, () => app.selected, t("selectedPoint"));
  const act = (change) => () => {
    app.picture.element.focus({ preventScroll: true }); // first, so that what was typed goes to this point
    change(app, app.selected);
  };
  const flip = button({ onclick: act(relabel) }, icon("relabel"), t("relabel"));
  const element = html(
    "div",
    { class: "card", hidden: true },
    html("div", { class: "row" }, swatch, boxes.elements),
    html("div", { class: "said", "aria-live": "polite", "aria-atomic": "true" }, position, numbers),
    html("div", { class: "row" }, flip, button({ onclick: act(remove) }, icon("remove"), t("delete"))),
  );

  function update() {
    const [point, fact, { view, em }] = [app.state.points[app.selected], app.facts[app.selected], app.picture];
    element.hidden = !point || !view;
    if (element.hidden) return;
    flip.hidden = !app.hasClasses;
    fill(swatch, classIcon(app.signOf(point)));
    boxes.update();
    write(position, fact?.position ? t(`${app.model.task}.${fact.position}`, {}, fact.position) : "");
    const values = factsOf(fact);
    const said = headingsOf(app).flatMap((name, k) => (values[k] ? `${name}\u00a0=\u00a0${values[k]}` : []));
    write(numbers, said.join("\u2003"));
    element.style.top = `${view.box.y + view.box.height + 1.5 * em}px`;
  }
  return { element, update };
}
