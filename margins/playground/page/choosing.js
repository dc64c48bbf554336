// Choosing a sample, a model, or which of a budget and a cost is given. What else had to change is said.
import { shown } from "./numbers.js";
import { labelOf } from "./parameters.js";
import { DATA, isForeign, picked, sourceOf, suits } from "./state.js";
import { frameOf } from "./view.js";

/** These state one problem in different ways, so a fit can be carried from one to another. */
const EQUIVALENT = ["hard_margin", "soft_margin", "canonical_primal", "kernel_dual", "hinge"];
const SETTINGS = ["budget", "cost"];

/** The menu's name for the state's sample. Data that came in an address or a file is "opened". */
export const sampleOf = ({ state, offer }) => (isForeign(state, offer) ? "opened" : state.sample);

export function chooseSample(app, key) {
  if (key === "opened") return takePoints(app, app.opened);
  const data = { sample: key, ...app.offer.samples[key] };
  app.lessons.delete(sourceOf(data));
  takePoints(app, data, key !== "wave");
}

/** Returns to the points that were opened, or else to the sample's. */
export function startAgain(app) {
  const lesson = app.lessons.get(sourceOf(app.state));
  if (lesson) takePoints(app, lesson);
  else chooseSample(app, app.state.sample);
}

export function takePoints(app, data, hasClasses = true) {
  const needsRegression = !hasClasses && app.hasClasses;
  const changes = { ...picked(data, ["sample", ...DATA]), ...(needsRegression && { model: "svr" }) };
  const said = [];
  if (needsRegression) {
    const carried = carriedTo(app, "svr");
    Object.assign(changes, carried.changes);
    said.push(["nowRegression"], ...carried.said);
  }
  app.fitting.editAndMend({ ...changes, frame: frameOf({ ...app.state, ...changes }, app.offer) });
  app.say(said, "plain");
}

export function chooseModel(app, model) {
  const [{ state }, { changes, said }] = [app, carriedTo(app, model)];
  // A regression's axes have scales of their own, on which a ball would look like an ellipse.
  const fitted = frameOf({ ...state, model }, app.offer);
  const leavesRegression = app.model.task === "regression" && app.offer.models[model].task !== "regression";
  const isStretched = leavesRegression && fitted[4] !== state.frame[4];
  app.fitting.editAndMend({ ...changes, frame: isStretched ? fitted : state.frame });
  app.say(said, "plain");
}

/** Makes the implied one of a budget and a cost the given one, with every digit, so that the fit stays. */
export function chooseSetting(app, setting) {
  app.fitting.whenFitted(() => {
    const { changes, said } = carriedTo(app, app.state.model, setting);
    app.fitting.editAndMend(changes);
    app.say(
      said.filter(([key]) => key !== "sameFit"),
      "plain",
    );
  });
}

/**
 * The `changes` that lead to a model. Parameters of the same name carry over. A budget or a cost that was not given
 * before takes the value that the fit implied, if that was shown or gives the same fit, and its value is `said`.
 */
function carriedTo(app, model, setting = givenOf(app.model, app.state.setting)[0] ?? app.state.setting) {
  const [{ state }, next] = [app, app.offer.models[model]];
  const [params, given, said] = [{ ...state.params }, givenOf(app.model, state.setting), []];
  for (const slider of next.sliders) if (!suits(slider, params[slider.name])) params[slider.name] = slider.value;
  const isEquivalent = model === state.model || [state.model, model].every((key) => EQUIVALENT.includes(key));
  for (const name of givenOf(next, setting).filter((each) => !given.includes(each))) {
    const implied = isEquivalent || app.model.either ? impliedValue(app.scene, name) : undefined;
    const isSameFit = implied !== undefined && isEquivalent && app.fitting.isCurrent && !app.scene.reason;
    params[name] = implied ?? params[name];
    said.push([isSameFit ? "sameFit" : "startsAt", { name: () => labelOf(name, app.t), value: shown(params[name]) }]);
  }
  return { changes: { model, params, setting }, said };
}

/** Which of a budget and a cost the model is given. */
const givenOf = (model, setting) =>
  model.either ? [setting] : SETTINGS.filter((name) => model.sliders.some((slider) => slider.name === name));

function impliedValue({ figures, range }, name) {
  const value = figures?.[name];
  if (typeof value !== "number") return undefined;
  // Rounding can leave the total slack just under the least that there is.
  if (name === "budget") return Math.max(value, range?.[0] ?? 0);
  return value > 0 ? value : undefined;
}

/** Says what Python has changed since the state `was`, after what has been `said` of the choice itself. */
export function tellMended(app, was, said) {
  const { params, kernel } = app.state;
  if (kernel !== was.kernel) return app.say([...said, [`mended.${kernel}`]], "plain");
  const name = Object.keys(params).find((each) => params[each] !== was.params[each]);
  const old = was.params[name] ?? app.model.sliders.find((slider) => slider.name === name).value;
  const text = (value) => (typeof value === "number" ? shown(value) : String(value));
  const values = { name: () => labelOf(name, app.t), old: text(old), value: text(params[name]) };
  app.say([...said, ["mended", values]], "plain");
}
