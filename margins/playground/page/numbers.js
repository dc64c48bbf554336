// Numbers as people read them.

/** At most this many significant digits, and a true minus sign. Python sends an infinite margin as "inf". */
export function shown(value, digits = 4) {
  if (value === "inf") return "∞";
  if (value == null) return "–";
  const rounded = Number(value.toPrecision(digits));
  const tiny = rounded !== 0 && Math.abs(rounded) < 1e-4;
  return (tiny || Math.abs(rounded) >= 1e9 ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}

/** Without the full-width digits and marks that a Chinese keyboard types. A ½ stays, or 1½ would become 11/2. */
export const plain = (text) =>
  text
    .replace(/[\uff01-\uff5e\u3000]/g, (each) => each.normalize("NFKC"))
    .replaceAll("−", "-")
    .trim();

/** The number or fraction in a text, or NaN. */
export function typed(text) {
  const parts = plain(text).replaceAll("。", ".").split("/");
  const isDecimal = (part) => /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(part);
  return parts.length <= 2 && parts.every(isDecimal) ? parts[0] / (parts[1] ?? 1) : NaN;
}

/** The sign that belongs between an exact value and its decimal. */
export const relation = (exact, decimal) => (typed(exact) === typed(decimal) ? "=" : "≈");

/** The low end of a range is rounded up, so that the number shown lies in the range. */
export function roundedUp(value, digits = 4) {
  if (value <= 0) return 0;
  const step = 10 ** (Math.floor(Math.log10(value)) + 1 - digits);
  return Number((Math.ceil((value / step) * (1 - 1e-11)) * step).toPrecision(digits));
}

/** The nearest multiple of the largest power of ten that is no more than `step`. */
export function roundedTo(value, step) {
  const power = 10 ** Math.floor(Math.log10(step));
  return Number((Math.round(value / power) * power).toPrecision(15));
}

/** About `count` round numbers from low to high. */
export function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  return multiples(low, high, power * [1, 2, 5, 10].find((factor) => factor * power >= rough));
}

export function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}
