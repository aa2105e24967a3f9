// Formats the health of the camera, the latency budget, the projector and each output.

import { capitalize, joinParts } from "../shared/text.js";

const CAMERA_SEVERITIES = { ok: "good", off: "", starting: "warn", slow: "warn", "too dark": "warn" };
const CAMERA_MESSAGES = { off: "This show does not use the camera", starting: "Starting the camera" };
const OUTPUT_SEVERITIES = { up: "good", down: "bad", unknown: "" };
const PROJECTOR_STATUSES = {
  ok: { severity: "good", text: "Showing" },
  off: { severity: "", text: "No window" },
  starting: { severity: "warn", text: "Starting" },
  restarting: { severity: "bad", text: "Restarting" },
};

/** Return the reason why `camera` has no usable image, or "" if it has one. */
export function formatCameraFault(camera) {
  if (camera.state === "ok" || camera.state === "slow") return "";
  return camera.detail || CAMERA_MESSAGES[camera.state] || `Camera ${camera.state}`;
}

/** Return a `{severity, name, text}` row for each component in the engine's `snapshot`. */
export function buildHealthRows(snapshot) {
  const { camera, timing, provider, projector, outputs } = snapshot;
  return [
    buildCameraRow(camera),
    ...(camera.state === "off" ? [] : [buildBudgetRow(timing, provider)]),
    buildProjectorRow(projector),
    ...outputs.map(buildOutputRow),
  ];
}

function buildCameraRow({ state, fps, size }) {
  const text = state === "ok" ? joinParts(`${Math.round(fps)} fps`, size.join("×")) : capitalize(state);
  return { severity: CAMERA_SEVERITIES[state] ?? "bad", name: "Camera", text };
}

function buildBudgetRow(timing, provider) {
  const { median_ms: medianMs, budget_ms: budgetMs, overruns: overrunCount, shed: shedFeatures } = timing;
  if (!medianMs) return { severity: "", name: "Budget", text: `${Math.round(budgetMs)} ms · no frames yet` };
  const text = joinParts(
    `${Math.round(medianMs)} of ${Math.round(budgetMs)} ms`,
    provider,
    overrunCount && `${overrunCount} over`,
    shedFeatures.length && `shedding ${shedFeatures.join(", ")}`,
  );
  return { severity: getBudgetSeverity(timing), name: "Budget", text };
}

function getBudgetSeverity({ median_ms: medianMs, slow_ms: p95Ms, budget_ms: budgetMs, shed: shedFeatures }) {
  if (medianMs > budgetMs) return "bad";
  return p95Ms > budgetMs || shedFeatures.length ? "warn" : "good";
}

function buildProjectorRow({ state, limiting_flashes: isLimitingFlashes }) {
  const { severity, text } = PROJECTOR_STATUSES[state];
  return { severity, name: "Projector", text: joinParts(text, isLimitingFlashes && "limiting flashes") };
}

function buildOutputRow({ name, state, detail, sent, confirmed, failed }) {
  const counts = [`${sent} sent`, confirmed && `${confirmed} confirmed`, failed && `${failed} failed`];
  const text = joinParts(state === "up" ? "Connected" : detail, ...counts);
  return { severity: OUTPUT_SEVERITIES[state], name, text };
}
