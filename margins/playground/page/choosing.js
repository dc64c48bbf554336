// Choosing a sample, a model, or which of a budget and a cost is given. What else had to change is said.
import { shown } from "./numbers.js";
import { labelOf } from "./parameters.js";
import { DATA, picked, suits } from "./state.js";
import { frameOf } from "./view.js";

/** These state one problem in different ways, so a fit can be carried from one to another. */
const EQUIVALENT = ["hard_margin", "soft_margin", "canonical_primal", "kernel_dual", "hinge"];
const SETTINGS = ["budget", "cost"];

/** The menu's name for the state's sample. Data that came in an address or a file is "opened". */
export const sampleOf = ({ state, offer }) =>
  state.sample === "own" && state.source !== offer.samples.own?.source ? "opened" : state.sample;

export function chooseSample(app, key) {
  const data = picked(key === "opened" ? app.opened : app.offer.samples[key], DATA);
  const needsRegression = key === "wave" && app.hasClasses;
  const changes = { sample: key === "opened" ? "own" : key, ...data, ...(needsRegression && { model: "svr" }) };
  changes.frame = frameOf({ ...app.state, ...changes }, app.offer);
  app.fitting.editAndMend(changes, (was) => tellMended(app, was));
  if (needsRegression) app.tell("nowRegression", {}, "plain");
}

/** Parameters of the same name carry over. So does the fit, to an equivalent model that needs the other setting. */
export function chooseModel(app, model) {
  const [{ state }, next] = [app, app.offer.models[model]];
  const [params, given] = [{ ...state.params }, givenOf(app.model, state.setting)];
  for (const slider of next.sliders) if (!suits(slider, params[slider.name])) params[slider.name] = slider.value;
  const setting = given ?? state.setting;
  const needed = givenOf(next, setting);
  const carries = needed && needed !== given && [state.model, model].every((key) => EQUIVALENT.includes(key));
  const value = carries ? impliedValue(app, needed) : undefined;
  const { low, high } = next.sliders.find(({ name }) => name === needed) ?? {};
  const isUsable = needed === "cost" ? low <= value && value <= high : value >= 0;
  if (isUsable) params[needed] = value;
  // A regression's axes have scales of their own, on which a ball would look like an ellipse.
  const fitted = frameOf({ ...state, model }, app.offer);
  const isStretched = app.model.task === "regression" && next.task !== "regression" && fitted[4] !== state.frame[4];
  app.fitting.editAndMend({ model, params, setting, frame: isStretched ? fitted : state.frame }, (was) => tellMended(app, was));
  if (isUsable) app.tell("sameFit", { name: () => labelOf(needed, app.t), value: shown(value) }, "plain");
}

/** Makes the implied one of a budget and a cost the given one, with every digit, so that the fit stays. */
export function chooseSetting(app, setting) {
  const value = impliedValue(app, setting) ?? app.state.params[setting];
  const params = { ...app.state.params, ...(value === undefined ? {} : { [setting]: value }) };
  app.fitting.editAndMend({ setting, params }, (was) => tellMended(app, was));
}

const givenOf = (model, setting) =>
  model.either ? setting : SETTINGS.find((name) => model.sliders.some((slider) => slider.name === name));

function impliedValue({ fitting, scene }, name) {
  const value = fitting.isCurrent && !scene.reason ? scene.figures?.[name] : undefined;
  if (typeof value !== "number") return undefined;
  // Rounding can leave the total slack just under the least that there is.
  return name === "budget" ? Math.max(value, scene.range?.[0] ?? 0) : value;
}

function tellMended(app, was) {
  const { params, kernel } = app.state;
  if (kernel !== was.kernel) return app.tell(`mended.${kernel}`, {}, "plain");
  const name = Object.keys(params).find((each) => params[each] !== was.params[each]);
  const old = was.params[name] ?? app.model.sliders.find((slider) => slider.name === name).value;
  const text = (value) => (typeof value === "number" ? shown(value) : String(value));
  app.tell("mended", { name: () => labelOf(name, app.t), old: text(old), value: text(params[name]) }, "plain");
}
