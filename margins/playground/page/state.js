// The state: the data, the model and the view. An address, a saved file and the widget all carry it whole.

/** How the state is shown. These need no new fit, and undo leaves them alone. */
export const DISPLAY = {
  language: navigator.language.startsWith("zh") ? "zh" : "en",
  controls: true,
  alpha: true,
  slack: true,
  hulls: false,
  table: false,
  written: true,
  snap: false,
  grid: 1,
};
/** What a sample brings with it. */
export const DATA = ["source", "columns", "target", "classes", "labels", "points"];
/** The versions that name themselves. An address of version 1 names none. */
const VERSIONS = [2, 3];

export const picked = (object, keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));
export const without = (object, keys) =>
  picked(
    object,
    Object.keys(object).filter((key) => !keys.includes(key)),
  );
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** All that the fit depends on. The `frame` is the part of the plane that stays in view. */
export const problemOf = (state) => without(state, [...Object.keys(DISPLAY), "frame"]);

export const openingOf = (offer) => ({ ...DISPLAY, frame: null, ...offer.opening });

/** Tells one sample or table from another, however its points have been edited. */
export const sourceOf = ({ sample, source }) => `${sample} ${source}`;

/** Whether the data is none of the offer's. */
export const isForeign = ({ sample, source }, offer) => sample === "own" && source !== offer.samples.own?.source;

/** Whether a value can be that of this slider. */
export const suits = (slider, value) => typeof value === (slider.scale === "switch" ? "boolean" : "number");

/**
 * A sound state, from fields that may hold anything, and `faults` that say what it could not bring. There is no state
 * if any field is unsound, or if one is missing that its version always writes.
 */
export function checked(fields, offer) {
  const opening = openingOf(offer);
  if (Number.isFinite(fields.version) && !VERSIONS.includes(fields.version)) {
    return { faults: [["otherVersion", { version: String(fields.version) }]] };
  }
  const tests = testsOf(offer, fields);
  const unsound = Object.keys(fields).filter((key) => !Object.hasOwn(tests, key) || !tests[key](fields[key]));
  const damaged = (keys) => ({ faults: [["damaged", { fields: keys.join(", ") }]] });
  if (unsound.length) return damaged(unsound);
  if (missingFrom(fields).length) return damaged(missingFrom(fields));
  const [given, faults] = [{ ...fields }, []];

  // A model or a kernel of the user's is code, which no state holds.
  for (const [part, name] of Object.entries({ model: "ownModel", kernel: "ownKernel" })) {
    if (given[part] === "own" && (!opening[name] || (given[name] ?? opening[name]) !== opening[name])) {
      faults.push([`missing.${part}`, { name: given[name] ?? "" }]);
      given[part] = part === "model" ? "canonical_primal" : "linear";
    }
  }
  const sample = given.sample && offer.samples[given.sample];
  // Version 2 knew the classes only as text.
  if (fields.version === 2 && given.source !== undefined && given.source !== sample?.source) given.labels = "";
  // Version 1 wrote only what differed from the opening state.
  const params = { ...(fields.version ? {} : opening.params), ...given.params };
  const state = { ...opening, ...sample, ...given, params, ...picked(opening, ["version", "ownModel", "ownKernel"]) };

  const isUnsound = (name) => {
    const [value, slider] = [params[name], offer.models[state.model].sliders.find((each) => each.name === name)];
    const isSetting = name === "budget" || name === "cost";
    const fits = slider ? suits(slider, value) : !isSetting || typeof value === "number";
    return !fits || !(typeof value === "boolean" || isNumber(value, offer));
  };
  if (Object.keys(params).some(isUnsound)) return damaged(Object.keys(params).filter(isUnsound));
  if (!fields.version && state.sample === "own" && Object.keys(fields).length) faults.push(["whichData", {}]);
  return { state, faults };
}

/** A toy sample that is unchanged may come without its data, and a widget that was never shown has no view to save. */
function missingFrom(fields) {
  if (!fields.version) return [];
  const hasData = fields.sample === "own" || DATA.some((key) => key in fields);
  const data = hasData ? DATA.filter((key) => key !== "labels" || fields.version > 2) : [];
  const problem = ["sample", "scale", "model", "params", "setting", "kernel", "degree", "gamma"];
  return [...problem, ...data].filter((key) => !(key in fields));
}

const isNumber = (value, offer) => typeof value === "number" && Math.abs(value) <= offer.largestNumber;

function testsOf(offer, fields) {
  const number = (value) => isNumber(value, offer);
  const positive = (value) => Number.isFinite(value) && value > 0;
  const text = (value) => typeof value === "string";
  const truth = (value) => typeof value === "boolean";
  const oneOf = (names) => (value) => names.includes(value);
  const list = (value, length, test) => Array.isArray(value) && value.length === length && value.every(test);
  const names = (value) => list(value, 2, text) && value[0] !== value[1];
  const point = (row) => list(row, 3, number) && Math.abs(row[2]) === 1;
  const points = (rows) => Array.isArray(rows) && rows.length <= offer.mostPoints && rows.every(point);
  const frame = (value) => list(value, 5, Number.isFinite) && value.slice(2).every(positive);
  const switches = ["scale", ...Object.keys(DISPLAY).filter((key) => truth(DISPLAY[key]))];
  return {
    ...Object.fromEntries(switches.map((key) => [key, truth])),
    version: number,
    sample: (value) => Object.keys(offer.samples).includes(value) || (value === "own" && "version" in fields),
    source: text,
    columns: names,
    target: text,
    classes: names,
    labels: text,
    points,
    model: oneOf([...Object.keys(offer.models), "own"]),
    ownModel: text,
    params: (value) => value?.constructor === Object,
    setting: oneOf(["budget", "cost"]),
    kernel: oneOf([...offer.kernels, "own"]),
    ownKernel: text,
    degree: number,
    gamma: number,
    language: oneOf(["en", "zh"]),
    grid: (value) => number(value) && value > 0,
    frame: (value) => value === null || frame(value),
  };
}
