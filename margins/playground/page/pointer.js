// The mouse and the fingers. A press on a point selects or drags it. Elsewhere, a click adds one and a drag pans.
import { DRAGGING, addAt, gridOf, move, relabel, remove } from "./editing.js";
import { moveView } from "./zooming.js";

const REACH = { mouse: 0.95, touch: 1.5 }; // how near a press must be to a point, in em
const SLIP = { mouse: 4, touch: 10 }; // pixels that a press may wander and still be a click
const WHEEL = 300; // pixels of scrolling that double the scale

export function followPointer(app) {
  const { picture } = app;
  let press = null;
  let fingers = null;
  let clicked = [null, null]; // the points under the last two clicks; null for an empty place

  const placeOf = (event) => {
    const { left, top } = picture.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const nearest = (event, kind = event.pointerType) => {
    const [x, y] = placeOf(event);
    const distances = app.state.points
      .map((point) => picture.view.toScreen(point))
      .map(([a, b]) => (picture.view.contains([a, b]) ? Math.hypot(a - x, b - y) : Infinity));
    const least = Math.min(...distances);
    return least <= picture.em * (REACH[kind] ?? REACH.mouse) ? distances.indexOf(least) : null;
  };
  const on = (type, listener) =>
    picture.element.addEventListener(type, (event) => picture.view && listener(event), { passive: false });
  const look = (...movement) => {
    app.isMovingView = true;
    moveView(app, ...movement);
    app.isMovingView = false;
  };

  on("pointerdown", (event) => {
    // On a Mac, a click with Ctrl is a right click.
    if (event.button !== 0 || event.ctrlKey || !event.isPrimary || !picture.view.contains(placeOf(event))) return;
    const [start, index] = [placeOf(event), nearest(event)];
    app.store.endGesture();
    press = { index, start, last: start, from: index !== null && picture.view.toScreen(app.state.points[index]) };
    picture.element.setPointerCapture(event.pointerId);
  });
  on("pointermove", (event) => {
    if (!event.isPrimary) return;
    if (!press) return picture.element.classList.toggle("over-point", nearest(event) !== null);
    const here = placeOf(event);
    const shift = here.map((value, k) => value - press.start[k]);
    if (!press.moved) {
      if (Math.hypot(...shift) <= (SLIP[event.pointerType] ?? SLIP.mouse)) return;
      const scrolls = press.index === null && event.pointerType === "touch" && Math.abs(shift[1]) > Math.abs(shift[0]);
      press = scrolls ? null : { ...press, moved: true };
      if (scrolls) return;
    }
    if (press.index === null) look(press.last, here);
    else if (app.state.points[press.index]) {
      const place = press.from.map((value, k) => value + shift[k]);
      if (![null, press.index].includes(app.selected)) app.select(press.index);
      move(app, press.index, picture.view.toPlane(place, gridOf(app.state)), DRAGGING);
    }
    press.last = here;
  });
  const release = (event) => {
    if (!press || !event.isPrimary) return;
    const { index, start, moved } = press;
    press = null;
    app.store.endGesture();
    if (moved || event.type !== "pointerup") return;
    clicked = [clicked[1], index];
    if (index !== null || app.selected !== null) app.select(index);
    else addAt(app, start);
  };
  on("pointerup", release);
  on("pointercancel", release);
  on("dblclick", (event) => {
    // A double click that began on an empty place has just added this point, and should leave its label alone.
    const index = nearest(event);
    if (index !== null && clicked.every((each) => each === index)) relabel(app, index);
  });
  on("contextmenu", (event) => {
    event.preventDefault();
    event.stopPropagation(); // a notebook would open its own menu
    if (!press && nearest(event) !== null) remove(app, nearest(event));
  });

  // The wheel alone scrolls the page. A pinch on a touchpad comes as the wheel with Ctrl.
  on("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    look(placeOf(event), placeOf(event), 2 ** (-event.deltaY / WHEEL));
  });

  // One finger scrolls the page too, unless it is on a point. Two zoom and pan.
  const pinchOf = ({ touches }) => {
    if (touches.length !== 2) return null;
    const [a, b] = [...touches].map(placeOf);
    return { middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], span: Math.hypot(a[0] - b[0], a[1] - b[1]) || 1 };
  };
  on("touchstart", (event) => {
    fingers = pinchOf(event);
    if (fingers) press = null;
    if (event.cancelable && (fingers || nearest(event.touches[0], "touch") !== null)) event.preventDefault();
  });
  on("touchmove", (event) => {
    const now = pinchOf(event);
    if (fingers && now) look(fingers.middle, now.middle, now.span / fingers.span);
    if (now && event.cancelable) event.preventDefault();
    fingers = now;
  });
}
