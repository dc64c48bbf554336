// Builds elements. Text is only ever added as text, never parsed as markup.

function maker(namespace) {
  return (tag, attributes = {}, ...children) => {
    const element = set(document.createElementNS(namespace, tag), attributes);
    element.append(...children.flat().filter(Boolean));
    return element;
  };
}

export const html = maker("http://www.w3.org/1999/xhtml");
export const svg = maker("http://www.w3.org/2000/svg");
const math = maker("http://www.w3.org/1998/Math/MathML");

/** A function is a listener, and false, null or undefined removes the attribute. */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
}

/** Unchanged text is left alone, or a screen reader would say it again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Runs `redraw`. If that replaces the control that has the focus, the focus goes to its successor, or else to `otherwise`.
 */
export function keepingFocus(root, otherwise, redraw) {
  const focused = root.getRootNode().activeElement;
  redraw();
  if (!focused || (root.getRootNode().activeElement && !focused.closest("[hidden]"))) return;
  const nameOf = (each) => each.dataset.name ?? each.getAttribute("aria-label") ?? each.textContent;
  const successors = [...root.querySelectorAll(focused.localName)].filter((each) => !each.closest("[hidden]"));
  (successors.find((each) => nameOf(each) === nameOf(focused)) ?? otherwise).focus({ preventScroll: true });
}

/** A formula, from the tree that mathml.py makes. */
export function formula(node) {
  return typeof node === "string" ? node : math(node[0], node[1], ...node.slice(2).map(formula));
}
