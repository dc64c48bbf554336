// Saves the state, the picture and the points as files, and opens a saved state. Only opening points needs Python.
import { takePoints } from "./choosing.js";
import { html, set, svg } from "./dom.js";

const PNG_WIDTH = 2400;
const PAINT = [
  "fill",
  "fill-opacity",
  "fill-rule",
  "stroke",
  "stroke-opacity",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linecap",
  "stroke-linejoin",
  "font-family",
  "font-size",
  "font-weight",
  "text-anchor",
];

export function saveState(app) {
  download(new Blob([JSON.stringify(app.state), "\n"], { type: "application/json" }), "playground.json");
}

export function openState(app) {
  const input = html("input", { type: "file", accept: ".json,.csv" });
  input.onchange = async () => {
    const [file] = input.files;
    if (/\.csv$/i.test(file.name)) return openPoints(app, file);
    const fields = await new Response(file).json().catch(() => null);
    if (fields?.version && fields.points && fields.model) app.open(fields);
    else app.tell("notSaved", { name: file.name });
  };
  input.click();
}

async function openPoints(app, file) {
  // The byte order mark is kept, since it helps to tell the page's own file from any other.
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await file.arrayBuffer());
  const answer = await app.requests.send({ kind: "points", text });
  if (!answer?.points) return answer && app.tell("notSavedPoints", { name: file.name });
  const data = { sample: "own", ...answer };
  app.keepLesson(data);
  takePoints(app, data, answer.hasClasses);
}

export function savePoints(app) {
  const { columns, target, classes, points } = app.state;
  const labels = classes.join() === "−1,+1" ? [-1, 1] : classes;
  const cells = points.map((point) => String(cell(labels[(point[2] + 1) / 2])));
  // A column of nothing but 1 stands for points that have no classes.
  const written = app.hasClasses && cells.every((each) => each === "1") ? cells.map(() => "+1") : cells;
  const rows = [[...columns, target].map(cell), ...points.map(([x, y], i) => [x, y, written[i]])];
  const lines = rows.map((row) => `${row}\n`);
  // The byte order mark makes Excel read the file as UTF-8.
  download(new Blob(["\ufeff", ...lines], { type: "text/csv" }), "points.csv");
}

/** A spreadsheet would run text that starts like a formula, and an apostrophe keeps it text. */
function cell(value) {
  if (typeof value === "number") return value;
  const text = value.replace(/^(?=[=@\t\r]|[-+].)/, "'");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export async function savePicture(app, format) {
  // A fit that is on its way is worth a moment. One that is overdue has left the picture already.
  while (!app.fitting.isCurrent && app.requests.connection === "ready") await new Promise(requestAnimationFrame);
  const { width, height } = app.size;
  const copy = set(standalone(app.picture.element), { width, height, tabindex: null, role: "img", "aria-label": null });
  const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
  download(format === "svg" ? file : await asPng(file, height / width), `playground.${format}`);
}

/** A copy that carries its own styles, as attributes, which any drawing program reads. */
function standalone(picture) {
  const copy = picture.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  picture.querySelectorAll("*").forEach((original, k) => {
    const style = getComputedStyle(original);
    for (const name of PAINT) copies[k].setAttribute(name, style.getPropertyValue(name));
  });
  copy.querySelector(".selection")?.remove();
  copy.prepend(svg("rect", { width: "100%", height: "100%", fill: "white" }));
  return copy;
}

async function asPng(file, aspect) {
  const image = html("img", { src: URL.createObjectURL(file) });
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_WIDTH, Math.round(PNG_WIDTH * aspect));
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}

function download(file, name) {
  const href = URL.createObjectURL(file);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
