// The primal and the dual with their values, and on a small example the problem written out.
import { fill, formula, html, write } from "./dom.js";
import { disclosure } from "./icons.js";
import { relation, shown } from "./numbers.js";

const DIGITS = 7;
const SMALLEST_TYPE = 0.7; // em
const ROUNDING = 1e-9; // two certified values that are both smaller than this are 0

/** The `notes` stand between the problems and their written-out forms, which can be long. */
export function problemPanel(app, notes) {
  const { t } = app;
  const [primal, dual] = ["primal", "dual"].map((role) => problemCard(t, role));
  const meeting = html("div", { class: "meeting" });
  const kernel = html("p", { class: "kernel" });
  const numbers = html("div");
  const opener = disclosure(app, "written", numbers);
  const writtenOut = html("div", { class: "written-out" }, opener.element, numbers);
  const element = html(
    "section",
    { class: "problems" },
    primal.element,
    meeting,
    dual.element,
    kernel,
    notes,
    writtenOut,
  );

  let [drawn, typeset] = [];
  function update() {
    const { scene } = app;
    opener.update();
    if (scene === drawn) return;
    drawn = scene;
    element.hidden = !scene.problems;
    if (!scene.problems) return;
    const [written, derived] = scene.problems.writtenIsDual ? [dual, primal] : [primal, dual];
    if (scene.problems !== typeset) {
      typeset = scene.problems;
      written.state(typeset.written, t("asWritten"));
      derived.state(typeset.derived, t("derived"), typeset.whyNoDual);
      write(kernel, typeset.kernel ? t(typeset.writtenIsDual ? "kernelIs" : "featuresOf", typeset) : "");
    }
    writtenOut.hidden = !scene.writtenOut?.length;
    const line = ({ heading, text }) => [headingOf(t, heading), html("span", {}, text)];
    fill(
      numbers,
      (scene.writtenOut ?? []).map((rows) => html("div", { class: "numbers" }, rows.flatMap(line))),
    );
    const { value, certified } = scene.figures ?? {};
    const other = scene.dualValue;
    const isZero =
      other != null && digitsShared(value, other) < 4 && Math.max(Math.abs(value), Math.abs(other)) < ROUNDING;
    written.value(isZero ? 0 : value, scene.exact?.value);
    derived.value(isZero ? 0 : other, other != null && scene.exact?.value);
    fill(meeting, scene.figures && html("span", {}, agreement(t, value, other, certified, isZero)));
    meeting.classList.toggle("unproved", certified === false);
  }
  return { element, update };
}

const headingOf = (t, heading) => html("span", { class: "heading" }, heading && t(`heading.${heading}`, {}, heading));

function problemCard(t, role) {
  const [origin, fraction] = [html("small"), html("span", { class: "exact" })];
  const [number, body] = [html("output", { "aria-live": "off" }), html("div", { class: "formulas" })];
  new ResizeObserver(() => requestAnimationFrame(() => fitLines(body))).observe(body);
  let stated;
  return {
    element: html(
      "div",
      { class: `problem ${role}` },
      html("div", { class: "row" }, html("h2", {}, t(role)), origin, fraction, number),
      body,
    ),
    state(rows, from, whyNot) {
      write(origin, from);
      const key = JSON.stringify([rows, whyNot]);
      if (key === stated) return;
      stated = key;
      const line = ({ heading, pieces, text }) => [
        headingOf(t, heading),
        t(`remark.${text}`, {}, "")
          ? html("span", {}, t(`remark.${text}`))
          : html("div", { class: "line" }, pieces.map(formula), html("span", { class: "plain" }, text)),
      ];
      const none = () => [
        html("p", { class: "message" }, t("noDual")),
        html("details", { class: "message" }, html("summary", {}, t("details")), html("p", { lang: "en" }, whyNot)),
      ];
      fill(body, rows ? rows.flatMap(line) : none());
      fitLines(body);
    },
    value(value, exact) {
      write(number, value == null ? "" : value === 0 ? "0" : value.toPrecision(DIGITS).replaceAll("-", "−"));
      write(fraction, exact && exact.includes("/") ? `${exact} ${relation(exact, number.textContent)}` : "");
    },
  };
}

/** A line breaks only between its pieces. If one is too wide the type shrinks, and past that the line is plain text. */
function fitLines(body) {
  const lines = [...body.querySelectorAll(".line")];
  for (const line of lines) Object.assign(line, { style: "", className: "line" });
  const shares = lines.map((line) => line.clientWidth / line.scrollWidth);
  lines.forEach((line, k) => {
    if (shares[k] < 1) line.style.fontSize = `${Math.max(0.97 * shares[k], SMALLEST_TYPE)}em`;
  });
  for (const line of lines.filter((each, k) => shares[k] < 1 && each.scrollWidth > each.clientWidth)) {
    Object.assign(line, { style: "", className: "line as-text" });
  }
}

function digitsShared(value, other) {
  const gap = Math.abs(value - other) / (Math.max(Math.abs(value), Math.abs(other)) || 1);
  return Math.floor(-Math.log10(gap));
}

/** How closely the two values meet, each having been solved on its own. */
function agreement(t, value, other, certified, isZero) {
  if (!certified) return t("notCertified");
  if (other == null) return t("certified");
  const digits = digitsShared(value, other);
  if (isZero || digits >= 12) return t("meetToRounding");
  return digits >= 4 ? t("meet", { digits }) : t("differ", { gap: shown(Math.abs(value - other), 2) });
}
