// Measures and wraps the picture's text, which SVG does not do itself.

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

export function widthOf(text, size, font) {
  ruler.font = `500 ${size}px ${font}`;
  return ruler.measureText(text).width;
}

/** Lines no wider than `width`, broken after a space or an underscore where there is one. */
export function wrapped(text, width, size, font) {
  const fits = (line) => widthOf(line.trimEnd(), size, font) <= width;
  const lines = [""];
  for (const part of text.split(/(?<=[ _])/).flatMap((word) => (fits(word) ? word : [...word]))) {
    if (lines.at(-1) && !fits(lines.at(-1) + part)) lines.push("");
    lines[lines.length - 1] += part;
  }
  return lines;
}
