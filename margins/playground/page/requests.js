// Talks to Python. One fit is in flight at a time, and the newest state wins.

const PAUSE = 200; // milliseconds of rest, after which a quick scene is replaced by the whole one
const BRISK = 100; // milliseconds; whole scenes that come this fast can follow a slider
const SLOW = 600; // milliseconds; if whole scenes take longer, a quick one goes first
const PATIENCE = 1200; // milliseconds before the page says that it is waiting

export class Requests {
  /** "ready", "waiting" or "gone". */
  connection = "ready";
  #ask;
  #describe;
  #receive;
  #changed;
  #busy = false;
  #wanted = null;
  #rest;
  #wholeTime = 0;

  /** `describe(quick)` gives the request for the state of the moment, and `receive` gets it back with its answer. */
  constructor({ ask, describe, receive, changed }) {
    [this.#ask, this.#describe, this.#receive, this.#changed] = [ask, describe, receive, changed];
  }

  /** A quick scene leaves out what a drag can do without: the dual's answer, and the range of budgets. */
  refit(quick = false) {
    clearTimeout(this.#rest);
    this.#wanted = { quick };
    if (!this.#busy) this.#next();
  }

  get isBrisk() {
    return this.#wholeTime <= BRISK;
  }

  get isSlow() {
    return this.#wholeTime > SLOW;
  }

  get idle() {
    return !this.#busy;
  }

  /** The answer, or null if the server has gone. */
  async send(request) {
    const slow = setTimeout(() => this.connection === "ready" && this.#report("waiting"), PATIENCE);
    try {
      const answer = await this.#ask(request);
      this.#report("ready");
      return answer;
    } catch {
      this.#report("gone");
      return null;
    } finally {
      clearTimeout(slow);
    }
  }

  /** The answer to a ping, if one was sent and has come. */
  async checkConnection() {
    if (this.#busy) return null;
    const wasGone = this.connection === "gone";
    const answer = await this.send({ kind: "ping" });
    if (answer && wasGone) this.refit();
    return answer;
  }

  async #next() {
    const { quick } = this.#wanted;
    const request = this.#describe(quick);
    [this.#busy, this.#wanted] = [true, null];
    const start = performance.now();
    const answer = await this.send(request);
    if (!quick) this.#wholeTime = performance.now() - start;
    this.#busy = false;
    if (this.#wanted) this.#next();
    else if (answer && quick) this.#rest = setTimeout(() => this.refit(), PAUSE);
    if (answer) this.#receive(request, answer);
  }

  #report(connection) {
    if (connection === this.connection) return;
    this.connection = connection;
    this.#changed();
  }
}
