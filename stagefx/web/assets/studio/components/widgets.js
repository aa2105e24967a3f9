// Small elements that several studio pages use.

import { createElement, getElement, setChildren, setText } from "../../shared/dom.js";
import { formatError } from "../store.js";

/** Create a page heading from `title` and `description`. */
export function createHeading(title, description) {
  return createElement(
    ".heading",
    {},
    createElement("h2", {}, title),
    createElement("p.muted", {}, description),
  );
}

/** Create a panel that holds `children` under the caption `title`. */
export function createPanel(title, ...children) {
  return createElement("section.panel.stack", {}, createElement("h3.caption", {}, title), children);
}

/** Create a horizontal row of `children`. */
export const createRow = (...children) => createElement(".row", {}, children);

/** Create a vertical stack of `children`. */
export const createStack = (...children) => createElement(".stack", {}, children);

/** Create a label that shows `text` above `control`. */
export function createLabeledControl(text, control) {
  return createElement("label.field", {}, createElement("span", {}, text), control);
}

/** Make `input` a checkbox, and return a label that shows `text` beside it. */
export function createLabeledCheckbox(text, input) {
  return createElement("label.row.checkbox", {}, Object.assign(input, { type: "checkbox" }), text);
}

/** Create a button that shows `text`, calls `onclick`, and never submits a form. */
export function createButton(text, onclick, ...classNames) {
  return createElement(["button", ...classNames].join("."), { type: "button", onclick }, text);
}

/** Create a button for one list item. Screen readers and focus restoration identify it by `ariaLabel`. */
export function createItemButton(text, ariaLabel, onclick, properties = {}) {
  return createElement("button.small", { onclick, "aria-label": ariaLabel, ...properties }, text);
}

/** Create a collapsible section of `children` under `summary`, expanded at first if `isOpen`. */
export function createCollapsibleSection(summary, isOpen, ...children) {
  return createElement(
    "details",
    { open: isOpen },
    createElement("summary", {}, summary),
    createStack(children),
  );
}

/** Create a paragraph for each of the project's `errors` and `warnings`. */
export function createDiagnosticList({ errors, warnings }) {
  return [
    !errors.length && createElement("p.good", {}, "The show has no mistakes."),
    errors.map(({ line, message }) =>
      createElement("p.bad", {}, line ? `Line ${line}: ${message}` : message),
    ),
    warnings.map((warning) => createElement("p.warn", {}, warning)),
  ];
}

/** Open a modal form. If the optional `onSave` rejects, the form shows the error and keeps its input. */
export function openFormDialog(title, content, onSave) {
  const dialog = getElement("dialog");
  const errorText = createElement("p.bad", { role: "alert" });
  const handleSubmit = async (event) => {
    event.preventDefault();
    if (!onSave) return;
    try {
      await onSave();
      dialog.close();
    } catch (error) {
      setText(errorText, formatError(error));
    }
  };
  const buttonRow = createRow(
    onSave && createElement("button.primary", { type: "submit" }, "Save"),
    createButton(onSave ? "Cancel" : "Close", () => dialog.close()),
  );
  const heading = createElement("h2", { id: "dialog-title" }, title);
  const footer = createElement("footer.stack", {}, errorText, buttonRow);
  setChildren(dialog, createElement("form.stack", { onsubmit: handleSubmit }, heading, content, footer));
  dialog.showModal();
}
