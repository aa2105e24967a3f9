// The Run page: starts and stops the show, and packs it into an archive.

import { createElement, renderIfChanged, setText } from "../../shared/dom.js";
import { buildUrl } from "../../shared/websocket_client.js";
import { createJobStatus } from "../components/job_status.js";
import { createFields, findSchema } from "../components/schema_form.js";
import {
  createButton,
  createDiagnosticList,
  createHeading,
  createLabeledCheckbox,
  createPanel,
  createRow,
  createStack,
  openFormDialog,
} from "../components/widgets.js";
import { editShow, getShowData, store, tryAction } from "../store.js";

/** Create the Run page. */
export function createRunPage() {
  const runPanel = createRunPanel();
  const archivePanel = createArchivePanel();
  const settingsPanel = createPanel(
    "The show",
    createRow(
      createButton("Rename", () => openSettingDialog("name", "The show's name")),
      createButton("Arming countdown", () =>
        openSettingDialog("arm_countdown", "Time to walk on after arming"),
      ),
    ),
  );
  const element = createStack(
    createHeading(
      "Run it",
      "A show starts disarmed. Never use it for pyrotechnics, flying or moving scenery.",
    ),
    createElement(".split", {}, runPanel.element, createStack(settingsPanel, archivePanel.element)),
  );

  function update() {
    runPanel.update();
    archivePanel.update();
  }
  return { element, update };
}

function createRunPanel() {
  const diagnosticList = createStack();
  const projectorInput = createElement("input", { checked: true });
  const startShow = () => tryAction("start", { headless: !projectorInput.checked });
  const startButton = createButton("Start the show", startShow, "primary", "large");
  const stopButton = createButton("Stop the show", () => tryAction("stop"), "large");
  const operatorLink = createElement(
    "a.button.primary.large",
    { target: "_blank" },
    "Open the operator's page",
  );
  const exitText = createElement("pre.muted");
  const element = createPanel(
    "Tonight",
    diagnosticList,
    createLabeledCheckbox("Open the projector's window", projectorInput),
    createRow(startButton, operatorLink, stopButton),
    exitText,
  );

  function update() {
    const { errors, warnings } = store.project;
    const { operatorUrl, exitMessage } = store.state;
    renderIfChanged(diagnosticList, { errors, warnings }, createDiagnosticList);
    startButton.hidden = Boolean(operatorUrl);
    startButton.disabled = errors.length > 0;
    operatorLink.hidden = stopButton.hidden = !operatorUrl;
    if (operatorUrl) operatorLink.href = operatorUrl;
    setText(exitText, exitMessage);
  }
  return { element, update };
}

function createArchivePanel() {
  const jobStatus = createJobStatus("pack");
  const downloadLink = createElement("a.button", { href: buildUrl("/archive") }, "Download");
  const description =
    "One archive of the show, its poses, pictures and networks, for a laptop with no internet.";
  const element = createPanel(
    "On tour",
    createElement("p.muted", {}, description),
    createRow(
      createButton("Pack the show", () => tryAction("pack")),
      downloadLink,
    ),
    jobStatus.element,
  );

  function update() {
    jobStatus.update();
    downloadLink.hidden = store.state.jobs.pack?.state !== "done";
    downloadLink.download = store.project.archiveName;
  }
  return { element, update };
}

function openSettingDialog(key, title) {
  const { version } = store.project;
  const draft = { [key]: getShowData()[key] };
  openFormDialog(title, createFields(findSchema(), draft, [key]), () =>
    editShow([key], draft[key] ?? null, version),
  );
}
