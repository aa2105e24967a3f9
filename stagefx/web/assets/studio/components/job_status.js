// The progress and the result of a background job.

import { createElement, renderIfChanged } from "../../shared/dom.js";
import { formatCount } from "../../shared/text.js";
import { formatError, store, tryAction } from "../store.js";
import { createButton, createStack } from "./widgets.js";

/** Create `{element, update}` for the latest job of `kind`. It is hidden while there is nothing to show. */
export function createJobStatus(kind) {
  const content = createStack();
  const cancelButton = createButton("Cancel", () => tryAction("cancel", { kind }), "small");
  const element = createElement(".job", { role: "status" }, content, cancelButton);

  function update() {
    const job = store.state.jobs[kind];
    const isRunning = job?.state === "running";
    cancelButton.hidden = !isRunning;
    element.hidden = !(isRunning || job?.error || job?.notes.length);
    if (job) renderIfChanged(content, job, isRunning ? createProgressBars : createResultText);
  }
  return { element, update };
}

function createProgressBars({ tasks }) {
  const unfinishedTasks = Object.entries(tasks).filter(
    ([, [doneCount, totalCount]]) => doneCount < totalCount,
  );
  if (!unfinishedTasks.length) return [createElement("span", {}, "Working…"), createElement("progress")];
  return unfinishedTasks.map(([name, [value, max]]) => [
    createElement("span", {}, name),
    createElement("progress", { value, max }),
  ]);
}

function createResultText({ error, notes }) {
  if (error) return createElement("p.bad", {}, formatError(error));
  const paragraphs = notes.map((note) => createElement("p.muted", {}, note));
  if (notes.length <= 1) return paragraphs;
  return createElement(
    "details",
    {},
    createElement("summary", {}, formatCount(notes.length, "note")),
    paragraphs,
  );
}
