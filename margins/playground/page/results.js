// The panel of results: the figures or the reason that there are none, the table of points, and the two problems.
import { fill, html } from "./dom.js";
import { button } from "./icons.js";
import { relation, roundedUp, shown } from "./numbers.js";
import { labelOf, setParameter } from "./parameters.js";
import { problemPanel } from "./problems.js";
import { pointTable } from "./table.js";

const FIGURES = {
  classification: ["margin", "support", "errors", "slack"],
  regression: ["tube", "support", "outside", "error"],
  "one-class": ["support", "outliers"],
};

export function resultPanel(app) {
  const summary = html("section", { class: "summary" });
  const notes = html("div", { class: "notes" });
  const parts = [pointTable(app), problemPanel(app, notes)];
  let drawn;
  function update() {
    const { scene } = app;
    parts.forEach((part) => part.update());
    if (scene === drawn) return;
    drawn = scene;
    fill(summary, scene.reason && explanation(app, scene.reason), scene.figures && figures(app, scene));
    fill(
      notes,
      notesOn(app, scene).map(([key, values]) => html("p", { "data-note": key }, app.t(`note.${key}`, values))),
    );
  }
  const elements = [summary, ...parts.map((part) => part.element)];
  return { element: html("aside", { class: "results", "aria-label": app.t("results") }, elements), update };
}

function figures({ t }, { figures: all, exact = {}, task }) {
  const name = (key) => (key === "support" && all.othersCount && task === "classification" ? "within" : key);
  const figure = (key) => {
    const [decimal, fraction] = [shown(all[key]), exact[key]];
    const values = [
      html("dd", {}, decimal),
      fraction && fraction !== decimal && html("dd", { class: "exact" }, `${relation(fraction, decimal)} ${fraction}`),
    ];
    return html("div", { "data-figure": key }, html("dt", {}, t(`figure.${name(key)}`)), values);
  };
  const keys = FIGURES[task].filter((key) => key in all);
  return [html("dl", {}, keys.map(figure)), all.w && rule(all, exact)];
}

/** The coefficients of f = b + w·x. */
function rule({ w, b }, exact) {
  const entries = exact.w ?? w.map((each) => shown(each));
  const vector = entries.length > 1 ? `(${entries.join(", ")})` : entries[0];
  return html("p", { class: "rule" }, `w = ${vector}\u2003b = ${exact.b ?? shown(b)}`.replaceAll(" ", "\u00a0"));
}

/** What a student would otherwise take for a fault. */
function notesOn({ state }, { figures, intercepts, alphaFactor, task }) {
  return [
    intercepts && ["intercept", { low: shown(intercepts[0]), high: shown(intercepts[1]) }],
    alphaFactor && ["alpha", { factor: shown(alphaFactor) }],
    figures?.edge > 1 && ["edge", { edge: shown(figures.edge) }],
    figures && state.scale && [task === "regression" ? "scaleAcross" : "scale"],
  ].filter(Boolean);
}

/** What to try when no boundary of the model's kind will do. */
function adviceOn({ t, state, model }, kind) {
  if (kind !== "no_budget" && kind !== "overlap_in_features") return "";
  const crossTerms = model.sliders.find(({ name }) => name === "cross_terms");
  if (crossTerms && !(state.params.cross_terms ?? crossTerms.value)) return t("advice.crossTerms");
  const isStraight = kind === "no_budget" && state.kernel === "linear" && !crossTerms;
  return t(isStraight ? "advice.curved" : "advice.flexible");
}

/** Why there is no answer, and where one is known, a button to the nearest setting that has one. */
function explanation(app, { kind, message, low, high, suggestion, name, domain }) {
  const { t } = app;
  const values = { low: shown(roundedUp(low ?? 0)), high: shown(high), name: name && labelOf(name, t), domain };
  const hasBudget = app.model.sliders.some((slider) => slider.name === "budget");
  const fix = () => {
    if (hasBudget) setParameter(app, "budget", suggestion);
    else app.store.edit({ model: "soft_margin", params: { ...app.state.params, budget: suggestion } });
  };
  // Python's own words are folded away, unless they are about the user's code.
  const words = message && html("p", { class: "message", lang: "en" }, message);
  return html(
    "div",
    { class: "reason", "data-kind": kind },
    html("h2", {}, t(`title.${kind}`)),
    html("p", {}, t(`why.${kind}`, values, ""), " ", adviceOn(app, kind)),
    words && (kind === "model" ? words : html("details", {}, html("summary", {}, t("details")), words)),
    suggestion != null && button({ onclick: fix }, t("useBudget", { budget: shown(suggestion) })),
  );
}
