// The Show file page: a text editor for the settings that have no form.

import { createElement, renderIfChanged, setText } from "../../shared/dom.js";
import {
  createButton,
  createDiagnosticList,
  createHeading,
  createRow,
  createStack,
} from "../components/widgets.js";
import { runAction, showError, store } from "../store.js";

const DESCRIPTION = "Every step writes to this file, and keeps your comments. Any editor may change it too.";
const CONFLICT_MESSAGE = "The file has changed since you began typing.";

/** Create the Show file page. */
export function createShowFilePage() {
  const editor = createElement("textarea", {
    spellcheck: false,
    wrap: "off",
    "aria-label": "The show file",
    oninput: update,
  });
  const diagnosticList = createElement(".panel.stack");
  const conflictText = createElement("span.warn");
  const saveButton = createButton("Save", saveText, "primary");
  const discardButton = createButton("Discard my changes", loadText);
  const element = createStack(
    createHeading(store.project.fileName, DESCRIPTION),
    diagnosticList,
    editor,
    createRow(saveButton, discardButton, conflictText),
  );
  let loadedVersion = null;
  let loadedText = "";

  const hasUnsavedChanges = () => editor.value !== loadedText;

  function loadText() {
    editor.value = store.project.text;
    loadedText = editor.value; // A textarea normalizes line endings.
    loadedVersion = store.project.version;
  }

  function saveText() {
    runAction("write", { version: loadedVersion, text: editor.value }).then(loadText, showError);
  }

  function update() {
    const { version, errors, warnings } = store.project;
    if (!hasUnsavedChanges() && loadedVersion !== version) loadText();
    saveButton.disabled = discardButton.disabled = !hasUnsavedChanges();
    setText(conflictText, loadedVersion === version ? "" : CONFLICT_MESSAGE);
    renderIfChanged(diagnosticList, { errors, warnings }, createDiagnosticList);
  }

  addEventListener("beforeunload", (event) => {
    if (hasUnsavedChanges()) event.preventDefault();
  });
  return { element, update };
}
