// Adding, moving, relabelling and deleting points.
import { readPoints } from "./typing.js";
import { View, frameOf } from "./view.js";

export const DRAGGING = "dragging";

/** The step of the grid to which points snap, or 0. */
export const gridOf = ({ snap, grid }) => (snap ? grid : 0);

/** For each frame that was widened to show a typed point: the `earlier` one, and how many points were `beyond` that. */
const widened = new WeakMap();

/** With `reframe`, all the points come into view. */
function change(app, points, gesture, selected, reframe = false) {
  const frame = reframe ? frameOf({ ...app.state, points }, app.offer) : frameFor(app, points, gesture);
  app.store.edit({ points, frame }, gesture, selected);
}

/**
 * A point that is typed beyond the picture brings all the points into view, and correcting or deleting it brings the
 * earlier view back. Nothing moves under a drag or the arrow keys.
 */
function frameFor(app, points, gesture) {
  const [{ view }, old] = [app.picture, new Set(app.state.points)];
  const beyond = (frame, all) => {
    const seen = new View(frame, view.box, view.rim);
    return all.filter((point) => !seen.shows(point)).length;
  };
  let origin = widened.get(view.frame);
  if (origin && !gesture && beyond(origin.earlier, points) <= origin.beyond) return origin.earlier;
  let frame = view.holding(points);
  if (!gesture && points.some((point) => !old.has(point) && !view.shows(point))) {
    origin ??= { earlier: view.frame, beyond: beyond(view.frame, app.state.points) };
    frame = frameOf({ ...app.state, points }, app.offer);
  }
  if (origin) widened.set(frame, origin);
  return frame;
}

const indexAt = (app, [x, y]) => app.state.points.findIndex((point) => point[0] === x && point[1] === y);

/** Adds a point at these pixels, or selects the one that is there, which it would hide. */
export function addAt(app, pixels, selected = null) {
  const place = app.picture.view.toPlane(pixels, gridOf(app.state));
  const there = indexAt(app, place);
  if (there >= 0) app.select(there);
  else add(app, [[...place, app.newSign]], selected);
}

/** Returns whether there was room for them. */
function add(app, points, selected = null, reframe = false) {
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

/** A drag or an arrow key does not snap one point onto another, which it would hide. Typing may put it there. */
export function move(app, i, place, gesture = null) {
  const [x, y, sign] = app.state.points[i];
  if (place[0] === x && place[1] === y) return;
  if (gesture && gridOf(app.state) && indexAt(app, place) >= 0) app.tell("taken", {}, "plain");
  else change(app, app.state.points.with(i, [...place, sign]), gesture);
}

export function relabel(app, i) {
  if (!app.hasClasses) return app.tell("noClasses", {}, "plain");
  const [x, y, sign] = app.state.points[i];
  app.store.edit({ points: app.state.points.with(i, [x, y, -sign]) });
}

export function remove(app, i) {
  change(app, app.state.points.toSpliced(i, 1), null, null);
}
