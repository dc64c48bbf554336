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
export const DATA = ["source", "columns", "target", "classes", "points"];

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

/** Whether a value can be that of this slider. */
export const suits = (slider, value) => typeof value === (slider.scale === "switch" ? "boolean" : "number");

/**
 * A sound state, from fields that may hold anything, with `faults` that say what was left out. A field that is missing
 * or unsound is as the playground opens.
 */
export function checked(fields, offer) {
  const opening = openingOf(offer);
  if ((fields.version ?? opening.version) !== opening.version) {
    return { state: opening, faults: [["otherVersion", { version: String(fields.version) }]] };
  }
  const tests = testsOf(offer, fields);
  const sound = Object.keys(fields).filter((key) => Object.hasOwn(tests, key) && tests[key](fields[key]));
  const [given, faults] = [picked(fields, sound), []];
  const ignored = Object.keys(without(fields, sound));

  // A model or a kernel of the user's is code, which no state holds.
  for (const [part, name] of Object.entries({ model: "ownModel", kernel: "ownKernel" })) {
    if (given[part] === "own" && (!opening[name] || (given[name] ?? opening[name]) !== opening[name])) {
      faults.push([`missing.${part}`, { name: given[name] ?? "" }]);
      given[part] = part === "model" ? "canonical_primal" : "linear";
    }
  }
  const sample = given.sample && offer.samples[given.sample];
  const state = { ...opening, ...sample, ...given, ...picked(opening, ["ownModel", "ownKernel"]) };

  const isSound = ([name, value]) => {
    const slider = offer.models[state.model].sliders.find((each) => each.name === name);
    const isSetting = name === "budget" || name === "cost";
    const fits = slider ? suits(slider, value) : !isSetting || typeof value === "number";
    if (fits && (typeof value === "boolean" || isNumber(value, offer))) return true;
    ignored.push(name);
    return false;
  };
  // Release 0.2 wrote only what differed from the opening state.
  const usual = fields.version && given.params ? {} : opening.params;
  state.params = { ...usual, ...Object.fromEntries(Object.entries(given.params ?? {}).filter(isSound)) };
  if (ignored.length) faults.push(["ignored", { fields: ignored.join(", ") }]);
  if (!fields.version && state.sample === "own" && sound.length) faults.push(["whichData", {}]);
  return { state, faults };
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
  // Another user's table can be shown only with its own points.
  const hasItsPoints = points(fields.points) && text(fields.source);
  return {
    ...Object.fromEntries(switches.map((key) => [key, truth])),
    version: number,
    sample: (value) => Object.keys(offer.samples).includes(value) || (value === "own" && hasItsPoints),
    source: () => hasItsPoints,
    columns: names,
    target: text,
    classes: names,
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
