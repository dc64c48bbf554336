// The small controls. Each is an `element`, and an `update` that brings it into step with the state.
import { fill, html, set } from "./dom.js";
import { typed } from "./numbers.js";

/** A notebook takes Enter for itself before a box would commit, so the key is heard here. */
export function onEnter(commit) {
  return (event) => {
    if (event.key !== "Enter" || event.isComposing || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    commit();
  };
}

/** A box in which to type a number or a fraction. `show(text)` leaves it alone while the user types. Esc cancels. */
export function numberBox(app, label, change) {
  let text = "";
  const element = html("input", { class: "number", "aria-label": label, autocomplete: "off" });
  function commit() {
    if (!element.hasAttribute("data-typing")) return;
    element.removeAttribute("data-typing");
    const [written, value] = [element.value, typed(element.value)];
    element.value = text;
    if (Math.abs(value) <= app.offer.largestNumber) change(value);
    else app.tell(Number.isNaN(value) ? "notANumber" : "tooLarge", { text: written });
  }
  function cancel(event) {
    if (event.key !== "Escape" || event.isComposing) return;
    element.removeAttribute("data-typing");
    element.value = text;
  }
  set(element, { oninput: () => set(element, { "data-typing": true }), onblur: commit, onkeydown: onEnter(commit) });
  // A notebook takes the focus away at Esc, and the box would commit, so this listens before anything in the page.
  set(element, {
    onfocus: () => addEventListener("keydown", cancel, true),
    onblur: () => removeEventListener("keydown", cancel, true),
  });
  function show(now) {
    text = now;
    if (!element.hasAttribute("data-typing") && element.value !== text) element.value = text;
  }
  return { element, show };
}

export function checkbox(label, isOn, change) {
  const input = html("input", { type: "checkbox", "aria-label": label, onchange: () => change(input.checked) });
  return { element: html("label", { class: "check" }, input, label), update: () => (input.checked = isOn()) };
}

export function menu(label, options, current, change) {
  const element = html("select", { "aria-label": label, onchange: () => change(element.value) }, options);
  return { element, update: () => element.value !== current() && (element.value = current()) };
}

/** Radio buttons side by side. Each choice is a value, its name, and perhaps an icon. */
export function segments(label, choices, current, change) {
  const inputs = choices.map(([value, name]) =>
    html("input", { type: "radio", name: label, "aria-label": name, onchange: () => change(value) }),
  );
  const labels = choices.map(([, name, icon], k) =>
    html("label", { title: name }, inputs[k], icon, html("span", {}, name)),
  );
  return {
    element: html("div", { class: "segments", role: "radiogroup", "aria-label": label }, labels),
    update: () => inputs.forEach((input, k) => (input.checked = choices[k][0] === current())),
  };
}

/** Parts, or plain elements, in one element of this class. */
export function group(kind, ...parts) {
  const elements = parts.map((part) => part.element ?? part);
  return { element: html("div", { class: kind }, elements), update: () => parts.forEach((part) => part.update?.()) };
}

/** Parts that are built again only when `key()` changes. */
export function rebuilt(key, build) {
  const element = html("div", { class: "stack" });
  let [builtFor, parts] = [null, []];
  function update() {
    if (key() !== builtFor) {
      [builtFor, parts] = [key(), build()];
      fill(
        element,
        parts.map((part) => part.element),
      );
    }
    parts.forEach((part) => part.update());
  }
  return { element, update };
}
