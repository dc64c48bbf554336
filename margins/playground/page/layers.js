// What is drawn inside the plot: the fit, the hulls, the slack and the points.
import { svg } from "./dom.js";
import { mark, sideOf } from "./icons.js";

const SIGNS = [-1, 1];

const forEachClass = (kind, pair, path) =>
  pair.map((each, k) => svg("path", { class: `${kind} ${sideOf(SIGNS[k])}`, d: path(each) }));

export function drawFit(view, shapes) {
  if (!shapes) return [];
  return [
    ...forEachClass("side", shapes.sides, (rings) => view.path(rings, true)),
    ...forEachClass("margin", shapes.margins, (rings) => view.path(rings, true)),
    ...forEachClass("edge", shapes.edges, (curves) => view.path(curves)),
    svg("path", { class: "boundary", d: view.path(shapes.boundary) }),
  ];
}

export function drawHulls(view, hulls) {
  const outline = (corners) => view.path(corners.length ? [corners] : [], true);
  return [
    ...forEachClass(hulls.reduced ? "hull outer" : "hull", hulls.whole, outline),
    ...forEachClass("hull reduced", hulls.reduced ?? [], outline),
  ];
}

/** What the hulls prove: their closest points, or a point that they share. It is drawn above the points. */
export function drawProof(view, hulls, em) {
  const parts = [];
  if (hulls.closest) {
    parts.push(svg("path", { class: "closest", d: view.path([hulls.closest]) }));
    for (const [x, y] of hulls.closest.map((point) => view.toScreen(point))) {
      parts.push(svg("path", { class: "nearest", d: star(x, y, 2, 0.42 * em, 0.42 * em) }));
    }
  }
  if (hulls.witness) {
    const [x, y] = view.toScreen(hulls.witness);
    parts.push(svg("path", { class: "witness", d: star(x, y, 5, em, 0.45 * em) }));
  }
  return parts;
}

export function drawSlack(view, points, facts) {
  const segments = (sign) =>
    points.flatMap((point, i) => (point[2] === sign && facts[i]?.slackEnd ? [[point, facts[i].slackEnd]] : []));
  return forEachClass("slack", SIGNS.map(segments), (curves) => view.path(curves));
}

/** A point's area grows in step with its α. The support vectors are ringed, and drawn on top. */
export function drawPoints(view, points, facts, { sized, selected, em }) {
  const unit = em * Math.min(1, Math.max(0.55, Math.sqrt(70 / points.length)));
  const most = sized ? Math.max(0, ...facts.map((fact) => Math.abs(fact?.size ?? 0))) : 0;
  const radius = (fact) => unit * (most ? Math.sqrt(0.12 + (0.32 * Math.abs(fact?.size ?? 0)) / most) : 0.44);
  const [below, above] = [[], []];
  points.forEach((point, i) => {
    const [x, y] = view.toScreen(point);
    const element = mark(point[2], x, y, radius(facts[i]), facts[i]?.support ? "point support" : "point");
    element.dataset.index = i;
    (facts[i]?.support ? above : below).push(element);
    if (i === selected) above.push(svg("circle", { class: "selection", cx: x, cy: y, r: radius(facts[i]) + 0.5 * em }));
  });
  return [...below, ...above];
}

/** For each point that is out of view, an arrowhead at the plot's edge that points to it. */
export function drawBeyond(view, points, em) {
  const arrowhead = (point) => {
    const [[x, y], [u, v]] = [view.nearestTo(point), view.toScreen(point)];
    const transform = `translate(${x},${y}) rotate(${(Math.atan2(v - y, u - x) * 180) / Math.PI})`;
    const d = `M${-0.2 * em},${-0.4 * em}L${0.4 * em},0L${-0.2 * em},${0.4 * em}`;
    return svg("path", { class: `beyond ${sideOf(point[2])}`, transform, d });
  };
  return points.filter((point) => !view.shows(point)).map(arrowhead);
}

export function star(x, y, tips, outer, inner) {
  const corners = Array.from({ length: 2 * tips }, (_, k) => {
    const [angle, reach] = [(k * Math.PI) / tips, k % 2 ? inner : outer];
    return [x + reach * Math.sin(angle), y - reach * Math.cos(angle)];
  });
  return `M${corners.join("L")}Z`;
}
