// DOM helpers. They create only elements and text nodes, so user text is never parsed as markup.

const TOAST_BASE_DURATION_MS = 4000;
const TOAST_DURATION_PER_CHARACTER_MS = 40;

const renderedKeys = new WeakMap();
let toastTimer;

/** Return the element whose ID is `id`. */
export const getElement = (id) => document.getElementById(id);

/** Create the element that `selector` describes, such as "button.primary". The default tag is `div`. */
export function createElement(selector, properties = {}, ...children) {
  const [tagName, ...classNames] = selector.split(".");
  const element = document.createElement(tagName || "div");
  element.classList.add(...classNames.filter(Boolean));
  // The children come first, because a `select` ignores a value for which it has no option.
  setChildren(element, children);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name === "style") Object.assign(element.style, value);
    else if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

/** Create the SVG element `tagName` with `attributes` and `children`. */
export function createSvgElement(tagName, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  setChildren(element, children);
  return element;
}

/** Replace the content of `element` with the flattened `children`, skipping falsy values other than 0. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

/** Set the text of `element` only if `text` differs, so that a screen reader does not repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Fill `element` with `renderChildren(data)` only if `data` changed, which preserves focus and scroll. */
export function renderIfChanged(element, data, renderChildren) {
  const key = JSON.stringify(data);
  if (renderedKeys.get(element) === key) return;
  renderedKeys.set(element, key);
  setChildren(element, renderChildren(data));
}

/** Show `text` as a notification, for a duration that grows with its length. */
export function showToast(text) {
  const toast = getElement("toast");
  const durationMs = TOAST_BASE_DURATION_MS + TOAST_DURATION_PER_CHARACTER_MS * text.length;
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), durationMs);
}
