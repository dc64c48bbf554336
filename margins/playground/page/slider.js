// One parameter: a track to drag, and a box in which to type an exact value.
import { fill, html, write } from "./dom.js";
import { button } from "./icons.js";
import { numberBox } from "./inputs.js";
import { shown } from "./numbers.js";

const STEPS = 300;

/** The place of a value on a track, from 0 to 1. */
export function placeOn({ low, high, scale }, value) {
  const place = scale === "log" ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);
  return Math.min(Math.max(place || 0, 0), 1);
}

export function valueOn({ low, high, scale }, place) {
  const value = scale === "log" ? low * (high / low) ** place : low + place * (high - low);
  return scale === "whole" ? Math.round(value) : value;
}

/** `change(value, gesture)` is called as the user slides or types, and `makeGiven()` as they take up an implied value. */
export function slider(app, name, label, change, makeGiven) {
  let track;
  const range = html("input", {
    type: "range",
    min: 0,
    "aria-label": label,
    oninput: () => change(Number(valueOn(track, range.value / range.max).toPrecision(3)), `slide ${name}`),
    onchange: () => app.store.endGesture(),
  });
  const box = numberBox(app, app.t("valueOf", { name: label }), (value) => change(value, null));
  const switchTo = app.t("makeGiven", { name: label });
  const tag = button({ class: "tag", title: switchTo, "aria-label": switchTo, onclick: makeGiven }, app.t("implied"));
  const [allowed, marks, note] = ["allowed", "marks", "hint"].map((kind) => html("div", { class: kind }));
  const element = html(
    "div",
    { class: "slider", "data-name": name },
    html("div", { class: "row" }, html("span", { class: "name" }, label), tag, box.element),
    html("div", { class: "track" }, html("div", { class: "rail" }, allowed, marks), range),
    note,
  );

  let marked;
  /** An `implied` value follows from the fit. `span` is the part of the track that has an answer. */
  function update(given) {
    const { value, implied, span, breakpoints, hint } = given;
    track = given.track;
    element.classList.toggle("implied", Boolean(implied));
    if (!implied && tag.matches(":focus")) range.focus();
    tag.hidden = !implied;
    write(note, hint ?? "");
    range.max = track.scale === "whole" ? track.high - track.low : STEPS;
    // A thumb that the user has just placed stays put, or rounding could pull it back from the next step.
    const placed = Number(valueOn(track, range.value / range.max).toPrecision(3)) === value;
    if (value != null && !placed) range.value = placeOn(track, value) * range.max;
    range.setAttribute("aria-valuetext", shown(value));
    box.show(shown(value, implied || app.player.playing ? 4 : 7));

    const percent = (each) => `${100 * placeOn(track, each)}%`;
    element.classList.toggle("bounded", Boolean(span));
    if (span) Object.assign(allowed.style, { left: percent(span[0]), right: `calc(100% - ${percent(span[1])})` });
    if (breakpoints !== marked) {
      marked = breakpoints;
      const tick = (each) => Object.assign(html("i"), { style: `left: ${percent(each)}` });
      fill(marks, (breakpoints ?? []).map(tick));
    }
  }
  return { element, update };
}
