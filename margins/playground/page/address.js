// The state as the part of the address after #. It is written whole, so that it opens alike in any playground.
import { DATA, picked, same, without } from "./state.js";

const PARAMETER = "set.";
const TEXTS = ["sample", "source", "target", "labels", "model", "ownModel", "setting", "kernel", "ownKernel", "language"];
const END = "end"; // the last field, without which an address was cut short
const PAIRS = ["columns", "classes"];

export function toAddress(state, offer) {
  // Every playground has the toy samples, so one that is unchanged needs only its name.
  const isToy = state.sample !== "own" && same(picked(state, DATA), picked(offer.samples[state.sample], DATA));
  const { version, params, points, frame, ...rest } = without(state, isToy ? DATA : []);
  const fields = new URLSearchParams({ version });
  for (const [key, value] of Object.entries(rest)) [value].flat().forEach((each) => fields.append(key, each));
  for (const [name, value] of Object.entries(params)) fields.set(PARAMETER + name, value);
  if (frame) fields.set("frame", frame.join("_"));
  if (points) fields.set("points", points.map((row) => row.join("_")).join("*"));
  fields.set(END, "1");
  return fields.toString();
}

/** The fields that an address names, not yet checked. */
export function fromAddress(text) {
  const [written, fields, params] = [new URLSearchParams(text), new Map(), new Map()];
  const numbers = (row) => row.split("_").map(valueOf);
  for (const [key, value] of written) {
    if (key.startsWith(PARAMETER)) params.set(key.slice(PARAMETER.length), valueOf(value));
    else if (key === "points") fields.set(key, value ? value.split("*").map(numbers) : []);
    else if (key === "frame") fields.set(key, numbers(value));
    else if (PAIRS.includes(key)) fields.set(key, written.getAll(key));
    else fields.set(key, TEXTS.includes(key) ? value : valueOf(value));
  }
  if (params.size || fields.has("version")) fields.set("params", Object.fromEntries(params));
  // Version 2 had no such field, but wrote the frame after all else except the points.
  const isCut = fields.get("version") === 2 ? !fields.has("frame") : fields.has("version") && fields.get(END) !== 1;
  // No state has this field, so one that keeps it is refused.
  if (isCut) fields.set(END, null);
  else fields.delete(END);
  return Object.fromEntries(fields);
}

function valueOf(text) {
  if (text === "true" || text === "false") return text === "true";
  return text.trim() ? Number(text) : NaN;
}
