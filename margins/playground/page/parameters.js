// The sliders of the chosen model and kernel.
import { checkbox } from "./inputs.js";
import { roundedUp, shown } from "./numbers.js";
import { slider } from "./slider.js";

const GREEK = {
  nu: "ν",
  epsilon: "ε",
  delta: "δ",
  gamma: "γ",
  lambda_: "λ",
  rho: "ρ",
  alpha: "α",
  mu: "μ",
  tau: "τ",
  sigma: "σ",
};
const TRANSLATED = ["budget", "cost", "mix", "radius", "cross_terms", "degree"];

const isSetting = (name) => name === "budget" || name === "cost";

export const labelOf = (name, t) =>
  TRANSLATED.includes(name) ? t(name) : Object.hasOwn(GREEK, name) ? GREEK[name] : name;

/** The budget's track ends where the margin becomes infinite, at twice the size of the smaller class. */
export function trackOf(app, spec) {
  if (spec.name !== "budget") return spec;
  const positive = app.state.points.filter((point) => point[2] > 0).length;
  const high = app.scene.range?.[1] ?? 2 * Math.min(positive, app.state.points.length - positive);
  return { ...spec, high: Math.max(high, 1) };
}

export function setParameter(app, name, value, gesture = null) {
  const setting = isSetting(name) && app.model.either ? name : app.state.setting;
  app.store.edit({ params: { ...app.state.params, [name]: value }, setting }, gesture);
}

/** `makeGiven(name)` switches between a budget and a cost. */
export function modelParameters(app, makeGiven) {
  return app.model.sliders.map((spec) => {
    const { name } = spec;
    const [label, given] = [labelOf(name, app.t), () => app.state.params[name] ?? spec.value];
    const change = (value, gesture) => setParameter(app, name, value, gesture);
    if (spec.scale === "switch") return checkbox(label, given, change);

    const { element, update } = slider(app, name, label, change, () => makeGiven(name));
    return {
      element,
      update() {
        // Of a budget and a cost, one is given and the other follows. Touching either makes it the given one.
        const implied = app.model.either && isSetting(name) && name !== app.state.setting;
        const span = name === "budget" ? app.scene.range : null;
        const value = app.player.playing ? app.fitting.fittedValue(spec) : given();
        update({
          track: trackOf(app, spec),
          value: implied ? app.scene.figures?.[name] : value,
          implied,
          span,
          hint: span && rangeHint(app.t, span),
          breakpoints: app.player.breakpointsOf(name),
        });
      },
    };
  });
}

export function kernelParameters(app) {
  const tracks = {
    polynomial: ["degree", app.t("degree"), { low: 1, high: app.offer.highestDegree, scale: "whole" }],
    radial: ["gamma", "γ", { low: 0.01, high: 10, scale: "log" }],
  };
  if (!tracks[app.state.kernel]) return [];
  const [name, label, track] = tracks[app.state.kernel];
  const { element, update } = slider(app, name, label, (value, gesture) => app.store.edit({ [name]: value }, gesture));
  return [{ element, update: () => update({ track, value: app.state[name] }) }];
}

function rangeHint(t, [low, high]) {
  return low < high ? t("range", { low: shown(roundedUp(low)), high: shown(high) }) : t("noRange");
}
