// What surrounds the plot: the grid, and the axes' numbers and names.
import { svg } from "./dom.js";
import { multiples, shown, ticks } from "./numbers.js";
import { widthOf, wrapped } from "./text.js";

export const NAME_LINE = 1.2; // em
const TICK_TYPE = 0.85; // em
const LEVEL_TICK = 2; // em; wider numbers on the upright axis are turned, to fit beside it
const FINEST_GRID = 5; // pixels

export const columnName = (name) => (name === "x1" ? "x₁" : name === "x2" ? "x₂" : name);

/** Each column's name, in as many lines as its axis needs. `type` holds the picture's `em` and `font`. */
export const namesOf = (columns, lengths, { em, font }) =>
  columns.map((name, k) => wrapped(columnName(name), lengths[k], em, font));

/** `grid` is the step to which points snap, or 0. */
export function drawAxes(view, names, grid, { em, font }) {
  const { box, window, pixel } = view;
  const [bottom, right] = [box.y + box.height, box.x + box.width];
  const widest = (values) => Math.max(...values.map((value) => widthOf(shown(value, 12), TICK_TYPE * em, font)));
  const [across, up] = [box.width, box.height].map((length, k) => {
    const spaced = (count) => ticks(window[k], window[k + 2], count);
    const usual = Math.max(6, length / (4.5 * em));
    return spaced(Math.min(usual, length / (widest(spaced(usual)) + em)));
  });
  const [xOf, yOf] = [(x) => view.toScreen([x, 0])[0], (y) => view.toScreen([0, y])[1]];
  const [xs, ys] = [across, up].map((values, k) =>
    grid / pixel[k] >= FINEST_GRID ? multiples(window[k], window[k + 2], grid) : values,
  );
  const lines = [...xs.map((x) => `M${xOf(x)},${box.y}V${bottom}`), ...ys.map((y) => `M${box.x},${yOf(y)}H${right}`)];
  const upright = (x, y) => `translate(${x},${y}) rotate(-90)`;
  const tick = (value, place) => svg("text", { class: "tick", ...place }, shown(value, 12));
  const isLevel = widest(up) <= LEVEL_TICK * em;
  const beside = (y) =>
    isLevel
      ? { class: "tick level", x: box.x - 0.3 * em, y: y + 0.3 * em }
      : { transform: upright(box.x - 0.5 * em, y) };
  const name = (text, place) => svg("text", { class: "column", ...place }, text);
  return [
    svg("path", { class: grid ? "grid snapping" : "grid", d: lines.join("") }),
    ...across.map((x) => tick(x, { x: xOf(x), y: bottom + 1.15 * em })),
    ...up.map((y) => tick(y, beside(yOf(y)))),
    ...names[0].map((text, k) => name(text, { x: box.x + box.width / 2, y: bottom + (2.3 + k * NAME_LINE) * em })),
    ...names[1].map((text, k) =>
      name(text, { transform: upright((1.2 + k * NAME_LINE) * em, box.y + box.height / 2) }),
    ),
  ];
}
