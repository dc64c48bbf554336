// Keeps the scene in step with the state: asks Python for it, and knows which state it is of.
import { tellMended } from "./choosing.js";
import { DRAGGING } from "./editing.js";
import { Requests } from "./requests.js";
import { problemOf, same } from "./state.js";

export class Fitting {
  #app;
  #scene = {};
  #of = null; // the problem that the scene is of
  #formulas = {}; // the last that came, and the key of what they depend on
  #toMend = null; // the problem that a choice has led to, until it is asked for
  #awaited = null; // a problem, and what to do once its fit has come

  constructor(app, ask) {
    this.#app = app;
    this.requests = new Requests({
      ask,
      describe: (quick) => this.#request(quick),
      receive: (request, answer) => this.#receive(request, answer),
      changed: () => {
        if (this.requests.connection === "gone") app.player.stop();
        app.draw();
      },
    });
  }

  get isCurrent() {
    const now = problemOf(this.#app.state);
    return this.#of?.points === now.points && same({ ...this.#of, points: 0 }, { ...now, points: 0 });
  }

  /** The scene of an earlier state may be shown for the moment that a fit takes, but no longer. */
  get scene() {
    return this.requests.connection === "ready" || this.isCurrent ? this.#scene : NOTHING;
  }

  /** What the scene says of each point. Until the next one comes, a point that was added has nothing. */
  get facts() {
    const [now, then, facts] = [this.#app.state.points, this.#of?.points ?? [], this.scene.facts ?? []];
    return now.length === then.length ? facts : now.map((point) => facts[then.indexOf(point)]);
  }

  /** A parameter's value in the scene. While the path plays, the state is a step ahead of it. */
  fittedValue({ name, value }) {
    return (this.#of ?? this.#app.state).params[name] ?? value;
  }

  refit() {
    const [{ gesture }, { isBrisk, isSlow }] = [this.#app.store, this.requests];
    this.#app.element.removeAttribute("data-settled");
    this.requests.refit(gesture === DRAGGING || this.#app.isMovingView || (gesture === null ? isSlow : !isBrisk));
  }

  /** Makes the edit. If that leaves no answer, Python looks for a setting that has one, and a notice names it. */
  editAndMend(changes) {
    const [before, after] = [this.#app.state, { ...this.#app.state, ...changes }].map(problemOf);
    this.#toMend = same(before, after) ? null : after;
    this.#app.store.edit(changes, null, changes.points ? null : undefined);
  }

  /** Calls `then` as soon as the scene is of the present state, unless the user goes on to another first. */
  whenFitted(then) {
    if (this.isCurrent) then();
    else this.#awaited = { problem: problemOf(this.#app.state), then };
  }

  /** The formulas of the package's models depend on the labels, but not on where the points are. */
  #keyOf(problem) {
    const isPlain = problem.model !== "own" && problem.points.length > this.#app.offer.mostOnABlackboard;
    return isPlain ? JSON.stringify({ ...problem, points: problem.points.map((point) => point[2]) }) : null;
  }

  #request(quick) {
    const { state, picture } = this.#app;
    const [problem, spared] = [problemOf(state), quick ? ["dual"] : []];
    if (quick && !state.hulls) spared.push("hulls");
    if (quick && this.#formulas.key && this.#formulas.key === this.#keyOf(problem)) spared.push("formulas");
    const mend = same(this.#toMend, problem);
    this.#toMend = null;
    return { kind: "scene", state: problem, window: picture.view.window, spared, mend };
  }

  #receive({ state, spared }, answer) {
    const [app, quick] = [this.#app, spared.length > 0];
    if (answer.mended) {
      if (!same(state, problemOf(app.state))) return; // the user has gone on meanwhile
      const [was, said] = [state, app.said];
      state = { ...answer.mended, points: app.state.points };
      app.store.amend(state);
      tellMended(app, was, said);
    }
    const scene = answer.error ? { reason: { kind: answer.kind ?? "other", message: answer.error } } : answer;
    if (!spared.includes("formulas")) this.#formulas = { key: this.#keyOf(state), problems: scene.problems };
    const problems = this.#formulas.key === this.#keyOf(state) ? this.#formulas.problems : null;
    // Until the whole scene comes, the range and the sizes of the points are those of the last.
    const last = quick && state.model === this.#of?.model ? this.#scene : {};
    if (last.facts?.length === scene.facts?.length)
      scene.facts?.forEach((fact, i) => (fact.size ??= last.facts[i].size));
    [this.#scene, this.#of] = [{ range: last.range, alphaName: last.alphaName, ...scene, problems, quick }, state];
    app.draw();
    app.element.toggleAttribute("data-settled", !quick && this.requests.idle);
    // The benchmark listens for this.
    if (state.points === app.state.points) app.element.dispatchEvent(new Event("refitted", BUBBLING));
    if (this.isCurrent && this.#awaited) {
      const { problem, then } = this.#awaited;
      this.#awaited = null;
      if (same(problem, state)) then();
    }
  }
}

const NOTHING = {};
const BUBBLING = { composed: true, bubbles: true };
