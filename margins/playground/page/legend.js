// The legend under the plot. It is part of the SVG, so that a saved picture has it too.
import { svg } from "./dom.js";
import { mark } from "./icons.js";
import { star } from "./layers.js";
import { widthOf, wrapped } from "./text.js";

const LINE = 1.6; // em
const TYPE = 0.92; // em

/** The height of the fullest legend that this state can have, so that the plot keeps its size as the fit changes. */
export function legendHeight(app, type) {
  const fullest = { shapes: true, hulls: { reduced: true, closest: true } };
  return linesOf(entries(app, fullest, type.em), app.size.width, type).length * LINE * type.em;
}

/** `type` holds the picture's `em` and `font`. */
export function drawLegend(app, type) {
  const { em } = type;
  const lines = linesOf(entries(app, app.scene, em), app.size.width, type);
  return lines.map(({ width, items }, k) =>
    svg("g", { transform: `translate(${(app.size.width - width) / 2},${(k + 0.5) * LINE * em})` }, items),
  );
}

/** A symbol and its words, for each kind of thing that the scene draws. */
function entries({ state, t, model, hasClasses }, { shapes, figures, hulls = {} }, em) {
  const line = (kind) => svg("path", { class: kind, d: `M${-0.7 * em},0H${0.7 * em}` });
  const shape = (kind, ...size) => svg("path", { class: kind, d: star(0.2 * em, 0, ...size) });
  const ring = (x, radius) => mark(-1, x * em, 0, radius * em, "key support");
  const classes = (hasClasses ? [-1, 1] : []).map((sign, k) => [mark(sign, 0.3 * em, 0, 0.38 * em), state.classes[k]]);
  const star5 = shape("witness", 5, 0.65 * em, 0.3 * em);
  if (hulls.witness) return [...classes, [star5, t(hulls.reduced ? "reducedWitness" : "witness")]];
  if (!shapes) return classes;
  const ringed = t(figures?.othersCount && hasClasses ? "withinKey" : "supportKey");
  return [
    ...classes,
    [line("boundary"), t(model.task === "regression" ? "prediction" : "boundary")],
    (shapes.edges?.length ?? 2) > 0 && [line("edge key"), t(hasClasses ? "edges" : "tube")],
    state.alpha ? [[ring(-0.6, 0.2), ring(0.25, 0.45)], t("alphaKey", { ringed })] : [ring(0.3, 0.38), ringed],
    state.slack && [line("slack key"), t("slackKey")],
    state.hulls && hulls.reduced && [shape("hull reduced key", 3, 0.55 * em, 0.55 * em), t("reducedKey")],
    state.hulls && hulls.closest && [shape("nearest", 2, 0.42 * em, 0.42 * em), t("closestKey")],
  ].filter(Boolean);
}

function linesOf(all, width, { em, font }) {
  const lines = [{ width: 0, items: [] }];
  const broken = all.flatMap(([symbol, text]) =>
    wrapped(text, width - 3.5 * em, TYPE * em, font).map((line, k) => [k ? null : symbol, line]),
  );
  for (const [symbol, text] of broken) {
    const room = widthOf(text, TYPE * em, font) + 2.7 * em;
    if (lines.at(-1).width + room > width) lines.push({ width: 0, items: [] });
    const current = lines.at(-1);
    const place = { transform: `translate(${current.width + 1.2 * em},0)` };
    current.items.push(svg("g", place, symbol, svg("text", { x: 1.1 * em, y: 0.33 * em }, text)));
    current.width += room;
  }
  return lines;
}
