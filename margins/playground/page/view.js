// Which part of the plane the picture shows, and the map between it and the screen.
//
// A frame is [x, y, width, height, stretch]: a box about (x, y) that is in view on any screen, and how many units of the
// second column are as long as one of the first.
import { roundedTo } from "./numbers.js";

const ROOM = 1.22; // the frame is this much wider than the points
const MOST_UNEQUAL = 12; // columns whose ranges differ by more than this cannot share one scale
const FEW = 10; // points, around which there is room to add more
const BLANK = [0, 0, 10, 10, 1];
const FINEST = 1e-9; // of a coordinate; a narrower frame would run out of digits
const WIDEST = 1e15;

/** The frame that holds the points. With `scale`, the axes have their standard deviations as units. */
function frameAround(points, scale) {
  if (!points.length) return BLANK;
  const axes = [0, 1].map((k) => {
    const values = points.map((point) => point[k]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    const deviation = Math.hypot(...values.map((value) => value - mean));
    return { middle: (low + high) / 2, span: high - low, unit: scale ? deviation : 1 };
  });
  const fallback = Math.max(axes[0].span, axes[1].span) || BLANK[2] / 2;
  const room = points.length < FEW ? 2 * ROOM : ROOM;
  const [width, height] = axes.map((axis) => room * Math.max(axis.span || fallback, FINEST * Math.abs(axis.middle)));
  // With one scale for both axes, right angles and distances look as the model measures them.
  const stretch = axes[0].unit && axes[1].unit ? axes[1].unit / axes[0].unit : 1;
  const ratio = (width * stretch) / height;
  const isUnequal = ratio > MOST_UNEQUAL || ratio < 1 / MOST_UNEQUAL;
  return [axes[0].middle, axes[1].middle, width, height, isUnequal ? height / width : stretch];
}

/** The frame that fits a state's points, or if it has none, its sample's. A regression has no right angles to keep. */
export function frameOf({ points, sample, scale, model }, offer) {
  const shown = points.length ? points : (offer.samples[sample]?.points ?? []);
  return frameAround(shown, scale || offer.models[model].task === "regression");
}

export class View {
  /** `box` is the plot's place in the picture, and `rim` how far inside it a point must be to show whole, in pixels. */
  constructor(frame, box, rim) {
    const [x, y, width, height, stretch] = frame;
    const across = Math.max(width / box.width, height / stretch / box.height);
    [this.frame, this.box, this.rim, this.pixel] = [frame, box, rim, [across, across * stretch]];
    const [halfWidth, halfHeight] = [(box.width * this.pixel[0]) / 2, (box.height * this.pixel[1]) / 2];
    this.window = [x - halfWidth, y - halfHeight, x + halfWidth, y + halfHeight];
  }

  toScreen([x, y]) {
    const [left, , , top] = this.window;
    return [this.box.x + (x - left) / this.pixel[0], this.box.y + (top - y) / this.pixel[1]];
  }

  /** The nearest place inside the plot, rounded. */
  toPlane([x, y], grid = 0) {
    const [left, bottom, right, top] = this.window;
    const place = [left + (x - this.box.x) * this.pixel[0], top - (y - this.box.y) * this.pixel[1]];
    return place.map((value, k) => {
      const rim = this.rim * this.pixel[k];
      const [low, high] = [[left, bottom][k] + rim, [right, top][k] - rim];
      const [first, last] = [Math.ceil(low / grid), Math.floor(high / grid)];
      if (!grid || first > last) return this.rounded(clamped(value, low, high), k);
      return this.rounded(clamped(value, first * grid, last * grid), k, grid);
    });
  }

  /** A value of the coordinate k: on the `grid` if there is one, or else with no more digits than a pixel has. */
  rounded(value, k, grid = 0) {
    return grid ? Number((Math.round(value / grid) * grid).toPrecision(15)) : roundedTo(value, this.pixel[k]);
  }

  /** The nearest pixel to a point that is a rim inside the plot. */
  nearestTo(point) {
    const [[x, y], { box, rim }] = [this.toScreen(point), this];
    return [clamped(x, box.x + rim, box.x + box.width - rim), clamped(y, box.y + rim, box.y + box.height - rim)];
  }

  contains([x, y]) {
    const { box } = this;
    return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
  }

  shows(point) {
    return this.contains(this.toScreen(point));
  }

  /** The frame, grown about its middle to hold each point that is in view. On this screen, nothing moves. */
  holding(points) {
    const [frame, seen] = [[...this.frame], points.filter((point) => this.shows(point))];
    for (const k of [0, 1]) {
      const reach = Math.max(0, ...seen.map((point) => Math.abs(point[k] - frame[k]) + this.rim * this.pixel[k]));
      // Short of the whole window, so that rounding cannot change the scale.
      const most = (this.window[k + 2] - this.window[k]) * (1 - 1e-5);
      frame[k + 2] = Math.max(frame[k + 2], Math.min(2 * reach, most));
    }
    return frame;
  }

  /** The view that is `factor` times closer, with what was at the pixel `from` now at `to`. */
  moved(from, to, factor) {
    const { box, frame } = this;
    const least = FINEST * Math.max(Math.abs(frame[0]), Math.abs(frame[1]), 1e-200);
    const sizes = frame.slice(2, 4);
    if (factor > 1 ? Math.min(...sizes) / factor < least : Math.max(...sizes) / factor > WIDEST) factor = 1;
    const middle = [box.x + box.width / 2, box.y + box.height / 2];
    const [x, y] = [0, 1].map((k) => {
      const shift = (from[k] - middle[k] - (to[k] - middle[k]) / factor) * this.pixel[k];
      return frame[k] + (k ? -shift : shift);
    });
    return new View([x, y, ...sizes.map((size) => size / factor), frame[4]], box, this.rim);
  }

  /** An SVG path through each list of points. */
  path(curves, closed = false) {
    const place = (point) => this.toScreen(point).map((value) => value.toFixed(1));
    return curves.map((curve) => `M${curve.map(place).join("L")}${closed ? "Z" : ""}`).join("");
  }
}

const clamped = (value, low, high) => Math.min(Math.max(value, low), high);
