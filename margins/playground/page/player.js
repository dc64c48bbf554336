// Plays the path: moves one parameter along its track, while the fit follows.
import { labelOf, setParameter, trackOf } from "./parameters.js";
import { placeOn, valueOn } from "./slider.js";
import { problemOf } from "./state.js";

const DURATION = 12000; // milliseconds for the whole path
const LONGEST_STEP = 200; // milliseconds; a slow fit slows the film down, and skips none of it
export const PLAYING = "playing";

export class Player {
  playing = false;
  #app;
  #path = null;
  #lastFrame;
  #place;
  #nextFrame;

  constructor(app) {
    this.#app = app;
  }

  /** The slider that moves: the budget or the cost, whichever is given, or else the model's first number. */
  get parameter() {
    const { model, state } = this.#app;
    return model.sliders.find(({ name, scale }) => (model.either ? name === state.setting : scale !== "switch"));
  }

  /** The exact path's breakpoints, for as long as only the parameter has changed. */
  breakpointsOf(name) {
    return name === this.parameter?.name && this.#path?.key === this.#key() ? this.#path.breakpoints : undefined;
  }

  get caption() {
    const { t, fitting } = this.#app;
    if (!this.playing) return "";
    if (!this.#path) return t("findingPath");
    const [{ breakpoints }, { name }] = [this.#path, this.parameter];
    const value = fitting.fittedValue(this.parameter);
    const piece = breakpoints?.filter((each) => each <= value).length + 1;
    const where = breakpoints ? t("piece", { piece, pieces: breakpoints.length + 1 }) : t("sweeping");
    return `${where}\u2003${labelOf(name, t)} = ${value.toPrecision(3)}`;
  }

  async toggle() {
    const app = this.#app;
    if (this.playing || !this.parameter) return this.stop();
    const [key, spec] = [this.#key(), this.parameter];
    const resumes = this.#path?.key === key;
    this.playing = true;
    if (!resumes) {
      this.#path = null;
      app.draw();
      const answer = await app.requests.send({ kind: "path", state: problemOf(app.state), name: spec.name });
      if (!this.playing || key !== this.#key()) return;
      if (!answer || answer.error) return this.#refuse(answer);
      this.#path = { key, breakpoints: answer.breakpoints, track: { ...trackOf(app, spec), ...answer.ends } };
    }
    const place = placeOn(this.#path.track, app.state.params[spec.name] ?? spec.value);
    this.#place = resumes && place < 0.99 ? place : 0;
    this.#lastFrame = performance.now();
    app.store.endGesture();
    this.#run();
  }

  stop() {
    if (!this.playing) return;
    this.playing = false;
    cancelAnimationFrame(this.#nextFrame);
    this.#app.store.endGesture();
    this.#app.draw();
  }

  /** Takes a step in each frame in which no fit is on its way, so that fits never pile up. */
  #run() {
    cancelAnimationFrame(this.#nextFrame);
    this.#nextFrame = requestAnimationFrame(() => this.#run());
    if (this.#app.requests.idle) this.#step();
  }

  #step() {
    const now = performance.now();
    const { name } = this.parameter;
    const { track } = this.#path;
    const value = Number(valueOn(track, this.#place).toPrecision(4));
    setParameter(this.#app, name, Math.min(Math.max(value, track.low), track.high), PLAYING);
    if (this.#place === 1) this.stop();
    this.#place = Math.min(1, this.#place + Math.max(1, Math.min(now - this.#lastFrame, LONGEST_STEP)) / DURATION);
    this.#lastFrame = now;
  }

  #refuse(answer) {
    this.stop();
    if (answer) this.#app.tell("noPath");
  }

  #key() {
    const state = problemOf(this.#app.state);
    return JSON.stringify({ ...state, params: { ...state.params, [this.parameter?.name]: undefined } });
  }
}
