// Adding, moving, relabelling and deleting points.
import { readPoints } from "./typing.js";
import { frameOf } from "./view.js";

export const DRAGGING = "dragging";

/** The step of the grid to which points snap, or 0. */
export const gridOf = ({ snap, grid }) => (snap ? grid : 0);

/** A point that is typed beyond the picture brings all the points into view. So does `reframe`. */
function change(app, points, gesture, selected, reframe = false) {
  const [{ view }, old] = [app.picture, new Set(app.state.points)];
  const inView = !reframe && points.every((point) => old.has(point) || view.shows(point));
  app.store.edit(
    { points, frame: inView ? view.holding(points) : frameOf({ ...app.state, points }, app.offer) },
    gesture,
    selected,
  );
}

/** Returns whether there was room for them. */
export function add(app, points, selected = null, reframe = false) {
  const hasRoom = app.state.points.length + points.length <= app.offer.mostPoints;
  if (hasRoom) change(app, [...app.state.points, ...points], null, selected, reframe);
  else app.tell("tooMany", { most: app.offer.mostPoints });
  return hasRoom;
}

/** Adds all the points of a text, or none, and returns whether it did. */
export function addTyped(app, text) {
  const { points, unread } = readPoints(text, app.state, app.newSign, app.offer.largestNumber);
  if (unread !== undefined) app.tell("notAPoint", { text: unread, example: app.state.classes[1] });
  // An example on an empty board has no use for the view of the points that were cleared.
  return unread === undefined && points.length > 0 && add(app, points, null, !app.state.points.length);
}

export function move(app, i, place, gesture = null) {
  const [x, y, sign] = app.state.points[i];
  if (place[0] !== x || place[1] !== y) change(app, app.state.points.with(i, [...place, sign]), gesture);
}

export function relabel(app, i) {
  const [x, y, sign] = app.state.points[i];
  app.store.edit({ points: app.state.points.with(i, [x, y, -sign]) });
}

export function remove(app, i) {
  app.store.edit({ points: app.state.points.toSpliced(i, 1) }, null, null);
}
