// Zooming, panning, and fitting the view to the points.
import { iconButton } from "./icons.js";
import { frameOf } from "./view.js";

const STEP = 1.4;

export const middleOf = ({ box }) => [box.x + box.width / 2, box.y + box.height / 2];

export function moveView(app, from, to, factor = 1) {
  app.store.amend({ frame: app.picture.view.moved(from, to, factor).holding(app.state.points) });
}

export function zoom(app, steps) {
  const middle = middleOf(app.picture.view);
  moveView(app, middle, middle, STEP ** steps);
}

export function fitToPoints(app) {
  app.store.amend({ frame: frameOf(app.state, app.offer) });
}

export function zoomButtons(app) {
  const actions = { zoomIn: () => zoom(app, 1), zoomOut: () => zoom(app, -1), fit: () => fitToPoints(app) };
  return Object.entries(actions).map(([name, action]) => iconButton(name, app.t(name), action));
}
