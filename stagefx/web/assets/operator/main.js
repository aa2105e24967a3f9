// The operator page's entry point. The page derives no show state, so every open page matches the engine.

import { CameraView } from "../shared/camera_view.js";
import {
  createElement,
  getElement,
  renderIfChanged,
  setChildren,
  setText,
  showToast,
} from "../shared/dom.js";
import { WebSocketClient } from "../shared/websocket_client.js";
import { OperatorControls } from "./controls.js";
import { CueListView } from "./cue_list.js";
import { openJumpDialog, openShareDialog } from "./dialogs.js";
import { buildHealthRows, formatCameraFault } from "./health.js";

const MAX_LOG_LINES = 200;
const MAX_INPUT_AGE_MS = 1000;
const STATE_TIMEOUT_MS = 1500;
const ANONYMOUS_NOTICE = "To see the camera or press a button, open the link that stagefx printed.";

const cameraView = new CameraView(document.querySelector("canvas"));
const controls = new OperatorControls(sendCommand);
const client = new WebSocketClient({
  stateTimeoutMs: STATE_TIMEOUT_MS,
  onState: handleStateMessage,
  onFrame: (bitmap) => cameraView.setFrame(bitmap),
  onDisconnect: () => controls.disableButtons(),
});
let cueListView;
let snapshotTimeS;

getElement("share").addEventListener("click", openShareDialog);

function sendCommand(event, command, cueNumber = null) {
  // A page that was frozen delivers its clicks and key presses late.
  const isRecent = performance.now() - event.timeStamp < MAX_INPUT_AGE_MS;
  const isSent = isRecent && client.send({ press: command, cue: cueNumber, seen: snapshotTimeS });
  if (!isSent) showToast("That press was not sent.");
}

function handleStateMessage(message, isFirstState) {
  const { state: snapshot, sheet: cueSheet, role } = message;
  const isOperator = role === "operator";
  snapshotTimeS = message.at;
  if (isFirstState) setChildren(getElement("log"));
  if (message.refused) showToast(message.refused);
  if (cueSheet) {
    cueListView = new CueListView(cueSheet, isOperator && ((cue) => openJumpDialog(cue, sendCommand)));
    cameraView.updateOverlay({ bones: cueSheet.bones, zones: cueSheet.zones });
  }
  prependLogLines(message.lines);
  renderHeader(snapshot, isOperator);
  renderStandby(snapshot.cues);
  renderChoreography(snapshot.cues.choreography);
  renderFaults(snapshot);
  renderCamera(snapshot, role);
  renderHealth(snapshot);
  cueListView.update(snapshot);
  controls.update(snapshot.cues, isOperator);
}

function prependLogLines(lines) {
  const log = getElement("log");
  for (const { kind, time, text } of lines) {
    log.prepend(
      createElement(`li.${kind}`, {}, createElement("time", {}, time), createElement("span", {}, text)),
    );
  }
  while (log.children.length > MAX_LOG_LINES) log.lastChild.remove();
}

function renderHeader({ show: showName, mode_label: modeLabel, cues: status }, isOperator) {
  document.body.dataset.mode = status.mode;
  setText(document.querySelector("title"), `${modeLabel} · ${showName}`);
  setText(getElement("mode"), modeLabel);
  setText(getElement("show"), showName);
  getElement("dark").hidden = !status.blackout;
  getElement("share").hidden = !isOperator;
  getElement("watching").hidden = isOperator;
}

function renderStandby(status) {
  const placeholder = cueListView.isEmpty ? "Triggers only" : "End of the show";
  setText(getElement("number"), status.standby ?? "");
  setText(getElement("label"), status.standby === null ? placeholder : status.label);
  setText(getElement("reason"), status.reason);
  getElement("hold").value = status.progress;
}

function renderChoreography(status) {
  getElement("following").hidden = !status;
  if (!status) return;
  const { name, position, tempo, confidence, is_confident: isConfident, countdown_s: countdownS } = status;
  getElement("following").classList.toggle("low-confidence", !isConfident);
  setText(getElement("piece"), name);
  setText(getElement("position"), isConfident ? position : "Unsure");
  setText(getElement("tempo"), isConfident ? `${Math.round(100 * tempo)}%` : "–");
  setText(getElement("confidence"), `${Math.floor(100 * confidence)}%`);
  setText(getElement("countdown"), countdownS === null ? "–" : `${countdownS.toFixed(1)} s`);
}

function renderFaults(snapshot) {
  const messages = [...new Set([snapshot.cues.alert, ...snapshot.problems])].filter(Boolean);
  renderIfChanged(getElement("problems"), messages, () =>
    messages.map((text) => createElement("li", {}, text)),
  );
}

function renderCamera({ camera, figures: performers }, role) {
  cameraView.updateOverlay({ performers });
  setText(getElement("no-picture"), role === "anonymous" ? ANONYMOUS_NOTICE : formatCameraFault(camera));
}

function renderHealth(snapshot) {
  const createRow = ({ severity, name, text }) =>
    createElement(
      "li",
      {},
      createElement(`span.dot.${severity}`),
      createElement("b.truncated", {}, name),
      createElement("span.muted", {}, text),
    );
  renderIfChanged(getElement("health"), buildHealthRows(snapshot), (rows) => rows.map(createRow));
}
