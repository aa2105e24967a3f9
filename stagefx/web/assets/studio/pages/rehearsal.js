// The Rehearse page: runs the show against an uploaded recording.

import { createElement, renderIfChanged } from "../../shared/dom.js";
import { getFileName } from "../../shared/text.js";
import { createDropZone } from "../components/drop_zone.js";
import { createJobStatus } from "../components/job_status.js";
import { createRehearsalTimeline } from "../components/rehearsal_timeline.js";
import { createHeading, createItemButton, createPanel, createStack } from "../components/widgets.js";
import { store, tryAction } from "../store.js";

/** Create the Rehearse page. */
export function createRehearsalPage() {
  const dropZone = createDropZone("Drop a video of the dance here", () => ({ shelf: "recordings" }));
  const recordingList = createElement("ul.rows");
  const jobStatus = createJobStatus("rehearse");
  const resultSection = createStack();
  const element = createStack(
    createHeading("Rehearse", "Play the show against a recording of the dance. Nothing is sent to any desk."),
    createPanel("Recordings", dropZone, recordingList, jobStatus.element),
    resultSection,
  );

  function update() {
    const { uploadsByCategory, rehearsal } = store.project;
    jobStatus.update();
    renderIfChanged(recordingList, uploadsByCategory.recordings, (files) => files.map(createRecordingRow));
    renderIfChanged(resultSection, rehearsal, () => rehearsal && createRehearsalTimeline(rehearsal));
  }
  return { element, update };
}

function createRecordingRow(file) {
  const name = getFileName(file);
  return createElement(
    "li",
    {},
    createElement("b.grow.truncated", {}, name),
    createItemButton("Rehearse", `Rehearse ${name}`, () => tryAction("rehearse", { video: file })),
    createItemButton("×", `Remove ${name}`, () => tryAction("discard", { file })),
  );
}
