// A rehearsal's result: a score plot for each cue and trigger, and a seekable frame of the recording.

import { createElement, createSvgElement, setText } from "../../shared/dom.js";
import { capitalize, formatCount, getFileName } from "../../shared/text.js";
import { buildThumbnailUrl } from "../store.js";
import { formatPercent } from "./drag_handle.js";
import { createButton, createPanel, createRow } from "./widgets.js";

const SEVERITIES_BY_VERDICT = {
  safe: "good",
  tight: "warn",
  "wrong moment": "bad",
  missed: "bad",
  "never fired": "bad",
  "not reached": "",
};
const SEEK_STEP_S = 0.04;
const FRAME_SIDE_PX = 720;
const MIN_BAND_WIDTH_FRACTION = 1 / 300;
const LEGEND =
  "The line is the score or confidence, and the dashes the threshold. " +
  "Green is a fire, and amber a near miss.";

const formatSeconds = (timeS) => `${timeS.toFixed(1)} s`;

/** Create the timeline for `rehearsal`, positioned at its first fire that was not a GO. */
export function createRehearsalTimeline(rehearsal) {
  const { file, duration_s: durationS, fires, scores, warnings } = rehearsal;
  const frameImage = createElement("img.video-frame", {
    alt: "The recording at this moment",
    onload: loadFrame,
  });
  const timeText = createElement("b");
  const slider = createElement("input", {
    type: "range",
    min: 0,
    max: durationS,
    step: SEEK_STEP_S,
    "aria-label": "Time in the recording",
    oninput: () => seekTo(slider.value),
  });
  const lanes = scores.map((score) => createScoreLane(score, rehearsal, seekTo));

  // Only one frame request is in flight at a time, so that a fast drag builds no queue.
  function loadFrame() {
    const url = buildThumbnailUrl(file, { at: slider.value, side: FRAME_SIDE_PX });
    if (frameImage.complete && frameImage.getAttribute("src") !== url) frameImage.src = url;
  }

  function seekTo(timeS) {
    slider.value = timeS;
    setText(timeText, formatSeconds(slider.valueAsNumber));
    for (const { playhead } of lanes) playhead.style.left = formatPercent(slider.valueAsNumber / durationS);
    loadFrame();
  }

  seekTo(fires.find((fire) => fire.source !== "go")?.at_s ?? 0);
  return createElement(
    ".split",
    {},
    createPanel(
      "Timeline",
      warnings.map((warning) => createElement("p", {}, `Warning: ${warning}.`)),
      slider,
      lanes.map((lane) => lane.element),
      createElement("p.muted", {}, LEGEND),
    ),
    createPanel(
      getFileName(file),
      frameImage,
      createElement("p", {}, timeText, createElement("span.muted.subtitle", {}, formatSummary(rehearsal))),
      createEventList(rehearsal, seekTo),
    ),
  );
}

function formatSummary({ fires, frames: frameCount, frames_with_performer: performerFrameCount }) {
  const percentage = Math.round((100 * performerFrameCount) / frameCount);
  return `${formatCount(fires.length, "fire")} · a performer in ${percentage}% of frames`;
}

function createScoreLane(score, rehearsal, seekTo) {
  const plot = createScorePlot(score, rehearsal);
  const playhead = createElement(".playhead");
  const seekToPointer = (event) => {
    if (!event.buttons) return;
    const { left, width } = plot.getBoundingClientRect();
    seekTo((rehearsal.duration_s * (event.clientX - left)) / width);
  };
  const element = createElement(
    ".stack.compact",
    {},
    createRow(
      createElement(`span.dot.${SEVERITIES_BY_VERDICT[score.verdict]}`),
      createElement("b", {}, `${capitalize(score.kind)} ${score.name} ${score.label}`),
      createElement("span.muted", {}, `${score.listens_for} · ${score.verdict}`),
    ),
    createElement(".lane", { onpointerdown: seekToPointer, onpointermove: seekToPointer }, plot, playhead),
    createElement("p.muted", {}, score.summary),
  );
  return { element, playhead };
}

function createScorePlot(score, { duration_s: durationS, fires }) {
  const createBand = (className, startS, endS) => {
    const width = Math.max(endS - startS, durationS * MIN_BAND_WIDTH_FRACTION);
    return createSvgElement("rect", { class: className, x: startS, width, y: 0, height: 1 });
  };
  const matchingFires = fires.filter((fire) => fire.kind === score.kind && fire.name === score.name);
  const points = score.trace.map(([timeS, value]) => [timeS, 1 - value]).join(" ");
  return createSvgElement(
    "svg",
    { viewBox: `0 0 ${durationS} 1`, preserveAspectRatio: "none" },
    score.listened.map((interval) => createBand("listening", ...interval)),
    score.near_misses.map((miss) => createBand("near-miss", miss.start_s, miss.end_s)),
    createSvgElement("line", { x1: 0, x2: durationS, y1: 1 - score.threshold, y2: 1 - score.threshold }),
    createSvgElement("polyline", { points }),
    matchingFires.map((fire) => createBand("fire", fire.at_s, fire.at_s)),
  );
}

function createEventList({ fires, scores }, seekTo) {
  const fireEvents = fires.map((fire) => ({
    timeS: fire.at_s,
    severity: "good",
    text: `${fire.kind} ${fire.name} ${fire.source === "go" ? "on GO" : "fired"}`,
  }));
  const nearMissEvents = scores.flatMap((score) =>
    score.near_misses.map((miss) => ({
      timeS: miss.start_s,
      severity: "warn",
      text: `${score.kind} ${score.name} nearly: ${miss.why}`,
    })),
  );
  const createItem = ({ timeS, severity, text }) => {
    const content = [createElement(`span.dot.${severity}`), ` ${formatSeconds(timeS)}: ${text}`];
    return createElement(
      "li",
      {},
      createButton(content, () => seekTo(timeS), "small"),
    );
  };
  const events = [...fireEvents, ...nearMissEvents].sort((first, second) => first.timeS - second.timeS);
  return createElement("ol.event-list", {}, events.map(createItem));
}
