// Points as people type them, or paste them from notes or a spreadsheet.
import { plain, typed } from "./numbers.js";

/**
 * Each line, or each part between semicolons or in brackets, is two coordinates and perhaps a class: `3, 3` or
 * `(1/2, 1) −1`. Gives the `points`, or the first part that is `unread`.
 */
export function readPoints(text, { columns, classes }, usualSign, largest) {
  const parts = text
    .split(/[\r\n;；]+|(?<=[)）][^(（\t]*)(?=[(（]\s*[-+−.\d０-９])/)
    .map((part) => part.trim())
    .filter(Boolean);
  const points = [];
  for (const [k, part] of parts.entries()) {
    const [first, second = "", ...rest] = cellsOf(part);
    if (k === 0 && first === plain(columns[0]) && second === plain(columns[1]) && !Number.isFinite(typed(first)))
      continue;
    const point = [typed(first), typed(second), rest.length ? signOf(rest.join(" "), classes) : usualSign];
    if (!point.every((value) => Math.abs(value) <= largest)) return { unread: part };
    points.push(point);
  }
  return { points };
}

/** One kind of separator holds for a part, so that a decimal comma is refused, and never read as two numbers. */
function cellsOf(part) {
  const [, inside, after] = plain(part).match(/^\((.*?)\)[\s,:]*(.*?)[\s,]*$/) ?? [null, plain(part), ""];
  const separator = inside.includes("\t") ? "\t" : inside.includes(",") ? "," : /\s+/;
  return [...inside.split(separator).map((cell) => cell.trim()), ...(after ? [after] : [])];
}

function signOf(label, classes) {
  const names = classes.map(plain);
  if (names.includes(label)) return 2 * names.indexOf(label) - 1;
  const signs = new Map(Object.entries({ "-": -1, "+": 1, 1: 1 }));
  return names.join() === "-1,+1" ? (signs.get(label) ?? NaN) : NaN;
}
