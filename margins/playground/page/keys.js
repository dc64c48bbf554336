// The keyboard: shortcuts for the whole page, and the keys of the picture once it has the focus.
import { addAt, addTyped, gridOf, move, relabel, remove } from "./editing.js";
import { fitToPoints, middleOf, moveView, zoom } from "./zooming.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const ZOOMS = { "+": 1, "=": 1, "-": -1 };

/** `page` is the element that hears the shortcuts. */
export function followKeys(app, page) {
  const listen = (element, act) =>
    element.addEventListener("keydown", (event) => {
      if (event.altKey || !act(app, event.key.toLowerCase(), event)) return;
      event.preventDefault();
      event.stopPropagation();
    });
  listen(app.picture.element, onPicture);
  listen(page, anywhere);
  page.addEventListener("paste", (event) => {
    if (app.picture.element.matches(":focus")) addTyped(app, event.clipboardData.getData("text"));
  });
}

/** This and the next two return whether the key meant anything. */
function anywhere(app, key, event) {
  const target = event.composedPath()[0];
  // While something is being typed, undo belongs to its box.
  if (target.matches("[data-typing]")) return false;
  if (event.ctrlKey || event.metaKey) {
    if (key === "y" || (key === "z" && event.shiftKey)) app.store.redo();
    else if (key === "z") app.store.undo();
    else return false;
  } else if (key === "h" && !target.matches("select, textarea, .number"))
    app.store.amend({ controls: !app.state.controls });
  else if (key === " " && target.matches("body, .picture")) app.player.toggle();
  else return false;
  return true;
}

function onPicture(app, key, { ctrlKey, metaKey, shiftKey }) {
  const { view, em } = app.picture;
  const [i, count, middle] = [app.selected, app.state.points.length, middleOf(view)];
  const isArrow = Object.hasOwn(ARROWS, key);
  if (ctrlKey || metaKey) return false;
  if (key === "a") {
    const away = (k) => Math.max(em, gridOf(app.state) / view.pixel[k]);
    addAt(app, i === null ? middle : view.toScreen(app.state.points[i]).map((value, k) => value + away(k)), count);
  } else if (Object.hasOwn(ZOOMS, key)) zoom(app, ZOOMS[key]);
  else if (key === "0") fitToPoints(app);
  else if (isArrow && shiftKey && i === null) {
    const from = middle.map((value, k) => value + 3 * em * ARROWS[key][k]);
    moveView(app, from, middle);
  } else if (!count) return false;
  else if (key === "n" || (i === null && isArrow)) app.select(((i ?? -1) + 1) % count);
  else if (key === "p") app.select(((i ?? 0) + count - 1) % count);
  else return i !== null && onPoint(app, i, key, shiftKey);
  return true;
}

function onPoint(app, i, key, far) {
  const [{ view, em }, point, grid] = [app.picture, app.state.points[i], gridOf(app.state)];
  if (Object.hasOwn(ARROWS, key)) {
    const [across, down] = ARROWS[key];
    const step = (k) => (grid || 0.4 * em * view.pixel[k]) * (far ? 5 : 1);
    const place = [across, -down].map((way, k) => (way ? view.rounded(point[k] + way * step(k), k, grid) : point[k]));
    move(app, i, place, `keys ${i}`);
  } else if (key === "r") relabel(app, i);
  else if (key === "delete" || key === "backspace") remove(app, i);
  else if (key === "escape") app.select(null);
  else return false;
  return true;
}
