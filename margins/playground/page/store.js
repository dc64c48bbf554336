// The state and the selected point, with their history. A state is never changed, only replaced.
import { DISPLAY, without } from "./state.js";

const MOST_STEPS = 200;

export class Store {
  selected = null;
  /** Names the last step. Another view of the state undoes the changes of one step together, as this one does. */
  step = 0;
  #past = [];
  #future = [];
  #gesture = null;
  #changed;

  /** `changed(before)` is called after each change, with the state before it. */
  constructor(state, changed) {
    [this.state, this.#changed] = [state, changed];
  }

  /** Changes that name the same `gesture`, such as the moves of one drag, are undone together. */
  edit(changes, gesture = null, selected = this.selected) {
    if (gesture === null || gesture !== this.#gesture) {
      this.#past = [...this.#past.slice(1 - MOST_STEPS), this.#snapshot()];
      this.step = Math.random();
    }
    [this.#gesture, this.#future, this.selected] = [gesture, [], selected];
    this.amend(changes);
  }

  /** A change that is no step of its own: one of the view, or one that completes the last edit. */
  amend(changes) {
    const before = this.state;
    this.state = { ...before, ...changes };
    if (!this.state.points[this.selected]) this.selected = null;
    this.#changed(before);
  }

  endGesture() {
    this.#gesture = null;
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  get gesture() {
    return this.#gesture;
  }

  #snapshot() {
    return { fields: without(this.state, Object.keys(DISPLAY)), selected: this.selected };
  }

  /** The selected point stays selected. Where points come or go, the one that was selected then is the next best. */
  #travel(from, to) {
    if (!from.length) return;
    to.push(this.#snapshot());
    const { fields, selected } = from.pop();
    if (fields.points.length !== this.state.points.length) {
      const place = fields.points.indexOf(this.state.points[this.selected]);
      this.selected = place < 0 ? selected : place;
    }
    [this.#gesture, this.step] = [null, Math.random()];
    this.amend(fields);
  }
}
